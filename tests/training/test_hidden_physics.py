"""Imitation of the bot, the critic that sees params, and ranges that widen."""

import numpy as np
import pytest
import torch

import ocean_envs
from ocean_envs import registry
from ocean_envs.core.config import Config, arguments
from ocean_envs.games.drone.env import DroneConfig
from ocean_envs.training import PPO, evaluate, load, train
from ocean_envs.training.ppo.curriculum import narrowed
from tests.kinds import DEPOT, NIM, SIGNAL
from tests.training.loops import finished
from tests.training.test_sides import (
    QUICK,
    RELAY,
    TINY,
    Relay,
    RelayRules,
    rounds_of,
    value_of,
)

DRONE = "Ocean/Drone-v0"
NO_REWARD = {"prize": 0}
ONE_OF_EACH = {e.family or e.name: e for e in registry.games() if e.id.startswith("Ocean/")}


class BareRules(RelayRules):
    def allocate(self, game):
        pass


class Bare(Relay):
    rules, config_class = BareRules, Config


# ---- Imitation


@pytest.mark.parametrize("width", [16, 1030])  # the second is too wide for the kernels
@pytest.mark.parametrize("actions", ["one", "parts", "controls"])
def test_the_bot_alone_teaches_a_game_that_pays_nothing(actions, width):
    settings = QUICK | {"hidden": (width,), "policies": "role", "total_steps": 4000}
    run = train(SIGNAL, **settings, imitation=4000, env_args={"actions": actions} | NO_REWARD)
    assert evaluate(run.config, run)["score"] > 10


def test_imitation_copies_legal_moves_of_several_parts():
    settings = QUICK | {"total_steps": 4000, "env_args": NO_REWARD}
    taught, untaught = (train(DEPOT, **settings, imitation=steps) for steps in (4000, 0))
    assert evaluate(taught.config, taught)["score"] > 4.9
    assert evaluate(untaught.config, untaught)["score"] < 3


def test_lessons_are_the_bots_moves_in_the_learners_own_games():
    rounds = rounds_of(NIM, {"num_agents": 3}, imitation=1000, rollout_steps=12)
    buffer = rounds.buffers["policy"]
    for _ in range(2):
        rounds.collect(imitating=True)
        assert set(buffer.tables["actions"][: buffer.lengths.min()].ravel()) == {0, 1, 2}
        tables = finished(rounds)
        sticks = tables["prepared"][tables["valid"]][:, 0].astype(int)
        wanted = np.where(sticks <= 3, sticks - 1, 0)
        assert tables["actions"][tables["valid"]].tolist() == wanted.tolist()


def test_rewards_take_over_when_imitation_ends():
    seen = []

    class Watching(PPO):
        def loss(self, batch, outputs):
            seen.append(
                (
                    batch.imitating,
                    bool((batch.log_probs - outputs.log_prob(batch.actions)).abs().max() < 1e-4),
                )
            )
            return super().loss(batch, outputs)

    settings = TINY | {"minibatch_size": 1000, "epochs": 1, "total_steps": 400}
    train("pendulum", **settings, imitation=200, algorithm=Watching)
    assert seen == [(True, False), (True, False), (False, True)]  # the last has its own actions


# ---- The critic


def test_the_critic_sees_each_episodes_own_values_and_its_steps():
    physics = {"mass": (0.02, 0.04), "max_episode_steps": 4}
    rounds = rounds_of(DRONE, physics, critic="params")
    params = rounds.group.envs.unwrapped.arrays["params"]
    column, first = 1 + params.dtype.names.index("mass"), params["mass"].ravel().copy()
    rounds.collect()
    own, inputs = (each.buffer.tables["prepared"] for each in rounds.updates["policy"])
    assert inputs[:6, 0, 0].tolist() == [0, 1, 2, 3, 0, 1]
    assert np.allclose(inputs[:4, :, column], first / DroneConfig.mass)
    assert np.allclose(inputs[4:6, :, column], params["mass"].ravel() / DroneConfig.mass)
    assert not np.allclose(first, params["mass"].ravel())
    assert np.array_equal(inputs[:6, :, -20:], own[:6])


def test_a_cut_episode_is_valued_with_the_values_that_it_had():
    physics = {"prize": (1, 9), "num_agents": 2, "max_episode_steps": 3}
    rounds = rounds_of(RELAY, physics, critic="params")
    rounds.collect()
    own, critics = (each.buffer for each in rounds.updates["policy"])
    prizes = critics.tables["prepared"][:3, 0, 1].tolist()
    assert prizes[0] == prizes[1] != prizes[2]
    (value,) = value_of(critics.policy, [[3.0, prizes[0], 3]])
    assert own.tables["final_values"][1, 0] == pytest.approx(value, 1e-4)


def test_the_policy_needs_no_params_and_the_run_goes_on(tmp_path):
    run = train(settings="drone-wide", **TINY, imitation=200, run_dir=tmp_path)
    again = load(tmp_path)
    assert again.policy.observation_space.shape == (20,)
    critics = [each.learners["policy"].critic.head.weight for each in (run, again)]
    assert torch.equal(*critics)
    assert train(resume=tmp_path, total_steps=600).steps > run.steps


# ---- Widening


@pytest.mark.parametrize(
    ("name", "ends", "share", "wanted"),
    [
        ("mass", (0.02, 0.07), 0.5, (0.025, 0.05)),
        ("mass", (0.05, 0.15), 0.1, (0.05, 0.06)),
        ("action_delay", (0, 4), 0.1, (0, 0)),
        ("action_delay", (0, 4), 0.5, (0, 2)),
        ("mass", (0.02, 0.07), 1, (0.02, 0.07)),
    ],
)
def test_a_range_narrows_towards_the_default(name, ends, share, wanted):
    (argument,) = (each for each in arguments(DroneConfig) if each.name == name)
    assert narrowed(argument, ends, share) == pytest.approx(wanted)


def test_ranges_widen_only_with_success():
    """Every episode has a score of 3 or 7, and its return is that times the prize."""
    settings = TINY | {"total_steps": 2000, "report_seconds": 1e-9, "rollout_steps": 4}
    settings |= {"env_args": {"prize": (1, 10), "num_agents": 2}}
    stuck, free = (train(RELAY, **settings, widen_at=mark).history for mark in (5, 3))
    assert {row["range_share"] for row in stuck} == {0.1}
    assert max(row.get("episode_return", 0) for row in stuck) < 4 * 1.9
    shares = [row["range_share"] for row in free]
    assert shares == sorted(shares) and len(set(shares)) >= 9 and shares[-1] == 1
    assert free[-1]["episode_return"] > 4 * 4


def test_a_resumed_run_keeps_its_stage_and_is_judged_on_the_whole_ranges(tmp_path):
    settings = TINY | {"env_args": {"prize": (1, 10), "num_agents": 2}, "eval_envs": 200}
    run = train(RELAY, **settings, widen_at=3, run_dir=tmp_path)
    assert 0.1 < (share := run.history[-1]["range_share"]) < 1
    again = train(resume=tmp_path, total_steps=600, widen_at=5)
    assert again.history[-1]["range_share"] == share
    assert evaluate(again.config, again)["episode_return"] == pytest.approx(4 * 5.5, rel=0.15)


RANGED = ["cartpole", "drone", "supplychain-ranges", "drone-wide"]


@pytest.mark.parametrize("settings", RANGED)
def test_all_three_work_on_shipped_ranges(settings):
    ranges = {"env_args": {"gravity": (5, 15)}} if settings == "cartpole" else {}
    run = train(settings=settings, **TINY, **ranges, critic="params", imitation=150, widen_at=-1e9)
    assert np.isfinite(evaluate(run.config, run, eval_limit=10)["return"])


@pytest.mark.parametrize("entry", ONE_OF_EACH.values(), ids=ONE_OF_EACH)
def test_every_games_bot_can_teach(entry):
    small = {k: v for k, v in TINY.items() if k != "hidden"}
    small["env_args"] = {"num_agents": 4} if entry.name == "snake" else {}  # and not "all"
    run = train(entry.id, **small | {"total_steps": 100}, imitation=100)
    assert all(weights.isfinite().all() for weights in run.policy.parameters())


@pytest.mark.parametrize(
    ("game", "settings", "message"),
    [
        (RELAY, {"imitation": 9, "env_args": {"num_agents": 2}}, "imitation needs a bot"),
        ("CartPole-v1", {"imitation": 9}, "built on Ocean"),
        (DEPOT, {"critic": "params"}, "needs observations in a Box"),
        ("cartpole", {"widen_at": 9}, "some argument as a range"),
        ("CartPole-v1", {"widen_at": 9}, "built on Ocean"),
        ("drone", {"widen_at": float("nan")}, "widen_at must be a number"),
        ("drone", {"imitation": -1}, "imitation must be"),
    ],
)
def test_a_mistake_is_named_before_training(game, settings, message):
    with pytest.raises(ValueError, match=message):
        train(game, **TINY | settings, progress=pytest.fail)


def test_the_critic_needs_a_game_with_parameters(own_registry):
    ocean_envs.register("Test/Bare-v0", Bare, max_episode_steps=4)
    with pytest.raises(ValueError, match="needs parameters"):
        train("Test/Bare-v0", **TINY, critic="params", env_args={"num_agents": 2})
