"""What is the user's own goes to the workers, and what they train comes back."""

import os
import pickle
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

from ocean_envs import training
from ocean_envs.experiments import flags, studies, sweep_report, workers
from ocean_envs.experiments.groups import gather
from ocean_envs.experiments.results import read_results
from tests.command_line import ocean
from tests.experiments.helpers import trainer_file

CLASSES = """
import torch
from ocean_envs import training
from own_parts import BONUS

class Heads(training.Encoder):
    def __init__(self, space, width, heads=1):
        super().__init__(space, width)
        self.layer, self.heads = torch.nn.Linear(space.shape[0], heads * width), heads
    def forward(self, obs):
        return self.layer(obs).unflatten(-1, (self.heads, -1)).mean(-2)

class Generous(training.PPO):
    def rewards(self, rollout):
        return rollout.rewards + BONUS
"""
OWN = "--set encoder=own_classes:Heads --set algorithm=own_classes:Generous --total-steps 128"


@pytest.fixture(autouse=True)
def far_away(surroundings, monkeypatch, tmp_path):
    """Workers that see nothing of the user's folder, as on another machine."""
    home, hidden = tmp_path / "home", tmp_path / "hidden"

    class Elsewhere:
        def run(self, jobs):
            for key, job in jobs:
                sent = pickle.dumps(job)
                os.chdir(tmp_path), home.rename(hidden)
                result = pickle.dumps(workers.attempt(pickle.loads(sent)))
                hidden.rename(home), os.chdir(home)
                yield key, pickle.loads(result)

    home.mkdir(), monkeypatch.chdir(home)
    monkeypatch.setattr(flags, "workers_from_flags", lambda _: nullcontext(Elsewhere()))
    monkeypatch.setattr(sweep_report, "draw_front", lambda *_: None)
    monkeypatch.setattr("ocean_envs.commands.suite.write_report", lambda *_: None)
    Path("own_classes.py").write_text(CLASSES), Path("own_parts.py").write_text("BONUS = 1000")
    yield
    sys.modules.pop("own_classes", None), sys.modules.pop("own_parts", None)


def test_a_suite_trains_own_classes_and_keeps_ordinary_runs(capsys):
    line = f"suite cartpole {OWN} --set heads=3 --points 1 --dir r --keep"
    assert ocean(f"{line} --seeds 1") == 0
    Path("own_parts.py").write_text("BONUS = 100")
    assert ocean(f"{line} --seeds 2") == 2 and "was edited" in capsys.readouterr().err
    (outcome,) = read_results("r").of("cartpole")
    run = training.load(kept := "r/runs/cartpole/seed-1")
    assert (run.policy.encoder.heads, run.steps) == (3, outcome.steps) and outcome.value <= 500
    assert next(iter(gather([kept]).values())).of("cartpole")[0].value == outcome.value
    assert training.train(resume=kept, total_steps=256).steps == 256


def test_a_sweep_searches_their_settings(capsys):
    Path("space.json").write_text('{"heads": {"low": 2, "high": 4}}')
    assert ocean(f"sweep cartpole {OWN} --space space.json --eval-envs 4 --trials 1 --dir s") == 0
    (trial,) = studies.find(Path("s")).trials
    Path("own_parts.py").write_text("BONUS = 100")
    assert ocean("sweep --dir s --trials 2") == 2 and "own_parts.py" in capsys.readouterr().err
    best = training.make_config(settings="s/best/cartpole.json")
    assert best.encoder_args == {"heads": trial.params["heads"]} and trial.values


def test_another_trainer_keeps_what_it_saves(capsys):
    body = "if seed == 1: (budget.folder / 'weights').write_text('3')\nreturn balance"
    trainer_file(Path(), body)
    assert ocean("suite cartpole --trainer mine.py --seeds 2 --keep --dir r") == 1
    assert Path("r/runs/cartpole/seed-1/weights").read_text() == "3"
    assert "saved nothing in budget.folder" in capsys.readouterr().out


@pytest.mark.parametrize("game", ["microgrid", "supplychain"])
def test_data_goes_to_the_workers_and_stays_out_of_results(game):
    hours = np.arange(24 * 90)
    times = np.datetime64("2024-01-01T00:00") + hours.astype("m8[h]")
    rows = [
        f"{at},{1.0731 + hour % 5},{hour % 3},0.{1 + hour % 7}"
        for at, hour in zip(times, hours, strict=True)
    ]
    table = ["time,load,solar,price", *rows]
    Path("site.csv").write_text(
        "\n".join(table if game == "microgrid" else ["demand", *map(str, hours % 9)])
    )
    Path("site.json").write_text(
        f'{{"extends": "{game}", "env_args": {{"data": "site.csv"}}, "eval_envs": 2}}'
    )
    Path("space.json").write_text("{}")
    small = "site.json --total-steps 64 --set num_envs=4 --set rollout_steps=8"
    assert ocean(f"suite {small} --seeds 1 --points 1 --dir r") == 0
    assert ocean(f"suite {small} --seeds 2 --dir r") == 0
    assert ocean(f"sweep {small} --space space.json --trials 1 --dir s") == 0
    label = read_results("r").plan.tasks["site"].task["env_args"]["data"]
    Path("site.csv").unlink(), shutil.move("s", "moved")
    assert ocean("sweep --dir moved --trials 2") == 0
    assert [trial.state.name for trial in studies.find(Path("moved")).trials] == ["COMPLETE"] * 2
    assert training.make_config(settings="moved/best/site.json").env_args["data"].series
    for path in (Path("r/suite.json"), Path("moved/study.jsonl"), Path("moved/best/site.json")):
        assert label in path.read_text() and "1.0731" not in path.read_text()
        assert len(list(path.parent.glob("data-*.npz"))) == 1
