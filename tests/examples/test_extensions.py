"""The examples that extend the trainer do what they say."""

from pathlib import Path

import gymnasium as gym
import pytest
import torch

from benchmarks import curiosity as benchmark
from examples import attention, auxiliary, curiosity
from ocean_envs.training import Rollout, evaluate, load, train
from tests.examples.toys import toy
from tests.kinds import DEPOT

TINY = {"num_envs": 12, "rollout_steps": 8, "minibatch_size": 48, "total_steps": 192, "threads": 1}


@pytest.mark.parametrize("example", [attention, auxiliary, curiosity])
def test_each_is_short(example):
    assert len(Path(example.__file__).read_text().splitlines()) <= 100


def test_attention_ignores_the_order_of_slots_and_the_empty_ones():
    torch.manual_seed(0)
    encoder = attention.Attention(gym.make_vec("Ocean/Tag-v0").single_observation_space, 8)
    obs = torch.randn(6, 31)
    obs[:, [5, 10, 20, 25, 28]], obs[:, 15] = 1, 0  # the third predator's slot is empty
    swapped, unseen, moved = obs.clone(), obs.clone(), obs.clone()
    swapped[:, 5:10], swapped[:, 10:15] = obs[:, 10:15], obs[:, 5:10]
    unseen[:, 16] += 1
    moved[:, 21] += 1
    same = [torch.allclose(encoder(obs), encoder(x), atol=1e-6) for x in (swapped, unseen, moved)]
    assert same == [True, True, False]


def test_attention_trains_on_other_slots_and_says_when_they_do_not_fit(tmp_path):
    settings = TINY | {"encoder": attention.Attention, "env_args": {"observed_prey": 2}}
    train("tag", **settings, prey=2, heads=4, run_dir=tmp_path)
    assert load(tmp_path).policy.encoder.heads == 4
    with pytest.raises(ValueError, match="these slots hold 31 values"):
        train("tag", **settings)


def test_curiosity_pays_more_for_what_it_has_not_seen():
    policy = train(toy("Toy", total_steps=1)).policy
    torch.manual_seed(0)
    curious, cues = curiosity.Curious(policy), torch.arange(3, dtype=torch.uint8)[:, None]
    optimizer = torch.optim.Adam(curious.predictor.parameters(), 0.003)
    for _ in range(100):
        optimizer.zero_grad()
        curious.error(cues[:2]).mean().backward()
        optimizer.step()
    valid = torch.ones(1, 3, dtype=torch.bool)
    columns = {"next_obs": cues[None], "rewards": torch.ones(1, 3), "valid": valid}
    *known, new = curious.rewards(Rollout(columns, columns.get))[0].tolist()
    assert max(known) < 1 < new and sum(known) + new == pytest.approx(3)


@pytest.mark.parametrize(
    ("algorithm", "logged"),
    [(curiosity.Curious, "surprise"), (auxiliary.Predictive, "reward_loss")],
)
def test_what_each_predicts_is_learned_along_with_the_game(algorithm, logged):
    run = train(toy("Toy", algorithm=algorithm, report_seconds=0, learning_rate=0.01))
    assert run.history[-1][logged] < run.history[0][logged] / 3
    assert evaluate(run.config, run)["episode_return"] > 2.7


@pytest.mark.parametrize("algorithm", [curiosity.Curious, auxiliary.Predictive])
@pytest.mark.parametrize(
    ("game", "arguments"), [(DEPOT, {}), ("pendulum", {}), ("connectfour", {"num_agents": 2})]
)
def test_each_takes_dicts_parts_controls_and_turns(algorithm, game, arguments):
    run = train(game, env_args=arguments, algorithm=algorithm, **TINY)
    assert run.history[-1].keys() & {"surprise", "next_loss"}


def test_the_benchmark_prints_both_rows(capsys, monkeypatch):
    monkeypatch.setattr(benchmark, "EPISODES", 2)
    benchmark.main(["--seeds", "1", "--steps", "1"])
    rows = capsys.readouterr().out.splitlines()[2:]
    assert [row.split(" | ")[0] for row in rows] == ["| PPO", "| with curiosity"]
