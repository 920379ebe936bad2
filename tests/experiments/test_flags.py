"""Every flag of a suite and a sweep is used or refused: given, saved, resumed and written out."""

import json
import shutil
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from ocean_envs import training
from ocean_envs.commands import suite as suite_command
from ocean_envs.commands import sweep as sweep_command
from ocean_envs.experiments import flags, studies, suite, sweep, sweep_report, trials, workers
from ocean_envs.experiments.hosting import config_for
from ocean_envs.experiments.results import Outcome, read_results
from ocean_envs.experiments.tasks import ScoredTask, read_suites, trainer_settings
from ocean_envs.training.settings.needs import unused
from tests.command_line import ocean
from tests.experiments.helpers import trainer_file

pytestmark = pytest.mark.usefixtures("surroundings")
#: On resuming, a flag that is left out must be given AGAIN, is KEPT, or is for that call ALONE.
#: A kept one is FIXED if it refuses another value.
AGAIN, KEPT, FIXED, ALONE = "again", "kept", "fixed", "alone"

#: For each flag: its words, other words, what shows that it was used, and what resuming does.
SHARED = {
    "trainer": ("mine.py", "other.py", lambda x: x.trainer.name == "mine.py", None),
    "settings": ("a.json", "b.json", lambda x: x.config.clip == 0.123456789, None),
    "set": ("num_envs=40", "num_envs=2", lambda x: x.config.num_envs == 40, None),
    "clock": ("process", "wall", lambda x: x.allowance.clock == "process", None),
    "cpus": ("2", "3", lambda x: x.allowance.threads == x.needs.cpus == 2, None),
    "gpus": ("0.5", "1", lambda x: (x.allowance.device, x.needs.gpus) == ("cuda", 0.5), None),
    "seconds": ("3", "4", lambda x: (x.allowance.steps, x.allowance.seconds) == (None, 3), None),
    "total_steps": ("5000", "6000", lambda x: x.allowance.steps == 5000, None),
    "timeout": ("7", "8", lambda x: x.timeout == 7, KEPT),
    "patience": ("7", "8", lambda x: x.allowance.patience == 7, KEPT),
    "wandb": ("mine", "other", lambda x: x.project == "mine", KEPT),
    "workers": ("3", "4", lambda x: x.count == 3, ALONE),
    "ray": ("local", "", lambda x: x.address == "local", ALONE),
}
SUITE = {name: (*row[:3], row[3] or AGAIN) for name, row in SHARED.items()} | {
    "points": ("3", "4", lambda x: x.points == 3, FIXED),
    "keep": ("", None, lambda x: x.allowance.keep, FIXED),
}
SWEEP = {name: (*row[:3], row[3] or FIXED) for name, row in SHARED.items()} | {
    "measure": ("score", "return", lambda x: x.task.measure == "score", FIXED),
    "eval_envs": ("5", "6", lambda x: x.task.evaluated().eval_envs == 5, FIXED),
    "seeds": ("2", "3", lambda x: x.runs == 2, FIXED),
    "space": ("c.json", "d.json", lambda x: x.config.gamma == 0.99995, FIXED),
    "sampler": ("random", "nsga2", lambda x: x.sampler == "random", KEPT),
    "prune": ("", None, lambda x: not x.bars, KEPT),
    "tolerance": ("0.5", "0", lambda x: x.tolerance == 0.5, KEPT),
}
#: These say what to do and where, and have tests of their own.
ACTIONS = {"tasks", "seeds", "dir", "retry", "list"}, {"games", "dir", "trials", "report", "pick"}


@pytest.fixture
def call(monkeypatch, tmp_path):
    """Runs a command up to its trainer, and gives all that reached it, or None if refused."""
    seen = {}

    def spy(owner, name, note):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: seen.update(note(*given)) or real(*given))

    def run_trainer(trainer, task, allowance, seed, settings, points=1, look=None):
        config = None if trainer.path else config_for(task, settings, allowance.steps)
        seen.update(trainer=trainer, task=task, allowance=allowance, config=config, points=points)
        seen["runs"] += 1
        return Outcome(
            1.0, 1, 1.0, [(1, 1.0, 1.0)], files={"weights": b""} if allowance.keep else {}
        )

    class Pool:
        def run(self, jobs):
            seen["timeout"] = self.timeout
            return ((key, job()) for key, job in jobs)

    def open_workers(count, address, needs):
        seen.update(count=count, address=address, needs=needs)
        return nullcontext(Pool())

    def tracked(project, *_, **__):
        seen["project"] = project
        return nullcontext(lambda row: None)

    for module in (suite, trials):
        monkeypatch.setattr(module, "run_trainer", run_trainer)
    for module in (suite_command, sweep):
        monkeypatch.setattr(module, "tracked", tracked)
    monkeypatch.setattr(flags, "open_workers", open_workers)
    monkeypatch.setattr(flags, "require", lambda *_: None)
    monkeypatch.setattr(workers, "visible_gpus", lambda: ["0"])
    monkeypatch.setattr(suite_command, "write_report", lambda *_: None)
    monkeypatch.setattr(sweep_report, "draw_front", lambda *_: None)
    monkeypatch.setattr(ScoredTask, "calibrated", lambda task: replace(task, random=0.0, bot=2.0))
    spy(sweep, "make_sampler", lambda name, _: {"sampler": name})
    spy(sweep_report, "choose", lambda _, tolerance, pick: {"tolerance": tolerance})
    spy(trials, "run_trial", lambda *given: {"bars": given[-1]})
    for name in ("mine", "other"):
        path = trainer_file(tmp_path, "return balance", ", gamma=0", f"{name}.py")
        path.write_text(path.read_text() + "\nSPACE = {'gamma': [1]}")
    files = {"a": {"clip": 0.123456789}, "b": {}, "c": {"gamma": [0.99995]}, "d": {"gamma": [0.5]}}
    for name, content in files.items():
        Path(f"{name}.json").write_text(json.dumps(content))
    Path("none.json").write_text("{}")

    def call(line):
        seen.clear(), seen.update(project=None, runs=0)
        return SimpleNamespace(**seen) if ocean(line) == 0 else None

    return call


def typed(name, words):
    return f"--{'no-prune' if name == 'prune' else name.replace('_', '-')} {words}"


def test_no_flag_lacks_a_test():
    commands = suite_command, sweep_command
    for command, table, actions in zip(commands, (SUITE, SWEEP), ACTIONS, strict=True):
        assert vars(command.make_parser().parse_args([])).keys() == table.keys() | actions


@pytest.mark.parametrize(
    ("command", "name"),
    [*(("suite", name) for name in SUITE), *(("sweep", name) for name in SWEEP)],
)
def test_a_flag_is_used_and_then_kept_or_refused(call, command, name):
    words, other, was_used, rule = (SUITE if command == "suite" else SWEEP)[name]
    start = f"{command} pong --dir r" + " --space none.json" * (
        command == "sweep" and name != "space"
    )
    more = "--seeds" if command == "suite" else "--trials"
    resumed = start if command == "suite" else "sweep --dir r"
    assert not was_used(call(f"{start} --dir plain {more} 1"))
    assert was_used(call(f"{start} {typed(name, words)} {more} 1"))
    assert was_used(call(f"{start} {typed(name, words)} {more} 2"))
    without = call(f"{resumed} {more} 3")
    assert without is None if rule == AGAIN else was_used(without) == (rule != ALONE)
    if other:
        changed = call(f"{resumed} {typed(name, other)} {more} 4")
        assert changed is None if rule in (AGAIN, FIXED) else not was_used(changed)
    late = call(f"{start} --dir plain {typed(name, words)} {more} 2")
    assert late is None if rule in (AGAIN, FIXED) else was_used(late)


@pytest.mark.parametrize("game", ["tag", "maze", "2048", "pendulum", "spread", "survival"])
def test_the_best_settings_read_back_as_what_the_trial_ran(call, game):
    budget = "--total-steps 5000" if len(game) % 2 else "--seconds 0.123456"
    ran = call(f"sweep {game} --dir r --trials 1 --measure return --eval-envs 6 --cpus 2 {budget}")
    config = training.make_config(settings=(path := f"r/best/{game}.json"))
    theirs = trainer_settings(ran.config)
    differing = [name for name, value in trainer_settings(config).items() if value != theirs[name]]
    assert list(unused(ran.config, differing)) == differing
    assert (config.task, config.threads) == (ran.config.task, 2)
    assert (config.total_steps, config.seconds) == (ran.allowance.steps, ran.allowance.seconds)
    again = call(f"suite {path} --seeds 1 {budget}")
    assert (trainer_settings(again.config), again.task.evaluated()) == (
        trainer_settings(config),
        ran.task.evaluated(),
    )


def test_a_sweep_keeps_its_count_and_its_files_and_reports_with_its_own_flags(call, capsys):
    line = "sweep pong --dir r --settings a.json --space c.json --trials 2"
    assert call(line).runs == 2 and call("sweep --dir r").runs == call(f"{line} --report").runs == 0
    assert call("sweep --dir r --clock wall --seeds 1 --cpus 1")
    for flag in ("--trials 9", "--seeds 2", "--workers 1", "--no-prune", "--trainer mine.py"):
        assert call(f"sweep --dir r --report {flag}") is None
    Path("a.json").write_text("{}")
    assert call(line) is None and "a.json has been edited" in capsys.readouterr().err


def test_arguments_in_a_space_hold_in_training_only(call):
    Path("s.json").write_text('{"env_args": [{"hit_reward": 5, "bot_skill": 0}]}')
    task = call("sweep pong --dir r --space s.json --trials 1").task.evaluated()
    assert (task.env_args["hit_reward"], task.env_args["bot_skill"]) == (5, 0)
    assert (task.eval_args["hit_reward"], task.eval_args["bot_skill"]) == (0, 0.85)


def test_only_sizes_that_nobody_chose_shrink_to_fit_a_budget(call, capsys):
    assert call("suite pendulum --set num_envs=8192").config.num_envs == 8192
    rows = call("suite pendulum --total-steps 3200 --dir r").config.num_envs
    assert f"pendulum takes num_envs={rows}, to fit" in capsys.readouterr().out
    Path("mine.json").write_text('{"extends": "pendulum", "num_envs": 50, "rollout_steps": 40}')
    config = call("suite mine.json --total-steps 3200 --dir s").config
    assert (config.num_envs, config.total_steps) == (50, 2000)  # a second update would overspend
    for task in read_suites()[0].values():
        own, fitted = config_for(task, {}), config_for(task, {}, task.steps)
        assert fitted == replace(own, total_steps=task.steps), task.name


def test_what_the_first_release_stored_goes_on(call):
    """Never regenerate these files."""
    shutil.copytree(Path(__file__).with_name("first-release"), "r")
    stored = read_results("r")
    line = "suite cartpole Ocean/Pong-v0 --total-steps 4096 --seeds 2 --dir r"
    assert call(line) is None
    assert call(f"{line} --set clip=0.1").runs == 2
    assert stored.runs.items() <= read_results("r").runs.items()
    settings = studies.find(Path("r")).user_attrs["plan"]["games"][0]["settings"]
    config = call("sweep --dir r --trials 3").config
    assert (config.optimizer, config.eval_greedy) == (
        settings["optimizer"],
        settings["eval_greedy"],
    )
    assert len(studies.finished(studies.find(Path("r")))) == 3
