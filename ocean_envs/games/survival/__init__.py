"""An open world of gathering, crafting and monsters, after Crafter (Hafner, 2021)."""

import math

from ocean_envs.games.survival import art, rules, tables, world
from ocean_envs.games.survival.score import ACHIEVEMENT_NAMES, crafter_score

__all__ = ["ACHIEVEMENT_NAMES", "crafter_score"]

# For programs written against earlier releases. The game itself uses none of these.
vars(art).update(THINGS=art.things(), ITEMS=[art.ICONS[item] for item in world.Item])
vars(world).update(
    CHANNELS=rules.GRID_SHAPE[-1],
    NUM_BITS=math.prod(rules.GRID_SHAPE),
    IMAGE_SIDE=rules.IMAGE_SHAPE[0],
    WALKABLE=tables.as_struct()["walkable"],
    OPEN=tables.as_struct()["low"],
)
