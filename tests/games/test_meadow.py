import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmarks.meadow import advance, food_of, meadow, wild
from examples import meadow as example
from ocean_envs.games.meadow.rules import MOST_ENERGY, PLANT, PLANT_ENERGY, THICKET, Action, Kind
from tests.support import trajectory_hash, writable

ID = "Ocean/Meadow-v0"


def held(arrays):
    plants = (arrays["tiles"] & PLANT).sum((1, 2), dtype=int)
    return PLANT_ENERGY * plants + arrays["creatures"]["energy"].sum(1)


@pytest.mark.parametrize("seed", range(12))
def test_energy_is_conserved_and_every_state_is_valid(seed):
    rng = np.random.default_rng(seed)
    width, height = rng.integers(8, 40, 2).tolist()
    arguments = {
        "capacity": int(rng.integers(width * height // 10, width * height // 3)),
        "growth": rng.uniform(0, 0.3),
        "mutation": rng.uniform(),
        "lifespan": int(rng.integers(1, 200)),
        "grazer_upkeep": int(rng.integers(60)),
        "thickets": rng.uniform(),
        "kind": ("grazer", "hunter")[seed % 2],
        "founders": ("random", "evolved")[seed // 2 % 2],
        "autoreset_mode": ("NextStep", "SameStep")[seed // 4 % 2],
        "max_episode_steps": (-1, 7)[seed % 3 == 0],
    }
    envs = gym.make_vec(ID, 6, num_agents=3, num_bots=2, width=width, height=height, **arguments)
    envs.reset(seed=seed)
    for _ in range(300):
        envs.step(rng.integers(4, size=6))
        ledger = envs.arrays["ledger"]
        assert_array_equal(ledger["sunlight"] - ledger["spent"], held(envs.arrays))
        envs.game.check_state(envs.arrays)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_world_goes_on_when_its_only_learner_dies(mode):
    envs = meadow(lifespan=5, autoreset_mode=mode)
    assert sum(envs.step([0])[2][0] for _ in range(30)) >= 5
    steps = envs.arrays["ledger"]["step"][0]
    assert steps == {"SameStep": 30, "NextStep": 25}[mode]  # a reset takes the place of a step
    envs.reset()
    assert envs.arrays["ledger"]["step"] == steps
    envs.reset(seed=1)
    assert envs.arrays["ledger"]["step"] == 0


def test_configure_reaches_a_world_that_is_never_reset():
    envs = gym.make_vec(ID, 3, num_agents=3, num_bots=1, lifespan=5)
    envs.reset(seed=0)
    envs.configure(growth=0.5, year=7)
    for _ in range(7):
        envs.step(envs.bot_actions())
    assert envs.arrays["params"][["growth", "year"]][0].tolist() == [(0.5, 7)] * 4
    assert envs.arrays["ledger"]["step"] >= 6
    envs.restore(envs.snapshot())


def test_with_the_pool_full_parents_wait_and_keep_their_energy():
    given = {"grazers": 20, "hunters": 0, "capacity": 20, "founders": "evolved", "growth": 1.0}
    advance(envs := meadow(**given), 100)
    grazers = wild(envs, Kind.GRAZER)
    assert envs.arrays["ledger"]["born"] == len(grazers) == 20
    assert MOST_ENERGY - 50 < grazers["energy"].max() <= MOST_ENERGY


def test_the_young_have_their_parents_genome_but_for_mutations():
    def share_like_a_founder(**arguments):
        envs = meadow(**arguments)
        founders = envs.arrays["creatures"]["genome"]["inner"][0, 1:].copy()
        advance(envs, 100)
        young = (grazers := wild(envs, Kind.GRAZER))[grazers["generation"] == 1]
        assert len(young) > 30
        assert_array_equal(envs.arrays["births"]["parent"][0, young["id"] % 1024], young["founder"])
        return np.mean(young["genome"]["inner"] == founders[young["founder"]])

    assert share_like_a_founder(mutation=0) == 1
    assert share_like_a_founder() == pytest.approx(0.98, abs=0.005)
    assert share_like_a_founder(inheritance=False) < 0.02


def test_the_bot_is_its_network_on_what_a_learner_sees():
    envs = gym.make_vec(ID, 64, num_agents=64, founders="evolved")
    obs, _ = envs.reset(seed=0)
    genome, chosen = envs.game.evolved[Kind.GRAZER], set()
    for _ in range(20):
        sums = np.maximum(16 * obs @ genome["inner"], 0) @ genome["outer"].T
        alive = envs.arrays["creatures"]["energy"][0, :64] > 0
        assert_array_equal(envs.bot_actions()[alive], 3 - sums[alive, ::-1].argmax(1))
        chosen |= set(envs.bot_actions())
        obs = envs.step(envs.bot_actions())[0]
    assert len(chosen) >= 3


@pytest.mark.parametrize("thicket", [False, True])
def test_a_hunter_kills_the_grazer_ahead_unless_it_is_in_a_thicket(thicket):
    given = {"grazers": 1, "hunters": 0, "growth": 0, "thickets": 0, "kind": "hunter"}
    envs = meadow(200, width=4, height=4, **given)
    state = writable(envs)
    state["tiles"][:, 2:6, 2:6] = 0
    state["tiles"][:, 2, 2:4] = 8, 4 + THICKET * thicket
    state["occupants"][:, 2, 2:4] = 0, 1
    creatures = state["creatures"][:, :2]
    creatures["cell"], creatures["facing"], creatures["energy"] = (18, 19), 1, 500
    creatures["genome"]["inner"] = creatures["genome"]["traits"]["strength"] = 0
    creatures["genome"]["inner"][:, 1, 15, 0] = creatures["genome"]["outer"][:, 1] = 1
    creatures["genome"]["outer"][:, 1, Action.REST] = 2
    creatures["genome"]["traits"]["speed"] = 255
    envs.step(np.full(200, Action.FORWARD))
    killed = state["creatures_count"] == 1
    assert killed.mean() == pytest.approx(0 if thicket else 0.5, abs=0.1 * (not thicket))
    assert (creatures["energy"][killed, 0] > 950).all() and (
        creatures["cell"][killed, 0] == 19
    ).all()


def test_descendants_gather_more_than_their_founders():
    founders = wild(envs := meadow(), Kind.GRAZER)["genome"]
    advance(envs, 30_000)
    assert len(wild(envs, Kind.HUNTER))
    assert food_of(wild(envs, Kind.GRAZER)["genome"]) > 3 * food_of(founders)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [({"capacity": 5000}, "raise width"), ({"grazers": 2000}, "founders exceed")],
)
def test_what_does_not_fit_is_refused(arguments, complaint):
    with pytest.raises(ValueError, match=complaint):
        gym.make(ID, **arguments)


def test_the_example_draws_a_tree_whose_branches_start_at_births(tmp_path):
    _, births, living = example.watch(300, 0)
    for (born, _), _, _ in example.branches(births, living, 300):
        assert born in births["step"] and born < 300
    example.main(["--steps", "50", "--out", str(tmp_path / "a.png")])
    assert (tmp_path / "a.png").stat().st_size > 10_000


def test_trajectories_are_pinned():
    assert trajectory_hash(ID) == "1a54c0e945d5f770"
    assert (
        trajectory_hash(ID, num_agents=5, kind="hunter", founders="evolved") == "d5199d2330f910ce"
    )
