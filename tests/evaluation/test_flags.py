"""Every flag of the commands that play is used or refused, on every game."""

import json
import os
import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ocean_envs import play, registry, training
from ocean_envs.adapters.gymnasium import OceanVectorEnv
from ocean_envs.evaluation import ratings
from ocean_envs.evaluation.contestants import seated_game
from ocean_envs.evaluation.envs import make_envs
from ocean_envs.training.runs.run import save
from tests.command_line import ocean
from tests.support import GAME_IDS

pytestmark = pytest.mark.usefixtures("surroundings")
SHOWN = {"seed": "5", "fps": "7", "seat": "1", "policy": "random", "greedy": "", "num-agents": "2"}
SHOWN |= {"num-bots": "1", "max-episode-steps": "3"}
#: For each command a line to begin with, and a value for each flag that should change something.
COMMANDS = {
    "play": ("{game} --seed 1", SHOWN | {"terminal": "", "players": "2"}),
    "watch": ("{game} --seed 1", SHOWN | {"terminal": "", "steps": "2", "policy": "run"}),
    "record": (
        "{game} out.gif --seed 1 --steps 1 --skip 8 --pixels 32x32",
        SHOWN | {"steps": "2", "skip": "1", "pixels": "48x32", "zoom": "3"},
    ),
    "match": (
        "{game} run random --starts 1 --max-episode-steps 6",
        {"starts": "2", "opening": "1", "greedy": "", "seed": "5", "json": "out.json"}
        | {name: SHOWN[name] for name in ("num-agents", "num-bots", "max-episode-steps")},
    ),
    "evaluate": (
        "run",
        {"seed": "5", "num-envs": "3", "steps": "4", "limit": "4", "greedy": "", "json": "out.json"}
        | {"device": "cuda:99", "num-bots": "1", "max-episode-steps": "3"},
    ),
}
#: A harder search tries every flag of every command on every game.
STRIDE = 1 if "OCEAN_EXAMPLES" in os.environ else len(COMMANDS)
#: Those that are slow, or of few games, have tests of their own.
ELSEWHERE = {"match": {"picture"}, "evaluate": {"bound-seconds", "policy"}}


@pytest.fixture
def outcome(monkeypatch, capsys):
    """All that a command did, or None if it refused in one line."""
    seen = []
    reset, step, draw = OceanVectorEnv.reset, OceanVectorEnv.step, play.rgb.draw

    def resetting(envs, seed=None):
        game = envs.game
        seen.append((seed, envs.num_envs, game.config, game.num_agents, game.num_bots))
        seen.append(envs.max_episode_steps)
        return reset(envs, seed=seed)

    def stepping(envs, actions):
        seen.append(np.asarray(actions).tolist())
        return step(envs, actions)

    def showing(show, terminal, steps):
        match = show._match
        seen.append((terminal, steps, match.fps, match.seat, len(match.players)))
        for _ in range(12):
            match.step()

    def drawing(scene, *how):
        seen.append(how)
        return draw(scene, *how)

    def viewing(match, scene=play.Match.scene):
        seen.append((match.fps, match.seat))
        return scene(match)

    monkeypatch.setattr(OceanVectorEnv, "reset", resetting)
    monkeypatch.setattr(OceanVectorEnv, "step", stepping)
    monkeypatch.setattr(play.Show, "run", showing)
    monkeypatch.setattr(play.Match, "scene", viewing)
    monkeypatch.setattr(play.rgb, "draw", drawing)
    monkeypatch.setattr(ratings.resample, "__defaults__", ("random", 0, 2))

    def run(line):
        seen.clear()
        Path("out.json").unlink(missing_ok=True)
        status, error = ocean(line), capsys.readouterr().err
        assert status == 0 or (status == 2 and error.count("\n") == 1), (line, error)
        return None if status else [*seen, Path("out.json").exists()]

    return run


def save_run(game_id):
    config = training.Config(game_id, hidden=(8,), eval_envs=2, eval_steps=2, eval_limit=2)
    with closing(make_envs(game_id, 1, {})) as envs:
        Path("run").mkdir()
        save(training.Run(config, envs), "run/checkpoint.pt")


def other_value(argument):
    """As it is typed, and as the game should then have it."""
    default = argument.default
    if argument.kind is bool:
        return str(not default), not default
    if argument.choices:
        return (next(each for each in argument.choices if each != default),) * 2
    if argument.kind in (int, float):
        value = max(np.ravel(argument.low if default is None else default).max().item(), 0)
        step = 1 if argument.kind is int else abs(value) / 8 or 0.125
        value = argument.kind(value + step if value + step <= argument.high else value - step)
        return str(value), value
    return "nonsense", "nonsense"


@pytest.mark.parametrize("command", COMMANDS)
def test_no_flag_is_left_out_here(command, capsys):
    with pytest.raises(SystemExit):
        ocean(f"{command} --help")
    flags = set(re.findall(r"\[--([\w-]+)", capsys.readouterr().out)) - {"traceback"}
    assert flags and flags <= COMMANDS[command][1].keys() | ELSEWHERE.get(command, set())


@pytest.mark.parametrize("game_id", GAME_IDS)
def test_a_flag_changes_what_happens_or_is_refused(game_id, outcome):
    """The five commands take the game's arguments in turn, and the games each command's flags."""
    save_run(game_id)
    entry, turn = registry.find(game_id), GAME_IDS.index(game_id)
    natural = seated_game(entry, {})
    for place, (command, (start, flags)) in enumerate(COMMANDS.items()):
        line = f"{command} {start.format(game=game_id)}"
        if (usual := outcome(line)) is None:
            assert natural.num_agents == 1 if command == "match" else command == "play", line
            continue
        _, _, _, agents, bots = next(each for each in usual if isinstance(each, tuple))
        for flag, value in [*flags.items()][(place + turn) % STRIDE :: STRIDE]:
            value = {"num-agents": agents + 1, "num-bots": bots + 1}.get(flag, value)
            assert outcome(f"{line} --{flag} {value}") != usual, f"{line} --{flag}"
        for argument in entry.arguments()[(place + turn) % STRIDE :: STRIDE]:
            text, value = other_value(argument)
            if done := outcome(f"{line} --{argument.name} {text}"):
                config = next(each for each in done if isinstance(each, tuple))[2]
                assert getattr(config, argument.name) == value, f"{line} --{argument.name}"


def test_a_policy_is_named_alike_everywhere(outcome):
    save_run("Ocean/Pong-v0")
    shown = {
        player: outcome(f"watch pong --seed 1 --policy {player}")
        for player in ("bot", "random", "run", "run --greedy")
    }
    assert None not in shown.values() and len(set(map(str, shown.values()))) == 4
    assert shown["bot"] == outcome("watch pong --seed 1")
    assert shown["run"] == outcome("watch run --seed 1")
    assert ocean("record pong out.gif --policy run --steps 2 --pixels 40x32") == 0
    assert Image.open("out.gif").size == (40, 32)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("watch maze --policy run", "the policy has observations"),
        ("watch run --policy bot", "brings its own policy"),
        ("watch pong --policy nobody", "there is no run 'nobody'"),
        ("watch pong --policy bot --greedy", "for a trained run"),
        ("match pong bot random --no-greedy", "for a trained run"),
        ("evaluate run --num-bots 1 --eval-num-bots 0", "give one"),
        ("evaluate run --steps 0 --limit 0", "nothing to evaluate"),
        ("export run out.onnx --policy other", "policy must be one of"),
        ("export run out.onnx --seed 1", "does not take"),
    ],
)
def test_what_cannot_be_used_is_refused(line, complaint, capsys):
    save_run("Ocean/Pong-v0")
    assert ocean(line) == 2 and complaint in capsys.readouterr().err


def test_a_limit_below_the_steps_is_heeded():
    save_run("Ocean/CartPole-v0")
    assert ocean("evaluate run --steps 60 --limit 15 --num-envs 64 --json out.json") == 0
    random, bot = (json.loads(Path("out.json").read_text())[name] for name in ("random", "bot"))
    assert 0 < random["finished"] < 0.6 and random["episode_length"] <= 15
    assert (bot["return"], bot["finished"]) == (60, 0)
