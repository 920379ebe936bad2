import json
import multiprocessing
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from ocean_envs.experiments import workers
from ocean_envs.experiments.results import read_results
from ocean_envs.experiments.tasks import read_suites
from tests.command_line import ocean
from tests.experiments.helpers import keep_in_this_process, trainer_file

pytestmark = pytest.mark.usefixtures("surroundings")
MINE = "suite cartpole --trainer mine.py --total-steps 100"
GOOD = "spend(make_envs, budget, push_left); return balance"


@pytest.fixture
def quickly(monkeypatch):
    keep_in_this_process(monkeypatch)
    monkeypatch.setattr("ocean_envs.commands.suite.write_report", lambda *_: None)


def test_a_trainer_that_goes_wrong_fails_only_its_own_run(tmp_path, capsys):
    body = """
    spend(make_envs, budget)
    if seed == 2: raise RuntimeError("a <b>bug</b>")
    if seed == 3: time.sleep(600)
    if seed == 4: os.kill(os.getpid(), signal.SIGKILL)
    if seed == 5: return lambda obs, *_: np.full(len(obs), np.nan)
    if seed == 6: raise SystemExit(3)
    return balance
    """
    trainer_file(tmp_path, body)
    assert ocean(f"{MINE} --seeds 7 --patience 3 --workers 1") == 1
    assert "5 of the runs failed" in capsys.readouterr().err
    results = read_results("results/mine")
    first, raised, hung, died, nan, left, last = results.of("cartpole")
    assert first.value == last.value > 450
    assert raised.error == "RuntimeError: a <b>bug</b>" and "mine.py" in raised.details
    assert "it hung" in hung.error and "time.sleep(600)" in hung.details
    assert "died" in died.error and "action" in nan.error and "SystemExit" in left.error
    assert results.scores("cartpole")[1:6] == [0] * 5
    page = Path("results/mine/report.html").read_text("utf-8")
    assert "5 runs failed" in page and "a &lt;b&gt;bug" in page and "it hung" in page
    assert not multiprocessing.active_children()


def test_a_killed_suite_goes_on_where_it_was(tmp_path, quickly, capsys):
    body = f"""
    open("began", "a").write(f"{{seed}} ")
    if seed == 3 and not os.path.exists("again"): time.sleep(600)
    {GOOD}
    """
    trainer_file(tmp_path, body)
    command = [sys.executable, "-m", "ocean_envs", *MINE.split(), "--workers", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stdout if line.startswith("2/3"))
            assert ocean(MINE) == 2 and "another suite is running" in capsys.readouterr().err
        finally:
            process.send_signal(signal.SIGKILL)
        process.stdout.read()  # this ends only when the worker has gone too
    before = read_results("results/mine").runs
    with open("results/mine/runs.jsonl", "a") as file:
        file.write('{"task": "cartp')  # a kill in the middle of a write
    Path("again").touch(), Path("began").unlink()
    assert ocean(MINE) == 0
    after = read_results("results/mine").runs
    assert (len(before), len(after)) == (2, 3) and before.items() <= after.items()
    assert Path("began").read_text() == "3 "


def test_seeds_and_tasks_may_join_but_nothing_else_may_change(tmp_path, quickly, capsys):
    path = trainer_file(tmp_path, "return push_left", ", rate=1")
    assert ocean(f"{MINE} --seeds 1") == ocean(f"{MINE.replace('cartpole', 'acrobot')}") == 0
    assert sorted(read_results("results/mine").runs) == [
        *(("acrobot", seed) for seed in (1, 2, 3)),
        ("cartpole", 1),
    ]
    saved = {file: file.read_bytes() for file in Path("results/mine").glob("*.json*")}

    def refusal(line):
        assert ocean(line) == 2
        return capsys.readouterr().err

    assert "total_steps 100, not 200" in refusal(MINE.replace("100", "200"))
    assert "the setting rate unset, not 2" in refusal(f"{MINE} --set rate=2")
    assert "the trainer mine.py, not ocean train" in refusal("suite cartpole --dir results/mine")
    path.write_text(path.read_text().replace("return push_left", "return balance"))
    assert "from before its code was edited" in refusal(MINE)
    assert saved == {file: file.read_bytes() for file in saved}


def test_failed_runs_are_run_again_on_request_or_once_mended(tmp_path, quickly):
    trainer_file(tmp_path, "1 / 0")
    assert ocean(MINE) == 1
    trainer_file(tmp_path, "assert seed != 2 or os.path.exists('room'); return balance")
    assert ocean(MINE) == 1
    Path("room").touch()
    assert (ocean(MINE), ocean(f"{MINE} --retry")) == (1, 0)
    assert all(run.value for run in read_results("results/mine").of("cartpole"))


def test_a_declined_task_is_no_failure(tmp_path, quickly, capsys):
    trainer_file(tmp_path, "raise NotImplementedError('only pixels')")
    assert ocean(MINE) == 0
    assert "declined: only pixels" in capsys.readouterr().out


def test_settings_come_from_a_file_and_from_flags(tmp_path, quickly):
    trainer_file(tmp_path, "assert (a, b) == ([1, 2], 'x'); return balance", ", a=0, b=0")
    Path("s.json").write_bytes(b'\xef\xbb\xbf{"a": [1, 2],\r\n "b": 5, // mine\r\n}')
    assert ocean(f"{MINE} --settings s.json --set b=x") == 0


def test_any_id_or_settings_file_is_a_task(tmp_path, quickly, capsys):
    trainer_file(tmp_path, GOOD)
    Path("short.json").write_text('{"extends": "cartpole", "env_args": {"max_episode_steps": 30}}')
    assert ocean(MINE.replace("cartpole", "short.json CartPole-v1") + " --seeds 1") == 0
    results = read_results("results/mine")
    assert (results.plan.tasks["short"].bot, results.scores("short")) == (30, [1])
    assert results.why_unscored("cartpole") == "it has no bot to scale by"


def test_each_seed_runs_and_a_broken_game_fails_alone(tmp_path, quickly, capsys):
    trainer_file(tmp_path, GOOD)
    Path("broken.json").write_text('{"env_id": "Ocean/CartPole-v0", "env_args": {"nonsense": 1}}')
    assert ocean(MINE.replace("cartpole", "broken.json cartpole") + " --seeds 2") == 1
    *_, broken = (x for x in capsys.readouterr().out.splitlines() if x.startswith("broken"))
    assert "nonsense" in broken and min(read_results("results/mine").scores("cartpole")) > 0.9


def test_curves_go_to_tensorboard(tmp_path, quickly):
    trainer_file(tmp_path, GOOD)
    assert ocean(f"{MINE} --seeds 1 --points 2") == 0
    log = EventAccumulator("results/mine/tensorboard/cartpole/seed-1").Reload()
    (name,) = (tag for tag in log.Tags()["scalars"] if tag.endswith("score"))
    assert [(each.step, round(each.value)) for each in log.Scalars(name)] == [(50, 0), (100, 1)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("quik", "there is no suite or game 'quik'. Did you mean"),
        ("--trainer gone.py", "there is no trainer file 'gone.py'"),
        ("--trainer empty.py", "has no function train(make_envs, budget, seed)"),
        ("--trainer typo.py", "cannot be read as Python"),
        ("--trainer raises.py", "fails as it loads, in line 2"),
        ("--trainer mine.py --set rat=1", "rate"),
        ("--set learning_rat=1", "the nearest is 'learning_rate'"),
        ("--set eval_envs=1", "the suite's to choose"),
        ("--set seed=1", "this command's to choose"),
        ("--seconds 1 --total-steps 5", "not allowed with"),
        ("--seconds nan", "must be above 0"),
        ("--total-steps 1.5", "must be a whole number"),
        ("--gpus 2", "must be at most 1"),
        ("--gpus 1", "needs a CUDA device"),
        ("--list --seeds 2", "does not take --seeds"),
        ("cartpole --set num_envs=64 --set rollout_steps=8 --total-steps 99", "more than the 99"),
        ("cartpole pong --set log_std=-1", "log_std has no effect in any of these tasks"),
        ("connectfour --set league=0.5", "need more seats than connectfour has"),
        ("tag --set num_envs=64", "num_envs"),
        ("cartpole --settings short.json", "--settings cannot change a task"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(
    tmp_path, capsys, monkeypatch, line, message
):
    monkeypatch.setattr(workers, "visible_gpus", list)
    trainer_file(tmp_path, GOOD, ", rate=1")
    for name, text in (("empty", ""), ("typo", "def train(:"), ("raises", "\nimport gone")):
        Path(f"{name}.py").write_text(text)
    Path("short.json").write_text('{"env_args": {"max_episode_steps": 9}}')
    before = sorted(tmp_path.iterdir())
    try:
        status = ocean(f"suite {line}")
    except SystemExit as stop:
        status = stop.code
    assert status == 2 and message in capsys.readouterr().err
    assert sorted(tmp_path.iterdir()) == before


def test_the_list_has_every_suite_and_task(capsys):
    assert ocean("suite --list") == 0
    tasks, suites = read_suites()
    starts = {line.partition(" ")[0] for line in capsys.readouterr().out.splitlines()}
    assert {*tasks, *(f"{name}-v2" for name in suites)} <= starts


def test_runs_share_the_gpus_evenly(monkeypatch):
    monkeypatch.setattr(workers, "visible_gpus", lambda: ["4", "7"])
    half = workers.Needs(gpus=0.5)
    with workers.open_workers(4, needs=half) as pool:
        jobs = [(n, partial(os.getenv, "CUDA_VISIBLE_DEVICES")) for n in range(4)]
        assert sorted(gpu for _, gpu in pool.run(jobs)) == ["4", "4", "7", "7"]
    with pytest.raises(ValueError, match=r"the GPUs hold 4 runs with --gpus 0\.5, not 5"):
        workers.LocalWorkers(5, half)


def test_a_run_is_told_its_means(tmp_path, quickly):
    body = """
    import torch
    assert (budget.device, budget.threads, torch.get_num_threads()) == ("cuda", 2, 2)
    return balance
    """
    trainer_file(tmp_path, body)
    assert ocean(f"{MINE} --cpus 2 --gpus 0.25 --seeds 1") == 0
    assert json.loads(Path("results/mine/suite.json").read_text())["gpus"] == 0.25
