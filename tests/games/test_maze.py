import copy
import gzip
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ocean_envs
from ocean_envs import cli
from ocean_envs.games.maze.rules import Tile
from ocean_envs.runtime import snapshot
from ocean_envs.testing import check_game
from tests.support import (
    assert_twin_agrees,
    play_on,
    scripted_actions,
    trajectory_hash,
    writable,
)
from tests.twins.maze import Twin, flood

ID = "Ocean/Maze-v0"
UP, RIGHT, DOWN, LEFT = range(4)
LAYOUT = "#####\n#S#G#\n#...#\n#####"


def make(rows=1, seed=0, **arguments):
    envs = gym.make_vec(ID, rows, **arguments)
    envs.reset(seed=seed)
    return envs


def tiles(envs, world=0):
    return envs.game.tiles(envs.arrays, world)


def mazes(envs):
    return [tiles(envs, world).tobytes() for world in range(len(envs.arrays["mazes"]))]


def places(mask):
    return [(x, y) for y, x in np.argwhere(mask).tolist()]


class Board:
    """Copies of a world drawn as text, in which a digit is that seat's walker."""

    def __init__(self, text, worlds=1, **arguments):
        rows = text.split()
        self.seats = sum(map(str.isdigit, text))
        self.layout = "\n".join(rows).translate(str.maketrans("0123", "SSSS"))
        self.envs = make(
            worlds * self.seats, num_agents=self.seats, layout=self.layout, **arguments
        )
        every_place = np.array(places(np.ones(tiles(self.envs).shape)))
        self.cells = self.envs.game.cells(every_place, len(rows[0])).tolist()
        starts = [self.cells["".join(rows).index(str(seat))] for seat in range(self.seats)]
        writable(self.envs)["walkers"]["cell"] = starts

    def step(self, *actions):
        actions = np.resize(actions, self.envs.num_envs)
        self.observations, rewards, terminated, _, self.info = self.envs.step(actions)
        return rewards.tolist(), terminated.tolist()

    def text(self, world=0):
        symbols = np.array(list("#.G????"))[tiles(self.envs, world)]
        for seat, walker in enumerate(self.envs.arrays["walkers"][world]):
            if walker["inside"]:
                symbols.flat[self.cells.index(walker["cell"])] = str(seat)
        return " ".join(map("".join, symbols))


@pytest.mark.parametrize(
    ("before", "actions", "after"),
    [
        ("... .0. ..G", [UP], ".0. ... ..G"),
        ("... .0. ..G", [RIGHT], "... ..0 ..G"),
        ("... .0. ..G", [DOWN], "... ... .0G"),
        ("... .0. ..G", [LEFT], "... 0.. ..G"),
        ("#0.G", [LEFT], "#0.G"),
        ("0.G", [LEFT], "0.G"),
        ("01.G", [RIGHT, LEFT], "10.G"),
        ("01.G", [RIGHT, UP], "01.G"),
        ("01.G", [RIGHT, RIGHT], "0.1G"),
        ("10.G", [RIGHT, RIGHT], "1.0G"),
        ("012G", [RIGHT, LEFT, LEFT], "102G"),
    ],
)
def test_a_step(before, actions, after):
    board = Board(before)
    assert board.step(*actions) == ([0] * len(actions), [False] * len(actions))
    assert board.text() == after


@pytest.mark.parametrize("seats", [2, 3, 4])
def test_rivals_for_a_cell_have_equal_chances(seats):
    text = ".0. 3.1 .2. ..G".translate(dict.fromkeys(b"0123"[seats:], "."))
    board = Board(text, worlds=3000)
    board.step(*[DOWN, LEFT, UP, RIGHT][:seats])
    won = board.envs.arrays["walkers"]["cell"] == board.cells[4]
    assert (won.sum(axis=1) == 1).all()
    np.testing.assert_allclose(won.mean(axis=0), 1 / seats, atol=0.03)


def test_all_who_reach_the_goal_are_paid_and_the_rest_go_on():
    board = Board("0G1.2", goal_reward=5, step_reward=-1)
    assert board.step(RIGHT, LEFT, LEFT) == ([4, 4, -1], [True, True, False])
    assert board.text() == ".G.2."
    assert board.info["score"].tolist() == [1, 1, 0]


def test_a_race_ends_for_everyone_at_once():
    board = Board("0G..1", race=True)
    assert board.step(RIGHT, LEFT) == ([1, 0], [True, True])
    assert board.info["score"].tolist() == [1, 0]


def test_the_view_shows_walls_the_goal_and_where_walkers_face():
    board = Board("G#. 0.1 ...", vision=2, obs_type="grid")
    board.step(RIGHT, DOWN)
    assert board.observations[0].tolist() == [
        [0, 0, 0, 0, 0],
        [0, 2, 0, 1, 0],
        [0, 1, 4, 1, 0],
        [0, 1, 1, 5, 0],
        [0, 0, 0, 0, 0],
    ]


@pytest.mark.parametrize("loops", [0, 0.3])
def test_every_size_gives_a_connected_maze_with_true_distances(loops):
    envs = make()
    for size in (*range(5, 20), 62, 63, 15):
        envs.configure(size=size, loops=loops)
        envs.reset()
        board, side = tiles(envs), size - 1 + size % 2
        assert board.shape == (side, side)
        assert not board[[0, -1]].any() and not board[:, [0, -1]].any()
        floor = set(places(board != Tile.WALL))
        (goal,) = places(board == Tile.GOAL)
        distances = envs.game.distances(envs.arrays, 0)
        assert flood([goal], floor) == {(x, y): distances[y, x] for x, y in floor}
        in_a_tree = 2 * (side // 2) ** 2 - 1
        assert len(floor) >= in_a_tree + (side > 15) if loops else len(floor) == in_a_tree


@pytest.mark.parametrize("arguments", [{"size": (5, 63)}, {"loops": (0, 1)}, {"layout": LAYOUT}])
def test_the_bot_takes_the_shortest_path_within_the_time_limit(arguments):
    envs, solved = make(64, **arguments), np.zeros(64, bool)
    while not solved.all():
        _, rewards, terminated, truncated, info = envs.step(envs.bot_actions())
        assert not truncated.any() and (rewards == terminated).all()
        if terminated.any():
            assert (info["episode_length"] == info["shortest_path"]).all()
        solved |= terminated


def test_a_crowd_of_bots_never_jams():
    envs = make(80, num_agents=40, size=11, max_episode_steps=-1, autoreset_mode="SameStep")
    arrivals = [envs.step(envs.bot_actions())[2].sum() for _ in range(400)]
    assert sum(arrivals[-10:]) >= 5


def test_each_episode_has_a_new_maze():
    envs, seen = make(50, max_episode_steps=1, autoreset_mode="SameStep"), set()
    for _ in range(4):
        seen.update(mazes(envs))
        envs.step(envs.bot_actions())
    assert len(seen) == 200


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_set_of_levels_holds_across_seeds_and_autoresets(mode):
    alone = {mazes(make(num_levels=1, start_level=level))[0] for level in range(40, 45)}
    seen, levels = set(), set()
    for seed in (1, 2):
        envs = make(8, seed, num_levels=5, start_level=40, max_episode_steps=1, autoreset_mode=mode)
        for _ in range(10):
            info = envs.step([UP] * 8)[4]
            levels.update(info.get("final_info", info).get("level", []))
            if mode == "SameStep" or "level" not in info:
                seen.update(mazes(envs))
    assert len(alone) == 5
    assert (seen, levels) == (alone, {40, 41, 42, 43, 44})


def test_unlimited_levels_begin_at_start_level():
    levels = make(500, start_level=10**9).arrays["level"]
    assert levels.min() >= 10**9 and len(np.unique(levels)) == 500


def test_configure_takes_effect_from_the_next_episode_and_leaves_no_trace():
    envs = make(size=5, max_episode_steps=1)
    envs.configure(size=63, num_levels=1, start_level=7)
    envs.step([UP])
    assert tiles(envs).shape == (5, 5)
    envs.step([UP])
    assert mazes(envs) == mazes(make(size=63, num_levels=1, start_level=7))
    envs.configure(size=9, num_levels=0, start_level=0)
    envs.reset(seed=0)
    assert envs.snapshot() == make(size=9, max_episode_steps=1).snapshot()


def test_small_mazes_take_little_memory():
    assert sum(array.nbytes for array in make(size=5).arrays.values()) < 700
    gym.make_vec(ID, 300_000, size=5).close()


@pytest.mark.parametrize("arguments", [{}, {"num_agents": 2, "num_threads": 2, "race": True}])
def test_larger_mazes_can_be_asked_for_in_mid_episode(arguments):
    grown = make(6, size=5, max_episode_steps=9, copy=False, **arguments)
    roomy = gym.make_vec(ID, 6, size=63, max_episode_steps=9, **arguments)
    roomy.configure(size=5)
    roomy.reset(seed=0)
    arrays, walkers = grown.arrays, grown.arrays["walkers"]
    for size in (5, (7, 21), 63, 9):
        for envs in (grown, roomy):
            envs.configure(size=size)
        assert play_on(grown, 13) == play_on(roomy, 13)
        assert grown.snapshot() == roomy.snapshot()
    assert (arrays["tiles"] == roomy.arrays["tiles"]).all() and not arrays["tiles"].flags.writeable
    assert (walkers == roomy.arrays["walkers"]).all()


@pytest.mark.parametrize(("playing", "coming"), [(41, 7), (7, 41)])
@pytest.mark.parametrize("made_with", [5, 63])
def test_snapshots_and_copies_hold_the_mazes_in_play_and_those_to_come(playing, coming, made_with):
    envs, other = (make(3, size=size, max_episode_steps=9) for size in (playing, made_with))
    envs.configure(size=coming)
    other.restore(envs.snapshot())
    assert other.snapshot() == envs.snapshot()
    assert len({play_on(each, 25) for each in (copy.deepcopy(envs), other, envs)}) == 1


def test_growth_past_the_memory_limit_is_refused_and_changes_nothing(monkeypatch):
    large, envs = make(1000, size=63).snapshot(), make(1000, size=5)
    before = envs.snapshot()
    monkeypatch.setenv("OCEAN_MEMORY_LIMIT_GIB", "0.005")
    for call in (lambda: envs.configure(size=63), lambda: envs.restore(large)):
        with pytest.raises(ValueError, match="with worlds of that size, this batch needs"):
            call()
        assert envs.snapshot() == before
    play_on(envs, 3)


@pytest.mark.parametrize("name", ["tiles", "distances"])
@pytest.mark.parametrize("part", [np.s_[:, :200], np.s_[:1], np.s_[:, 0]])
def test_a_snapshot_with_too_few_cells_is_refused(name, part):
    large = make(2, size=31)
    header, _ = snapshot.split(large.snapshot())
    forged = snapshot.encode(header, {**large.arrays, name: large.arrays[name][part]})
    with pytest.raises(ValueError, match="damaged"):
        make(2, size=5).restore(forged)


@pytest.mark.parametrize(
    ("name", "arguments", "digest"),
    [
        ("mixed", {"size": 5}, "7c04865122d0789e"),
        ("layout", {"layout": LAYOUT}, "f5792e4c8b5c72d6"),
    ],
)
def test_snapshots_with_small_and_large_tiles_resume_exactly(name, arguments, digest):
    """The first has mazes in both arrays, and the largest are wider than its `size`."""
    envs = gym.make_vec(ID, 8, num_agents=2, max_episode_steps=20, **arguments)
    envs.restore(gzip.decompress(Path(__file__).with_name(f"maze-{name}.snapshot.gz").read_bytes()))
    assert play_on(envs, 60) == digest


def test_walkers_never_overlap_in_a_full_maze():
    envs, stream = make(18, num_agents=6, size=(5, 7), max_episode_steps=9), [0]
    for _ in range(150):
        envs.step(scripted_actions(envs, stream, bot_share=0.3))
        envs.game.check_state(envs.arrays)


def test_extra_walkers_start_nearest_to_the_start():
    envs = make(3, num_agents=3, layout="...S..G")
    assert (tiles(envs)[0] == Tile.WALKER).tolist() == [0, 0, 1, 1, 1, 0, 0]


def test_without_a_start_any_floor_that_leads_to_a_goal_is_one():
    paths = make(200, layout=".#..G....G").arrays["shortest_path"]
    assert np.bincount(paths.ravel()) / 200 == pytest.approx([0, 1 / 2, 1 / 2], abs=0.1)


def test_pettingzoo_seats_four_or_one_for_each_start():
    assert len(ocean_envs.parallel_env(ID).possible_agents) == 4
    assert len(ocean_envs.parallel_env(ID, layout="S.G.S").possible_agents) == 2


@pytest.mark.parametrize(
    "text",
    [
        LAYOUT.replace("\n", "\r\n") + "\r\n",
        LAYOUT.replace("\n", "\r"),
        LAYOUT.replace("\n", "\r\r\n"),
        "\ufeff" + LAYOUT,
        LAYOUT.replace("\n", " \t\n"),
        "\n\n" + LAYOUT + "\n  \n",
        "\n    " + LAYOUT.replace("\n", "\n    ") + "\n  ",
        "\ufeff\t" + LAYOUT.replace("\n", "\r\n\t"),
        LAYOUT.replace(".", " "),
    ],
)
def test_a_layout_reads_the_same_however_it_was_saved(text):
    expected = [[0, 0, 0, 0, 0], [0, 3, 0, 2, 0], [0, 1, 1, 1, 0], [0, 0, 0, 0, 0]]
    assert tiles(make(layout=text)).tolist() == expected


@pytest.mark.parametrize(
    ("text", "dotted"),
    [
        ("S#G\n   \n###", "S#G ... ###"),
        ("\n  S#G\r\n     \r\n       \r\n  ###\r\n  ", "S#G ... ... ###"),
        ("   \nS#G", "... S#G"),
        ("S#G\n   \n   \n", "S#G ... ..."),
        ("S\n \nG", "S . G"),
        ("S.G\n\n...\n  \n", "S.G ..."),
        ("  S.G\n  \n  ...", "S.G ..."),
        ("   \n###\nS.G\n###\n   ", "### S.G ###"),
    ],
)
def test_a_row_of_spaces_is_floor_and_a_blank_line_is_not(text, dotted):
    expected = tiles(make(layout=dotted.replace(" ", "\n")))
    assert tiles(make(layout=text)).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "line 1, column 1: it is empty"),
        ("\r\n\r\n  ###\r\n  SxG", "line 4, column 4: 'x' is not"),
        ("\ufeffS\tG", r"line 1, column 2: '\\t' is not"),
        ("S.G\n..", "line 2, column 3: this row has 2 cells, but the first has 3"),
        ("S.G\n....", "line 2, column 4: this row has 4 cells"),
        ("S.G\n  \n...", "line 2, column 3: this row has 2 cells.* leave blank lines empty"),
        ("S.G\n\t\n...", r"line 2, column 1: '\\t' is not"),
        ("S. \n..G", "line 2, column 3: this row has 3 cells.* Write . for floor at a row's end"),
        ("  S.G\n   ..", "line 2, column 3: this row is indented"),
        ("S..\n...\n", "line 2, column 3: it ends without a goal"),
        ("..#G\n.S#.", "line 2, column 2: no path"),
        ("#G#.", "line 1, column 2: no floor"),
        ("G" + "." * 255, "line 1, column 256: .* at most 255 columns"),
        ("G" + "\n." * 255, "line 256, column 1: .* at most 255 rows"),
        ("maze.txt", "line 1, column 1: .* --layout @FILE"),
        (" " * 2**21, "2,097,152 characters"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_layout_is_refused_with_its_place(text, message):
    with pytest.raises(ValueError, match=message):
        gym.make(ID, layout=text)


@st.composite
def drawings(draw):
    """A rectangle of a layout's symbols, with or without walls round it, and then some damage."""
    width, height = draw(st.tuples(st.integers(1, 9), st.integers(1, 7)))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    cells = rng.choice(list("#. SG"), (height, width), p=[0.25, 0.6, 0.04, 0.05, 0.06])
    text = draw(st.sampled_from(["\n", "\r\n", "\r"])).join(map("".join, cells))
    junk = st.text("#.SG \t\n\r\f\0\x85\u2028\ufeff", max_size=3) | st.text(max_size=2)
    for _ in range(draw(st.sampled_from([0, 0, 1, 3]))):
        place = rng.integers(len(text) + 1)
        text = text[:place] + draw(junk) + text[place + rng.integers(2) :]
    return text


@settings(max_examples=10 * settings().max_examples)
@given(text=drawings() | st.text(), vision=st.integers(1, 9))
def test_any_text_is_refused_with_a_place_in_it_or_can_be_solved(text, vision):
    try:
        envs = make(4, layout=text, vision=vision)
    except ValueError as error:
        line, column = map(int, re.match(r"layout, line (\d+), column (\d+)", str(error)).groups())
        assert 1 <= column <= len(re.split("\r\n|\r|\n", text)[line - 1]) + 1
        return
    unsolved = np.ones(4, bool)
    for _ in range(envs.arrays["shortest_path"].max()):
        unsolved &= ~envs.step(envs.bot_actions())[2]
    assert not unsolved.any()
    for step in range(30):
        assert envs.step(scripted_actions(envs, [step], 0))[0] in envs.observation_space
    envs.restore(envs.snapshot())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_layout_file_on_the_command_line(tmp_path, capsys, encoding):
    path, gif = tmp_path / "maze.txt", tmp_path / "maze.gif"
    command = ["record", "maze", str(gif), "--steps", "1", "--layout", f"@{path}"]
    path.write_text(LAYOUT, encoding, newline="\r\n")
    assert cli.main(command) == 0 and gif.exists()
    path.write_text(LAYOUT.replace("G", "é"), encoding, newline="\r\n")
    assert cli.main(command) == 2
    assert "line 2, column 4: 'é'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": 4}, "size must be"),
        ({"size": (5, 64)}, "size must be"),
        ({"num_levels": -1}, "num_levels must be"),
        ({"size": (6, 21), "num_bots": 6}, "7 walkers do not fit: a maze of size 6 holds 6"),
        ({"layout": LAYOUT, "num_bots": 4}, "this layout holds 4"),
        ({"layout": LAYOUT, "size": 9}, "leave them out"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(ID, **arguments)


@pytest.mark.parametrize("arguments", [{}, {"size": 21}, {"layout": LAYOUT}])
@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("mazes", "width", 64),
        ("mazes", "height", -3),
        ("walkers", "cell", 0),
        ("walkers", "cell", 10**6),
        ("walkers", "inside", 0),
        ("walkers", "ground", Tile.WALKER),
        ("tiles", (0, 0), Tile.FLOOR),
        ("tiles", (0, -1), 255),
    ],
)
def test_a_damaged_snapshot_is_refused(arguments, name, field, value):
    envs = make(**arguments)
    writable(envs)[name][field] = value
    with pytest.raises(ValueError, match="damaged"):
        envs.restore(envs.snapshot())


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"size": (13, 20), "vision": 2, "num_levels": 3, "start_level": 9, "step_reward": -0.5},
        {"size": (5, 12), "loops": (0.0, 0.5), "num_agents": 4, "num_bots": 2, "vision": 4},
        {"size": 5, "num_agents": 6, "vision": 1, "max_episode_steps": 5},
        {"size": 7, "num_agents": 3, "num_bots": 1, "race": True, "vision": 8},
        {"layout": "S..#.\n.#.G#\n..S..", "num_agents": 5, "vision": 3},
        {"layout": ".\n.\nG\n#\n.", "vision": 4},
    ],
)
def test_the_twin_agrees(arguments):
    assert assert_twin_agrees(ID, Twin, 400, **arguments) > 1


@pytest.mark.parametrize(
    "arguments",
    [
        {"num_agents": 3, "num_bots": 1, "size": (5, 19), "loops": (0, 1), "race": True},
        {"layout": LAYOUT, "num_bots": 2, "obs_type": "grid", "vision": 2},
    ],
)
def test_other_set_ups_conform(arguments):
    check_game(ID, steps=50, **arguments)


def test_golden_trajectories():
    assert trajectory_hash(ID) == "48cb77d9ae641103"
    crowd = {"num_agents": 5, "num_bots": 2, "size": (7, 25), "loops": (0, 0.2), "race": True}
    assert trajectory_hash(ID, **crowd) == "eb8fa40b42b9046c"
    assert trajectory_hash(ID, num_agents=2, layout=LAYOUT) == "f7c59f474d0f1be7"
