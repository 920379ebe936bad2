"""Rooms beside the `minigrid` package. OCEAN_TWIN_SCALE multiplies the episodes and the starts."""

import os
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from ocean_envs.games.rooms.ids import IDS
from ocean_envs.games.rooms.rules import TILES, Action, Color, Kind, color_of, kind_of, tile_of
from tests.support import writable

twin = pytest.importorskip("tests.twins.rooms")
Wall = pytest.importorskip("minigrid.core.world_object").Wall

pytestmark = pytest.mark.filterwarnings("ignore:.*is out of date")

SCALE = int(os.environ.get("OCEAN_TWIN_SCALE", "1"))
LONGEST_PLAY = 150  # a random episode starts this near to its time limit


def named(name):
    return f"Ocean/MiniGrid-{name}-v0"


def ours_of(game_id, **arguments):
    return gym.make_vec(game_id, 1, autoreset_mode="Disabled", mission=True, **arguments).unwrapped


def assert_same_view(ours, theirs):
    assert np.array_equal(ours["image"][0], theirs["image"])
    assert ours["direction"][0] == theirs["direction"]
    assert ours["mission"][0] == theirs["mission"]


def situation(theirs, action):
    """The action, what it meets and what the agent holds, in the original's words."""
    ahead, held = theirs.grid.get(*theirs.front_pos), theirs.carrying
    thing = ahead.type if ahead else "empty"
    if thing == "door":
        thing = "open" if ahead.is_open else "locked" if ahead.is_locked else "closed"
    if ahead and ahead.contains:
        thing = "full box"
    hands = "laden" if held else "free"
    if held and thing == "locked":
        hands = f"{'matching' if held.color == ahead.color else 'other'} {held.type}"
    return f"{Action(action).name} {thing} {hands}".lower()


def play_both(envs, theirs, bot_share, rng, counts):
    """From the same start to the end of the episode."""
    if bot_share < 1:
        steps = max(theirs.max_steps - LONGEST_PLAY, 0)
        writable(envs)["agents"]["steps"] = theirs.step_count = steps
    ended = False
    while not ended:
        by_bot = rng.random() < bot_share
        action = int(envs.bot_actions()[0] if by_bot else rng.integers(theirs.action_space.n))
        counts[situation(theirs, action)] += 1
        seen, reward, terminated, truncated, _ = envs.step([action])
        if "obstacles" in envs.arrays:
            twin.lend_moves(theirs, envs)
        expected, *outcome, _ = theirs.step(action)
        assert_same_view(seen, expected)
        assert [reward[0], terminated[0], truncated[0]] == outcome
        ended = terminated[0] or truncated[0]
        counts["steps"] += 1
        counts["views with something hidden"] += not expected["image"][..., 0].all()
    assert np.array_equal(envs.game.encoded(envs.arrays, 0), theirs.grid.encode())
    assert np.array_equal(envs.arrays["tiles"][0], twin.tiles_of(theirs))
    assert envs.arrays["state"]["at"][0].item() == tuple(theirs.agent_pos)
    counts["episodes"] += 1
    counts["won" if reward[0] > 0 else "lost" if terminated[0] else "out of time"] += 1


def play_episodes(envs, theirs, rounds, counts):
    """Half of the starts are the original's, and half are ours."""
    rng = np.random.default_rng(0)
    for episode in range(6 * rounds):
        expected, _ = theirs.reset(seed=episode)
        if episode % 2:
            seen, _ = envs.reset(seed=episode, options={"state": twin.start_of(theirs)})
        else:
            seen, _ = envs.reset(seed=episode)
            twin.give_start(theirs, envs)
            expected = theirs.gen_obs()
        assert_same_view(seen, expected)
        play_both(envs, theirs, (0, rng.uniform(0.4, 0.8), 1)[episode % 3], rng, counts)


RARE_RULES = {
    "door_key": ("toggle locked matching key", "toggle locked free", "drop empty laden"),
    "empty_room": ("won", "out of time"),
    "four_rooms": ("won", "out of time"),
    "crossing": ("forward lava free", "forward goal free"),
    "multi_room": ("toggle closed free", "toggle open free", "forward closed free"),
    "key_corridor": ("pick_up ball free", "toggle locked matching key", "drop wall laden"),
    "memory": ("pick_up key free", "pick_up ball free", "won", "lost"),
    "lava_gap": ("forward lava free", "won"),
    "dist_shift": ("forward lava free", "won"),
    "maze": ("forward lava free", "forward wall free", "won"),
    "dynamic_obstacles": ("forward ball free", "forward wall free", "won"),
    "fetch": ("pick_up key free", "pick_up ball free", "won", "lost"),
    "go_to_door": ("toggle closed free", "done closed free", "done wall free", "won", "lost"),
    "go_to_object": ("toggle box free", "done box free", "pick_up key free", "won", "lost"),
    "put_near": ("toggle box free", "drop wall laden", "drop empty laden", "won", "lost"),
    "red_blue_doors": ("toggle closed free", "toggle open free", "won", "lost"),
    "locked_room": ("toggle locked matching key", "won"),
    "playground": ("toggle box free", "pick_up box free", "out of time"),
    "unlock": ("toggle locked matching key", "toggle locked free", "won"),
    "unlock_pickup": ("pick_up box free", "pick_up ball free", "toggle box free", "won"),
    "obstructed_maze": ("toggle full box free", "pick_up full box free", "drop empty laden", "won"),
}
ROUNDS = {"door_key": 3, "memory": 3, "red_blue_doors": 4, "playground": 20, "unlock": 4}
ROUNDS |= dict.fromkeys(("fetch", "go_to_door", "go_to_object", "put_near"), 25)
ROUNDS |= {"unlock_pickup": 6, "dynamic_obstacles": 4, "lava_gap": 2, "dist_shift": 2}


@pytest.mark.parametrize("layout", RARE_RULES)
def test_every_id_plays_as_the_original(layout):
    counts, rounds = Counter(), SCALE * ROUNDS.get(layout, 1)
    for game_id in (each for each, given in IDS.items() if given["layout"] == layout):
        play_episodes(ours_of(game_id), twin.original(game_id), rounds, counts)
    print(layout, dict(sorted(counts.items())))
    assert [rule for rule in RARE_RULES[layout] if not counts[rule]] == []


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("DoorKey-8x8", {"size": 11, "max_steps": 33, "agent_view_size": 5}),
        ("DoorKey-8x8", {"see_through_walls": True, "agent_view_size": 3}),
        ("KeyCorridorS3R2", {"obj_type": "key", "num_rows": 5}),
        ("MultiRoom-N6", {"minNumRooms": 1, "maxNumRooms": 3}),
        ("MultiRoom-N2-S4", {"width": 12, "height": 20}),
        ("KeyCorridorS3R2", {"obj_type": "box", "agent_view_size": 11}),
        ("Empty-8x8", {"agent_start_pos": (3, 5), "agent_start_dir": 2}),
        ("Empty-8x8", {"agent_start_pos": None, "highlight": False, "tile_size": 32}),
        ("FourRooms", {"agent_pos": (2, 3), "goal_pos": (16, 4)}),
        ("DistShift1", {"width": 12, "height": 8, "strip2_row": 4}),
        ("LavaGapS6", {"obstacle_type": Wall}),
        ("Dynamic-Obstacles-8x8", {"n_obstacles": 30, "size": 9}),
        ("Fetch-8x8-N3", {"numObjs": 6}),
        ("ObstructedMaze-Full", {"agent_room": (0, 1), "num_quarters": 3, "blocked": False}),
    ],
)
def test_arguments_mean_what_they_do_in_the_original(name, arguments):
    counts = Counter()
    envs, theirs = ours_of(named(name), **arguments), twin.original(named(name), **arguments)
    play_episodes(envs, theirs, SCALE, counts)
    assert counts["won"]
    ours = our_starts(named(name), 800, **arguments)
    assert differences(ours, twin.starts(theirs, 200, seed=1)) == []


@pytest.mark.parametrize("view", [3, 5, 7, 9, 13])
def test_cluttered_boards_play_as_in_the_original(view):
    """Every tile of every colour, at random: far more shadows and meetings than any id has."""
    arguments = {"size": 9, "max_steps": 25, "agent_view_size": view}
    game_id, rng, counts = named("DoorKey-8x8"), np.random.default_rng(view), Counter()
    envs, theirs = ours_of(game_id, **arguments), twin.original(game_id, **arguments)
    lava, empty = tile_of(Kind.LAVA, Color.RED), tile_of(Kind.EMPTY, 0)
    things = [lava, *(tile for tile in sorted(TILES) if kind_of(tile) != Kind.LAVA)]
    portable = [tile for tile in things if kind_of(tile) in (Kind.KEY, Kind.BALL, Kind.BOX)]
    things += [tile for tile in things if kind_of(tile) == Kind.LOCKED_DOOR] * 2
    for episode in range(200 * SCALE):
        inner = np.where(
            rng.random((7, 7)) < rng.uniform(0.2, 1), rng.choice(things, (7, 7)), empty
        )
        x, y = rng.integers(1, 8, 2).tolist()
        inner[y - 1, x - 1] = empty
        start = {"tiles": np.pad(inner, 1, constant_values=tile_of(Kind.WALL, Color.GREY))}
        carried = rng.choice(portable) if episode % 2 else empty
        start |= {"state.at.x": x, "state.at.y": y, "state.carried": carried}
        seen, _ = envs.reset(seed=episode, options={"state": start})
        theirs.reset(seed=0)
        twin.give_start(theirs, envs)
        theirs.carrying = twin.thing_of(carried)
        assert_same_view(seen, theirs.gen_obs())
        lit = [theirs.relative_coords(x, y) for y in range(9) for x in range(9)]
        lit = [place is not None and seen["image"][0][place][0] > 0 for place in lit]
        assert envs.game.seen(envs.arrays, 0).ravel().tolist() == lit
        play_both(envs, theirs, 0, rng, counts)
    print("cluttered", view, dict(sorted(counts.items())))
    rare = ("toggle locked other key", "toggle locked other ball", "pick_up ball laden")
    rare += ("drop open laden", "forward locked free", "views with something hidden")
    assert [rule for rule in rare if not counts[rule]] == []


@pytest.mark.parametrize("game_id", IDS)
def test_spaces_and_limits_are_the_originals(game_id):
    ours, theirs = gym.make(game_id), twin.original(game_id)
    ours.reset(seed=0)
    assert ours.unwrapped.reward_range == theirs.reward_range
    expected = {key: part for key, part in theirs.observation_space.items() if key != "mission"}
    assert dict(ours.observation_space) == expected
    assert ours.action_space == theirs.action_space
    assert ours.unwrapped.game.time_limit == theirs.max_steps
    assert ours.unwrapped.game.config.shape == (theirs.height, theirs.width)
    assert ours.spec.max_episode_steps == theirs.spec.max_episode_steps
    assert ours.spec.reward_threshold == theirs.spec.reward_threshold


def test_no_id_is_missing():
    theirs = [id for id in gym.registry if id.startswith("MiniGrid-") and "WFC" not in id]
    assert len(theirs) > 80
    assert {f"Ocean/{id}" for id in theirs} <= set(IDS)


# The distributions of starts


def our_starts(game_id, count, **arguments):
    envs = gym.make_vec(game_id, count, **arguments).unwrapped
    envs.reset(seed=0)
    state = envs.arrays["state"]
    places = [state[name][axis] for name in ("at", "target", "decoy") for axis in "xy"]
    told = [state[name] for name in ("named", "also_named", "phrase")]
    return envs.arrays["tiles"], np.stack([*places[:2], state["direction"], *places[2:], *told], 1)


def measures(tiles, rest):
    """Whole numbers that describe each start, by name."""
    kinds, colors = (np.array([part(t) for t in range(256)])[tiles] for part in (kind_of, color_of))
    y, x = np.indices(tiles.shape[1:])
    found = {f"state {i}": column for i, column in enumerate(rest.T)}
    found["pose"] = rest[:, :3] @ [256, 4, 1]
    for kind in set(Kind) - {Kind.UNSEEN, Kind.EMPTY}:
        there = kinds == kind
        away = abs(x - rest[:, 0, None, None]) + abs(y - rest[:, 1, None, None])
        weights = {"count": 1, "x": x, "y": y, "xy": x * y, "color": colors, "distance": away}
        found |= {f"{kind.name} {name}": (there * w).sum((1, 2)) for name, w in weights.items()}
    doors = [(colors == color) & (kinds == Kind.CLOSED_DOOR) for color in Color]
    found["door colours"] = np.any(doors, axis=(2, 3)).sum(0)
    cells = np.isin(kinds, (Kind.WALL, Kind.LAVA)).reshape(len(tiles), -1)
    return found | {f"cell {i}": column for i, column in enumerate(cells.T)}


def differences(ours, theirs):
    """The measures that a Kolmogorov-Smirnov test tells apart, at a level of 1e-5 for each."""
    ours, theirs, unlike = measures(*ours), measures(*theirs), []
    for name, one in ours.items():
        one, other = np.sort(one), np.sort(theirs[name])
        values = np.union1d(one, other)
        shares = [np.searchsorted(each, values, "right") / len(each) for each in (one, other)]
        limit = np.sqrt(np.log(2 / 1e-5) / 2 * (1 / len(one) + 1 / len(other)))
        strange = len(np.unique(one)) < 10 and not np.isin(other, one).mean() > 0.995
        if strange or abs(shares[0] - shares[1]).max() > limit:
            unlike.append(name)
    return unlike


SAMPLED = ["DoorKey-6x6", "Empty-Random-5x5", "FourRooms", "LavaCrossingS9N2", "MemoryS13Random"]
SAMPLED += ["SimpleCrossingS11N5", "MultiRoom-N4-S5", "KeyCorridorS3R2", "KeyCorridorS4R3"]
SAMPLED += ["LavaGapS7", "MazeS9", "Dynamic-Obstacles-Random-6x6", "Fetch-5x5-N2", "GoToDoor-8x8"]
SAMPLED += ["RedBlueDoors-6x6", "LockedRoom", "Playground", "Unlock", "BlockedUnlockPickup"]
SAMPLED = [*map(named, SAMPLED), *(named(f"ObstructedMaze-{x}") for x in ("1Dlhb", "2Q"))]
SAMPLED += [id for id in IDS if id.endswith(("6x6-N2-v1", "N3-v1", "Full-v1"))]


@pytest.mark.parametrize("game_id", IDS if SCALE > 1 else SAMPLED)
def test_starts_are_drawn_as_in_the_original(game_id):
    theirs = twin.starts(twin.original(game_id), min(400 * SCALE, 4000), seed=1)
    assert differences(our_starts(game_id, 4 * len(theirs[0])), theirs) == []


def test_balls_roll_as_in_the_original():
    game_id, count = named("Dynamic-Obstacles-6x6"), 300
    theirs, envs = twin.original(game_id), gym.make_vec(game_id, 4 * count).unwrapped
    theirs.reset(seed=0)
    envs.reset(seed=0, options={"state": twin.start_of(theirs)})
    boards = []
    for seed in range(count):
        theirs.reset(seed=seed)
        twin.give_start(theirs, envs)
        theirs.step(Action.LEFT), theirs.step(Action.LEFT)
        boards.append(twin.tiles_of(theirs))
    for _ in range(2):
        envs.step([Action.LEFT] * 4 * count)
    ours, theirs = (
        (x, np.ones((len(x), 3), int)) for x in (envs.arrays["tiles"], np.array(boards))
    )
    assert len(np.unique(ours[0], axis=0)) > 100 and differences(ours, theirs) == []


def test_the_comparison_of_starts_can_fail():
    game_id = named("DoorKey-6x6")
    theirs = twin.starts(twin.original(game_id), 400, seed=1)
    tiles, rest = our_starts(game_id, 1600)
    low_door = (tiles[:, 3] == tile_of(Kind.LOCKED_DOOR, Color.YELLOW)).any(1)
    assert "LOCKED_DOOR y" in differences((tiles[~low_door], rest[~low_door]), theirs)
    not_north = rest[:, 2] < 3
    assert "state 2" in differences((tiles[not_north], rest[not_north]), theirs)
