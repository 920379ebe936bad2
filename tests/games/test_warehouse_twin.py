"""Warehouse beside the `rware` package. OCEAN_TWIN_SCALE multiplies the episodes."""

import os
import re
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from ocean_envs import registry
from ocean_envs.games.warehouse.rules import Action, Ground, Shelf
from tests.support import writable

pytest.importorskip("rware")

from tests.twins.warehouse import FACINGS, Twin, make_original

SCALE = int(os.environ.get("OCEAN_TWIN_SCALE", "1"))
ID = "Ocean/rware-tiny-4ag-v2"
# tests/ports compares the arguments of the others.
IDS = [x.id for x in registry.family_of(registry.find(ID)) if re.search("-[2468]ag|-19ag-h", x.id)]
SMALL_FLOOR = "x.x.x\n.....\nx...x\n.gg.x"
PUSHY = [0.04, 0.66, 0.1, 0.1, 0.1]  # the odds of each action


def make(game_id=ID, worlds=1, seed=0, **arguments):
    robots = arguments.get("n_agents") or dict(registry.find(game_id).defaults)["n_agents"]
    envs = gym.make_vec(game_id, worlds * robots, num_agents=robots, **arguments)
    envs.reset(seed=seed)
    return envs


def play(counts, episodes, bot_share, game_id=ID, odds=None, **arguments):
    envs, rng = make(game_id, seed=counts["steps"], **arguments), np.random.default_rng(0)
    twin, robots = Twin(envs, counts), envs.num_envs
    for _ in range(episodes * SCALE):
        assert np.array_equal(envs.reset()[0], twin.take_state())
        done = False
        while not done:
            random = rng.choice(len(Action), robots, p=odds)
            done = twin.step(np.where(rng.random(robots) < bot_share, envs.bot_actions(), random))


def assert_reached(counts, least):
    print(dict(sorted(counts.items())))
    assert {rule: counts[rule] for rule in least if counts[rule] < least[rule] * SCALE} == {}


@pytest.mark.parametrize("game_id", IDS)
def test_an_id_has_the_arguments_spaces_and_first_steps_of_the_original(game_id):
    spec = gym.spec(game_id.removeprefix("Ocean/"))
    envs, theirs = make(game_id), gym.make(spec, disable_env_checker=True).unwrapped
    expected = spec.kwargs | {"reward_type": spec.kwargs["reward_type"].name.lower()}
    assert expected.pop("msg_bits") == 0
    assert vars(envs.game.config) == vars(type(envs.game.config)()) | expected
    assert envs.game.config.layout is None and not envs.game.config.normalised_coordinates
    assert gym.spec(game_id).max_episode_steps is spec.max_episode_steps is None
    assert list(theirs.observation_space) == [envs.single_observation_space] * envs.num_envs
    assert list(theirs.action_space) == [envs.single_action_space] * envs.num_envs
    assert np.array_equal(envs.game.layout != Ground.BAY, theirs.highways)
    assert [(x, y) for y, x in np.argwhere(envs.game.layout == Ground.GOAL)] == theirs.goals
    twin = Twin(envs)
    assert np.array_equal(envs.reset()[0], twin.take_state())
    for _ in range(20):
        twin.step(envs.bot_actions())


def test_whole_episodes_of_registered_ids_agree():
    counts = Counter()
    for name in ("tiny-4ag", "tiny-2ag", "small-4ag", "tiny-4ag-hard"):
        for bot_share in (0, 0.8, 1):
            play(counts, 1, bot_share, f"Ocean/rware-{name}-v2")
    for name in ("tiny-8ag", "medium-6ag", "large-4ag-easy"):
        play(counts, 1, 0.9, f"Ocean/rware-{name}-v2")
    least = {"deliveries": 300, "chains": 50, "ties by seat": 10, "ties by lot": 3, "swaps": 1}
    assert_reached(counts, least | {"stopped by a shelf": 50, "drops refused": 30, "walls": 100})


def test_episodes_on_a_crowded_floor_agree():
    counts, crowd = Counter(), {"layout": SMALL_FLOOR, "max_steps": 20}
    for robots in (3, 4, 7, 12):
        play(counts, 25, 0, odds=PUSHY, n_agents=robots, **crowd)
    for reward_type in ("global", "individual", "two_stage"):
        play(counts, 15, 0.9, n_agents=5, request_queue_size=5, reward_type=reward_type, **crowd)
    play(counts, 20, 0.9, request_queue_size=2, reward_type="two_stage", **crowd)
    least = {"chains": 100, "swaps": 100, "won by the longer line": 10, "ties by seat": 20}
    least |= {"ties by lot": 40, "requests met at once": 50, "second stages": 10}
    assert_reached(counts, least)


def test_other_arguments_agree():
    counts, short = Counter(), {"max_steps": 60, "column_height": 2}
    play(counts, 2, 0.8, sensor_range=0, **short)
    play(counts, 2, 0.8, sensor_range=3, normalised_coordinates=True, **short)
    play(counts, 2, 0.8, n_agents=1, request_queue_size=0, **short)
    play(counts, 2, 0.8, n_agents=19, shelf_rows=2, shelf_columns=5, **short)
    play(counts, 2, 0.8, shelf_rows=3, shelf_columns=1, **short)
    play(counts, 2, 0.8, layout="\n  X . x\n  . . .\n  G x g\n", n_agents=2, request_queue_size=2,
         **short)  # fmt: skip
    play(counts, 6, 0.7, max_steps=None, max_inactivity_steps=15, column_height=2)
    assert_reached(counts, {"deliveries": 30, "ended by inactivity": 6})


def stage_a_jam(envs, rng):
    """Robots with and without loads, who press towards one cell or stand in a ring."""
    game, robots = envs.game, writable(envs)["robots"][0]
    places = [(x, y) for y, x in rng.permutation(list(np.ndindex(game.layout.shape))).tolist()]
    hub, ring = places.pop(), []

    def to_hub(place):
        return abs(place[0] - hub[0]) + abs(place[1] - hub[1]) + 2 * rng.random()

    places.sort(key=to_hub)
    if rng.random() < 0.25:
        x, y, wide = rng.integers(3), rng.integers(3), rng.integers(2)
        ring = [(x, y), *[(x + 1, y), (x + 2, y)][: 1 + wide]]
        ring = (ring + [(x, y + 1) for x, y in ring[::-1]])[:: rng.choice([-1, 1])]
    places = (ring + [place for place in places if place not in ring])[: len(robots)]
    shelves = game.shelves(writable(envs), 0)
    codes = list(rng.permutation(shelves[shelves > 0]))
    shelves[:] = Shelf.NO_SHELF
    for index, seat in enumerate(rng.permutation(len(robots))):
        x, y = places[index]
        ahead = [(x, y - 1), (x + 1, y), (x, y + 1), (x - 1, y)]
        facing = ahead.index(min(ahead, key=to_hub))
        if index < len(ring):
            facing = ahead.index(ring[(index + 1) % len(ring)])
        elif rng.random() < 0.25:
            facing = rng.integers(4)
        loaded = bool(codes) and rng.random() < 0.5
        shelves[y, x] = codes.pop() if loaded else Shelf.NO_SHELF
        robots[seat] = game.cell_at(x, y), facing, loaded, False
    empty = rng.permutation(np.argwhere((game.layout == Ground.BAY) & (shelves == 0)))
    shelves[tuple(empty[: len(codes)].T)] = codes
    envs.restore(envs.snapshot())


def test_staged_jams_agree():
    counts, rng = Counter(), np.random.default_rng(1)
    for robots in (5, 8, 12):
        envs = make(layout=SMALL_FLOOR, n_agents=robots, max_steps=None)
        twin = Twin(envs, counts)
        for _ in range(400 * SCALE):
            stage_a_jam(envs, rng)
            twin.take_state()
            twin.step(rng.choice(len(Action), robots, p=[0.02, 0.92, 0.01, 0.01, 0.04]))
    often = ("chains", "swaps", "rings", "ties by seat", "ties by lot", "won by the longer line")
    rarely = (
        "chains of four or more", "chains of loads", "swaps with a queue", "rings of six or more",
        "rings with a queue", "rings with loads", "ties of three or four", "ties within a line",
    )  # fmt: skip
    least = dict.fromkeys(often, 50) | dict.fromkeys(rarely, 8)
    assert_reached(counts, least | {"ties by a follower's seat": 2, "requests met at once": 1})


def test_the_ties_that_go_by_lot_are_those_that_the_original_leaves_to_hashing():
    """Two robots want one cell. Shifting the scene changes nothing but the cells' hashes."""
    env = make_original(make().game.config)
    env.reset(seed=0)

    def first_robot_wins(x, y, others, side=1):
        scene = [(x - side, y, 2 - side), (x + side, y, 2 + side), (0, 10, 0), (9, 10, 0)]
        for agent, (*place, facing) in zip(env.agents, scene, strict=True):
            (agent.x, agent.y), agent.dir = place, FACINGS[facing]
        env._recalc_grid()
        env.step([Action.FORWARD, Action.FORWARD, *others])
        return env.agents[0].x == x

    places = [(x, y) for x in range(1, 9) for y in range(9)]
    assert all(first_robot_wins(*at, [Action.FORWARD, Action.WAIT]) for at in places)
    # With two more cells in use, the place decides, and either seat wins about half.
    wins = [
        [first_robot_wins(*at, [Action.FORWARD] * 2, side) for at in places] for side in (1, -1)
    ]
    assert all(any(each) and not all(each) for each in wins)
    assert 0.4 < np.mean(wins) < 0.6, np.mean(wins, axis=1)


def assert_same_distribution(ours, theirs):
    """A chi-squared test of two samples, which one pair of seeds in thousands would fail."""
    values = np.union1d(ours, theirs)
    assert np.array_equal(np.unique(ours), np.unique(theirs))
    table = np.array([[np.sum(np.equal(each, v)) for v in values] for each in (ours, theirs)])
    expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
    freedom = len(values) - 1
    assert np.sum((table - expected) ** 2 / expected) < freedom + 4 * np.sqrt(2 * freedom) + 6


def test_starts_are_distributed_as_in_the_original():
    envs = make(worlds=10_000)
    env, robots, requests = make_original(envs.game.config), [], []
    env.reset(seed=0)
    for _ in range(1500):
        env.reset()
        robots.append([(10 * a.y + a.x, FACINGS.index(a.dir)) for a in env.agents])
        requests += [10 * shelf.y + shelf.x for shelf in env.request_queue]
    places, facings = np.transpose(robots)
    x, y = envs.game.place_of(envs.arrays["robots"]["cell"].T)
    for seat in range(4):
        assert_same_distribution(10 * y[seat] + x[seat], places[seat])
        assert_same_distribution(envs.arrays["robots"]["facing"][:, seat], facings[seat])
    assert_same_distribution(abs(y[0] - y[1]), abs(places[0] // 10 - places[1] // 10))
    _, y, x = np.nonzero(envs.arrays["shelves"][:, 1:-1, 1:-1] == Shelf.REQUESTED)
    assert len(x) == 4 * 10_000
    assert_same_distribution(10 * y + x, requests)


def test_new_requests_are_distributed_as_in_the_original():
    """A robot waits on a goal with the shelf from (1, 1), and (2, 1) is requested as well."""
    envs = make(worlds=10_000, n_agents=1, request_queue_size=2)
    shelves = np.where(envs.game.ground == Ground.BAY, Shelf.PLAIN, Shelf.NO_SHELF)
    shelves[2, 2], shelves[2, 3], shelves[11, 5] = Shelf.NO_SHELF, Shelf.REQUESTED, Shelf.REQUESTED
    state = {"shelves": shelves, "robots.cell": [envs.game.cell_at(4, 10)], "robots.loaded": [1]}
    envs.reset(seed=0, options={"state": state})
    twin, requests = Twin(envs), []
    twin.env.np_random = np.random.default_rng(0)
    for _ in range(1000):
        twin.take_state()
        assert twin.env.step([Action.WAIT])[1] == [1]
        requests += [10 * shelf.y + shelf.x for shelf in twin.env.request_queue]
    assert envs.step(np.full(10_000, Action.WAIT))[1].all()
    _, y, x = np.nonzero(envs.arrays["shelves"][:, 1:-1, 1:-1] == Shelf.REQUESTED)
    ours = 10 * y + x
    assert np.sum(ours == 12) == 10_000 and requests.count(12) == 1000
    assert_same_distribution(ours[ours != 12], [place for place in requests if place != 12])
