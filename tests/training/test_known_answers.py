"""The trainer's algorithm, on games whose right answers are known."""

import time

import numpy as np
import pytest
import torch

from ocean_envs.training import evaluate, load_policy, train
from tests.examples import toys
from tests.examples.toys import MODES, toy, weights

either_mode = pytest.mark.parametrize("mode", MODES)
FROZEN = {"learning_rate": 1e-12, "report_seconds": 0}


def moves(run, obs, info=None, greedy=False):
    return load_policy(run, greedy=greedy)(obs, info or {}, np.ones(len(obs), bool))


@either_mode
@pytest.mark.parametrize("ending", ["terminated", "truncated", "both"])
@pytest.mark.parametrize("settings", [{}, {"async_step": True}, {"recurrent": "gru"}])
def test_only_truncation_bootstraps_from_the_final_observation(mode, ending, settings):
    arguments = {"autoreset_mode": mode, "ending": ending}
    run = train(toy("Fork", env_args=arguments, learning_rate=0.01, **settings))
    assert bool(moves(run, np.zeros((1, 1), np.uint8), greedy=True)) == (ending == "truncated")


@pytest.mark.parametrize("recurrent", ["none", "gru"])
def test_the_step_that_only_resets_has_no_effect_on_learning(recurrent):
    def learned(ending, last):
        arguments = {"autoreset_mode": MODES[0], "ending": ending, "last": last}
        settings = {"recurrent": recurrent, "scalars": "raw", "total_steps": 256}
        return weights(train(toy("Clock", env_args=arguments, **settings)))

    assert torch.equal(learned("terminated", 3), learned("terminated", 50))
    assert not torch.equal(learned("truncated", 3), learned("truncated", 50))


@either_mode
@pytest.mark.parametrize("async_step", [False, True])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Masked", {}),
        ("Aim", {"recurrent": "gru"}),
        ("Clock", {"recurrent": "gru", "scalars": "raw"}),
    ],
)
def test_learning_replays_the_policy_that_acted(mode, async_step, name, settings, tmp_path):
    settings = settings | {"env_args": {"autoreset_mode": mode}, "async_step": async_step}
    # A policy that has learned a little, so that a wrong input or memory would show.
    first = train(toy(name, total_steps=512, run_dir=tmp_path, **settings))
    more = train(resume=tmp_path, total_steps=first.steps + 256, run_dir=None, **FROZEN)
    assert first.history[-1]["kl"] > 1e-6
    assert max(row["kl"] for row in more.history[len(first.history) :]) < 1e-6


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Toy", {"tile_tables": [[-1, 0, 1], [0, 1, 0]], "activation": "tanh"}),
        ("Mixed", {"num_tiles": 1, "tile_tables": [[-1, 0, 1]]}),
        ("Photo", {"conv": [[4, 1, 1]], "pixel_pool": 2, "learning_rate": 0.01}),
    ],
)
def test_it_learns_from_fixed_tables_and_pooled_images(name, settings):
    run = train(toy(name, **settings))
    assert evaluate(run.config, run)["episode_return"] > 2.7
    assert evaluate(run.config, "random")["episode_return"] < 2


def test_it_learns_gymnasiums_cartpole_with_no_settings():
    run = train("CartPole-v1", total_steps=250_000, threads=1, eval_steps=1)
    assert evaluate(run.config, run)["episode_return"] > 300


def test_actions_are_drawn_with_the_odds_that_learning_assumes(tmp_path):
    first = train(toy("Toy", total_steps=256, run_dir=tmp_path))
    run = train(resume=tmp_path, total_steps=first.steps + 1, num_envs=1024, **FROZEN)
    cues = np.arange(3, dtype=np.uint8).repeat(20_000)[:, None]
    odds = np.array([np.bincount(each) / 20_000 for each in moves(run, cues).reshape(3, -1)])
    entropy = -(odds * np.log(odds)).sum(1).mean()
    assert entropy < 1 and entropy == pytest.approx(run.history[-1]["entropy"], rel=0.04)


def test_a_mask_shares_the_odds_among_the_legal_actions():
    run, mask = train(toy("Masked", total_steps=1, **FROZEN)), np.tile([1, 0, 1], (40_000, 1))
    drawn = moves(run, np.zeros((40_000, 1), np.uint8), {"action_mask": mask})
    assert np.bincount(drawn) / 40_000 == pytest.approx([0.5, 0, 0.5], rel=0.04)
    assert run.history[-1]["entropy"] == pytest.approx(np.log(2), abs=1e-3)


def test_continuous_actions_are_gaussian():
    run = train(toy("Aim", log_std=-2.0, total_steps=1, **FROZEN))
    actions = moves(run, np.zeros((10_000, 1), np.uint8))
    assert actions.std(0) == pytest.approx([5 * np.exp(-2)] * 2, rel=0.03)  # the space is 10 wide
    entropy = 2 * torch.distributions.Normal(0, np.exp(-2)).entropy().item()
    assert run.history[-1]["entropy"] == pytest.approx(entropy, abs=1e-4)


@either_mode
def test_evaluation_uses_its_own_arguments_and_finishes_first_episodes(mode):
    config = toy("Clock", env_args={"autoreset_mode": mode}, eval_args={"length": 5, "pay": 2})
    assert evaluate(config, "random") == {
        "return": 6, "finished": 1, "episodes": 64, "episode_return": 10, "episode_length": 5,
    }  # fmt: skip
    cut_short = evaluate(config, "random", eval_limit=4)
    assert cut_short == {"return": 6, "finished": 0, "episodes": 0}


def test_the_callback_can_stop_a_run():
    run = train(toy("Clock", report_seconds=0), progress=lambda run: len(run.history) == 3)
    assert [row["steps"] for row in run.history] == [128, 256, 384]
    assert [row["learning_rate"] for row in run.history] == pytest.approx([0.03, 0.0285, 0.027])
    assert {(row["episode_return"], row["return_per_1000"]) for row in run.history} == {(3, 1000)}


def test_the_learning_rate_falls_over_a_time_budget():
    run = train(toy("Toy", seconds=0.3, total_steps=None, report_seconds=0))
    began = [0] + [row["seconds"] for row in run.history[:-1]]
    assert began[-1] < 0.3 <= run.seconds
    rates = [row["learning_rate"] for row in run.history]
    assert rates == pytest.approx([0.03 * (1 - seconds / 0.3) for seconds in began])


def test_only_the_wall_clock_counts_waiting(monkeypatch):
    step = toys.LiveBuffers.step_wait
    monkeypatch.setattr(toys.LiveBuffers, "step_wait", lambda self: time.sleep(0.04) or step(self))
    train(toy("Toy", total_steps=1, rollout_steps=1))  # pays for what PyTorch loads at first use
    for clock, counts in (("wall", True), ("process", False)):
        assert (train(toy("Toy", clock=clock, total_steps=1)).seconds >= 0.3) == counts


def test_an_unknown_clock_is_refused():
    with pytest.raises(ValueError, match="clock must be wall or process"):
        toy("Toy", clock="cpu")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("name", ["Masked", "Recall"])
def test_it_learns_on_cuda(name):
    config = toy(name, device="cuda", recurrent="gru", total_steps=6400)
    assert evaluate(config, train(config))["episode_return"] > 2.7
