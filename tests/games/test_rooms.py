"""The rules of Rooms, on boards drawn as text. test_rooms_twin.py compares with the original."""

import hashlib

import gymnasium as gym
import numpy as np
import pytest

from ocean_envs.core.rng import random_bits
from ocean_envs.games.rooms import art
from ocean_envs.games.rooms.config import SHAPED_BY
from ocean_envs.games.rooms.ids import IDS
from ocean_envs.games.rooms.rules import Action, Color, Kind, Layout, kind_of, tile_of
from ocean_envs.testing import check_game

pytestmark = pytest.mark.filterwarnings("ignore:.*is out of date")

LEFT, RIGHT, FORWARD, PICK_UP, DROP, TOGGLE, DONE = Action
ARROWS = ">v<^"
SYMBOLS = {
    ".": tile_of(Kind.EMPTY, 0),
    "#": tile_of(Kind.WALL, Color.GREY),
    "/": tile_of(Kind.OPEN_DOOR, Color.YELLOW),
    "D": tile_of(Kind.CLOSED_DOOR, Color.YELLOW),
    "L": tile_of(Kind.LOCKED_DOOR, Color.YELLOW),
    "k": tile_of(Kind.KEY, Color.YELLOW),
    "b": tile_of(Kind.KEY, Color.BLUE),
    "o": tile_of(Kind.BALL, Color.YELLOW),
    "G": tile_of(Kind.GOAL, Color.GREEN),
    "~": tile_of(Kind.LAVA, Color.RED),
}


def named(name):
    return f"Ocean/MiniGrid-{name}-v0"


class Board:
    """A square board from its lines. A single line is laid into a square of walls."""

    def __init__(self, text, **arguments):
        lines = text.split()
        lines += ["#" * len(lines[0])] * (len(lines[0]) - len(lines))
        ((y, x),) = np.argwhere([[symbol in ARROWS for symbol in line] for line in lines]).tolist()
        start = {
            "tiles": [[SYMBOLS.get(symbol, SYMBOLS["."]) for symbol in line] for line in lines],
            "state.at.x": x,
            "state.at.y": y,
            "state.direction": ARROWS.index(lines[y][x]),
        }
        self.env = gym.make(named("DoorKey-8x8"), size=len(lines), **arguments).unwrapped
        self.seen, _ = self.env.reset(seed=0, options={"state": start})

    def play(self, *actions):
        """Gives the first line afterwards."""
        for action in actions:
            self.seen, *self.outcome, self.info = self.env.step(action)
        symbols = {tile: symbol for symbol, tile in SYMBOLS.items()}
        line = [symbols[tile] for tile in self.env.arrays["tiles"][0, 0].tolist()]
        state = self.env.arrays["state"][0]
        line[state["at"]["x"]] = ARROWS[state["direction"]]
        return "".join(line)

    def view(self):
        """The codes of the objects that the agent sees, with its own line last."""
        return ["".join(map(str, line)) for line in self.seen["image"][..., 0].T]


@pytest.mark.parametrize(
    ("before", "actions", "after"),
    [
        (">....", [LEFT], "^...."),
        (">....", [RIGHT], "v...."),
        (">....", [DONE, DROP, PICK_UP, TOGGLE], ">...."),
        (">/...", [FORWARD, FORWARD], "./>.."),
        ("<....", [FORWARD], "<...."),
        *((f">{thing}...", [FORWARD], f">{thing}...") for thing in "#DLko"),
        (">k...", [PICK_UP, FORWARD, DROP], ".>k.."),
        (">ko..", [PICK_UP, FORWARD, PICK_UP], ".>o.."),
        (">k/..", [PICK_UP, FORWARD, DROP], ".>/.."),
        (">G...", [PICK_UP], ">G..."),
        (">D...", [TOGGLE], ">/..."),
        (">/...", [TOGGLE], ">D..."),
        (">L...", [TOGGLE], ">L..."),
        (">bL..", [PICK_UP, FORWARD, TOGGLE], ".>L.."),
        (">oL..", [PICK_UP, FORWARD, TOGGLE], ".>L.."),
        (">kL..", [PICK_UP, FORWARD, TOGGLE], ".>/.."),
        (">kL..", [PICK_UP, FORWARD, TOGGLE, TOGGLE], ".>D.."),
        (">kL..", [PICK_UP, FORWARD, TOGGLE, FORWARD, DROP], "..>k."),
    ],
)
def test_what_actions_do(before, actions, after):
    board = Board(before)
    assert board.play(*actions) == after
    assert board.outcome == [0, False, False]


def test_the_goal_pays_less_the_later_it_is_reached():
    board = Board(">.G..", max_steps=10)
    board.play(DONE, FORWARD, FORWARD)
    assert board.outcome == [1 - 0.9 * (3 / 10), True, False]
    assert board.info["score"] == 1


def test_lava_ends_the_episode_with_nothing():
    board = Board(">~...")
    board.play(FORWARD)
    assert board.outcome == [0, True, False]
    assert board.info["score"] == 0


@pytest.mark.parametrize(
    ("last", "outcome"), [(DONE, [0, False, True]), (FORWARD, [pytest.approx(0.1), True, True])]
)
def test_the_last_step_truncates_whatever_else_happens(last, outcome):
    board = Board(">G...", max_steps=2)
    board.play(DONE, last)
    assert board.outcome == outcome


def test_a_shut_door_hides_the_next_room():
    board = Board("..G.. ..... ##D## ..^.. .....", agent_view_size=5)
    assert board.view() == ["00000", "00000", "00000", "22422", "11111"]
    board.play(TOGGLE)
    assert board.view() == ["22222", "11811", "11111", "22422", "11111"]


def test_light_slips_between_two_walls_that_meet_at_a_corner():
    assert Board("..... ..#.. ..^#. ..... .....", agent_view_size=3).view() == ["111", "121", "112"]
    assert Board("..... .###. .#^#. ..... .....", agent_view_size=3).view() == ["000", "222", "212"]


def test_seeing_through_walls_shows_wall_beyond_the_board():
    board = Board("G#^.. ..... ..... ..... .....", agent_view_size=5, see_through_walls=True)
    assert board.view() == ["22222"] * 4 + ["82111"]


def test_the_agents_own_cell_shows_what_it_carries():
    board = Board(">b...")
    assert board.seen["image"][3, 6].tolist() == [1, 0, 0]
    board.play(PICK_UP)
    assert board.seen["image"][3, 6].tolist() == [5, Color.BLUE, 0]


def test_the_other_observations_are_the_same_image():
    batches = [gym.make_vec(named("KeyCorridorS3R3"), 8, obs_type=t) for t in ("image", "flat")]
    batches.append(gym.make_vec(named("KeyCorridorS3R3"), 8))
    for envs in batches:
        envs.reset(seed=0)
    for _ in range(60):
        actions = batches[0].bot_actions()
        image, flat, both = (envs.step(actions)[0] for envs in batches)
        assert np.array_equal(image, both["image"])
        assert np.array_equal(flat, image.reshape(8, -1))
        assert flat in batches[1].observation_space


def in_memory_at_the_fork(place):
    """An agent at the fork that faces the target or the decoy."""
    env = gym.make(named("MemoryS7")).unwrapped
    env.reset(seed=0)
    direction = 3 if env.arrays["state"][place]["y"][0] < 3 else 1
    start = {"state.at.x": 5, "state.at.y": 3, "state.direction": direction}
    env.reset(seed=0, options={"state": start})
    return env


def test_memory_ends_beside_either_thing_and_pays_for_the_match():
    assert in_memory_at_the_fork("target").step(FORWARD)[1:3] == (1 - 0.9 * (1 / 245), True)
    assert in_memory_at_the_fork("decoy").step(FORWARD)[1:3] == (0, True)


def test_the_cue_of_memory_matches_the_target_and_cannot_be_taken():
    envs = gym.make_vec(named("MemoryS7"), 64)
    envs.reset(seed=0, options={"state": {"state.at.x": 1, "state.direction": 3}})
    envs.step([PICK_UP] * 64)
    tiles, north = envs.arrays["tiles"], envs.arrays["state"]["target"]["y"] < 3
    assert np.array_equal(tiles[:, 2, 1], np.where(north, tiles[:, 1, 5], tiles[:, 5, 5]))
    assert (tiles[:, 1, 5] != tiles[:, 5, 5]).all()


def first_episodes(envs, random_steps=0):
    """The score of each row's first episode, when the bot takes over after some random steps."""
    envs.reset(seed=1)
    envs.action_space.seed(1)
    scores, step = np.full(envs.num_envs, np.nan), 0
    while np.isnan(scores).any():
        actions = envs.action_space.sample() if step < random_steps else envs.bot_actions()
        _, _, terminated, truncated, info = envs.step(actions)
        if (first := (terminated | truncated) & np.isnan(scores)).any():
            scores[first] = info["score"][first]
        step += 1
    return scores


@pytest.mark.parametrize("game_id", IDS)
def test_the_bot_solves_every_id(game_id):
    """A ball can bury a key or roll into the way, and things can wall the one that is wanted in."""
    given, solved = IDS[game_id], first_episodes(gym.make_vec(game_id, 100)).mean()
    buries = given.get("num_quarters") and given["blocked"] and not given["keys_last"]
    if given["layout"] == "playground":
        assert solved == 0  # it has no goal
    elif buries or given["layout"] in ("dynamic_obstacles", "fetch", "go_to_object"):
        assert solved >= 0.9
    else:
        assert solved == 1


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("DoorKey-6x6", {}),
        ("KeyCorridorS3R1", {}),
        ("KeyCorridorS3R3", {}),
        ("KeyCorridorS4R3", {"obj_type": "key"}),
    ],
)
def test_the_bot_recovers_from_whatever_random_play_leaves(name, arguments):
    envs = gym.make_vec(named(name), 300, max_steps=700, **arguments)
    assert first_episodes(envs, random_steps=600).all()


@pytest.mark.parametrize(
    "arguments",
    [
        *({"layout": layout, "size": 5} for layout in ("four_rooms", "crossing")),
        *({"layout": layout, "size": 63} for layout in ("four_rooms", "door_key", "memory")),
        {"layout": "empty_room", "size": 64, "random_start": True},
        {"layout": "crossing", "size": 63, "num_crossings": (0, 64)},
        {"layout": "memory", "size": 7, "random_length": True},
        {"layout": "multi_room", "size": 5, "maxRoomSize": 4, "minNumRooms": 16, "maxNumRooms": 16},
        {"layout": "multi_room", "size": 64, "maxRoomSize": 63, "maxNumRooms": 16},
        {"layout": "key_corridor", "room_size": 3, "num_rows": 31},
        {"layout": "key_corridor", "room_size": 22, "num_rows": 3},
    ],
    ids=str,
)
def test_the_most_extreme_boards_can_be_solved(arguments):
    envs = gym.make_vec(named("DoorKey-8x8"), 4, max_steps=2000, **arguments)
    assert first_episodes(envs).all()
    envs.restore(envs.snapshot())


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("DoorKey-8x8", {"num_crossings": 2}, "num_crossings has no meaning in door_key"),
        ("KeyCorridorS3R1", {"size": 9}, "size has no meaning in key_corridor"),
        ("DoorKey-8x8", {"agent_view_size": 4}, "must be odd"),
        ("LavaCrossingS9N1", {"size": 10}, "needs an odd size"),
        ("MemoryS7", {"size": 5}, "7 or more"),
        ("MultiRoom-N6", {"maxNumRooms": 5}, "more than maxNumRooms"),
        ("MultiRoom-N6", {"size": 10}, "must be below size"),
        ("KeyCorridorS6R3", {"num_rows": 13}, "66 cells high"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(named(name), **arguments)


@pytest.mark.parametrize(
    "start", [{"state.at.x": 8}, {"state.direction": 4}, {"tiles": 255}, {"state.carried": 0}]
)
def test_a_start_that_could_not_be_played_is_refused(start):
    with pytest.raises(ValueError, match=next(iter(start))):
        gym.make(named("DoorKey-8x8")).reset(seed=0, options={"state": start})


def test_configure_changes_the_next_boards():
    envs = gym.make_vec(named("LavaCrossingS9N1"), 16)
    envs.configure(num_crossings=0)
    envs.reset(seed=0)
    assert not (envs.arrays["tiles"] == SYMBOLS["~"]).any()
    envs.configure(num_crossings=6)
    envs.reset(seed=0)
    assert ((envs.arrays["tiles"] == SYMBOLS["~"]).sum((1, 2)) == 6 * 7 - 9 - 6).all()


@pytest.mark.parametrize("name", ["KeyCorridorS3R2", "MultiRoom-N2-S4"])
def test_other_layouts_conform(name):
    assert check_game(named(name), obs_type="flat")


def test_every_layout_has_arguments_and_every_kind_a_look():
    assert list(SHAPED_BY) == [layout.name.lower() for layout in Layout]
    assert {kind_of(tile) for tile in art.TILES} == set(Kind) - {Kind.UNSEEN}


def digest_of(game_id):
    """A digest of all that a seeded batch returns, under the bot's actions and random ones."""
    envs, stream, digest = gym.make_vec(game_id, 4), [2024], hashlib.sha256()
    envs.reset(seed=2024)
    for _ in range(300):
        draws = [random_bits(stream) % 20 for _ in range(4)]
        actions = np.where(np.less(draws, envs.single_action_space.n), draws, envs.bot_actions())
        seen, *outcome, _ = envs.step(actions)
        for array in (seen["image"], seen["direction"], *outcome):
            digest.update(array.tobytes())
    return digest.hexdigest()[:16]


GOLDEN = {
    "DoorKey-8x8-v0": "95ec74d17b24a6f0",
    "DoorKey-5x5-v0": "4fb30e4c2546d5b5",
    "DoorKey-6x6-v0": "49f32a8777e2dc6e",
    "DoorKey-16x16-v0": "b5360cc05e91301b",
    "Empty-5x5-v0": "1a66c3cedc16f8fd",
    "Empty-6x6-v0": "9d9383da7ac5b975",
    "Empty-8x8-v0": "2742a1604f4150a3",
    "Empty-16x16-v0": "0b8dfd925c1dd162",
    "Empty-Random-5x5-v0": "ec5a3a484457c0f4",
    "Empty-Random-6x6-v0": "40eae52e14f67024",
    "FourRooms-v0": "ac638a1c825b9a70",
    "LavaCrossingS9N1-v0": "80b46eca810ffe0b",
    "LavaCrossingS9N2-v0": "fdbe6a7dac1d4d46",
    "LavaCrossingS9N3-v0": "98de702408f9ad63",
    "LavaCrossingS11N5-v0": "0f56f808bca4f8a4",
    "SimpleCrossingS9N1-v0": "714d724d176d4fa7",
    "SimpleCrossingS9N2-v0": "1568e19640e55649",
    "SimpleCrossingS9N3-v0": "6c112bda9e34c904",
    "SimpleCrossingS11N5-v0": "3b9f4d42bd934163",
    "MultiRoom-N2-S4-v0": "1c4b96e938012b1f",
    "MultiRoom-N4-S5-v0": "e0c1c2b799e09de0",
    "MultiRoom-N4-S5-v1": "3293a841a02ad18b",
    "MultiRoom-N6-v0": "2ffc385e255daae4",
    "KeyCorridorS3R1-v0": "c05b90feab2eab08",
    "KeyCorridorS3R2-v0": "3dcd5306bb9d2041",
    "KeyCorridorS3R3-v0": "920b5428d2641386",
    "KeyCorridorS4R3-v0": "21acdbc9e0cac135",
    "KeyCorridorS5R3-v0": "e9cdaf5fa01ddf8a",
    "KeyCorridorS6R3-v0": "9a47264d89946ee3",
    "MemoryS7-v0": "885639be17ff38a9",
    "MemoryS9-v0": "460edf680ed4aa8b",
    "MemoryS11-v0": "6c323702f7238401",
    "MemoryS13-v0": "36c6ee1dcdcb1ba5",
    "MemoryS13Random-v0": "cf3106bc193dbc47",
    "MemoryS17Random-v0": "ec162e057dc16a69",
    "LavaGapS5-v0": "9bd881a86d9710b1",
    "LavaGapS6-v0": "83802956b447dfe1",
    "LavaGapS7-v0": "79b22cf1e8ed52d2",
    "DistShift1-v0": "c9f2335f56690251",
    "DistShift2-v0": "d3bd794fd2e7df80",
    "MazeS9-v0": "d08fa460c7858165",
    "MazeLavaS9-v0": "34be4fa2a96b2c48",
    "MazeS11-v0": "eca683301c4a5966",
    "MazeLavaS11-v0": "00e2944819a5c8a1",
    "MazeS15-v0": "533341d465b88726",
    "MazeLavaS15-v0": "619c4d25fdf41678",
    "Dynamic-Obstacles-5x5-v0": "f3cbac1c645af82c",
    "Dynamic-Obstacles-Random-5x5-v0": "d8e6b59d873a32a8",
    "Dynamic-Obstacles-6x6-v0": "42e61732ba48692b",
    "Dynamic-Obstacles-Random-6x6-v0": "52cf14fc80d908da",
    "Dynamic-Obstacles-8x8-v0": "9f2cfd6b4c3eb331",
    "Dynamic-Obstacles-16x16-v0": "42fa9f7f63ce064c",
    "GoToDoor-5x5-v0": "7528013a8d6fd9e5",
    "GoToDoor-6x6-v0": "1bfb985ccc78648e",
    "GoToDoor-8x8-v0": "c0cee785ac67d8af",
    "Fetch-5x5-N2-v0": "b473cbca86096cb1",
    "Fetch-6x6-N2-v0": "fd84c5f38ed8eab7",
    "Fetch-8x8-N3-v0": "7fb08f122073218c",
    "GoToObject-6x6-N2-v1": "2584ad2ccde66c38",
    "GoToObject-8x8-N2-v1": "541843130e2e4a53",
    "PutNear-6x6-N2-v1": "7830fb6ab0d7d6f3",
    "PutNear-8x8-N3-v1": "fe495a95365c3b66",
    "RedBlueDoors-6x6-v0": "793b4010fbaa1bcc",
    "RedBlueDoors-8x8-v0": "506a858cb42870bc",
    "LockedRoom-v0": "7e3fe4e76b036d7d",
    "Playground-v0": "8209da37cc9c16c1",
    "Unlock-v0": "75d9b5fe27c4d583",
    "UnlockPickup-v0": "c237469de31d1e12",
    "BlockedUnlockPickup-v0": "7e21bdfb532d6174",
    "ObstructedMaze-1Dl-v0": "1228ae0765c0fc9e",
    "ObstructedMaze-1Dlh-v0": "383a7b9dd5fbb6f5",
    "ObstructedMaze-1Dlhb-v0": "b83532d6ec0fb540",
    "ObstructedMaze-2Dl-v0": "369d931f5aa3e032",
    "ObstructedMaze-2Dlh-v0": "e50354eb064810f6",
    "ObstructedMaze-2Dlhb-v0": "db6082df2c924b77",
    "ObstructedMaze-2Dlhb-v1": "d777d78b305c9572",
    "ObstructedMaze-1Q-v0": "79135d7ae09bab59",
    "ObstructedMaze-1Q-v1": "f151279f0dca0b8a",
    "ObstructedMaze-2Q-v0": "8704fe64fd16c05b",
    "ObstructedMaze-2Q-v1": "72bbc24799fbe94c",
    "ObstructedMaze-2Q-v2": "596742951cb4996d",
    "ObstructedMaze-Full-v0": "f52001ac992ab787",
    "ObstructedMaze-Full-v1": "88b6a4bee3a87ae5",
}


@pytest.mark.golden
@pytest.mark.parametrize("game_id", IDS)
def test_golden_trajectories(game_id):
    assert digest_of(game_id) == GOLDEN[game_id.removeprefix("Ocean/MiniGrid-")]
