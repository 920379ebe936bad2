"""The plain trainer, on games whose right answers are known."""

import ast
import runpy
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

from examples import ppo
from ocean_envs import registry
from tests.examples.toys import MODES
from tests.kinds import DEPOT, LAMPS

either_mode = pytest.mark.parametrize("mode", MODES)
QUICK = {"num_envs": 16, "rollout_steps": 8, "minibatch_size": 64, "hidden": (16,)}
CONFIG = ppo.Config(**QUICK, learning_rate=0.02, gamma=0.5)


@pytest.fixture(autouse=True)
def seeded_in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.set_num_threads(1)
    torch.manual_seed(0)


def begin(env_id, rows=16, **arguments):
    envs = gym.make_vec(env_id, rows, **arguments)
    envs.reset(seed=0)
    return ppo.Agent(envs, CONFIG.hidden), envs


def trained(env_id, total_steps=2560, **arguments):
    agent, envs = begin(env_id, **arguments)
    assert list(ppo.ppo(agent, envs, CONFIG, lambda steps: steps / total_steps))
    return agent, envs


def samples(agent, envs, config=CONFIG, rollouts=1):
    rollout, taken = ppo.Rollout(envs, agent, config), []
    while len(taken) < rollouts:
        rollout.step()
        if rollout.moves.max() > config.rollout_steps:
            taken.append(rollout.samples())
    return {name: torch.cat([each[name] for each in taken]) for name in taken[0]}, rollout


def test_it_is_short_and_imports_nothing_of_ocean_but_the_games():
    source = Path(ppo.__file__).read_text()
    assert len(source.splitlines()) <= 300
    assert source.count("ocean_envs") == 1 and "\nimport ocean_envs " in source
    imports = (each for each in ast.walk(ast.parse(source)) if isinstance(each, ast.ImportFrom))
    assert not any(each.level for each in imports)


@either_mode
@pytest.mark.parametrize("ending", ["terminated", "truncated", "both"])
def test_only_truncation_bootstraps_from_the_final_observation(mode, ending):
    agent, envs = begin("Toys/Clock-v0", autoreset_mode=mode, ending=ending)
    taken, _ = samples(agent, envs, ppo.Config(**QUICK, gamma=0.5, gae_lambda=0.5))
    values = agent(torch.arange(4.0)[:, None])[1].tolist()
    assert abs(values[3] - values[0]) > 1e-3 < abs(values[3])
    values[3] *= ending == "truncated"
    pay = 1 / agent.returns.variance.sqrt().item()
    errors = [pay + values[t + 1] / 2 - values[t] for t in range(3)]
    wanted = [errors[0] + errors[1] / 4 + errors[2] / 16, errors[1] + errors[2] / 4, errors[2]]
    assert taken["obs"][::16, 0].tolist() == [0, 1, 2, 0, 1, 2, 0, 1]
    assert taken["advantages"][:96:16].tolist() == pytest.approx(wanted * 2, abs=1e-5)


@either_mode
def test_a_row_that_waits_gives_no_sample_and_a_loss_counts_for_the_last_move(mode):
    agent, envs = begin("Ocean/ConnectFour-v0", 2, num_agents=2, autoreset_mode=mode)
    taken, _ = samples(agent, envs, rollouts=12)
    own, others = taken["obs"].view(-1, 42, 2).sum(1).T
    assert taken["masks"].any(1).all() and set((others - own).tolist()) == {0, 1}
    assert not taken["rewards"][~taken["ended"]].any()
    wins, losses = ((taken["rewards"] == pay).sum() for pay in (1, -1))
    assert wins > 3 and abs(wins - losses) <= 1
    # Each seat opens each game once, so no move is lost or doubled between rollouts.
    assert abs((own == 0).sum() - taken["ended"].sum()) <= 2


@pytest.mark.parametrize(
    ("name", "mode"),
    [("Masked", MODES[0]), ("Numbered", MODES[1]), ("Picture", MODES[0]), ("Parts", MODES[1])],
)
def test_it_learns_from_each_kind_of_observation(name, mode):
    assert ppo.evaluate(*trained(f"Toys/{name}-v0", autoreset_mode=mode, ending="truncated")) > 2.7


def test_it_learns_continuous_actions():
    assert (
        ppo.evaluate(*begin("Toys/Aim-v0")) < 1 and ppo.evaluate(*trained("Toys/Aim-v0", 6400)) > 2
    )


@pytest.mark.parametrize(("env_id", "best"), [(DEPOT, 5), (LAMPS, 10)])
def test_it_learns_actions_of_several_parts(env_id, best):
    assert ppo.evaluate(*begin(env_id), limit=10) < 0.65 * best
    assert ppo.evaluate(*trained(env_id, 4000), limit=10) > 0.9 * best


@pytest.mark.parametrize("game", registry.games(), ids=lambda game: game.listed_name)
def test_it_takes_a_step_of_learning_on_every_game(game):
    agent, envs = begin(game.id, 2, max_episode_steps=3, autoreset_mode=MODES[1])
    before = agent.layers[-1].weight.clone()
    next(ppo.ppo(agent, envs, CONFIG, lambda steps: 0))
    assert not torch.equal(agent.layers[-1].weight, before)
    assert agent.play(*envs.reset()) in envs.action_space


def test_divergence_is_reported():
    with pytest.raises(FloatingPointError, match="diverged"):
        trained("Toys/Toy-v0", pay=float("nan"))


@pytest.mark.parametrize("setting", [{"epochs": 0}, {"gamma": 1.5}, {"clip": np.nan}])
def test_a_bad_setting_is_refused_by_name(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} cannot be"):
        ppo.Config(**setting)


def test_a_copy_trains_saves_and_evaluates_what_it_saved(monkeypatch, capsys):
    flags = "--env-id Toys/Toy-v0 --num-envs 16 --hidden 8 --learning-rate 0.05 --total-steps 4000"
    flags += ' --env-args {"pay":2} --save a/toy.pt'
    monkeypatch.setattr(sys, "argv", ["ppo.py", *flags.split()])
    runpy.run_path(shutil.copy(ppo.__file__, "."), run_name="__main__")
    kept = Path("a/toy.pt").read_bytes()
    capsys.readouterr()
    ppo.main(["--load", "a/toy.pt", "--total-steps", "0"])
    assert float(capsys.readouterr().out.split()[-1]) > 5
    with pytest.raises(FileExistsError):
        ppo.main(flags.split())
    assert Path("a/toy.pt").read_bytes() == kept and not Path("runs").exists()


def test_ctrl_c_saves(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(ppo, "update", interrupt)
    with pytest.raises(KeyboardInterrupt):
        ppo.main(["--num-envs", "4"])
    (path,) = Path("runs").iterdir()
    assert torch.load(path, weights_only=True)["flags"]["num_envs"] == 4
