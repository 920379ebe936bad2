"""Commands on a game in one file, and what its runs remember. The rules run as Python here."""

import json
import os
import pickle
import runpy
import shutil
import sys
import warnings
from contextlib import nullcontext
from pathlib import Path

import gymnasium as gym
import pytest

import ocean_envs
from ocean_envs import registry, training
from ocean_envs.evaluation import evaluate
from ocean_envs.experiments import flags, workers
from ocean_envs.experiments.groups import gather
from ocean_envs.experiments.results import read_results
from ocean_envs.play import show
from ocean_envs.runtime.versions import version_of
from ocean_envs.training.runs.checkpoints import read_checkpoint, write_checkpoint
from tests.command_line import ocean
from tests.render.test_play import Stage

GAME = """
'''Name the side that the light is on.'''
import os
from gymnasium import spaces
from ocean_envs.core.rules import Config, Struct, arg, below

with open(os.environ["RAN"], "a") as log:
    log.write(__file__ + "\\n")
observation_space, action_space = spaces.Box(0, 1, (2,)), spaces.Discrete(2)
max_episode_steps, seats, PRIZE = 4, (1, 2), 1

class Arguments(Config):
    tip: float = arg(0.0, "for every step")

class State(Struct):
    side: int

def reset(state, rng):
    state.side = below(rng, 2)

def step(state, actions, agents, args, rng):
    for agent, action in zip(agents, actions):
        agent.reward = PRIZE * (action == state.side) + args.tip
        agent.score += agent.reward
    state.side = below(rng, 2)

def observe(state, out):
    out[state.side] = 1

def bot(state):
    return state.side
"""
SMALL = {"total_steps": 64, "num_envs": 4, "rollout_steps": 16, "minibatch_size": 64}
SMALL |= {"eval_envs": 4, "eval_steps": 4, "threads": 1, "optimizer": "adam"}
TRAIN = " ".join(f"--{name} {value}" for name, value in SMALL.items())
FILE = Path("light.py")


def forget():
    """As in a new process."""
    for id in [id for id, entry in registry._games.items() if entry.file]:
        del registry._games[id], gym.registry[id]
    registry._read_files.clear()
    loading = sys.modules.get("ocean_envs.onefile.loading")
    for key in [key for key in getattr(loading, "_games", ()) if isinstance(key, str)]:
        del loading._games[key]
    getattr(loading, "_files", {}).clear()
    Path(os.environ["RAN"]).write_text("")


@pytest.fixture(autouse=True)
def project(surroundings, own_registry, monkeypatch, tmp_path):
    monkeypatch.setenv("OCEAN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OCEAN_COMPILE", "0")
    monkeypatch.setenv("RAN", str(tmp_path / "ran"))
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(flags, "open_workers", lambda *_: nullcontext(FarAway()))
    (tmp_path / "mine").mkdir()
    monkeypatch.chdir(tmp_path / "mine")
    FILE.write_text(GAME)
    yield
    forget()


class FarAway(workers.Workers):
    """Runs each job as a machine would that has neither the file nor the user's cache."""

    def capacity(self):
        return 1

    def start(self, job):
        here, theirs = dict(registry._games), dict(gym.registry)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("OCEAN_CACHE", os.environ["OCEAN_CACHE"] + "-far")
            forget()
            self.result = workers.attempt(pickle.loads(pickle.dumps(job)))
        registry._games.update(here), gym.registry.update(theirs)

    def ended(self, handles):
        yield None, self.result


@pytest.fixture
def command(capsys):
    """Runs a line as a new process would, and gives its output with its warnings."""

    def run(line, status=0):
        forget()
        with warnings.catch_warnings(record=True) as told:
            warnings.simplefilter("always", UserWarning)
            found = ocean(line)
        output = "".join(capsys.readouterr()) + "".join(str(each.message) for each in told)
        assert found == status, output
        return output

    return run


def train(folder, **settings):
    forget()
    return training.train(FILE, run_dir=folder, **SMALL | settings)


def edit():
    FILE.write_text(GAME.replace("(1, 2), 1", "(1, 2), 5"))


def ran():
    return Path(os.environ["RAN"]).read_text().splitlines()


def bots_return(command, line):
    output = command(f"evaluate {line} --json out.json")
    return json.loads(Path("out.json").read_text())["bot"]["episode_return"], output


def test_every_command_takes_a_file(command, monkeypatch):
    assert "tip = 0.0" in command("list light.py") and ran() == [str(FILE.resolve())]
    assert "side = " in command("watch light.py --terminal --steps 2 --fps 1000")
    assert "light/Light-v0" in command("bench light.py --num-envs 2 --rounds 1 --seconds 0.01")
    assert "cdef class Rules(Batch)" in command("cython light.py")
    assert "SEATS = 1" in command("cython light.py --num-agents 1")
    command(f"train light.py {TRAIN} --tip 2 --run-dir runs/a")
    assert len(ran()) == 1
    assert bots_return(command, "runs/a")[0] == 12
    command("record light.py a.gif --policy runs/a --steps 2")
    command("match light.py runs/a bot --starts 2")
    command("export runs/a a.onnx")
    assert bots_return(command, "a.onnx")[0] == 12
    command("train --resume runs/a --total-steps 128")
    assert read_checkpoint("runs/a")["steps"] == 128
    assert "Did you mean light.py?" in command("watch light", 2)
    assert "there is no file" in command("train dark.py", 2)

    monkeypatch.setenv("MINARI_DATASETS_PATH", "data")
    command("collect runs/a light-v0 --steps 8")
    stored = [*Path("runs/a").iterdir(), *Path("data").rglob("*.json"), Path("a.onnx")]
    assert [path for path in stored if Path.cwd().parent.name.encode() in path.read_bytes()] == []
    forget()
    dataset = pytest.importorskip("minari").load_dataset("light-v0")
    assert dataset.recover_environment().reset()[0].sum() == 1


def test_a_person_plays_a_file(command, monkeypatch):
    stage = Stage()
    stage.script = {1.0: "1", 2.0: "1", 3.0: "escape"}
    monkeypatch.setattr(show, "time", stage)
    monkeypatch.setattr(show, "open_window", lambda *_: stage)
    command("play light.py")
    assert stage.scenes and not stage.script


def test_a_run_keeps_its_rules_and_tells_of_an_edit(command):
    train("runs/a")
    FILE.write_text(f"# a comment\n{GAME}".replace("    ", "\t"))
    assert "rules" not in command("evaluate runs/a") + command("evaluate runs/a --game light.py")
    edit()
    score, output = bots_return(command, "runs/a")
    assert score == 4 and f"{FILE.resolve()} has been edited" in output
    score, output = bots_return(command, "runs/a --game light.py")
    assert score == 20 and "trained on other rules" in output
    assert "trained on other rules" in command("match light.py runs/a bot --starts 2")
    forget()
    with pytest.warns(UserWarning, match="trained on other rules"):
        assert evaluate(FILE, "runs/a", eval_envs=2, eval_steps=0)["episode_return"] % 2.5 == 0


def test_resuming_never_mixes_two_versions_in_one_run(command):
    first = train("runs/a").config.env_id
    edit()
    assert "has been edited" in command("train --resume runs/a --total-steps 128")
    for named in ("light.py", "--game light.py"):
        line = f"train {named} --resume runs/a --total-steps 192 --run-dir"
        assert "with another version of the rules it is a new run" in command(f"{line} runs/a", 2)
    command(f"{line} runs/b")
    second = read_checkpoint("runs/b")["config"].env_id
    assert second != first and first.endswith(f"-{version_of(GAME)}/Light-v0")


def test_compare_never_groups_two_versions(command):
    train("a1", seed=1), train("a2", seed=2), edit(), train("b", seed=3)
    assert "no task in common" in command("compare a1 b", 2)
    with registry.opening_runs_on(FILE), pytest.warns(UserWarning, match="other rules"):
        groups = gather(["a1", "a2", "b"])
    assert {label: len(group.runs) for label, group in groups.items()} == {
        f"version of the rules={version_of(GAME)}": 2,
        f"version of the rules={version_of(FILE.read_text())}": 1,
    }


def test_a_moved_project_and_a_renamed_file_still_open(command, tmp_path):
    train("runs/a")
    os.chdir(Path.cwd().rename(tmp_path / "moved"))
    assert bots_return(command, "runs/a")[0] == 4
    FILE.rename("my lämp.py")
    assert "rules" not in command("match 'my lämp.py' runs/a bot --starts 2")


@pytest.mark.parametrize("inside", [".", "runs", "runs/a"])
def test_someone_elses_run_runs_no_file_until_it_is_named(inside, command, monkeypatch):
    train("runs/a")
    for folder in ("runs", "runs/a"):
        shutil.copy(FILE, folder)
    run = os.path.relpath("runs/a", inside)
    monkeypatch.setenv("OCEAN_CACHE", str(Path("another user").resolve()))
    os.chdir(inside)
    for line in ("evaluate", "watch", "compare", "train --resume"):
        assert "add --game FILE" in command(f"{line} {run}", 2) and ran() == []
    command(f"evaluate {run} --game light.py")
    command(f"evaluate {run}")


def test_a_file_that_replaces_the_users_own_is_not_run(command):
    train("runs/a")
    FILE.write_text("raise SystemExit('it ran')")
    assert "has been edited" in command("evaluate runs/a")


def test_what_is_stored_cannot_name_a_file(command):
    training.export(train("a"), "a.onnx")
    state = read_checkpoint("a")
    id, settings = state["config"].env_id, {**vars(state["config"]), "env_id": str(FILE)}
    write_checkpoint(state | {"config": settings}, "a/checkpoint.pt")
    same_length = f"./{FILE}".replace("/", "/" * (len(id) - len(FILE.name) - 1))
    Path("a.onnx").write_bytes(
        Path("a.onnx").read_bytes().replace(id.encode(), same_length.encode())
    )
    for line in ("evaluate a", "watch a", "train --resume a", "evaluate a.onnx", "watch a.onnx"):
        assert "which Ocean will not run" in command(line, 2) and ran() == []


def test_workers_get_the_rules_and_an_edit_is_refused(command):
    Path("settings").mkdir()
    Path("settings/light.json").write_text(json.dumps(SMALL))
    Path("space.json").write_text('{"gamma": [0.5, 0.9]}')
    suite = "suite light.py --points 1 --dir r --seeds"
    sweep = "sweep light.py --total-steps 64 --eval-envs 4 --space space.json --dir s --trials"
    command(f"{suite} 1"), command(f"{sweep} 1")
    task = read_results("r").plan.tasks["light"]
    assert (task.bot, task.tuned()["num_envs"]) == (4, 4)
    edit()
    assert "use another --dir" in command(f"{suite} 2", 2)
    assert "light.py has been edited since this sweep" in command(f"{sweep} 2", 2)
    assert "has been edited" in command("sweep --dir s --trials 2")
    plan = Path("r/suite.json")
    plan.write_text(plan.read_text().replace(task.task["env_id"], "light.py"))
    assert "which Ocean will not run" in command("compare r", 2) and ran() == []


def test_a_registered_file_trains_under_its_version_and_shares_snapshots():
    id = ocean_envs.register_file(FILE)
    version = training.train(training.Config(id, **SMALL)).config.env_id
    assert version == f"light-{version_of(GAME)}/Light-v0"
    one, other = gym.make_vec(id, 2), gym.make_vec(version, 2)
    one.reset(seed=0), other.restore(one.snapshot())
    assert one.bot_actions().tolist() == other.bot_actions().tolist()


def test_python_reaches_a_breakpoint_in_the_rules(command, monkeypatch):
    monkeypatch.delenv("OCEAN_COMPILE")
    FILE.write_text(GAME.replace("    out[state", "    breakpoint()\n    out[state"))
    stops = []
    monkeypatch.setattr(
        sys, "breakpointhook", lambda: stops.append(sys._getframe(1).f_code.co_name)
    )
    assert "line 28" in command("watch light.py --terminal --steps 1", 2)
    command("watch light.py --terminal --steps 1 --python")
    assert set(stops) == {"observe"} and "OCEAN_COMPILE" not in os.environ
    assert "--game takes" in command("watch light.py --game light.py", 2)


@pytest.mark.parametrize(
    ("right", "wrong", "told"),
    [
        ("out[state.side]", "out[state.side + 2]", "out of range for an array of 2"),
        ("def bot(state):", "def bot(state)", "line 30"),
        ("import os", "import os\nimport_this", "line 4"),
    ],
)
def test_a_mistake_in_the_file_is_one_line(right, wrong, told, command):
    FILE.write_text(GAME.replace(right, wrong))
    output = command("watch light.py --terminal --steps 1", 2)
    assert told in output and output.count("light.py") == 1 and output.count("\n") == 1


def test_a_new_file_conforms_and_is_never_overwritten(command):
    assert "ocean play games/chase.py" in command("new games/chase --file")
    assert "passes 12 checks" in command("check games/chase.py --steps 30")
    assert "already exists" in command("new games/chase.py", 2)
    assert "taken by Python" in command("new random --file", 2)
    assert "not a game in one file" in command("new worm --file --from snake", 2)
    command("new again --file --from games/chase.py")
    assert runpy.run_path("again.py")["max_episode_steps"] == 200
