"""What is shown of a policy is true: in training, in evaluation and in its picture."""

import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import torch
from gymnasium import spaces

import ocean_envs
from ocean_envs import training
from ocean_envs.core.batch import Batch
from ocean_envs.core.config import Config, arg
from ocean_envs.core.game import Game
from ocean_envs.evaluation import evaluate
from ocean_envs.evaluation.envs import make_envs
from ocean_envs.evaluation.episodes import Episodes, episode_means, scattered
from ocean_envs.training.runs.baselines import training_baselines
from ocean_envs.training.runs.curve import draw_curve
from tests.command_line import ocean

pytestmark = pytest.mark.usefixtures("surroundings")
LOTTERY = "Test/Lottery-v0"


@dataclass(frozen=True)
class LotteryConfig(Config):
    scored: bool = arg(True, "whether the game keeps a score")


class LotteryRules(Batch):
    """One episode in four is won in its first step. The others are lost after twenty."""

    def allocate(self, game):
        self.scored, self.draws = game.config.scored, np.random.default_rng(0)

    def spawn(self, world, seat):
        pass

    def step_world(self, world):
        agent = self.agents[world][0]
        won = agent.steps == 0 and self.draws.random() < 0.25
        agent.reward, agent.score = float(won), float(won and self.scored)
        agent.terminated = won or agent.steps == 19

    def observe(self, world, seat, out):
        out[...] = 0


class Lottery(Game):
    rules, config_class = LotteryRules, LotteryConfig
    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(2)


ocean_envs.register(LOTTERY, Lottery, max_episode_steps=-1)


@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_short_episodes_weigh_no_more_than_long_ones_at_any_time(mode):
    with closing(make_envs(LOTTERY, 1000, {"autoreset_mode": mode})) as envs:
        episodes, shown = Episodes(envs, (0, 0)), []
        for _ in range(45):
            episodes.advance(envs.step(np.zeros(1000, int)))
            shown.append(episode_means([episodes.latest()]))
    assert all(each == {"finished": pytest.approx(0.25, abs=0.05)} for each in shown[:19])
    assert [each["score"] for each in shown[19:]] == pytest.approx([0.25] * 26, abs=0.05)


def test_rows_that_are_not_counted_hold_nothing_up():
    with closing(make_envs(LOTTERY, 8, {})) as envs:
        episodes = Episodes(envs, (0, 0))
        for _ in range(20):
            episodes.advance(envs.step(np.zeros(8, int)), np.arange(8) < 3)
    assert episodes.latest()["rows"] == 3 and episode_means([episodes.latest()])["finished"] == 1


@pytest.mark.parametrize("scored", [True, False])
def test_progress_shows_no_score_too_early_and_none_that_is_not_kept(scored, capsys):
    flags = "--num-envs 200 --rollout-steps 8 --total-steps 4800 --report-seconds 0 --threads 1"
    assert ocean(f"train {LOTTERY} {flags} --scored {scored} --run-dir a") == 0
    first, _, last = (line for line in capsys.readouterr().out.splitlines() if " steps " in line)
    title = "score" if scored else "episode return"
    assert f"{title} - " in first and "% finished" in first
    assert float(last.partition(title)[2].split()[0]) == pytest.approx(0.25, abs=0.1)
    history = training.load("a").history
    assert ["score" in row for row in history] == [False, False, scored]
    assert ocean("evaluate a --steps 0") == 0 and ("score" in capsys.readouterr().out) == scored


def test_an_episode_that_outlasts_the_limit_counts_as_it_stands():
    results = evaluate(LOTTERY, "random", eval_envs=400, eval_steps=0, eval_limit=10)
    assert results["score"] == results["finished"] == pytest.approx(0.25, abs=0.07)
    assert results["episode_length"] == pytest.approx(10 - 9 * results["finished"])
    foreign = evaluate("CartPole-v1", "random", eval_envs=200, eval_steps=0, eval_limit=20)
    assert 0.3 < foreign["finished"] < 0.7 and 16 < foreign["episode_length"] < 19
    assert evaluate(LOTTERY, "random", eval_envs=8, eval_steps=0, eval_limit=20)["finished"] == 1


def test_the_baselines_do_not_move_with_the_seed():
    configs = [training.Config("Ocean/CartPole-v0", total_steps=30_000, seed=s) for s in (1, 2)]
    one, other = (training_baselines(each)["random play"] for each in configs)
    assert one["episodes"] > 64 and one["score"] == pytest.approx(22.2, abs=1)
    assert one == other


def test_seeds_and_streams_share_no_worlds():
    firsts = np.sort([scattered((seed, stream)) for seed in range(2000) for stream in range(3)])
    assert np.diff(firsts).min() > 7_000_000 and firsts[-1] < 2**63
    with closing(make_envs("CartPole-v1", 1, {})) as foreign:
        assert scattered((9, 0), foreign) < 2**31


def test_the_picture_has_baselines_losses_and_whatever_is_logged():
    run = training.train("cartpole", total_steps=4096, num_envs=16, threads=1, report_seconds=0)
    for row in run.history:
        row |= {"a $b": 1.0, "prey/entropy": 0.5}
    draw_curve(run, "curve.svg")
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    texts = {
        each.text.strip() for each in ElementTree.parse("curve.svg", parser).iter() if each.text
    }
    assert {"random play", "bot", "value loss", "entropy", "kl", "a $b", "prey"} <= texts


@pytest.mark.filterwarnings("error:Glyph")
def test_the_picture_takes_any_name_whatever_the_users_matplotlib_settings():
    run = training.train("cartpole", total_steps=1, num_envs=8, threads=1)
    run.history[-1]["损失 & 50%"] = 1.0
    with matplotlib.rc_context({"text.usetex": True}):
        draw_curve(run, "curve.png")
    assert Path("curve.png").stat().st_size


def test_a_games_own_measure_may_use_a_score_that_is_still_0(monkeypatch):
    doubled = classmethod(lambda _, means: {"doubled": 2 * means["score"]})
    monkeypatch.setattr(Lottery, "further_measures", doubled)
    settings = {"env_args": {"scored": False}, "total_steps": 256, "num_envs": 8, "threads": 1}
    run = training.train(LOTTERY, run_dir="a", **settings)
    assert "episode_return" in run.history[-1] and "score" not in run.history[-1]
    assert Path("a/curve.png").exists()


def test_a_run_samples_by_the_seed_and_leaves_global_randomness_alone():
    run = training.train("cartpole", total_steps=1, num_envs=8, threads=1, run_dir="a")
    before = torch.get_rng_state()
    same = [evaluate(run.config, player, eval_steps=0) for player in (run, "a")]
    assert torch.equal(before, torch.get_rng_state())
    torch.rand(1)
    assert same[0] == same[1] == evaluate(run.config, training.load_policy(run), eval_steps=0)
    with pytest.raises(TypeError, match="give the run"):
        evaluate(run.config, run.policy)


def test_evaluation_and_matches_need_no_torch():
    program = """
import sys
sys.modules["torch"] = None
from ocean_envs import play
from ocean_envs.evaluation import evaluate, matches
assert evaluate("cartpole", "bot", num_envs=2)["score"] == 500
del sys.modules["torch"]  # SciPy looks into it, if it is there
assert matches.match("connectfour", ["bot", "random"], starts=2)["players"][0]["name"] == "bot"
assert "torch" not in sys.modules and "ocean_envs.training" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
