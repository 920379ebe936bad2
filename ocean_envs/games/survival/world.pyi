from enum import IntEnum
from typing import Any

import numpy as np

Tile = IntEnum(
    "Tile",
    "GRASS SAND PATH WATER LAVA TREE STONE COAL_ORE IRON_ORE DIAMOND_ORE TABLE FURNACE EDGE",
    start=0,
)
Thing = IntEnum("Thing", "NOTHING PLAYER COW ZOMBIE SKELETON ARROW PLANT RIPE_PLANT", start=0)
Item = IntEnum(
    "Item",
    "SAPLING WOOD ROCK COAL IRON DIAMOND WOOD_PICKAXE STONE_PICKAXE IRON_PICKAXE "
    "WOOD_SWORD STONE_SWORD IRON_SWORD",
    start=0,
)
Action = IntEnum(
    "Action",
    "WAIT MOVE_UP MOVE_RIGHT MOVE_DOWN MOVE_LEFT INTERACT SLEEP PLACE_STONE PLACE_TABLE "
    "PLACE_FURNACE PLACE_PLANT MAKE_WOOD_PICKAXE MAKE_STONE_PICKAXE MAKE_IRON_PICKAXE "
    "MAKE_WOOD_SWORD MAKE_STONE_SWORD MAKE_IRON_SWORD",
    start=0,
)
Deed = IntEnum("Deed", "GATHER BEAT CRAFT WAKE", start=0)

NONE: int
FULL: int
DAY: int
RIPENING: int
VIEW_WIDTH: int
VIEW_HEIGHT: int
BORDER: int
MAX_SIDE: int
CHANNELS: int
NUM_BITS: int
NUM_POSES: int
IMAGE_SIDE: int
STAMP_SIDE: int

def dtypes() -> dict[str, np.dtype[Any]]: ...
def daylight(clock: int) -> float: ...
