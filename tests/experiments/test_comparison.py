import base64
import csv
import hashlib
import json
import re
import sys
from dataclasses import asdict
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

from benchmarks import coverage
from ocean_envs import training
from ocean_envs.experiments import statistics
from ocean_envs.experiments.comparison import Comparison
from ocean_envs.experiments.groups import gather
from ocean_envs.experiments.results import Outcome, read_results
from ocean_envs.experiments.tasks import read_suites
from tests.command_line import ocean
from tests.experiments.helpers import made_up

pytestmark = pytest.mark.usefixtures("surroundings")


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (7, 5)])
def test_the_statistics_are_scipys(shape):
    rng = np.random.default_rng(0)
    ours, theirs = rng.integers(5, size=shape) / 4, rng.integers(4, size=(shape[0], 4)) / 4
    assert statistics.interquartile_mean(ours).value == pytest.approx(
        stats.trim_mean(ours, 0.25, None)
    )
    wins = stats.mannwhitneyu(ours, theirs, axis=1).statistic / (shape[1] * 4)
    assert statistics.improvement(ours, theirs).value == pytest.approx(wins.mean())
    marks = np.array([-1, 0.25, 0.6, 1])
    assert statistics.profile(ours, marks).value == pytest.approx(
        stats.ecdf(ours.flat).sf.evaluate(marks)
    )


@pytest.mark.parametrize("kind", coverage.KINDS)
@pytest.mark.parametrize(("tasks", "seeds"), [(1, 3), (4, 2), (4, 3), (4, 10), (23, 3)])
def test_every_interval_covers(kind, tasks, seeds):
    found = coverage.coverage(kind, tasks, seeds, suites=6, repeats=100)
    assert min(found.values()) >= 0.93, found


def test_intervals_follow_the_runs_of_each_task_and_are_not_idly_wide():
    noise = np.random.default_rng(0).normal(0, 0.1, (200, 12, 5))
    for each in (statistics.interquartile_mean, statistics.mean):
        value, low, high = each(noise + np.linspace(0.2, 1, 12)[:, None])
        assert np.mean(high - low) < 2 * (2 * 1.96 * value.std())
    assert statistics.improvement(noise[0] + 1, noise[1]).low > 0.9


def test_one_seed_gives_no_interval(tmp_path, capsys):
    for name in "ab":
        made_up(tmp_path / name, {"x": [3], "y": [5], "z": [6]})
    assert ocean("compare a b") == 0
    for text in (capsys.readouterr().out, Path("report.html").read_text("utf-8")):
        assert "One seed gives no interval" in text and not re.search(r"\d to -?\d", text)


def test_only_tasks_that_all_have_finished_count(tmp_path):
    declined, failed = Outcome(declined="no pixels"), Outcome(error="a bug")
    ours = {"a": [10, failed], "b": [declined] * 2, "c": [1], "d": [1, 1], "e": [2, 4]}
    theirs = {"a": [5, 5], "b": [1, 1], "c": [1, 1], "e": [4, 8]}
    both = {"x": made_up(tmp_path / "x", ours), "y": made_up(tmp_path / "y", theirs, seconds=3)}
    comparison = Comparison(both)
    assert comparison.left_out == {
        "b": "x: declined: no pixels",
        "c": "x: 1 of 2 runs are done",
        "d": "y did not run it",
    }
    assert comparison.scores("x").tolist() == [[1, 0], [0.2, 0.4]]
    assert comparison.improvements()["x", "y"].value == (0.5 + 0.125) / 2
    assert comparison.budgets_differ()
    assert comparison.curves("x", "steps", np.array([25, 100, 900]))[:, 0, 0].tolist() == [
        0.25,
        1,
        1,
    ]
    assert comparison.curves("x", "seconds", np.array([1.5]))[0, 0].tolist() == [0.5, 0]


def elements(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda name, attributes: found.append((name, dict(attributes)))
    parser.feed(page)
    return found


def test_a_report_is_one_file_in_which_text_stays_text(tmp_path, capsys):
    odd, failed = "=<script>$^$\"'", Outcome(error="=cmd()", details="</pre><script>")
    made_up(tmp_path / odd, {odd: [10, 8, failed]}, trainer=odd, settings={odd: odd})
    made_up(tmp_path / "b", {odd: [1, 2, 3]})
    assert ocean(f"compare b '{odd[:-1]}'\\' --out out.html") == 0
    assert re.search(r"0\.200 \(\S+ to \S+\)  b", capsys.readouterr().out)
    found = elements(Path("out.html").read_text("utf-8"))
    assert not {"script", "link"} & {name for name, _ in found}
    targets = [each[key] for _, each in found for key in each.keys() & {"src", "href"}]
    assert len(targets) == 6 and all(target.startswith("data:") for target in targets)
    *pictures, runs, curves = (base64.b64decode(each.partition(",")[2]) for each in targets)
    assert odd in "".join(ElementTree.fromstring(pictures[0]).itertext())
    assert (runs, curves) == (
        Path("out-runs.csv").read_bytes(),
        Path("out-curves.csv").read_bytes(),
    )
    rows = list(csv.DictReader(runs.decode().splitlines()))
    assert [row["score"] for row in rows] == ["0.1", "0.2", "0.3", "1.0", "0.8", ""]
    assert [rows[-1][key] for key in ("task", "status", "note")] == [f"'{odd}", "failed", "'=cmd()"]
    assert len(curves.splitlines()) == 1 + 5 * 2


@pytest.mark.parametrize(
    ("name", "was", "now", "message"),
    [
        ("suite.json", '"format": 1', '"format": 2', "has format 2; this Ocean reads up to 1"),
        ("suite.json", '"tasks"', '"task"', "damaged"),
        ("runs.jsonl", "{", "junk", "damaged"),
    ],
)
def test_newer_or_damaged_results_are_refused(tmp_path, name, was, now, message):
    path = made_up(tmp_path / "a", {"a": [1, 2]}).folder / name
    path.write_text(path.read_text().replace(was, now, 1))
    with pytest.raises(ValueError, match=re.escape(message)):
        read_results(path.parent)


def test_the_reference_of_format_1_opens_and_is_whole():
    """It is also the stored sample of its format. Never run it again."""
    tasks, _ = read_suites(1)
    comparison = Comparison(gather(["reference-v1"]))
    (results,) = comparison.results.values()
    assert comparison.shared == list(tasks) and results.plan.tasks == tasks
    for (name, _), run in results.runs.items():
        assert 1 <= run.steps / tasks[name].steps <= 1.1 and run.curve[-1][2] == run.value
    middle = statistics.interquartile_mean(comparison.scores("reference-v1"))
    assert middle.value == pytest.approx(0.924, abs=1e-3)


def test_version_1_of_the_suites_never_changes():
    """Other tasks, budgets or scales belong in a new version."""
    tasks, suites = read_suites(1)
    fixed = [suites, [asdict(task) | {"settings": None} for task in tasks.values()]]
    assert hashlib.sha256(json.dumps(fixed).encode()).hexdigest()[:16] == "c9cc4248c433c63d"


def trained(folder, game="cartpole", **settings):
    small = {"num_envs": 6, "rollout_steps": 32, "total_steps": 384, "threads": 1}
    training.train(game, run_dir=folder, report_seconds=0, **small | settings)
    return folder


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr("ocean_envs.training.runs.folders.draw_curve", lambda *_: None)


def test_runs_that_differ_only_in_seed_are_a_group_on_the_suites_scale(no_pictures, capsys):
    runs = [trained(f"{g}-{seed}", gamma=g, seed=seed) for g in (0.5, 0.9) for seed in (1, 2)]
    assert ocean(f"compare {' '.join(runs)} reference") == 0
    assert "a run of gamma=0.5 beats one of gamma=0.9" in capsys.readouterr().out
    rows = list(csv.DictReader(Path("report-runs.csv").read_text().splitlines()))[:4]
    task = read_suites()[0]["cartpole"]
    assert [(row["results"], row["task"], float(row["score"])) for row in rows] == [
        (f"gamma={run[:3]}", "cartpole", task.scale(task.play(run))) for run in runs
    ]
    assert "These are not the task's score" in Path("report.html").read_text("utf-8")
    first = next(csv.DictReader(Path("report-curves.csv").read_text().splitlines()))
    assert (first["of"], first["score"]) == ("episode_return in training", "")
    again = gather([*runs[:2], trained("again", gamma=0.5, seed=1)])
    assert [each.seeds for each in again.values()] == [2, 1]


def test_an_edit_to_a_class_sets_runs_apart_and_a_comment_does_not(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    text = "from ocean_envs.training import PPO\nclass Paid(PPO):\n  def rewards(self, rollout):\n"
    for seed, line in enumerate(["+ 1", "+ 1  # for living", "+ 100"]):
        Path("edited.py").write_text(f"{text}    return rollout.rewards {line}\n")
        trained(f"run{seed}", algorithm="edited:Paid", seed=seed)
        del sys.modules["edited"]
    groups = gather(["run0", "run1", "run2"])
    del sys.modules["edited"]
    assert [each.seeds for each in groups.values()] == [2, 1]
    assert all(label.startswith("code of Paid=") for label in groups)


def test_a_bonus_sets_runs_apart_and_is_no_part_of_their_score(no_pictures):
    found = gather([trained(f"r{x}", env_args={"step_reward": x}) for x in (1, 50)])
    assert list(found) == ["step_reward=1", "step_reward=50"]
    assert all(0 < each.of("cartpole")[0].value <= 500 for each in found.values())


def test_with_nothing_in_common_it_says_so(no_pictures, tmp_path, capsys):
    (
        trained("a"),
        trained("b", env_args={"max_episode_steps": 20}),
        made_up(tmp_path / "c", {"x": [1]}),
    )
    for line, message in {
        "a b": "no task in common",
        "b c": "no task in common",
        "a gone": "there is no run, and no results of a suite, in gone",
        "a a/checkpoint.pt": "named twice",
        "reference reference-v2": "named twice",
        "reference --out mine.py": ".html",
    }.items():
        assert ocean(f"compare {line}") == 2 and message in capsys.readouterr().err
    assert not Path("report.html").exists()
