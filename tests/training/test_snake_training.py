"""The trainer, its companions and its benchmark on the real game."""

import json
import runpy
import sys
from pathlib import Path

import pytest
import torch
from PIL import Image

from benchmarks import training
from ocean_envs import play
from ocean_envs.cli import main
from ocean_envs.training import evaluate, load, make_config, train

# Written by the first version of the format. Never regenerate it: add one for each new version.
FIXTURE = Path(__file__).parents[1] / "examples" / "snake-format-1.pt"
SMALL = {"num_envs": 512, "minibatch_size": 1024, "threads": 1, "device": "cpu"}


@pytest.mark.parametrize("async_step", [False, True])
def test_a_short_seeded_run_learns_snake(async_step):
    config = make_config(
        "snake", total_steps=400_000, async_step=async_step, eval_envs=256, **SMALL
    )
    run = train(config)
    assert evaluate(config, "random")["return"] < 0
    learned = evaluate(config, run)
    assert learned["return"] > 6 and learned["score"] > 10


def test_the_first_checkpoint_format_still_plays_and_resumes():
    run = load(FIXTURE, **SMALL)
    assert evaluate(run.config, run)["return"] > 8
    more = train(resume=FIXTURE, total_steps=run.steps + 1, run_dir=None, **SMALL)
    assert more.steps == run.steps + 512 * more.config.rollout_steps


def test_a_command_evaluates_beside_random_play_and_the_bot(capsys):
    main(["evaluate", str(FIXTURE), "--num-envs", "16", "--food-reward", "1"])
    rows = capsys.readouterr().out.splitlines()[-3:]
    returns = {row[:16].strip(): float(row[16:].split()[0]) for row in rows}
    assert returns["random play"] < 50 < min(returns["bot"], returns["trained policy"])


def test_a_command_records_a_gif(tmp_path):
    main(["record", str(FIXTURE), str(tmp_path / "out.gif"), "--steps", "5", "--seed", "1"])
    with Image.open(tmp_path / "out.gif") as image:
        assert image.n_frames == 5


@pytest.mark.parametrize("command", ["watch", "play"])
def test_a_command_seats_the_policy_in_the_window(command, monkeypatch):
    matches = []

    def run_without_a_window(show, terminal, steps):
        for _ in range(100):
            matches[0].step()

    monkeypatch.setattr(play.Show, "__init__", lambda show, match: matches.append(match))
    monkeypatch.setattr(play.Show, "run", run_without_a_window)
    monkeypatch.setattr(play.Match, "close", lambda match: None)
    main([command, str(FIXTURE), "--seed", "1"])
    lengths = matches[0].env.arrays["snakes"]["length"]
    assert (lengths.size, len(matches[0].players)) == (64, command == "play")
    assert lengths.mean() > 8


def test_a_game_that_the_policy_cannot_see_is_refused(capsys):
    assert main(["watch", str(FIXTURE), "--vision", "2"]) == 2
    assert "the policy has observations" in capsys.readouterr().err


def test_the_sb3_example_learns(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["sb3.py", "150000"])
    torch.set_num_threads(1)
    runpy.run_module("examples.sb3")
    before, after = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines())
    assert after > before + 0.5


def test_the_benchmark_runs_every_part(tmp_path):
    budgets = "--speed-seconds 0.05 --seconds 0.05 --seeds 2 --race-return -100"
    training.main([*f"{budgets} --num-envs 16 --threads 1 --json".split(), str(tmp_path / "out")])
    report = json.loads((tmp_path / "out").read_text())
    assert report["speed"].keys() == training.TRAINERS.keys()
    assert report["learning"]["bot"]["return"] > report["learning"]["random"]["return"]
    assert report["learning"]["seed 2"]["seconds"] >= 0.05
    finishes = [(result["reached"], result["steps"]) for result in report["race"].values()]
    assert finishes == [(True, 16 * training.RACE_WINDOW)] * 2


def test_a_race_that_hits_its_cap_is_not_won():
    config = make_config(**SMALL, eval_steps=1, eval_limit=1)
    assert not training.time_to_return(training.train_ours, config, 1000, 0.05)["reached"]
