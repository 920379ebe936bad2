import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocean_envs.games.snake.rules import LINK, Tile
from ocean_envs.testing import check_game
from tests.support import assert_twin_agrees, scripted_actions, trajectory_hash, writable
from tests.twins.snake import Twin

ID = "Ocean/Snake-v0"
UP, RIGHT, DOWN, LEFT = range(4)
ARROWS = "^>v<"
GROUND = {"*": Tile.FOOD, "x": Tile.CORPSE, ".": Tile.EMPTY}


class Board:
    """A world drawn as text. A digit is that row's head, and an arrow points towards its head."""

    def __init__(self, text, **arguments):
        lines = text.split()
        heads = sum(char.isdigit() for char in text)
        self.envs = gym.make_vec(
            ID,
            heads,
            num_agents=heads,
            width=len(lines[0]),
            height=len(lines),
            num_food=text.count("*"),
            **{"vision": 1, **arguments},
        )
        self.envs.reset(seed=0)
        self.border = border = self.envs.game.config.vision
        state = writable(self.envs)
        tiles, stride = state["tiles"][0], len(lines[0]) + 2 * border
        moves = [-stride, 1, stride, -1]
        cells = {
            (y + border) * stride + x + border: char
            for y, line in enumerate(lines)
            for x, char in enumerate(line)
        }
        behind = {}
        for cell, char in cells.items():
            tiles.flat[cell] = GROUND.get(char, Tile.HEAD if char.isdigit() else Tile.BODY)
            if char in ARROWS:
                tiles.flat[cell] += LINK * ARROWS.index(char)
                behind[cell + moves[ARROWS.index(char)]] = cell
        for cell, char in cells.items():
            if char.isdigit():
                snake = state["snakes"][0, int(char)]
                snake["head"] = snake["tail"] = cell
                snake["heading"] = tiles.flat[behind[cell]] // LINK if cell in behind else UP
                while snake["tail"] in behind:
                    snake["tail"] = behind[snake["tail"]]
                    snake["length"] += 1
        self.envs.restore(self.envs.snapshot())  # which checks that the drawing makes sense

    def step(self, *actions):
        self.observations, rewards, terminated, _, self.info = self.envs.step(list(actions))
        return rewards.tolist(), terminated.tolist()

    def __str__(self):
        arrays, inside = self.envs.arrays, slice(self.border, -self.border)
        links, tiles = divmod(arrays["tiles"][0], LINK)
        chars = np.array(list("*x.??#"))[tiles]
        chars[tiles == Tile.BODY] = np.array(list(ARROWS))[links[tiles == Tile.BODY]]
        for seat, snake in enumerate(arrays["snakes"][0]):
            if snake["length"]:
                chars.flat[snake["head"]] = str(seat)
        return " ".join("".join(line) for line in chars[inside, inside])


@pytest.mark.parametrize(
    ("before", "actions", "after", "rewards"),
    [
        pytest.param("... .0. ...", [UP], ".0. ... ...", [0], id="up"),
        pytest.param("... .0. ...", [RIGHT], "... ..0 ...", [0], id="right"),
        pytest.param("... .0. ...", [DOWN], "... ... .0.", [0], id="down"),
        pytest.param("... .0. ...", [LEFT], "... 0.. ...", [0], id="left"),
        pytest.param(">v. .0.", [RIGHT], ".v. .>0", [0], id="the body follows"),
        pytest.param(">0..", [LEFT], ".>0.", [0], id="back into the neck is straight on"),
        pytest.param(">0*.", [RIGHT], ">>0*", [0.1], id="food gives growth and reappears"),
        pytest.param(">0x.", [RIGHT], ">>0.", [0.1], id="a corpse gives growth and is gone"),
        pytest.param(">>>>0", [RIGHT], "x.x.x", [-1], id="a wall kills, and corpses are left"),
        pytest.param("v<< >0.", [UP], "x.x .x.", [-1], id="own body"),
        pytest.param("v< >0", [UP], "x. .x", [-1], id="own tail, though it was about to move"),
        pytest.param("0>1.", [RIGHT, RIGHT], "x.>1", [-1, 0], id="another's tail"),
        pytest.param("01.", [RIGHT, RIGHT], "x.1", [-1, 0], id="a head that moves away"),
        pytest.param("10.", [RIGHT, RIGHT], "x.0", [0, -1], id="the same with rows swapped"),
        pytest.param("01", [RIGHT, LEFT], "xx", [-1, -1], id="heads cannot swap"),
        pytest.param("0.1", [RIGHT, LEFT], "x.x", [-1, -1], id="two heads enter one cell"),
        pytest.param("1*0", [LEFT, RIGHT], "x*x", [-1, -1], id="contested food stays"),
        pytest.param(
            ".2. 0x1", [RIGHT, LEFT, DOWN], ".x. xxx", [-1, -1, -1], id="three heads enter one cell"
        ),
        pytest.param(
            ".2. 0*1 .3.", [RIGHT, LEFT, DOWN, UP], ".x. x*x .x.", [-1] * 4, id="and four heads"
        ),
        pytest.param("0>1", [RIGHT, RIGHT], "x.x", [-1, -1], id="a dying snake still kills"),
        pytest.param("1>0", [RIGHT, RIGHT], "x.x", [-1, -1], id="whichever moves first"),
    ],
)
def test_rule(before, actions, after, rewards):
    board = Board(before)
    assert board.step(*actions) == (rewards, [reward == -1 for reward in rewards])
    assert str(board) == after


def test_rewards_are_arguments():
    board = Board("0* 1x 2. .. ..", food_reward=2, corpse_reward=3, death_reward=-4)
    assert board.step(RIGHT, RIGHT, LEFT)[0] == [2, 3, -4]


def test_corpses_can_be_off():
    board = Board(">>0", corpses=False)
    board.step(RIGHT)
    assert str(board) == "..."


def test_a_snake_at_max_length_eats_without_growing():
    board = Board(">0x", max_length=2)
    assert board.step(RIGHT)[0] == [0.1]
    assert str(board) == ".>0"


def test_food_with_no_room_reappears_when_there_is_some():
    board = Board("0*")
    board.step(RIGHT)
    assert str(board) == ">0"
    board.step(RIGHT)
    assert str(board) == "*x"


def test_the_score_is_the_length():
    board = Board("0xx")
    for _ in range(3):
        board.step(RIGHT)
    assert board.info["score"] == 3
    assert board.info["episode_length"] == 3
    assert board.info["episode_return"] == pytest.approx(-0.8)


def test_the_view_is_centred_on_the_head():
    board = Board("x*1. .... >0..", vision=2, obs_type="grid")
    board.step(UP, RIGHT)
    view = " ".join("".join("*x.oH#"[code] for code in line) for line in board.observations[0])
    assert view == "##### #x*.H #.H.. #.o.. #####"


@pytest.mark.parametrize("vision", [1, 2, 3, 4, 5, 7, 8, 20])
def test_every_size_of_view_is_a_window_of_the_tiles(vision):
    envs = gym.make_vec(ID, 6, num_agents=3, width=9, height=8, vision=vision, obs_type="grid")
    views, _ = envs.reset(seed=vision)
    for row, view in enumerate(views):
        tiles = envs.arrays["tiles"][row // 3]
        y, x = divmod(envs.arrays["snakes"]["head"].flat[row], tiles.shape[1])
        assert (view == tiles[y - vision : y + vision + 1, x - vision : x + vision + 1]).all()


def test_a_snake_with_no_room_to_spawn_dies_at_its_first_step():
    board = Board("01.")
    board.step(LEFT, RIGHT)
    assert str(board) == "x.1"
    state = writable(board.envs)
    state["tiles"][0, 1, 1:4] = Tile.CORPSE, Tile.HEAD, Tile.BODY + LINK * LEFT
    state["snakes"][0, 1] = (7, 8, 2, LEFT, 0)
    board.step(UP, LEFT)
    assert str(board) == "1<<"
    assert board.step(UP, UP) == ([-1, -1], [True, True])


@pytest.mark.parametrize(("num_food", "snakes"), [(0, 65_536), (32_768, 32_768), (65_535, 1)])
def test_a_full_board_spawns_everything(num_food, snakes):
    envs = gym.make_vec(ID, snakes, num_agents=snakes, width=256, height=256, num_food=num_food)
    envs.reset(seed=0)
    counts = np.bincount(envs.arrays["tiles"].ravel())
    assert counts[[Tile.FOOD, Tile.EMPTY, Tile.HEAD]].tolist() == [num_food, 0, snakes]
    for _ in range(3):
        envs.step(np.zeros(snakes, int))


def test_no_row_is_first_in_line_for_the_last_empty_cell():
    envs = gym.make_vec(ID, 6000, num_agents=3, width=4, height=1, num_food=0, vision=1)
    envs.reset(seed=0)
    state = writable(envs)
    state["tiles"][:, 1, 1:5] = Tile.CORPSE, Tile.EMPTY, Tile.CORPSE, Tile.HEAD
    state["snakes"]["length"] = 0, 0, 1
    state["snakes"]["head"][:, 2] = state["snakes"]["tail"][:, 2] = 10
    envs.reset(options={"reset_mask": np.tile([True, True, False], 2000)})
    assert (state["snakes"]["head"][:, :2] == 8).mean(axis=0) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(
    ("arguments", "size", "food"),
    [
        ({}, (30, 30), 16),
        ({"num_agents": 2, "num_bots": 2}, (60, 60), 64),
        ({"width": 100}, (100, 9), 16),
        ({"height": 100}, (9, 100), 16),
        ({"width": 3, "height": 3}, (3, 3), 4),
        ({"num_agents": 4096, "width": 2560, "height": 1440}, (2560, 1440), 65_536),
    ],
)
def test_default_sizes(arguments, size, food):
    envs = gym.make_vec(ID, arguments.get("num_agents", 1), **arguments)
    observations, _ = envs.reset(seed=0)
    assert envs.arrays["tiles"].shape == (1, size[1] + 10, size[0] + 10)
    assert (envs.arrays["tiles"] == Tile.FOOD).sum() == food
    assert observations.shape[1:] == (121,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_agents": 10, "width": 3, "height": 3}, "10 snakes do not fit"),
        ({"num_food": 900}, "room for 899"),
        ({"num_bots": 65_536}, "at most 65,536"),
        ({"vision": 0}, "vision must be a whole number from 1 to 64"),
        ({"width": 32_768, "height": 32_768, "num_envs": 8}, "over the limit of 4 GiB"),
    ],
)
def test_impossible_worlds_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec(ID, **{"num_envs": 10, **arguments})


@pytest.mark.parametrize(
    ("changes", "wanted"),
    [
        ({"length": [4, 2]}, "no stray segments"),
        ({"length": [4, 1]}, "whole snakes"),
        ({"tail": [8, 13]}, "whole snakes"),
        ({"head": [14, 9]}, "each snake to end in its head"),
        ({"head": [9, 9], "tail": [7, 8]}, "one head each"),
        ({"tail": [7, 8]}, "each snake to end in its head"),
        ({"tail": [0, 13]}, "snakes on the board"),
    ],
)
def test_a_snapshot_with_broken_snakes_is_refused(changes, wanted):
    envs = Board(">>0. >1..").envs
    for field, values in changes.items():
        writable(envs)["snakes"][field] = values
    with pytest.raises(ValueError, match=wanted):
        envs.restore(envs.snapshot())


def segments(snakes, tiles):
    for snake in snakes:
        cell = snake["tail"]
        for _ in range(snake["length"]):
            yield cell
            cell += (-tiles.shape[1], 1, tiles.shape[1], -1)[tiles.flat[cell] // LINK]


@given(
    seed=st.integers(0, 2**32),
    size=st.tuples(st.integers(2, 9), st.integers(3, 9)),
    agents=st.integers(1, 3),
    bots=st.integers(0, 3),
    max_length=st.sampled_from([1, 4, 1024]),
)
def test_snakes_stay_whole_and_food_is_conserved(seed, size, agents, bots, max_length):
    envs = gym.make_vec(
        ID,
        2 * agents,
        num_agents=agents,
        num_bots=bots,
        width=size[0],
        height=size[1],
        max_length=max_length,
        max_episode_steps=15,
    )
    envs.reset(seed=seed)
    arrays, stream = envs.arrays, [seed]
    for _ in range(40):
        envs.step(scripted_actions(envs, stream))
        for snakes, tiles in zip(arrays["snakes"], arrays["tiles"], strict=True):
            on_board = np.flatnonzero(np.isin(tiles % LINK, [Tile.BODY, Tile.HEAD]))
            assert sorted(segments(snakes, tiles)) == on_board.tolist()
        envs.game.check_state(arrays)
        food = (arrays["tiles"] == Tile.FOOD).sum(axis=(1, 2)) + arrays["food_owed"]
        assert (food == envs.game.num_food).all()
        assert arrays["snakes"]["length"].max() <= max_length


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"num_agents": 8, "width": 20, "height": 13, "max_episode_steps": 30, "vision": 3},
        {"num_agents": 5, "width": 3, "height": 3, "corpse_reward": 0.5, "vision": 1},
        {"num_agents": 2, "width": 3, "height": 1, "vision": 1},
        {"num_agents": 3, "width": 6, "height": 6, "num_food": 30, "max_length": 4},
        {"num_agents": 4, "width": 12, "corpses": False, "death_reward": -3.0},
    ],
)
def test_the_twin_agrees(arguments):
    assert assert_twin_agrees(ID, Twin, 600, bot_share=0.85, **arguments) > 3


def test_the_bot_eats_and_survives():
    envs = gym.make_vec(ID, 64, num_agents=16)
    envs.reset(seed=0)
    returns = sum(envs.step(envs.bot_actions())[1] for _ in range(1000))
    assert returns.mean() > 8


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        (".... .0.* ....", {RIGHT}),
        ("*0", {LEFT}),
        ("..... .0*1. .....", {UP, DOWN, LEFT}),
        ("*.. v<. >0.", {RIGHT}),
    ],
)
def test_the_bot_goes_for_food_that_is_safe(text, choices):
    assert Board(text, vision=3).envs.bot_actions()[0] in choices


@pytest.mark.parametrize(
    "arguments",
    [{"num_bots": 3, "obs_type": "grid"}, {"num_agents": 3, "width": 3, "height": 3, "vision": 1}],
)
def test_other_set_ups_conform(arguments):
    check_game(ID, **arguments)


def test_golden_trajectories():
    assert trajectory_hash(ID) == "15a399d3a6d39dc6"
    assert trajectory_hash(ID, num_agents=6, num_bots=3, width=20, height=20) == "44b2ac36679511f8"
