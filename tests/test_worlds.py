"""Worlds as values, and global states."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

import ocean_envs
from ocean_envs import registry
from ocean_envs.runtime import snapshot
from ocean_envs.runtime.simulation import Simulation
from tests.kinds import DEPOT, NIM
from tests.support import GAME_IDS, play_on

ID = "Ocean/2048-v0"
SEVERAL = [id for id in GAME_IDS if registry.find(id).load().max_seats > 1]


def played(id=ID, rows=6, seed=0, steps=20, **arguments):
    envs = gym.make_vec(id, rows, **arguments)
    envs.reset(seed=seed)
    play_on(envs, steps)
    return envs


def worlds_of(envs):
    arrays = envs.arrays.values()
    return [[array[i].copy().tolist() for array in arrays] for i in range(len(envs.arrays["rng"]))]


def same(first, second):
    return repr(first) == repr(second)


@pytest.mark.parametrize(
    ("sources", "targets", "after"),
    [
        (2, range(6), [2] * 6),
        ([2], [0, 5], [2, 1, 2, 3, 4, 2]),
        ([0, 1, 2], [1, 2, 0], [2, 0, 1, 3, 4, 5]),
        (np.uint8(5), np.arange(6) < 2, [5, 5, 2, 3, 4, 5]),
        (slice(3), slice(3, None), [0, 1, 2, 0, 1, 2]),
        ([], [], range(6)),
    ],
)
def test_targets_become_what_the_sources_were(sources, targets, after):
    envs = played()
    before, boards = worlds_of(envs), envs.arrays["board"].reshape(6, 16).copy()
    obs, info = envs.copy_worlds(sources, targets)
    assert same(worlds_of(envs), [before[world] for world in after])
    assert (obs == boards[list(after)]).all()
    assert (info["action_mask"] == played().action_masks()[list(after)]).all()


@pytest.mark.parametrize(
    ("sources", "targets", "error", "message"),
    [
        (6, 0, ValueError, "sources must be worlds from 0 to 5, not 6"),
        (0, [-1], ValueError, "targets must be worlds from 0 to 5, not -1"),
        (0, range(10**18), ValueError, "from 0 to 5"),
        (0, [1, 1], ValueError, "world 1 twice"),
        ([0, 1], [2, 3, 4], ValueError, "not 2 for 3"),
        (0.5, 1, TypeError, "sources must be"),
        (True, 1, TypeError, "sources must be"),
        (0, [True, False], TypeError, "mask of 6"),
        (0, [[1], [2, 3]], TypeError, "targets must be"),
        (None, 1, TypeError, "sources must be"),
    ],
)
def test_a_wrong_copy_changes_nothing(sources, targets, error, message):
    envs = played()
    before = envs.snapshot()
    with pytest.raises(error, match=message):
        envs.copy_worlds(sources, targets)
    assert envs.snapshot() == before


def test_the_origin_may_be_any_api_of_the_same_game_and_size():
    env, copies = gym.make(ID), gym.make_vec(ID, 4)
    with pytest.raises(gym.error.ResetNeeded):
        copies.copy_worlds(0, range(4), env)
    obs, _ = env.reset(seed=3)
    with pytest.raises(gym.error.ResetNeeded, match="every world"):
        copies.copy_worlds(0, 0, env)
    assert (copies.copy_worlds(0, range(4), env)[0] == obs).all()
    assert (copies.step([1] * 4)[0] == env.step(1)[0]).all()

    fresh = gym.make(ID)
    fresh.unwrapped.copy_worlds(3, 0, copies)
    assert (fresh.step(2)[0] == env.step(2)[0]).all()
    for make in (ocean_envs.parallel_env, ocean_envs.aec_env, ocean_envs.sb3_vec_env):
        (other := make(ID)).copy_worlds(0, 0, env)
        assert same(worlds_of(other), worlds_of(env.unwrapped))

    with pytest.raises(ValueError, match="origin has id='Ocean/Snake-v0'"):
        copies.copy_worlds(0, 0, played("Ocean/Snake-v0"))
    with pytest.raises(ValueError, match="origin has width=9"):
        played("Ocean/Snake-v0").copy_worlds(0, 0, played("Ocean/Snake-v0", width=9))
    with pytest.raises(TypeError, match="origin must be"):
        copies.copy_worlds(0, 0, gym.make("CartPole-v1"))


@pytest.mark.parametrize(("ours", "theirs"), [(5, 31), (31, 5)])
def test_a_maze_is_copied_between_batches_of_other_sizes(ours, theirs):
    envs, origin = (played("Ocean/Maze-v0", 1, size=size) for size in (ours, theirs))
    envs.copy_worlds(0, 0, origin)
    envs.restore(envs.snapshot())
    assert play_on(envs, 600) == play_on(origin, 600)


def test_a_game_against_the_bot_can_be_copied_to_two_learners():
    real = played("Ocean/ConnectFour-v0", 2, steps=2)
    both = gym.make_vec("Ocean/ConnectFour-v0", 4, num_agents=2)
    obs, info = both.copy_worlds([0, 1], [0, 1], real)
    assert info["acting"].tolist() == [True, False] * 2
    assert (obs[::2] == real.restore(real.snapshot())[0]).all()


@pytest.mark.parametrize(
    "id", [id for id in (*GAME_IDS, NIM) if registry.find(id).load().takes_turns]
)
@pytest.mark.parametrize("way", ["copy", "restore"])
def test_a_world_that_arrives_on_a_bots_turn_is_played_on_to_the_learners(id, way, monkeypatch):
    seats = 3 if id == NIM else 2
    origin = played(id, 6 * seats, steps=1, num_agents=seats)
    assert not origin.copy_worlds([], [])[1]["acting"][::seats].all()
    lone = gym.make_vec(id, 6)
    if way == "copy":
        _, info = lone.copy_worlds(range(6), range(6), origin)
    else:
        with monkeypatch.context() as patch:  # stored snapshots may stand at a bot's turn
            patch.setattr(Simulation, "let_bots_move", lambda *_: None)
            lone.copy_worlds(range(6), range(6), origin)
        _, info = lone.restore(lone.snapshot())
    over = lone.arrays["agents"]["terminated"][:, 0] != 0
    assert (info["acting"] | over).all() and not over.all()
    before, outcomes = lone.snapshot(), []
    for actions in np.argsort(-info["action_mask"], 1, kind="stable").T[:2]:  # two legal ones
        lone.restore(before)
        assert lone.snapshot() == before
        lone.step(actions)
        outcomes.append(worlds_of(lone))
    assert [not same(*pair) for pair in zip(*outcomes, strict=True)] == (~over).tolist()


def test_reseed_changes_only_the_streams_and_numbers_them_as_reset_does():
    envs = played()
    envs.copy_worlds(0, range(6))
    before = {name: array.copy() for name, array in envs.arrays.items()}
    envs.reseed(40, worlds=[1, 3])
    changed = [name for name in before if (envs.arrays[name] != before[name]).any()]
    assert changed == ["rng"]
    assert (envs.arrays["rng"] != before["rng"]).tolist() == [0, 1, 0, 1, 0, 0]
    assert envs.np_random_seed == -1
    seeded = gym.make_vec(ID, 6)
    assert (envs.reset()[0][[1, 3]] == seeded.reset(seed=40)[0][[1, 3]]).all()


@pytest.mark.parametrize("seed", [7, None, list(range(64))])
def test_copies_meet_other_futures_once_reseeded(seed):
    envs = played(rows=64)
    _, info = envs.copy_worlds(0, range(64))
    start, move = envs.snapshot(), np.full(64, info["action_mask"][0].argmax())
    assert len(np.unique(envs.step(move)[0], axis=0)) == 1
    envs.restore(start)
    envs.reseed(seed)
    assert len(np.unique(envs.step(move)[0], axis=0)) > 3


def gravities(envs):
    envs.reset()
    return envs.arrays["params"]["gravity"].ravel().tolist()


def test_configure_takes_some_worlds():
    envs = played("Ocean/CartPole-v0", 4)
    envs.configure(worlds=[1, 2], gravity=20)
    envs.configure(worlds=2, force=3)
    assert envs.arrays["params"]["gravity"].ravel().tolist() == [9.8] * 4  # until the next episode
    assert gravities(envs) == [9.8, 20, 20, 9.8] == list(envs.get_attr("gravity"))
    assert envs.arrays["params"]["force"].ravel().tolist() == [10, 10, 3, 10]
    envs.configure(gravity=5)
    assert gravities(envs) == [5] * 4 and envs.get_attr("force") == (10, 10, 3, 10)
    envs.configure(force=10)
    assert "variants" not in snapshot.split(envs.snapshot())[0]


def test_what_every_world_has_been_given_is_the_batchs_own():
    env = gym.make("Ocean/CartPole-v0").unwrapped
    env.configure(worlds=0, gravity=20)
    assert env.gravity == env.game.config.gravity == 20


def test_each_worlds_arguments_are_saved_and_copied_with_it():
    envs = gym.make_vec("Ocean/CartPole-v0", 3)
    envs.configure(worlds=1, gravity=20)
    assert gravities(copy.deepcopy(envs)) == [9.8, 20, 9.8]
    envs.reset(), (other := gym.make_vec("Ocean/CartPole-v0", 3)).restore(envs.snapshot())
    assert gravities(other) == gravities(pickle.loads(pickle.dumps(envs))) == [9.8, 20, 9.8]
    envs.copy_worlds([0, 1], [1, 2])
    assert gravities(envs) == [9.8, 9.8, 20]
    envs.close()
    assert gravities(envs) == [9.8, 9.8, 20]


def test_one_maze_can_outgrow_the_others():
    envs = played("Ocean/Maze-v0", 3, size=5)
    envs.configure(worlds=1, size=41)
    (other := gym.make_vec("Ocean/Maze-v0", 3, size=5)).restore(envs.snapshot())
    other.reset()
    assert other.arrays["mazes"]["width"].tolist() == [5, 41, 5]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"worlds": 9, "gravity": 1}, "from 0 to 5"), ({"worlds": [], "gravity": -1e12}, "gravity")],
)
def test_a_wrong_configure_changes_nothing(arguments, message):
    envs = played("Ocean/CartPole-v0")
    before = envs.snapshot()
    with pytest.raises(ValueError, match=message):
        envs.configure(**arguments)
    assert envs.snapshot() == before


@pytest.mark.parametrize("variants", [3, {}, {"configs": [{}], "places": [0, 2]}, {"configs": [1]}])
def test_forged_arguments_of_worlds_are_refused(variants):
    envs = played(rows=2)
    header, _ = snapshot.split(envs.snapshot())
    with pytest.raises(ValueError, match="arguments for each world"):
        envs.restore(snapshot.encode(header | {"variants": variants}, envs.arrays))


BOARD = np.array([[10, 10, 0, 0], [0] * 4, [0] * 4, [0, 0, 0, 1]])


@pytest.mark.parametrize("board", [BOARD, BOARD.tolist(), BOARD.ravel(), BOARD.astype(float)])
def test_a_game_starts_from_a_given_state(board):
    env = gym.make(ID)
    obs, info = env.reset(seed=0, options={"state": {"board": board}})
    assert (obs == BOARD.ravel()).all() and info["max_tile"] == 1024
    assert env.step(3)[1] == 2048


def test_each_world_may_have_its_own_start_and_the_others_go_on():
    envs, boards = played(rows=3), np.stack([BOARD, BOARD.T, BOARD[::-1]])
    before = worlds_of(envs)
    mask = np.array([False, True, True])
    obs, _ = envs.reset(options={"state": {"board": boards}, "reset_mask": mask})
    assert (obs[1:] == boards[1:].reshape(2, 16)).all() and same(worlds_of(envs)[0], before[0])


def test_every_api_takes_a_state():
    options = {"state": {"carts.angle": 0.125}}
    for make in (ocean_envs.parallel_env, ocean_envs.aec_env):
        (env := make("Ocean/CartPole-v0")).reset(options=options)
        assert env.arrays["carts"]["angle"] == 0.125
    (envs := ocean_envs.sb3_vec_env("Ocean/CartPole-v0", 2)).set_options(options)
    assert envs.reset()[:, 2].tolist() == [0.125] * 2


@pytest.mark.parametrize(
    ("state", "error", "message"),
    [
        ({"board": 2**BOARD}, ValueError, "expected board to fit"),
        ({"board": BOARD + 20}, ValueError, "not allowed: expected board within its limits"),
        ({"board": BOARD / 4}, ValueError, "to fit"),
        ({"board": BOARD * 0}, ValueError, "a legal move"),
        ({"board": np.arange(16) % 7 + 1}, ValueError, "a legal move"),
        ({"board": np.full((4, 4), 17)}, ValueError, "tiles that 16 cells can build"),
        ({"board": BOARD[:3]}, ValueError, r"shape \(4, 4\), or \(6, 4, 4\)"),
        ({"board": "2 2"}, TypeError, "array of numbers"),
        ({"bord": BOARD}, ValueError, "board"),
        ({"rng": 1}, ValueError, "has no 'rng'"),
        (BOARD, TypeError, "dict of arrays"),
    ],
)
def test_a_wrong_start_changes_nothing(state, error, message):
    envs, twin = played(), played()
    with pytest.raises(error, match=message):
        envs.reset(seed=5, options={"state": state})
    assert envs.snapshot() == twin.snapshot() and envs.np_random_seed == 0
    assert play_on(envs, 30) == play_on(twin, 30)


# Global states


@pytest.mark.parametrize("id", [*SEVERAL, DEPOT])
def test_every_game_of_several_agents_gives_its_last_state(id):
    agents = max(ocean_envs.parallel_env(id).game.num_agents, 2)
    same_step, next_step = (
        played(id, 2 * agents, steps=0, num_agents=agents, max_episode_steps=3, autoreset_mode=mode)
        for mode in ("SameStep", "NextStep")
    )
    first = next_step.state()
    for _ in range(3):
        actions = next_step.bot_actions()
        info, _ = same_step.step(actions)[-1], next_step.step(actions)
    last = next_step.state()
    assert (
        info["_final_state"].all() and (last != first).any() and (last != same_step.state()).any()
    )
    assert (np.stack(info["final_state"]) == last.repeat(agents, axis=0)).all()
    assert (
        last[0]
        in next_step.state_space
        == ocean_envs.parallel_env(id, num_agents=agents).state_space
    )


def test_final_state_can_be_asked_for_and_turned_off():
    def keys(id="Ocean/Snake-v0", rows=2, **arguments):
        envs = played(
            id, rows, steps=0, autoreset_mode="SameStep", max_episode_steps=1, **arguments
        )
        return envs.step(envs.bot_actions())[-1]

    assert "final_state" not in keys() | keys(num_agents=2, final_state=False)
    assert "final_state" not in keys(rows=65, num_agents=65)
    assert "final_state" in keys(rows=65, num_agents=65, final_state=True)
    with pytest.raises(ValueError, match="needs rules with observe_state"):
        keys(NIM, final_state=True)
    with pytest.raises(ValueError, match="needs SAME_STEP"):
        gym.make_vec("Ocean/Snake-v0", final_state=True)


def test_the_states_hold_what_the_arrays_do():
    envs = played("Ocean/Snake-v0", 2, num_agents=2, width=9, height=7, steps=3)
    board, snakes = np.split(envs.state()[0], [63])
    assert (board.reshape(7, 9) == envs.arrays["tiles"][0, 5:-5, 5:-5] % 64).all()
    for (x, y, _, length), snake in zip(
        snakes.reshape(2, 4), envs.arrays["snakes"][0], strict=True
    ):
        assert length == snake["length"] and (not length or board[9 * y + x] == 4)

    envs = played("Ocean/Maze-v0", 2, num_agents=2, steps=1)
    maze, places = np.split(envs.state()[0], [63 * 63])
    maze = maze.reshape(63, 63)
    assert (maze[:15, :15] == envs.game.tiles(envs.arrays, 0)).all() and not maze[15:].any()
    assert all(maze[y, x] >= 3 for x, y in places.reshape(2, 2))

    envs = played("Ocean/Drone-v0", 2, num_agents=2)
    drones = envs.arrays["drones"][0]
    assert envs.state().reshape(2, 17)[:, 1:4] == pytest.approx(
        np.array(drones["position"].tolist())
    )

    envs = played("Ocean/Tag-v0", 2, num_agents=1, learners="prey")
    assert (envs.state() == envs.game.state(envs.arrays)).all()

    envs = played("Ocean/Survival-v0", 2, num_agents=2, size=16)
    cells, players, clock = np.split(envs.state()[0], [512, 552])
    assert clock == 20 and (players[4::20] == envs.arrays["players"]["health"][0]).all()
    assert all(cells.reshape(16, 16, 2)[y, x, 1] == 1 for x, y in players.reshape(2, 20)[:, :2])
