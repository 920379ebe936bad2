import gymnasium as gym
import numpy as np
import pytest

import ocean_envs
from ocean_envs.testing import check_game
from tests.support import assert_twin_agrees, scripted_actions, trajectory_hash, writable
from tests.twins.tag import Twin

ID = "Ocean/Tag-v0"
COAST, UP, RIGHT, DOWN, LEFT = range(5)
CROWD = {"num_predators": 40, "num_prey": 20, "size": 5.5, "num_obstacles": 20}
WILD = {
    "predator_speed": (0.0, 2.0),
    "prey_speed": (0.0, 2.0),
    "predator_acceleration": (0.0, 10.0),
    "prey_acceleration": (0.0, 10.0),
    "predator_radius": (0.05, 0.1),
    "prey_radius": (0.05, 0.1),
    "obstacle_radius": (0.15, 0.3),
    "drag": (0.05, 1.0),
}


class Arena:
    """One world of learners, each put at an (x, y) or an (x, y, vx, vy)."""

    def __init__(self, predators, prey, obstacles=(), game=ID, **arguments):
        count = len(predators) + len(prey)
        sizes = {"num_predators": len(predators), "num_prey": len(prey)}
        sizes |= {"num_agents": count, "num_obstacles": len(obstacles)}
        self.envs = gym.make_vec(game, count, **sizes, **arguments)
        self.envs.reset(seed=0)
        state = writable(self.envs)
        self.bodies = state["bodies"][0]
        self.bodies[:] = [(*body, 0, 0, 0)[:5] for body in (*predators, *prey)]
        self.bodies["grip"] = 1
        state["obstacles"][0] = np.array(list(obstacles), state["obstacles"].dtype)
        self.seen = self.envs.restore(self.envs.snapshot())[0]

    def step(self, *actions):
        self.seen, rewards, *_ = self.envs.step(actions or [COAST] * self.envs.num_envs)
        return rewards.tolist()

    def body(self, seat):
        return pytest.approx(self.bodies[seat].tolist()[:4])


def places(things):
    return np.stack([things["x"], things["y"]], axis=-1)


def distances(a, b):
    return np.linalg.norm(a[..., :, None, :] - b[..., None, :, :], axis=-1)


def test_thrust_drag_and_top_speed():
    arena = Arena([(0, 0, 0.4, 0), (0.5, 0, 0, 1)], [(-0.5, 0)])
    arena.step(UP, UP, LEFT)
    assert arena.body(0) == (0.03, 0.03, 0.3, 0.3)
    assert arena.body(1) == (0.5, 0.1, 0, 1)
    assert arena.body(2) == (-0.54, 0, -0.4, 0)


def test_a_diagonal_thrust_is_no_stronger():
    arena = Arena([(0, 0)], [(0.5, 0.5)], continuous=True)
    arena.step([0.75, 1], [0, -0.5])
    assert arena.body(0) == (0.018, 0.024, 0.18, 0.24)
    assert arena.body(1) == (0.5, 0.48, 0, -0.2)


def test_walls_and_obstacles_give_back_half_the_speed():
    arena = Arena([(0.9, 0, 0.8, 0.4)], [(-0.5, -0.22, 0, -0.8)], [(-0.5, -0.5)])
    arena.step()
    assert arena.body(0) == (0.925, 0.03, -0.3, 0.3)
    assert arena.body(1) == (-0.5, -0.25, 0, 0.3)


def test_overlapping_bodies_push_each_other_and_lose_thrust():
    arena = Arena([(0, 0), (0.12, 0)], [(0.5, 0.5)])
    assert arena.step() == [0, 0, 0]
    assert arena.bodies["vx"].tolist() == pytest.approx([-0.15, 0.15, 0])
    arena.step(UP, COAST, UP)
    assert arena.bodies["y"].tolist() == pytest.approx([0.6 * 0.03, 0, 0.54])


def test_bodies_at_one_point_come_apart():
    arena = Arena([(0, 0), (0, 0)], [(0.5, 0.5)])
    for _ in range(5):
        arena.step()
    assert arena.bodies["x"][1] - arena.bodies["x"][0] > 0.15


def test_a_catch_rewards_the_nearest_pack_and_moves_the_prey():
    predators = [(0.9, 0.9), (0.12, 0), (-0.1, 0), (0, 0.6)]
    arena = Arena(predators, [(0, 0)], catch_reward=5, assist_reward=2, caught_reward=-3)
    assert arena.step() == [0, 2, 5, 2, -3]
    assert arena.envs.arrays["agents"]["score"].tolist() == [[0, 0, 1, 0, -1]]
    assert distances(places(arena.bodies[4:]), places(arena.bodies[:4])).min() >= 0.6
    assert arena.seen[0, 21:23] == pytest.approx(np.diff(places(arena.bodies[::4]), axis=0)[0])


def test_a_near_miss_is_no_catch_and_the_blind_get_no_share():
    assert Arena([(0.126, 0)], [(0, 0)]).step() == [0, 0]
    assert Arena([(0.124, 0), (0.6, 0)], [(0, 0)], vision=0.5).step() == [1, 0, -1]


def test_the_reward_for_distance():
    arena = Arena([(0.3, 0.4), (-0.9, 0.9)], [(0, 0)], distance_reward=0.1, vision=1)
    assert arena.step() == pytest.approx([-0.05, -0.1, 0.05])


def test_the_observation():
    predators = [(1.5, 0.2, 0.1, 0.2), (-1.9, 0), (0, 0.2, 0.3, 0), (1.5, -1)]
    arena = Arena(predators, [(1, 1, 0, -1)], [(0.5, 1.5)], size=4)
    assert arena.seen[0].tolist() == pytest.approx(
        [
            *(0.5, 0, 0.1, 0.2, 0),
            *(1, 0, -1.2, 0, 0),
            *(1, -1.5, 0, 0.3, 0),
            *(0, 0, 0, 0, 0),
            *(1, -0.5, 0.8, 0, -1),
            *(1, -1, 1.3),
            *(0, 0, 0),
        ]
    )
    assert arena.seen[:, 4].tolist() == [0, 0, 0, 0, 1]


def scatter(layout, count, rng):
    """Points within 8 of the middle, laid out to be awkward for a spatial hash."""
    even = rng.uniform(-7.9, 7.9, (count, 2))
    return {
        "even": even,
        "knot": even / 40 + 7,
        "knot and strays": np.where(rng.random((count, 1)) < 0.1, even, even / 20),
        "corners": np.sign(even) * 7 + even / 10,
        "line": even * (1, 0),
        "lattice": np.round(even * 0.9),
        "point": 0 * even,
    }[layout]


LAYOUTS = ["even", "knot", "knot and strays", "corners", "line", "lattice", "point"]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("count", "wanted", "vision"),
    [(2, 3, 8), (16, 32, 8), (17, 1, 8), (60, 2, 3), (300, 3, 0.25), (300, 7, 8), (300, 32, 3)],
)
def test_the_nearest_are_those_that_brute_force_finds(layout, count, wanted, vision):
    rng = np.random.default_rng(count + wanted)
    points = np.vstack([scatter(layout, count, rng), scatter("even", 50, rng)])
    labels = np.arange(1, len(points) + 1) / 1024  # seen as the velocity, so ties show too
    bodies = [(x, y, label, 0) for (x, y), label in zip(points, labels, strict=True)]
    arena = Arena(bodies[:count], bodies[count:], size=16, vision=vision, observed_predators=wanted)

    apart = distances(points, points[:count])
    np.fill_diagonal(apart, np.inf)
    order = apart.argsort(axis=1, kind="stable")[:, :wanted]
    expected = np.zeros((len(points), wanted))
    expected[:, : order.shape[1]] = labels[order] * (np.sort(apart)[:, :wanted] < vision)
    np.testing.assert_array_equal(arena.seen[:, 8 : 5 + 5 * wanted : 5], expected)


@pytest.mark.parametrize("layout", LAYOUTS[:-1])
def test_the_overlaps_are_those_that_brute_force_finds(layout):
    points = scatter(layout, 200, np.random.default_rng(0))
    arena = Arena(points.tolist(), [(0, 7.95)], size=16)
    arena.step()
    overlaps = np.maximum(0.15 - distances(points, points), 0).sum(axis=1) - 0.15
    assert overlaps.max() > 0
    np.testing.assert_allclose(arena.bodies["grip"][:-1], np.maximum(1 - overlaps / 0.075, 0))


@pytest.mark.parametrize("corner", [0, 1])
def test_a_crowd_cannot_be_crushed(corner):
    """Which is what bounds the number of bodies near any place, and so the cost of a step."""
    sizes = {"num_predators": 1000, "num_agents": 1000, "size": 12, "max_episode_steps": -1}
    envs = gym.make_vec(ID, 1000, continuous=True, num_obstacles=0, **sizes)
    envs.reset(seed=0)
    for _ in range(250):
        points = places(envs.arrays["bodies"][0, :1000])
        envs.step(100 * (6 * corner - points))
    touching = (distances(points, points) < 0.15).sum(axis=1) - 1
    assert touching.mean() > 3
    assert touching.max() <= 12


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ({}, ["predator_0", "predator_1", "predator_2", "prey_0"]),
        ({"learners": "predators"}, ["predator_0", "predator_1", "predator_2"]),
        ({"learners": "prey", "num_prey": 2}, ["prey_0", "prey_1"]),
        ({"num_agents": 2}, ["predator_0", "predator_1"]),
    ],
)
def test_teams_show_in_names_observations_and_the_state(arguments, names):
    env = ocean_envs.parallel_env(ID, **arguments)
    observations, _ = env.reset(seed=0)
    assert env.agents == names
    observations, *_ = env.step(env.bot_actions())
    state = env.state()
    assert state in env.state_space
    bodies = 3 + arguments.get("num_prey", 1)
    np.testing.assert_allclose(
        state[4 * bodies :].reshape(-1, 2) * env.game.size / 2,
        places(env.arrays["obstacles"][0]),
        rtol=1e-6,
    )
    for name, seen in observations.items():
        team, number = name.split("_")
        assert seen[4] == (team == "prey")
        start = 4 * (int(number) + 3 * (team == "prey"))
        assert seen[2:4].any()
        assert state[start + 2 : start + 4].tolist() == seen[2:4].tolist()


def test_a_batch_has_a_state_for_each_world():
    envs = gym.make_vec(ID, 3, size=4, num_obstacles=0)
    envs.reset(seed=5)
    states = envs.state()
    assert states.shape == (3, *envs.state_space.shape)
    np.testing.assert_allclose(states[:, 1::4] * 2, envs.arrays["bodies"]["y"], rtol=1e-6)


def test_one_learner_is_a_predator_unless_it_asks_to_be_prey():
    assert gym.make(ID).reset(seed=0)[0][4] == 0
    assert gym.make(ID, learners="prey").reset(seed=0)[0][4] == 1


def mean_score(policy, **arguments):
    envs = gym.make_vec(ID, 300, **arguments)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    for _ in range(100):
        *_, info = envs.step(envs.bot_actions() if policy == "bot" else envs.action_space.sample())
    return info["score"].mean()


@pytest.mark.parametrize("continuous", [False, True])
def test_the_bots_of_both_teams_beat_random_play(continuous):
    hunters = {"num_agents": 3, "continuous": continuous}
    assert mean_score("bot", **hunters) > 0.2 > 10 * mean_score("random", **hunters)
    hunted = {"learners": "prey", "continuous": continuous}
    assert mean_score("bot", **hunted) > mean_score("random", **hunted) / 2


@pytest.mark.parametrize("sizes", [{}, CROWD, {"num_predators": 60, "num_obstacles": 4, "size": 2}])
def test_any_settings_keep_bodies_in_the_arena_and_out_of_obstacles(sizes):
    seats = sizes.get("num_predators", 3) + sizes.get("num_prey", 1)
    envs = gym.make_vec(ID, 2 * seats, num_agents=seats, max_episode_steps=20, **sizes, **WILD)
    envs.reset(seed=0)
    stream, arrays = [0], envs.arrays
    for _ in range(150):
        observations, *_ = envs.step(scripted_actions(envs, stream))
        assert observations in envs.observation_space
        envs.restore(envs.snapshot())
        params, points = arrays["params"], places(arrays["bodies"])
        is_prey = observations[:, 4].reshape(2, -1)
        radii = np.where(is_prey, params["prey_radius"], params["predator_radius"])
        assert (abs(points).max(axis=-1) + radii <= envs.game.size / 2 + 1e-12).all()
        clearance = distances(points, places(arrays["obstacles"])).min(axis=-1)
        assert (clearance >= radii + params["obstacle_radius"] - 1e-12).all()
        assert (arrays["agents"]["score"].sum(axis=1) == 0).all()


def test_a_row_that_starts_again_is_seen_in_its_new_place():
    arena = Arena([(0, 0)], [(0.5, 0.5)])
    seen, _ = arena.envs.reset(options={"reset_mask": np.array([False, True])})
    assert seen[0, 21:23] == pytest.approx(places(arena.bodies)[1])
    assert seen[0, 21] != 0.5


@pytest.mark.parametrize(
    ("steps", "arguments"),
    [
        (500, {}),
        (300, {"num_agents": 4, "continuous": True, "distance_reward": 0.1, "assist_reward": 0.5}),
        (400, {"learners": "prey", "vision": 0.7, "max_episode_steps": 40, **WILD}),
        (40, {"num_agents": 45, "observed_prey": 5, "max_episode_steps": 30, **CROWD}),
        (30, {"num_agents": 7, "continuous": True, "max_episode_steps": 25, **CROWD, **WILD}),
    ],
)
def test_the_twin_agrees(steps, arguments):
    assert assert_twin_agrees(ID, Twin, steps, tolerance=1e-6, **arguments) > 0


@pytest.mark.parametrize(
    "arguments",
    [
        {"continuous": True, "learners": "prey", "num_obstacles": 0, **WILD},
        {"num_agents": 20, "observed_obstacles": 0, **CROWD},
    ],
)
def test_conformance(arguments):
    check_game(ID, steps=30, **arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_agents": 5}, 'learners="all" has room for 4'),
        ({"num_agents": 2, "learners": "prey"}, 'learners="prey" has room for 1'),
        ({"num_bots": 1}, "num_bots must be 3"),
        ({"num_prey": 0}, "num_prey"),
        ({"num_predators": 64, "size": 2}, "holds 64 agents, not 65"),
        ({"num_obstacles": 5}, "room for 4"),
        ({"prey_speed": (1, 3)}, "prey_speed"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec(ID, arguments.get("num_agents", 1), **arguments)


@pytest.mark.parametrize(
    ("array", "field", "value"),
    [
        ("bodies", "x", 1.01),
        ("bodies", "vy", -1.7e308),
        ("bodies", "grip", 2),
        ("obstacles", "y", 1e300),
        ("obstacles", "x", 0.5),
    ],
)
def test_impossible_snapshots_are_refused(array, field, value):
    envs = Arena([(0, 0)], [(0.5, 0.5)], [(-0.5, -0.5), (0.5, -0.5)]).envs
    writable(envs)[array][field] = value
    with pytest.raises(ValueError, match="damaged"):
        envs.restore(envs.snapshot())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, "ca2398a58050e845"),
        ({"num_agents": 4, "continuous": True, **WILD}, "b85f537e0a008f46"),
        (
            {"num_agents": 10, "learners": "prey", "distance_reward": 0.1, **CROWD},
            "2d20ee6dea3f5fa6",
        ),
    ],
)
def test_golden_trajectories(arguments, expected):
    assert trajectory_hash(ID, **arguments) == expected
