"""Each rule of Warehouse, on small boards. test_warehouse_twin.py compares it with the original."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ocean_envs
from ocean_envs import registry
from ocean_envs.games.warehouse.rules import Action, Ground, Shelf
from ocean_envs.testing import check_game
from tests.support import scripted_actions, trajectory_hash, writable

ID = "Ocean/rware-tiny-4ag-v2"
WAIT, FORWARD, LEFT, RIGHT, TOGGLE = Action
ARROWS = "^>v<"
# A cell is drawn as what is there, then any robot's seat and facing.
THINGS = {
    ".": (".", Shelf.NO_SHELF),  # highway
    "g": ("g", Shelf.NO_SHELF),  # goal
    "_": ("x", Shelf.NO_SHELF),  # empty bay
    "x": ("x", Shelf.PLAIN),
    "X": ("x", Shelf.REQUESTED),
    "c": (".", Shelf.PLAIN),  # carried
    "C": (".", Shelf.REQUESTED),
}


def make(game_id=ID, worlds=1, seed=0, **arguments):
    robots = arguments.get("n_agents") or dict(registry.find(game_id).defaults)["n_agents"]
    envs = gym.make_vec(game_id, worlds * robots, num_agents=robots, **arguments)
    envs.reset(seed=seed)
    return envs


class Board:
    """Copies of a world drawn as text. A last row is added with a goal and a spare shelf."""

    def __init__(self, text, worlds=1, **arguments):
        rows = [line.split() for line in text.split("/")]
        rows = [*rows, ["g", "x", *"." * (len(rows[0]) - 2)]]
        layout = "\n".join("".join(THINGS[cell[0]][0] for cell in row) for row in rows)
        robots = sorted(
            (cell[1], x, y, ARROWS.index(cell[2]), cell[0] in "cC")
            for y, row in enumerate(rows)
            for x, cell in enumerate(row)
            if cell[1:]
        )
        arguments |= {"layout": layout, "n_agents": len(robots), "request_queue_size": 0}
        self.envs = make(worlds=worlds, **arguments)
        self.game = self.envs.game
        _, x, y, facing, loaded = map(np.array, zip(*robots, strict=True))
        shelves = [[THINGS[cell[0]][1] for cell in row] for row in rows]
        state = {
            "shelves": np.pad(shelves, self.game.border),
            "robots.cell": self.game.cell_at(x, y),
            "robots.facing": facing,
            "robots.loaded": loaded.astype(int),
        }
        self.observations, _ = self.envs.reset(seed=0, options={"state": state})

    def step(self, *actions):
        """Every robot drives forward, unless actions are given. Returns the rewards."""
        actions = np.resize(actions or FORWARD, self.envs.num_envs)
        self.observations, rewards, self.terminated, self.truncated, _ = self.envs.step(actions)
        return rewards.tolist()

    def text(self, world=0):
        shelves = self.game.shelves(self.envs.arrays, world)
        cells = np.array(list(" _.g"), object)[self.game.layout]
        cells = np.where(shelves, np.array(list(" xX"), object)[shelves], cells)
        for seat, robot in enumerate(self.envs.arrays["robots"][world]):
            x, y = self.game.place_of(robot["cell"])
            thing = " cC"[shelves[y, x]] if robot["loaded"] else cells[y, x]
            cells[y, x] = f"{thing}{seat}{ARROWS[robot['facing']]}"
        return " / ".join(map(" ".join, cells[:-1]))


@pytest.mark.parametrize(
    ("rule", "before", "after"),
    [
        ("a robot drives", ".0> . .", ". .0> ."),
        ("walls stop it", ".0< .1^ .2>", None),
        ("it drives under a shelf", ".0> x", ". x0>"),
        ("a load goes with it", "C0> _", ". C0>"),
        ("a shelf stops a load", "c0> x", None),
        ("so does one that a robot leaves", "c0> x1> .", "c0> x .1>"),
        ("a line moves up", ".2> .0> .1> .", ". .2> .0> .1>"),
        ("so does a line of loads", "C0> c1> .", ". C0> c1>"),
        ("a stopped robot stops its line", ".0> .1> .2^", None),
        ("two cannot swap", ".0> .1<", None),
        ("nor can those behind them move", ".2> .0> .1<", None),
        ("a ring turns", "C0> c1v / .3^ .2<", ".3^ C0> / .2< c1v"),
        ("and keeps others out", ".1> .2v .0< / .4^ .3< .", ".4^ .1> .0< / .3< .2v ."),
        ("the longer line wins", ".0> . .1< .2<", ".0> .1< .2< ."),
        ("a blocked load does not compete", "c0> x .1<", "c0> x1< ."),
        ("a tie goes to the lower seat", ".1> . .0<", ".1> .0< ."),
        ("or that of a follower", ".0> .3> . .1< .2<", ". .0> .3> .1< .2<"),
        ("lines merge by the same rule", ". . . / .2> .0^ .1<", ". .0^ . / .2> .1< ."),
    ],
)
def test_traffic(rule, before, after):
    board = Board(before)
    board.step()
    assert board.text() == (after or before), rule


def test_a_tie_among_few_of_the_cells_in_use_goes_by_a_fair_lot():
    scene = ".0> . .1< / .2> . . / .3> . ."
    board = Board(scene, worlds=2000)
    board.step()
    x, _ = board.game.place_of(board.envs.arrays["robots"]["cell"])
    assert np.all((x[:, 0] == 1) != (x[:, 1] == 1))
    assert 0.46 < np.mean(x[:, 0] == 1) < 0.54

    board = Board(scene, worlds=50)
    board.step(FORWARD, FORWARD, FORWARD, WAIT)  # three of six cells is no longer few
    assert np.all(board.game.place_of(board.envs.arrays["robots"]["cell"][:, 0])[0] == 1)


def test_a_robot_turns_on_the_spot():
    board = Board(".0^ .1^ .2^")
    for after in (".0< .1> .2^", ".0v .1v .2^", ".0> .1< .2^", ".0^ .1^ .2^"):
        board.step(LEFT, RIGHT, WAIT)
        assert board.text() == after


def test_shelves_are_lifted_where_they_stand_and_put_down_in_bays_only():
    board = Board("X0^ _1^ c2^")
    board.step(TOGGLE)
    assert board.text() == "C0^ _1^ c2^"
    board.step(TOGGLE)
    assert board.text() == "X0^ _1^ c2^"


@pytest.mark.parametrize(
    ("reward_type", "delivery", "stowing"),
    [("individual", [1, 0], [0, 0]), ("global", [1, 1], [0, 0]), ("two_stage", [0.5, 0], [0.5, 0])],
)
def test_a_delivery_is_paid_and_another_shelf_requested(reward_type, delivery, stowing):
    board = Board("C0> g _ .1^", reward_type=reward_type)
    assert board.step() == delivery
    assert board.text() == ". c0> _ .1^"
    assert board.game.shelves(board.envs.arrays, 0)[1, 1] == Shelf.REQUESTED
    assert board.envs.arrays["agents"]["score"].tolist() == [[1, 1]]
    assert board.step() == [0, 0]
    assert board.step(TOGGLE) == stowing
    assert board.step(TOGGLE) == board.step(TOGGLE) == [0, 0]


def test_a_shelf_that_was_not_requested_earns_nothing():
    assert Board("c0> g").step() == [0]


def test_the_step_limit_terminates():
    board = Board(".0^ .1^", max_steps=3)
    for last in (False, False, True):
        board.step()
        assert board.terminated.tolist() == [last] * 2 and not board.truncated.any()


def test_a_delivery_restarts_the_count_of_inactivity():
    board = Board("C0> . g", max_inactivity_steps=2)
    for last in (False, False, False, True):
        board.step()
        assert board.terminated.tolist() == [last]


def test_an_observation_is_the_robot_and_then_the_cells_around_it():
    board = Board(". X .1< / . c0> x")
    nothing = [0, 1, 0, 0, 0, 0, 0]  # an empty cell shows the direction up
    shelf = [0, 1, 0, 0, 0, 1, 0]
    assert board.observations[0].tolist() == [
        *(1, 1, 1, 0, 0, 0, 1, 1),
        *(*nothing, 0, 1, 0, 0, 0, 1, 1, 1, 0, 0, 1, 0, 0, 0),
        *(*nothing, 1, 0, 0, 0, 1, 1, 0, *shelf),
        *(*nothing, *shelf, *nothing),
    ]
    assert board.observations[1, 8:29].tolist() == nothing * 3  # outside the walls


def test_the_state_is_the_robots_the_shelves_and_the_clocks():
    board = Board("C0> g X / . . .1v", max_steps=10, max_inactivity_steps=4)
    board.step(FORWARD, WAIT)
    board.step(WAIT)
    robots, shelves, requests, clocks = np.split(board.envs.state()[0], [18, 27, 36])
    assert robots.tolist() == [1, 0, 1, 0, 0, 0, 1, 1, 1, 2, 1, 0, 0, 1, 0, 0, 1, 0]
    assert shelves.tolist() == [0, 1, 1, 0, 0, 0, 0, 1, 0]
    assert requests.tolist() == [0, 0, 1, 0, 0, 0, 0, 1, 0]
    assert clocks == pytest.approx([0.2, 0.25])


@settings(max_examples=15, deadline=None)
@given(st.integers(1, 40), st.integers(0, 7), st.integers(0, 2), st.integers(0, 2**32))
def test_shelves_and_requests_are_conserved_and_nothing_overlaps(robots, requests, reach, seed):
    arguments = {"n_agents": robots, "request_queue_size": requests, "sensor_range": reach}
    envs, stream = make(seed=seed, column_height=2, **arguments), [seed]
    for _ in range(100):
        envs.step(scripted_actions(envs, stream))
        envs.game.check_state(envs.arrays)
        counts = np.bincount(envs.arrays["shelves"].ravel(), minlength=3)
        assert counts[1:].tolist() == [8 - requests, requests]


def test_requests_can_be_drawn_from_a_range_and_configured():
    envs = make(worlds=64, request_queue_size=(1, 3))
    assert set(np.sum(envs.arrays["shelves"] == Shelf.REQUESTED, axis=(1, 2))) == {1, 2, 3}
    with pytest.raises(ValueError, match="less than the 32 shelves"):
        envs.configure(request_queue_size=32)
    envs.configure(request_queue_size=31)
    envs.reset()
    assert set(np.sum(envs.arrays["shelves"] == Shelf.REQUESTED, axis=(1, 2))) == {31}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shelf_columns": 4}, "must be odd"),
        ({"shelf_columns": 1}, "less than the 0 shelves"),
        ({"n_agents": 111}, "111: so many robots do not fit"),
        ({"num_bots": 0}, "must add up to n_agents"),
        ({"shelf_rows": 32, "shelf_columns": 41}, "the most is 16,384"),
        ({"layout": "x.x\nx.x"}, "at least one goal"),
        ({"layout": " "}, "at least one goal"),
        ({"layout": "x.x\ng."}, "row 2: it has 2 cells"),
        ({"layout": "x#x\ng.."}, "row 1: '#' is not"),
    ],
)
def test_arguments_that_cannot_work_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make(ID, **arguments)


def test_a_floor_that_is_full_of_robots_still_plays():
    envs = make(n_agents=110, worlds=4)
    for _ in range(20):
        envs.step(envs.bot_actions())
    envs.game.check_state(envs.arrays)


@pytest.mark.parametrize(
    ("field", "index", "value", "message"),
    [
        ("cell", 0, 0, "robots inside"),
        ("cell", 0, 8, "different cells"),
        ("loaded", 1, 1, "a shelf on each loaded robot"),
        ("loaded", 0, 0, "in bays only"),
        ("shelves", (2, 2), Shelf.REQUESTED, "a shelf that is not requested"),
    ],
)
def test_a_forged_snapshot_is_refused(field, index, value, message):
    envs = Board("C0> . .1<").envs
    state = writable(envs)
    (state["shelves"] if field == "shelves" else state["robots"][field])[0][index] = value
    with pytest.raises(ValueError, match=message):
        envs.restore(envs.snapshot())


@pytest.mark.parametrize(
    ("name", "least"), [("tiny-2ag", 26), ("tiny-4ag", 48), ("tiny-8ag", 90), ("large-4ag", 22)]
)
def test_the_bots_keep_delivering(name, least):
    envs = make(f"Ocean/rware-{name}-v2", worlds=16)
    for _ in range(500):
        *_, info = envs.step(envs.bot_actions())
    assert info["score"].mean() > least and info["score"].min() > 0.7 * least


def test_the_apis_seat_one_learner_or_all():
    game = gym.make("Ocean/rware-small-6ag-v2").unwrapped.game
    assert (game.num_agents, game.num_bots) == (1, 5)
    assert ocean_envs.parallel_env(ID, n_agents=3).possible_agents == [f"robot_{n}" for n in "012"]
    assert vars(registry.find(ID).load().config_class()) == vars(gym.make_vec(ID).game.config)
    assert np.sum(game.layout == Ground.BAY) == 80


def test_every_seat_conforms_with_other_arguments():
    arguments = {"sensor_range": 2, "normalised_coordinates": True, "reward_type": "two_stage"}
    check_game(ID, num_agents=4, max_steps=12, steps=30, **arguments)


GOLDEN = {
    "tiny-4ag": "dcf58d9a032418ae",
    "tiny-4ag-easy": "9bff1affaa7e2dc1",
    "tiny-4ag-hard": "62ae32ceeb8fa9f5",
    "tiny-2ag": "c5ef372a190f063d",
    "tiny-2ag-easy": "b71363a310e1f5f0",
    "tiny-2ag-hard": "2486554090d84595",
    "small-4ag": "25f4735358127102",
    "small-4ag-easy": "57042bb1f6f2f993",
    "small-4ag-hard": "d12a1816a4e02c00",
    "small-2ag": "015ba11616cb4007",
    "small-2ag-easy": "a773b64e15a7f636",
    "small-2ag-hard": "18d9cf608f8d9d61",
    "medium-4ag": "4c6e0b7c65ced8e1",
    "medium-4ag-easy": "4379dd91225fe25b",
    "medium-4ag-hard": "7c95ec5524bccc5a",
    "medium-2ag": "384bc41bc7de844d",
    "medium-2ag-easy": "7a560059963faeab",
    "medium-2ag-hard": "c3cacff795023e4a",
    "large-4ag": "c6a93321d400fb65",
    "large-4ag-easy": "0584d658bec611a0",
    "large-4ag-hard": "cce4afc49a1fe1ae",
    "large-2ag": "91ffe4bba8b567df",
    "large-2ag-easy": "559cfeeefbbc490a",
    "large-2ag-hard": "cc337c9ebe39c0bd",
    "tiny-6ag": "6744f74f21b6822d",
    "tiny-6ag-hard": "2f5fda27adb81540",
    "tiny-8ag": "e9fbd728dcd0e63a",
    "tiny-8ag-hard": "684b5a4609c080e3",
    "small-6ag": "f1759eb114de8b24",
    "small-6ag-hard": "cb47a2ae4ec75dd3",
    "small-8ag": "5dca8963294c6a67",
    "small-8ag-hard": "15743bb43d7c9065",
    "medium-6ag": "7f8b2f2631720212",
    "medium-6ag-hard": "3a423941aa71df25",
    "medium-8ag": "848b260db089312d",
    "medium-8ag-hard": "ac96387b12df5ef1",
    "large-6ag": "0ee90e97a452968e",
    "large-6ag-hard": "e7de42b1cd1c472d",
    "large-8ag": "f64a9f35a78eefb5",
    "large-8ag-hard": "b5950fc9fc44cdbd",
}


@pytest.mark.golden
@pytest.mark.parametrize("game_id", [f"Ocean/rware-{name}-v2" for name in GOLDEN])
def test_golden_trajectories(game_id):
    assert trajectory_hash(game_id, 520, 2, num_agents=2) == GOLDEN[game_id.split("rware-")[1][:-3]]
