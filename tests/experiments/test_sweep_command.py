import gzip
import json
from dataclasses import replace
from pathlib import Path
from statistics import median

import optuna
import pytest

from ocean_envs import registry
from ocean_envs.commands.sweep import make_parser
from ocean_envs.experiments import sampling, studies, sweep, sweep_report, trials
from ocean_envs.experiments.sweep_plan import make_plan
from ocean_envs.experiments.tasks import ScoredTask
from ocean_envs.training import make_config
from tests.command_line import ocean
from tests.experiments.helpers import EXAMPLES, keep_in_this_process, sweep_plan, trainer_file

pytestmark = pytest.mark.usefixtures("surroundings")
MINE = "sweep cartpole --trainer mine.py --eval-envs 4 --dir s"
BODY = """
assert fixed == "yes"
spend(make_envs, budget, policy := {"good": balance, "bad": push_left}[kind])
return policy
"""


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    keep_in_this_process(monkeypatch)


@pytest.fixture
def mine(tmp_path):
    path = trainer_file(tmp_path, BODY, ", kind='bad', fixed='no'")
    path.write_text(path.read_text() + "\nSPACE = {'kind': ['good', 'bad']}\n")
    return path


def test_any_trainer_is_tuned_by_steps_and_its_best_settings_go_to_the_suite(mine):
    assert ocean(f"{MINE} --total-steps 100 200 --set fixed=yes --trials 30 --sampler random") == 0
    records = [trial.user_attrs["record"] for trial in studies.find(Path("s")).trials]
    assert {each["settings"]["kind"] for each in records if each["pruned"]} == {"bad"}
    for each in (each for each in records if not each["pruned"]):
        assert 100 <= each["settings"]["total_steps"] <= each["steps"] <= 200
    assert json.loads(Path("s/best/settings.json").read_text()) == {"kind": "good", "fixed": "yes"}
    line = "suite cartpole --trainer mine.py --total-steps 50 --settings s/best/settings.json"
    assert ocean(f"{line} --seeds 1") == 0


def test_a_sweep_keeps_its_trainer(mine, monkeypatch, capsys):
    monkeypatch.setattr(sweep_report, "write", lambda *_: None)
    assert ocean(f"{MINE} --seconds 0.01 --set fixed=yes --trials 1") == 0
    assert ocean(f"sweep --dir s --trials 2 --trainer {EXAMPLES / 'pqn.py'}") == 2
    assert "tunes mine.py, not pqn.py" in capsys.readouterr().err
    mine.write_text(mine.read_text() + "# edited")
    assert ocean("sweep --dir s --trials 2") == 2
    assert "mine.py has been edited" in capsys.readouterr().err
    mine.write_text(mine.read_text().removesuffix("# edited"))
    assert ocean("sweep --dir s --trials 2") == 0
    assert [trial.state.name for trial in studies.find(Path("s")).trials] == ["COMPLETE"] * 2


def test_a_trainer_may_be_mended_until_a_trial_has_worked(mine, monkeypatch):
    monkeypatch.setattr(sweep_report, "write", lambda *_: None)
    assert ocean(f"{MINE} --total-steps 20 --trials 1") == 2
    mine.write_text(mine.read_text().replace("fixed='no'", "fixed='yes'"))
    assert ocean("sweep --dir s --trials 2") == 0


def test_games_are_found_by_name_id_or_file_and_twins_stay_apart(monkeypatch):
    monkeypatch.setattr(ScoredTask, "calibrated", lambda task: replace(task, random=0.0, bot=1.0))

    def tasks(line):
        return make_plan(make_parser().parse_args(line.split())).tasks

    Path("none.json").write_text("{}")
    every = [task.task["env_id"] for task in tasks("all --space none.json")]
    assert every == [entry.id for entry in registry.games()]
    Path("cartpole.json").write_text('{"env_id": "Ocean/Tag-v0", "env_args": {"num_agents": 3}}')
    found = tasks("cartpole Ocean/CartPole-v0 cartpole.json")
    assert [(task.name, task.task["eval_envs"]) for task in found] == [
        ("cartpole", 256),
        ("cartpole+1", 255),
    ]
    with pytest.raises(ValueError, match="cartpole"):
        tasks("cartpol")


def test_a_trainer_needs_a_space_that_it_takes(tmp_path, capsys):
    trainer_file(tmp_path, "return balance", ", rate=1")
    Path("space.json").write_text('{"rat": [1, 2]}')
    for flags, message in (("", "SPACE in mine.py"), ("--space space.json", "'rat'")):
        assert ocean(f"{MINE} {flags}") == 2 and message in capsys.readouterr().err
    assert not Path("s").exists()


def test_ocean_train_is_tuned_on_a_suites_tasks():
    Path("space.json").write_text('{"gamma": [0.8]}')
    line = "sweep spread pendulum-v1 --total-steps 64 --trials 1 --eval-envs 3 --space space.json"
    assert ocean(f"{line} --set num_envs=6 --dir s") == 0
    best = [make_config(settings=f"s/best/{name}.json") for name in ("spread", "pendulum")]
    assert [each.env_id for each in best] == ["Ocean/simple_spread-v4", "Ocean/Pendulum-v1"]
    assert {(each.gamma, each.total_steps, each.seconds) for each in best} == {(0.8, 64, None)}


def test_a_range_is_whole_only_if_its_setting_is(monkeypatch):
    monkeypatch.setattr(sweep_report, "write", lambda *_: None)
    space = {"gamma": {"low": 0, "high": 1}, "minibatch_size": {"low": 8.0, "high": 1e2}}
    Path("space.json").write_text(json.dumps(space))
    line = "sweep cartpole --total-steps 64 --trials 1 --eval-envs 3 --space space.json"
    assert ocean(f"{line} --set num_envs=2 --dir s") == 0
    (trial,) = studies.find(Path("s")).trials
    assert [type(trial.params[name]) for name in space] == [float, int]


def test_a_study_of_format_1_goes_on():
    packed = Path(__file__).parents[1].joinpath("examples/study-format-1.jsonl.gz").read_bytes()
    Path("study.jsonl").write_bytes(gzip.decompress(packed))
    before = studies.find(Path()).trials
    with pytest.warns(match=r"trials ran examples/ppo\.py"):
        assert ocean("sweep --dir . --trials 23") == 0
    after = studies.find(Path()).trials
    assert after[:21] == before[:21] and after[23].params == before[22].params
    assert make_config(settings="best/cartpole.json").env_id == "Ocean/CartPole-v0"


@pytest.mark.parametrize("longest", [1.0, 4.0])
def test_tpe_reads_a_bounded_number_of_trials_and_still_finds_the_top(monkeypatch, longest):
    monkeypatch.setattr(sampling, "BEST", 8)
    monkeypatch.setattr(sampling, "LATEST", 24)
    read, sample = [], optuna.samplers.TPESampler.sample_relative

    def counted(self, study, *rest):
        read.append(len(study.get_trials(deepcopy=False)))
        return sample(self, study, *rest)

    class Hill:
        def run(self, jobs):
            for (trial, settings), _ in jobs:
                score = -abs(settings["x"] - 0.8)
                yield (trial, settings), trials.Result(score=score, seconds=settings["seconds"])

    monkeypatch.setattr(optuna.samplers.TPESampler, "sample_relative", counted)
    space = {"x": {"low": 0.0, "high": 1.0}, "seconds": {"low": 1.0, "high": longest, "log": True}}
    study = optuna.create_study(directions=["maximize", "minimize"])
    study.sampler = sampling.make_sampler("tpe", 0)
    sweep.search(study, sweep_plan(space), None, Hill(), 120)
    assert 24 < max(read) <= 8 + 24 + sampling.RENEWAL
    assert median(trial.values[0] for trial in study.trials[-60:]) > -0.15  # chance gives -0.3
