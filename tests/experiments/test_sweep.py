import gzip
import json
import math
import multiprocessing
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import optuna
import pytest
from optuna.trial import TrialState as State

from ocean_envs.commands.sweep import main
from ocean_envs.experiments import sampling, studies, sweep, sweep_report, trials, workers
from ocean_envs.experiments.trainers import Trainer
from ocean_envs.training import make_config
from tests.experiments.faulty import FAULTS, go_wrong, sweep_flags
from tests.experiments.helpers import POLE, sweep_plan

ROOT = Path(__file__).parents[2]
RATES = {"learning_rate": {"low": 0.001, "high": 0.1, "log": True}}


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr(sweep_report, "write", lambda *_: None)


@pytest.fixture
def stored(tmp_path):
    """The start of a real sweep in format 1, cut off while trial 22 ran. Never regenerate it."""
    packed = (ROOT / "tests/examples/study-format-1.jsonl.gz").read_bytes()
    (tmp_path / "study.jsonl").write_bytes(gzip.decompress(packed))
    return tmp_path


def test_workers_are_reused_and_replaced_only_when_lost():
    faults = ["none", "raise", "none", "die", "none", "hang", "none"]
    with workers.open_workers(1) as pool:

        def jobs():
            for fault in faults:
                pool.timeout = 0.1 if fault == "hang" else None
                yield fault, partial(go_wrong, fault)

        first, raised, second, died, third, hung, fourth = (r for _, r in pool.run(jobs()))
    assert first == second and len({os.getpid(), second, third, fourth}) == 4
    assert raised.reason == "RuntimeError: a bug in the game" and "go_wrong" in raised.details
    assert died.reason == "its process died with exit code -9"
    assert hung.reason == "no result after 0.1 s"
    assert not multiprocessing.active_children()


def test_failed_trials_are_recorded_and_the_sweep_goes_on(tmp_path, no_report):
    space = {"env_args": [{"fault": fault} for fault in FAULTS]}
    main([*sweep_flags(tmp_path, space), "--trials", "8", "--workers", "2", "--no-prune"])
    ended = studies.find(tmp_path).trials
    faults = [json.loads(trial.params["env_args"])["fault"] for trial in ended]
    assert len(ended) == 8 and set(faults) == set(FAULTS)
    for fault, trial in zip(faults, ended, strict=True):
        assert trial.state == (State.COMPLETE if fault == "none" else State.FAIL)
        expected = {"none": "", "raise": "a bug in the game", "die": "process died"}[fault]
        assert expected in trial.user_attrs.get("error", "")


def test_budgets_cover_their_range_whatever_the_sampler_likes():
    class Flat:
        """Time buys no score, so a sampler would keep to the lowest budget."""

        def run(self, jobs):
            for (trial, settings), _ in jobs:
                yield (trial, settings), trials.Result(seconds=settings["seconds"])

    space = {"seconds": {"low": 1.0, "high": 16.0, "log": True}}
    study = optuna.create_study(directions=["maximize", "minimize"])
    study.sampler = sweep.make_sampler("tpe", 0)
    sweep.search(study, sweep_plan(space), None, Flat(), 60)
    octaves = [int(math.log2(trial.params["seconds"])) for trial in study.trials]
    assert all(14 <= octaves.count(octave) <= 16 for octave in range(4))


def test_a_sweep_in_which_nothing_works_stops_and_says_why(tmp_path):
    flags = sweep_flags(tmp_path, {"env_args": [{"fault": "raise"}]})
    with pytest.raises(ValueError, match=r"every trial failed.*a bug in the game"):
        main([*flags, "--trials", "1000", "--workers", "1"])
    assert len(studies.find(tmp_path).trials) == sweep.HOPELESS


def test_a_killed_sweep_loses_no_finished_trial(tmp_path, no_report):
    flags = [*sweep_flags(tmp_path, RATES), "--workers", "2"]
    command = [sys.executable, "-m", "ocean_envs", "sweep", *flags, "--trials", "100000"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            _, *lines = (process.stdout.readline() for _ in range(4))
            with pytest.raises(ValueError, match="another sweep is running"):
                main(flags)
        finally:
            process.send_signal(signal.SIGKILL)
        lines += process.stdout.readlines()  # this ends only when every worker has gone too
    before = studies.find(tmp_path).trials
    done = [trial for trial in before if trial.state.is_finished()]
    cut = [trial for trial in before if trial.state == State.RUNNING]
    assert cut and {int(line.split()[1]) for line in lines} <= {trial.number for trial in done}
    with (tmp_path / "study.jsonl").open("a") as file:
        file.write('{"op_code":4,"worker_')  # a kill in the middle of a write

    main(["--dir", str(tmp_path), "--trials", str(len(done) + 3), "--workers", "1"])
    study = studies.find(tmp_path)
    after = study.trials
    assert all(after[trial.number] == trial for trial in done)
    assert all(trial.state.is_finished() for trial in after)
    assert len(studies.finished(study)) == len(done) + 3
    for trial, again in zip(cut, after[len(before) :], strict=False):
        assert after[trial.number].user_attrs["error"] == "interrupted"
        assert trial.params.items() <= again.params.items()
    assert after[-1].params not in [trial.params for trial in done]


def test_ctrl_c_does_not_wait_for_a_trial(tmp_path):
    flags = sweep_flags(tmp_path, {"env_args": [{"fault": "hang", "interrupt": os.getpid()}]})
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's & ignores it
    try:
        with pytest.raises(KeyboardInterrupt):
            main([*flags, "--workers", "1"])
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert not multiprocessing.active_children()
    assert not studies.finished(studies.find(tmp_path))


@pytest.mark.filterwarnings("ignore:this study")
def test_a_study_of_format_1_resumes_and_reports(stored):
    before = studies.find(stored).trials
    assert [round(value, 2) for value in before[19].values] == [0.11, 1.43]
    main(["--dir", str(stored), "--trials", "23", "--workers", "1", "--pick", "19"])
    after = studies.find(stored).trials
    assert after[23].params == before[22].params
    assert after[23].state in (State.COMPLETE, State.PRUNED)
    for name in ("front.png", "importance.png"):
        assert (stored / name).read_bytes().startswith(b"\x89PNG")
    config = make_config(settings=stored / "best" / "cartpole.json")
    assert (config.env_id, config.eval_greedy, config.clock) == ("Ocean/CartPole-v0", True, "wall")
    for name, value in before[19].user_attrs["record"]["settings"].items():
        assert getattr(config, name) == (tuple(value) if name == "hidden" else value)


def test_a_newer_a_damaged_or_a_different_study_is_refused(stored):
    with pytest.raises(ValueError, match=r"has seconds \[0.1, 1.5\], not \[3.0\]"):
        main(["cartpole", "--dir", str(stored), "--seconds", "3"])
    path = stored / "study.jsonl"
    path.write_text(path.read_text().replace('"format":1', '"format":3'))
    with pytest.raises(ValueError, match="has format 3"):
        main(["--dir", str(stored)])
    path.write_text("junk\n" + path.read_text())
    with pytest.raises(ValueError, match="damaged"):
        main(["--dir", str(stored)])


@pytest.mark.parametrize(
    ("space", "flags", "message"),
    [
        ({"learning_rat": [0.1]}, "", "nearest is 'learning_rate'"),
        ({"gamma": [0.9, 2]}, "", "gamma must be from 0 to 1"),
        ({"gamma": {"low": 0.9}}, "", "a list of choices or"),
        ({"gamma": []}, "", "a list of choices or"),
        ({"seed": [1, 2]}, "", "cannot be in the space"),
        ({"log_std": [-1, 0]}, "", "log_std has no effect"),
        ({}, "--set league_size=3", "league_size has no effect"),
        ({"eval_args": [{}]}, "", "cannot be in the space"),
        ({}, "--set threads=2", "this command's to choose"),
        ({}, "--seconds 2 1", "lowest and the highest"),
        ({}, "--measure points", "no 'points'"),
        ({}, "--report", "there is no sweep"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(tmp_path, space, flags, message):
    with pytest.raises(ValueError, match=message):
        main([*sweep_flags(tmp_path, space), *flags.split()])
    assert [path.name for path in tmp_path.iterdir()] == ["space.json"]


def test_a_trial_is_held_only_against_the_nearest_quicker_ones():
    def records(count, seconds, *looks):
        return [{"settings": {"seconds": seconds}, "looks": looks}] * count

    earlier = records(30, 1, 0.1, 0.2) + records(15, 2, 0.5) + records(30, 9, 0.9, 1.0)
    assert sampling.Peers(earlier).bars(0.5) == [-math.inf, -math.inf]
    assert sampling.Peers(earlier).bars(1) == [0.1, 0.2]
    assert sampling.Peers(earlier).bars(3) == [0.5, 0.2]
    assert sampling.Peers(earlier[:4]).bars(3) == [-math.inf, -math.inf]


@pytest.mark.parametrize(
    ("seeds", "bars", "looks", "runs", "steps"),
    [
        ([1], [9, 9], 1, 0, 32),
        ([1], [-9, 9], 2, 0, 64),
        ([1], [-9, -9], 2, 1, 128),
        ([1, 2, 3], [-9, 9], 2, 1, (128 + 64) / 2),
    ],
)
def test_a_trial_stops_at_the_first_bar_it_misses(seeds, bars, looks, runs, steps):
    drawn = {"num_envs": 4, "rollout_steps": 8, "total_steps": 128}
    result = trials.run_trial(Trainer(), sweep_plan({}, [POLE]), seeds, drawn, bars)
    assert (len(result.looks), len(result.values), result.steps) == (looks, runs, steps)
    assert result.pruned == (9 in bars)


def test_the_best_is_the_quickest_near_the_top():
    points = [(0.2, 1), (0.1, 2), (0.99, 3), (0.99, 4), (1.0, 9)]
    complete = [optuna.create_trial(values=point) for point in points]
    assert [trial.values[1] for trial in sweep_report.front(complete)] == [1, 3, 9]
    assert sweep_report.choose(complete, 0.02, None).values[1] == 3
    assert sweep_report.choose(complete, 0, None).values[1] == 9
    with pytest.raises(ValueError, match="--pick"):
        sweep_report.choose(complete, 0, 77)


def test_importance_finds_the_setting_that_gets_trials_pruned():
    def objective(trial):
        trial.suggest_float("idle", 0, 1)
        if trial.suggest_float("vital", 0, 1) < 0.8:
            raise optuna.TrialPruned
        return 1.0, 1.0 + trial.number

    sampler = optuna.samplers.RandomSampler(0)
    study = optuna.create_study(directions=["maximize", "minimize"], sampler=sampler)
    study.optimize(objective, 200)
    assert sweep_report.importances(study)["vital"] > 0.7
