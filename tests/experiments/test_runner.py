"""The suite counts the steps and evaluates, whatever a trainer does."""

import copy
import json
import pickle
import sys
from dataclasses import replace

import numpy as np
import pytest

from ocean_envs import registry
from ocean_envs.experiments import budget as budgets
from ocean_envs.experiments.budget import Allowance, Budget, EnvMaker
from ocean_envs.experiments.runner import run_trainer
from ocean_envs.experiments.tasks import find_tasks, read_suites
from ocean_envs.experiments.trainers import Trainer
from tests.experiments.helpers import EXAMPLES, POLE, trainer_file

TASKS, SUITES = read_suites()
STEPS = Allowance(steps=800)


def trained(tmp_path, body, allowance=STEPS, seed=1, **options):
    return run_trainer(
        Trainer.read(trainer_file(tmp_path, body)), POLE, allowance, seed, {}, **options
    )


def maker(task=POLE, seed=1):
    budget = Budget(STEPS, lambda: None)
    return EnvMaker(task, budget, seed), budget


def test_the_curve_has_the_offers_and_ends_with_what_is_returned(tmp_path):
    run = trained(tmp_path, "spend(make_envs, budget, push_left); return balance", points=4)
    assert (run.value, run.steps, run.stopped) == (60, 800, False)
    steps, seconds, values = zip(*run.curve, strict=True)
    assert steps == (200, 400, 600, 800) and list(seconds) == sorted(seconds)
    assert max(values[:3]) < 12 and values[3] == 60


def test_every_way_to_step_is_counted():
    make_envs, budget = maker()
    envs, other = make_envs(4), make_envs(6, autoreset_mode="SameStep", copy=False)
    envs.reset(), other.reset()
    for each in (envs, envs.unwrapped, copy.deepcopy(envs), other):
        each.step(each.action_space.sample())
    envs.step_async(envs.action_space.sample()), envs.step_wait()
    assert (budget.steps, budget.spent) == (22, 22 / 800)
    with pytest.raises(TypeError, match="cannot leave the process"):
        pickle.dumps(envs)


def test_the_task_is_not_the_trainers_to_change():
    make_envs, budget = maker()
    with pytest.raises(TypeError, match="the task is fixed, and 'gravity' is not free"):
        make_envs(4, gravity=0.0)
    with pytest.raises(ValueError, match="more than the whole budget"):
        make_envs(801)
    with pytest.raises(AttributeError):
        budget.steps = 0
    assert maker(TASKS["tag"])[0](8).num_envs == 6


def test_each_seed_and_each_batch_has_worlds_of_its_own():
    def starts(seed):
        make_envs = maker(seed=seed)[0]
        return [make_envs(2).reset()[0].tobytes() for _ in range(2)]

    assert starts(1) == starts(1) and len({*starts(1), *starts(2)}) == 4


@pytest.mark.parametrize("own", [lambda seed: seed, lambda _: 0, lambda seed: [seed, 7, 8, 9]])
def test_a_trainers_own_seeds_share_no_world(own):
    def worlds(seed):
        return {row.tobytes() for row in maker(seed=seed)[0](4).reset(seed=own(seed))[0]}

    assert worlds(1) == worlds(1) and len(worlds(1) | worlds(2)) == 8


@pytest.mark.parametrize("rows", [90, 450, 656, 800])
def test_no_batch_overspends(tmp_path, rows):
    run = trained(tmp_path, f"spend(make_envs, budget, rows={rows}); return balance")
    assert 800 - rows < run.steps <= 880 and not run.stopped
    run = trained(tmp_path, FOR_EVER.replace("10", str(rows)).format("budget.report(balance)"))
    assert run.steps <= 880 and run.stopped


def test_an_evaluation_has_not_hung_while_the_policy_moves(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "ocean_test_signs", signs := [], raising=False)
    body = """
    from sys import ocean_test_signs as signs
    return lambda *given: (signs.append(budget._last_step), balance(*given))[1]
    """
    trained(tmp_path, body)
    assert len(set(signs)) == len(signs) == 60


def test_a_score_has_no_training_bonus(tmp_path):
    def random_play(task):
        (path := tmp_path / "mine.json").write_text(json.dumps({"extends": "tag"} | task))
        return find_tasks([str(path)])[0].play("random", 12)

    bonus = {"distance_reward": 0.5, "catch_reward": 9}
    assert random_play({"env_args": bonus}) == random_play({}) != random_play({"eval_args": bonus})


FOR_EVER = """
envs = make_envs(10); envs.reset()
{}
while True:
    try:
        envs.step(envs.action_space.sample())
    except Exception:
        pass
"""


def test_a_trainer_that_goes_on_is_stopped_and_its_last_offer_is_trained(tmp_path):
    run = trained(tmp_path, FOR_EVER.format("budget.report(balance)"))
    assert (run.value, run.steps, run.stopped) == (60, 880, True)
    with pytest.raises(ValueError, match="10% past its budget, and had offered no policy"):
        trained(tmp_path, FOR_EVER.format(""))


def test_seconds_leave_out_evaluation(tmp_path, monkeypatch):
    now = [0.0]
    monkeypatch.setitem(budgets.CLOCKS, "wall", lambda: now[0])
    monkeypatch.setattr(sys, "ocean_test_clock", now, raising=False)
    body = """
    from sys import ocean_test_clock as now
    def slow(*given):
        now[0] += 100
        return balance(*given)
    while budget.spent < 1:
        now[0] += 1
        budget.report(slow)
    now[0] += {}
    return slow
    """
    run = trained(tmp_path, body.format(0), Allowance(seconds=4), points=4)
    assert [seconds for _, seconds, _ in run.curve] == [1, 2, 3, 4]
    with pytest.raises(ValueError, match=r"it took 6\.0 s of 4"):
        trained(tmp_path, body.format(2), Allowance(seconds=4))
    body = """
    from sys import ocean_test_clock as now
    envs = make_envs(2); envs.reset()
    while True:
        envs.step(np.zeros(2, int)); budget.report(balance); now[0] += 0.25
    """
    assert trained(tmp_path, body, Allowance(seconds=4)).seconds == 4.5


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return float('nan')", r"train must return a function \(obs, info, first\), not nan"),
        ("budget.report(0.99)", "budget.report takes a function"),
        ("return lambda obs, *_: np.full(len(obs), np.nan)", "action"),
        ("return lambda obs, *_: np.zeros(3, int)", "action"),
        ("spend(make_envs, budget); raise NotImplementedError('later')", "later"),
    ],
)
def test_what_is_no_policy_fails(tmp_path, body, message):
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=message):
        trained(tmp_path, body)


def test_nan_for_continuous_actions_fails(tmp_path):
    file = trainer_file(tmp_path, "return lambda obs, *_: np.full((len(obs), 1), np.nan, 'f4')")
    with pytest.raises(ValueError, match=r"(?i)nan|finite"):
        run_trainer(Trainer.read(file), TASKS["pendulum"], STEPS, 1, {})


def test_a_trainer_travels_with_what_it_imports(tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / "beside.py").write_text("from parts.rows import ROWS")
    (home / "parts").mkdir(), (home / "parts/__init__.py").touch(), (home / "unused.py").touch()
    (home / "parts/rows.py").write_text("ROWS = 7")
    body = "from beside import ROWS; spend(make_envs, budget, rows=ROWS); return balance"
    sent = pickle.dumps(Trainer.read(trainer_file(home, body)))
    home.rename(tmp_path / "gone")
    trainer = pickle.loads(sent)
    assert list(trainer.files) == ["beside.py", "mine.py", "parts/__init__.py", "parts/rows.py"]
    assert run_trainer(trainer, POLE, STEPS, 1, {}).steps == 805
    assert not {"beside", "parts", "parts.rows"} & sys.modules.keys()


def test_a_trainer_is_the_same_however_an_editor_saved_it(tmp_path):
    path = trainer_file(tmp_path, "return balance  # é")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert run_trainer(Trainer.read(path), POLE, STEPS, 1, {}).value == 60


def test_all_covers_every_game_and_the_other_suites_are_parts_of_it():
    played = {registry.find(task.task["env_id"]).source for task in find_tasks(["all"])}
    assert played == {entry.source for entry in registry.games()}
    assert list(SUITES) == ["quick", "single-agent", "multi-agent", "memory", "control", "all"]
    assert sorted(SUITES["single-agent"] + SUITES["multi-agent"]) == sorted(TASKS)
    assert find_tasks(["quick", "quick-v1"]) == [TASKS[name] for name in SUITES["quick"]]


@pytest.mark.parametrize("name", TASKS)
def test_a_tasks_scale_is_what_random_play_and_the_bot_get(name):
    measured = TASKS[name].calibrated()
    assert measured.random == pytest.approx(TASKS[name].random, rel=1e-5)
    assert measured.bot == pytest.approx(TASKS[name].bot, rel=1e-5)


def brief(task):
    """It is evaluated on one world, for a few steps."""
    changes = {"eval_envs": task.evaluated(1).eval_envs, "eval_steps": 3, "measure": "return"}
    return replace(task, task=task.task | changes)


@pytest.mark.parametrize("name", TASKS)
def test_ocean_train_keeps_to_a_small_budget_on_every_task(name):
    run = run_trainer(
        Trainer(), brief(TASKS[name]), Allowance(steps=3000), 1, {"rollout_steps": 4}, 2
    )
    assert 3000 <= run.steps <= 3300 and not run.stopped
    assert len(run.curve) == 2 and np.isfinite(run.value)


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        (None, {}),
        ("ppo.py", {}),
        ("pqn.py", {"rows": 32, "minibatch": 128, "width": 32, "rate": 0.003, "epochs": 3}),
        ("sb3_trainer.py", {"rows": 32, "batch_size": 256, "learning_rate": 0.003}),
    ],
)
def test_the_example_trainers_learn(file, settings):
    trainer = Trainer.read(file and EXAMPLES / file)
    run = run_trainer(
        trainer, replace(POLE, settings="cartpole"), Allowance(30_000), 1, settings, 4
    )
    assert len(run.curve) == 4 and not run.stopped
    assert max(POLE.scale(value) for *_, value in run.curve) > 0.7


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")
@pytest.mark.parametrize("file", ["pqn.py", "sb3_trainer.py"])
@pytest.mark.parametrize("name", TASKS)
def test_the_short_examples_play_or_decline_every_task(file, name):
    settings = {"rows": 4, "rollout": 4} if file == "pqn.py" else {"rows": 4, "n_steps": 4}
    settings |= {} if file == "pqn.py" else {"batch_size": 12, "n_epochs": 1}
    run = run_trainer(
        Trainer.read(EXAMPLES / file), brief(TASKS[name]), Allowance(48), 1, settings, 1
    )
    space = maker(TASKS[name])[0](1).single_action_space
    assert bool(run.declined) == (file == "pqn.py" and not hasattr(space, "n"))
    assert run.declined or np.isfinite(run.value)
