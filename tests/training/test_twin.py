"""The fast trainer and examples/ppo.py get the same data, and must make the same update."""

import copy
from contextlib import closing

import pytest
import torch

from examples import ppo
from ocean_envs import training
from ocean_envs.evaluation.envs import make_envs
from ocean_envs.training.kernels import fused_kernels
from ocean_envs.training.networks import compiled as fused
from ocean_envs.training.ppo.parallel import Ranks, Team
from ocean_envs.training.ppo.rollouts import Rollouts
from ocean_envs.training.ppo.update import make_update
from tests.examples.toys import MODES, toy, weights
from tests.kinds import DEPOT

ROUTINES = fused_kernels.routines()
SMALL = {"num_envs": 24, "rollout_steps": 12, "minibatch_size": 100, "epochs": 2, "threads": 1}
SMALL |= {"device": "cpu", "precision": "float32", "total_steps": 10**6, "activation": "tanh"}
SHORT = {"max_episode_steps": 7}


def game(name, **settings):
    return training.override(training.Config(f"Ocean/{name}-v0", SHORT), **SMALL | settings)


CASES = {
    "scalars": game("Pong", hidden=(20, 33), weight_decay=1),
    "raw scalars, relu": game("Tag", scalars="raw", activation="relu", hidden=(64, 64)),
    "one layer": game("CartPole", hidden=(9,), max_grad_norm=100),
    "controls": game("Drone", optimizer="muon", hidden=(48, 48, 48), residual=True),
    "masks": game("2048", optimizer="muon", hidden=(130, 130, 40), residual=True),
    "learned table": game("Snake", tile_features=2, optimizer="muon", hidden=(16, 16)),
    "pairs": game("2048", tile_pairs=4, tile_features=3, optimizer="muon"),
    "bits": game("Survival", sparse=True, optimizer="muon", hidden=(24, 24), weight_decay=0.5),
    "plain pixels": game("Pong", env_args={"obs_type": "pixels"}, sparse=True, pixel_pool=4),
    "convolutions": game("Pong", env_args={"obs_type": "pixels"}, pixel_pool=2, optimizer="muon"),
    "mingru": game("Maze", recurrent="mingru", hidden=(40, 40), residual=True, optimizer="muon"),
    "mingru, one layer": game("Drone", recurrent="mingru", hidden=(20,)),
    "mingru, long": game("CartPole", recurrent="mingru", rollout_steps=70, minibatch_size=500),
    "gru": game("Drone", recurrent="gru", optimizer="muon"),
    "next step": game("2048", env_args={"autoreset_mode": MODES[0]}),
    "next step, memory": game("Drone", env_args={"autoreset_mode": MODES[0]}, recurrent="mingru"),
    "terminations": toy("Masked", **SMALL, env_args={"ending": "both"}),
    "turns": game("ConnectFour", env_args={"num_agents": 2}),
    "board bits": game("Go", env_args={"num_agents": 2, "board_size": 5}, sparse=True),
    "parts": training.override(training.Config(DEPOT, {"max_episode_steps": 3}), **SMALL),
    "tuples": training.override(training.Config("Blackjack-v1"), **SMALL),
    "many codes": training.override(training.Config("Taxi-v4"), **SMALL),
}


def twins(config, use_kernels=True, threads=1, rounds=2):
    """Both trainers' runs after each has learned from the rollouts that the fast one played."""
    config = training.override(config, learning_rate=0.003)
    envs, same_envs = (make_envs(config.env_id, config.num_envs, config.env_args) for _ in "ab")
    torch.manual_seed(0)
    fast = training.Run(config, envs)
    fast.policy.head.weight.data *= 30  # so that a wrong input or memory would show
    fast.policy.use_kernels = use_kernels
    plain = copy.deepcopy(fast)
    plain.policy.use_kernels = False
    start = weights(fast)
    with closing(Team(threads)) as team:
        rollouts = Rollouts(fast, [training.Episodes(envs, (1,))], team, Ranks())
        update = make_update(rollouts)
        rollout = ppo.Rollout(config, plain.policy, [training.Episodes(same_envs, (1,))])
        for seed in range(rounds):
            rollouts.collect()
            replayed = iter(rollouts.data["actions"].clone())
            plain.policy.sample = lambda *_, replayed=replayed: next(replayed)
            rollout.collect()
            torch.manual_seed(seed)
            ours = update()
            torch.manual_seed(seed)
            samples = rollout.samples(rollout.reward_scale(plain.return_moments))
            theirs = ppo.learn(plain, rollout, samples)
    return start, fast, plain, ours, theirs


def distance(start, fast, plain):
    """How far the two ended apart, as a share of how far they moved."""
    return float((weights(fast) - weights(plain)).norm() / (weights(plain) - start).norm())


@pytest.mark.parametrize("engine", ["kernels", "three threads", "as on a GPU"])
@pytest.mark.parametrize("name", CASES)
def test_the_same_data_gives_the_same_update(name, engine):
    threads = 3 if engine == "three threads" else 1
    start, fast, plain, ours, theirs = twins(CASES[name], engine != "as on a GPU", threads)
    assert distance(start, fast, plain) < 0.002
    assert ours == pytest.approx(theirs, rel=0.05, abs=1e-4)  # one is a mean of minibatches' means
    for key, value in plain.policy.state_dict().items():
        if "moments" in key:
            assert torch.allclose(fast.policy.state_dict()[key], value, rtol=1e-3, atol=1e-5), key
    assert torch.allclose(fast.return_moments.variance, plain.return_moments.variance, rtol=1e-3)


@pytest.mark.parametrize("routine", ROUTINES)
@pytest.mark.parametrize("name", ["masks", "mingru"])
def test_each_matrix_routine_of_this_processor_agrees(name, routine, monkeypatch):
    monkeypatch.setattr(fused, "routine", lambda policy: routine)
    assert distance(*twins(CASES[name])[:3]) < 0.002


@pytest.mark.parametrize("use_kernels", [True, False])
@pytest.mark.parametrize("name", ["masks", "controls", "mingru"])
def test_bfloat16_changes_the_update_only_a_little(name, use_kernels):
    config = training.override(CASES[name], precision="bfloat16", epochs=1, optimizer="adam")
    assert 1e-4 < distance(*twins(config, use_kernels, rounds=1)[:3]) < 0.15


def test_the_comparison_notices_a_wrong_loss(monkeypatch):
    monkeypatch.setattr(ppo, "clipped_loss", lambda ratio, gains, clip: -(ratio * gains).mean())
    assert distance(*twins(training.override(CASES["scalars"], clip=0.02))[:3]) > 0.02


@pytest.mark.skipif(not ROUTINES, reason="the fused kernels need AVX2")
def test_the_cases_cover_both_engines():
    def is_fused(config):
        envs = make_envs(config.env_id, 2, config.env_args)
        return fused.routine(training.Run(config, envs).policy) is not None

    others = {name for name, config in CASES.items() if not is_fused(config)}
    assert others == {"convolutions", "gru", "many codes", "parts"}
