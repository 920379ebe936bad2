"""The missions in words, as MiniGrid has them."""

from __future__ import annotations

from collections.abc import Sequence

from ocean_envs.games.rooms.config import RoomsConfig
from ocean_envs.games.rooms.rules import Color, codes_of

#: By their codes.
OBJECTS = (
    "unseen", "empty", "wall", "floor", "door", "key", "ball", "box", "goal", "lava", "agent"
)  # fmt: skip
FETCH = ("get a", "go get a", "fetch a", "go fetch a", "you must fetch a")
#: The layouts that cannot be solved without their mission.
TOLD = ("fetch", "go_to_door", "go_to_object", "put_near")
_GOAL = "get to the green goal square"
_PAST = {"lava": f"avoid the lava and {_GOAL}", "wall": f"find the opening and {_GOAL}"}
_MISSIONS = {
    "four_rooms": "reach the goal",
    "door_key": "use the key to open the door and then get to the goal",
    "multi_room": "traverse the rooms to get to the goal",
    "key_corridor": "pick up the {color} {thing}",
    "memory": "go to the matching object at the end of the hallway",
    "fetch": "{fetch} {color} {thing}",
    "go_to_door": "go to the {color} door",
    "go_to_object": "go to the {color} {thing}",
    "put_near": "put the {color} {thing} near the {other_color} {other}",
    "red_blue_doors": "open the red door then the blue door",
    "locked_room": "get the {color} key from the {other_color} room, unlock the {color} door and "
    "go to the goal",
    "playground": "",
    "unlock": "open the door",
    "unlock_pickup": "pick up the {color} {thing}",
    "obstructed_maze": "pick up the {color} {thing}",
}


def in_words(config: RoomsConfig, codes: Sequence[int]) -> str:
    """From the codes of an observation."""
    if config.layout in ("crossing", "lava_gap", "maze"):
        return _PAST[config.obstacle_type]
    thing, color, other, other_color, phrase = codes
    return _MISSIONS.get(config.layout, _GOAL).format(
        fetch=FETCH[phrase],
        color=Color(color).name.lower(),
        thing=OBJECTS[thing],
        other_color=Color(other_color).name.lower(),
        other=OBJECTS[other],
    )


def of_state(config: RoomsConfig, named: int, also_named: int, phrase: int) -> str:
    return in_words(config, [*codes_of(named)[:2], *codes_of(also_named)[:2], phrase])
