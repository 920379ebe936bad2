"""The `minigrid` package is the twin of Rooms. These move a state from either one to the other."""

import re

import gymnasium as gym
import minigrid  # noqa: F401
import numpy as np
from minigrid.core.grid import Grid
from minigrid.core.world_object import WorldObj

from ocean_envs.games.rooms.missions import FETCH
from ocean_envs.games.rooms.rules import CODES, Color, Kind, codes_of, color_of, kind_of, tile_of

KIND_OF_CODES = {codes: kind for kind, codes in CODES.items() if kind != Kind.KEY_BOX}
NOWHERE = (-1, -1)
NAMED = {"key": Kind.KEY, "ball": Kind.BALL, "box": Kind.BOX}


def original(game_id, **arguments):
    return gym.make(game_id.removeprefix("Ocean/"), **arguments).unwrapped


def tile_in(thing):
    if thing is None:
        return tile_of(Kind.EMPTY, 0)
    if thing.contains:
        return tile_of(Kind.KEY_BOX, thing.contains.encode()[1])
    code, color, state = thing.encode()
    return tile_of(KIND_OF_CODES[code, state], color)


def tiles_of(theirs):
    return np.reshape([tile_in(thing) for thing in theirs.grid.grid], (theirs.height, -1))


def thing_of(tile):
    thing = WorldObj.decode(*codes_of(tile))
    if kind_of(tile) == Kind.KEY_BOX:
        thing.contains = thing_of(tile_of(Kind.KEY, color_of(tile)))
    return thing


def place_of(theirs, thing):
    return divmod([each is thing for each in theirs.grid.grid].index(True), theirs.width)[::-1]


def marks_of(theirs):
    """The places that Rooms calls the target and the decoy."""
    if hasattr(theirs, "success_pos"):
        return theirs.success_pos, theirs.failure_pos
    if hasattr(theirs, "red_door"):
        return place_of(theirs, theirs.blue_door), place_of(theirs, theirs.red_door)
    thing = getattr(theirs, "obj", None) or getattr(theirs, "door", None)
    return thing.cur_pos if thing else getattr(theirs, "target_pos", NOWHERE), NOWHERE


def mission_of(theirs):
    """The two tiles that it names, and its wording."""
    colors = "|".join(color.name.lower() for color in Color)
    found = re.findall(rf"({colors}) (key|ball|box|door|room)", theirs.mission)
    tiles = [tile_of(NAMED.get(x, Kind.CLOSED_DOOR), Color[color.upper()]) for color, x in found]
    wording = " ".join(theirs.mission.split()[:-2])
    named = [0, 0] if hasattr(theirs, "red_door") else [*tiles, 0, 0][:2]
    return *named, FETCH.index(wording) if wording in FETCH else 0


def start_of(theirs):
    """The original's start, as the fields that `reset` takes."""
    fields = {"tiles": tiles_of(theirs), "state.direction": int(theirs.agent_dir)}
    places = zip(("at", "target", "decoy"), (theirs.agent_pos, *marks_of(theirs)), strict=True)
    for name, (x, y) in places:
        fields |= {f"state.{name}.x": int(x), f"state.{name}.y": int(y)}
    if hasattr(theirs, "obstacles"):
        x, y = np.transpose([ball.cur_pos for ball in theirs.obstacles])
        fields |= {"obstacles.x": x, "obstacles.y": y}
    names = ("state.named", "state.also_named", "state.phrase")
    return fields | dict(zip(names, mission_of(theirs), strict=True))


def give_start(theirs, envs, world=0):
    """Puts an original that has just been reset into the start of one of our worlds."""
    state = envs.arrays["state"][world]
    target, decoy = state["target"].item(), state["decoy"].item()
    theirs.grid = grid = Grid(theirs.width, theirs.height)
    grid.grid = [thing_of(tile) for tile in envs.arrays["tiles"][world].ravel().tolist()]
    theirs.agent_pos, theirs.agent_dir = state["at"].item(), int(state["direction"])
    theirs.mission = envs.game.mission_of(state)
    named, also_named = (thing_of(state[name]) for name in ("named", "also_named"))
    theirs.target_pos = target
    if hasattr(theirs, "success_pos"):
        theirs.success_pos, theirs.failure_pos = target, decoy
    for name, place in {
        "obj": target,
        "door": target,
        "blue_door": target,
        "red_door": decoy,
    }.items():
        if hasattr(theirs, name):
            setattr(theirs, name, grid.get(*place))
    if hasattr(theirs, "targetType"):
        theirs.targetType, theirs.targetColor, theirs.target_color = named.type, *[named.color] * 2
    if hasattr(theirs, "move_type"):
        theirs.move_type, theirs.moveColor = named.type, named.color
        theirs.target_type, theirs.target_color = also_named.type, also_named.color
    if hasattr(theirs, "obstacles"):
        theirs.obstacles = []
        for place in envs.arrays["obstacles"][world].tolist():
            theirs.obstacles.append(ball := grid.get(*place))
            ball.cur_pos = place


def lend_moves(theirs, envs):
    """Has the original's balls try the cells that ours rolled to. It still judges each move.

    Where ours stayed, it tries all nine cells and must find none.
    """
    moves = dict(zip(theirs.obstacles, envs.arrays["obstacles"][0].tolist(), strict=True))

    def place_obj(ball, top, size, max_tries):
        around = [(top[0] + x, top[1] + y) for x, y in np.ndindex(size)]
        tries = around if moves[ball] == tuple(ball.cur_pos) else {moves[ball]} & set(around)
        draws = iter([number for place in tries for number in place])
        theirs._rand_int = lambda low, high: next(draws)
        try:
            type(theirs).place_obj(theirs, ball, top, size)
        finally:
            del theirs._rand_int
            if ball is theirs.obstacles[-1]:
                del theirs.place_obj

    theirs.place_obj = place_obj


def starts(theirs, count, seed):
    """Many starts of the original: the tiles, and the places, direction and mission."""
    tiles, rest = [], []
    theirs.reset(seed=seed)
    theirs.gen_obs = lambda: None  # most of a reset's time
    for _ in range(count):
        theirs.reset()
        tiles.append(tiles_of(theirs))
        target, decoy = marks_of(theirs)
        rest.append([*theirs.agent_pos, theirs.agent_dir, *target, *decoy, *mission_of(theirs)])
    return np.array(tiles, np.uint8), np.array(rest)
