"""Every setting and flag of training: given, saved, resumed, written out and read back."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import pytest

from ocean_envs import registry
from ocean_envs.commands.train import parse_flags
from ocean_envs.commands.train_flags import SOURCES, manual
from ocean_envs.evaluation.arguments import for_the_game
from ocean_envs.training import load, make_config, train
from ocean_envs.training.runs import anchors, folders
from ocean_envs.training.runs.checkpoints import read_checkpoint
from ocean_envs.training.runs.scores import compare
from ocean_envs.training.settings.config import SETTINGS
from tests.support import GAME_IDS

TINY = {"num_envs": 12, "rollout_steps": 2, "total_steps": 1, "threads": 1, "hidden": (8, 8)}
PIXELS = {"env_args": {"obs_type": "pixels"}}
LEAGUE = {"league": 0.5}
OWN = "tests.training.own_classes"
WIDE, BONUS = {"encoder": f"{OWN}:Wide"}, {"algorithm": f"{OWN}:Bonus"}
GOES_ON, BRANCHES, REFUSED = "goes on", "branches", "refused"

#: A value, its flag, what a run does if it is resumed with it, and a game and settings that use it.
CASES = {
    "env_id": ("CartPole-v1", "--env-id CartPole-v1", BRANCHES),
    "env_args": ({"gravity": 5.0}, "--gravity 5", BRANCHES),
    "num_envs": (6, "--num-envs 6", GOES_ON),
    "total_steps": (60, "--total-steps 6e1", GOES_ON),
    "seconds": (1e-6, "--seconds 1e-6", GOES_ON),
    "clock": ("process", "--clock process", GOES_ON),
    "seed": (7, "--seed 7", GOES_ON),
    "device": ("cpu", "--device cpu", GOES_ON),
    "threads": (2, "--threads 2", GOES_ON),
    "groups": (3, "--groups 3", GOES_ON),
    "async_step": (True, "--async-step", GOES_ON),
    "precision": ("float32", "--precision float32", GOES_ON),
    "rollout_steps": (3, "--rollout-steps 3", GOES_ON),
    "minibatch_size": (8, "--minibatch-size 8", GOES_ON),
    "epochs": (3, "--epochs 3", GOES_ON),
    "optimizer": ("adam", "--optimizer adam", GOES_ON),
    "learning_rate": (1e-4, "--learning-rate 1e-4", GOES_ON),
    "anneal": (False, "--no-anneal", GOES_ON),
    "weight_decay": (0.2, "--weight-decay 0.2", GOES_ON),
    "gamma": (0.5, "--gamma .5", GOES_ON),
    "gae_lambda": (0.5, "--gae-lambda 0.5", GOES_ON),
    "clip": (0.1, "--clip 0.1", GOES_ON),
    "value_coef": (3, "--value-coef 3", GOES_ON),
    "entropy_coef": (0, "--entropy-coef 0", GOES_ON),
    "max_grad_norm": (2, "--max-grad-norm 2", GOES_ON),
    "hidden": ((4,), "--hidden 4", REFUSED),
    "activation": ("relu", "--activation relu", REFUSED),
    "residual": (True, "--residual", REFUSED),
    "recurrent": ("mingru", "--recurrent mingru", REFUSED),
    "num_tiles": (100, "--num-tiles 100", REFUSED, "maze"),
    "tile_features": (3, "--tile-features 3", REFUSED, "maze"),
    "tile_pairs": (11, "--tile-pairs 11", REFUSED, "maze"),
    "tile_tables": (((0, 1, 2, 3, 4, 5, 6),), None, REFUSED, "maze"),
    "scalars": ("raw", "--scalars raw", REFUSED),
    "sparse": (True, "--sparse", REFUSED, "maze"),
    "conv": (((2, 9, 9),), "--conv 2 9 9", REFUSED, "survival", PIXELS),
    "pixel_pool": (6, "--pixel-pool 6", REFUSED, "pong", PIXELS),
    "log_std": (-1, "--log-std -1", REFUSED, "pendulum"),
    "eval_args": ({"gravity": 5.0}, "--eval-gravity 5", GOES_ON),
    "eval_envs": (3, "--eval-envs 3", GOES_ON),
    "eval_steps": (7, "--eval-steps 7", GOES_ON),
    "eval_limit": (0, "--eval-limit 0", GOES_ON),
    "eval_greedy": (False, "--eval-greedy no", GOES_ON),
    "measure": ("score", "--measure score", GOES_ON),
    "run_dir": ("1e3", "--run-dir 1e3", BRANCHES),
    "report_seconds": (0, "--report-seconds 0", GOES_ON),
    "wandb": ("mine", "--wandb mine", GOES_ON),
    "policies": ("role", "--policies role", GOES_ON, "foraging"),
    "lineup": ({"agent_1": "bot"}, "--lineup agent_1=bot", BRANCHES, "simple_spread"),
    "critic": ("central", "--critic central", GOES_ON, "foraging"),
    "team_reward": (True, "--team-reward", BRANCHES, "foraging"),
    "league": (0.5, "--league 0.5", GOES_ON, "connectfour"),
    "league_every": (1, "--league-every 1", GOES_ON, "connectfour", LEAGUE),
    "league_size": (2, "--league-size 2", GOES_ON, "connectfour", LEAGUE),
    "sparring": (0.5, "--sparring 0.5", GOES_ON, "connectfour"),
    "anchors": (("random",), "--anchors random", GOES_ON, "connectfour"),
    "opening": (2, "--opening 2", GOES_ON, "connectfour"),
    "imitation": (99, "--imitation 99", GOES_ON),
    "widen_at": (0.5, "--widen-at 0.5", GOES_ON, "maze"),
    "encoder": (WIDE["encoder"], f"--encoder {OWN}:Wide", REFUSED),
    "encoder_args": ({"heads": 2}, "--heads 2", REFUSED, "cartpole", WIDE),
    "algorithm": (BONUS["algorithm"], f"--algorithm {OWN}:Bonus", BRANCHES),
    "algorithm_args": ({"bonus": 2.0}, "--bonus 2", GOES_ON, "cartpole", BONUS),
}  # fmt: skip


@pytest.fixture(autouse=True)
def quick_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(folders, "draw_curve", lambda *_: None)
    monkeypatch.setattr(anchors, "STARTS", 1)
    monkeypatch.setenv("WANDB_MODE", "disabled")


def holds(config, name, value):
    found = getattr(config, name)
    return value.items() <= found.items() if isinstance(value, dict) else found == value


def from_file(values, *flags):
    Path("mine.json").write_text(json.dumps(values))
    return parse_flags(["--settings", "mine.json", *flags])[0]


def test_every_flag_has_a_case():
    listed = [line.split()[0] for line in manual({}).splitlines() if line.startswith("  --")]
    names = {flag.replace("[no-]", "")[2:].replace("-", "_") for flag in listed}
    assert names - SOURCES.keys() <= CASES.keys() == SETTINGS.keys()


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_is_given_saved_resumed_written_and_read(name):
    value, flag, on_resume, game, others = (*CASES[name], *["cartpole", {}][len(CASES[name]) - 3 :])
    base = make_config(game, **TINY | others)
    assert not holds(base, name, value)

    given = {name: value}
    by_flag = from_file(asdict(base), *(flag or "").split())
    config = make_config(**{"settings": "mine.json"} | given)
    assert holds(config, name, value) and by_flag == (config if flag else base)
    reaching = ("policies", "league", "sparring", "sparse", "tile_tables")
    if not isinstance(value, dict) and name not in reaching:
        changed = {each for each in SETTINGS if getattr(base, each) != getattr(config, each)}
        assert changed - {f"{name}_args", "total_steps" * (name == "seconds")} == {name}
    assert from_file(asdict(config)) == config

    run = train(config, run_dir=(home := config.run_dir or "given"))
    assert read_checkpoint(home)["config"] == replace(config, run_dir=home)
    longer = {"total_steps": run.steps + 1}
    resumed = train(resume=home, **longer)
    assert resumed.steps > run.steps and resumed.config == replace(
        run.config, seconds=None, **longer
    )

    first = train(base, run_dir="first")
    stored = Path("first/checkpoint.pt").read_bytes()
    more = {"resume": "first", "total_steps": first.steps + 1}
    value = {"seconds": 99, "run_dir": "second"}.get(name, value)
    given = {name: value}
    if on_resume == REFUSED:
        with pytest.raises(ValueError, match=f"weights are for .*{name}"):
            train(**more | given)
    else:
        second = train(**more | given)
        assert second.steps > first.steps
        assert holds(read_checkpoint(second.config.run_dir)["config"], name, value)
    assert (Path("first/checkpoint.pt").read_bytes() != stored) == (on_resume == GOES_ON)


def test_a_resumed_run_keeps_its_curriculum():
    train("maze", **TINY, env_args={"size": 15}, run_dir="a")
    config = train(resume="a", total_steps=99, env_args={"size": 21}).config
    assert (config.env_args["size"], config.eval_args["size"]) == ((5, 21), 21)
    assert load("a").config.env_args["size"] == (5, 15)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env_id": "snake"}, "cannot go on"),
        ({"env_args": {"vision": 2}}, "weights do not fit"),
        ({"env_args": {"size": 9}, "run_dir": "a"}, "choose another run_dir"),
        ({"learning_rate": 0.1, "total_steps": 1}, "spent its budget, so another learning_rate"),
        ({"imitation": 5}, "imitation counts from the run's start"),
        ({"league_every": 5}, "has no effect"),
    ],
)
def test_a_resume_that_cannot_do_as_asked_writes_nothing(changes, message, tmp_path):
    run = train("maze", **TINY, run_dir="a")
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(ValueError, match=message):
        train(resume="a", **{"total_steps": 99} | changes)
    with pytest.raises(ValueError, match="weights are for activation"):
        train(replace(run.config, activation="tanh"), resume="a")
    assert files == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


GAMES = [*GAME_IDS, "simple_tag", "simple_adversary"]
GAMES += ["simple_speaker_listener"]
MODES = {
    "role": {"policies": "role"},
    "seat": {"policies": "seat"},
    "lineup": {},
    "league": {"league": 0.5},
    "sparring": {"sparring": 0.5},
    "central": {"critic": "central"},
    "team_reward": {"team_reward": True},
    "imitation": {"imitation": 99},
    "opening": {"opening": 2},
    "anchors": {"anchors": ["random"]},
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", GAMES)
def test_each_mode_works_on_each_game_that_has_what_it_needs(name, mode):
    entry = registry.find(name)
    game = registry.make_game(entry, {}, natural=True)
    values = TINY | MODES[mode] | {"eval_envs": 12, "eval_steps": 1, "eval_limit": 1}
    values |= {"env_args": {"max_episode_steps": 6 if game.takes_turns else 2}}
    if mode == "lineup":
        values["lineup"] = {game.agent_names()[-1]: "bot"}
    teams = game.seat_teams()
    trained = registry.make_game(entry, for_the_game(make_config(name).env_args), natural=False)
    reason = {
        "lineup": len(teams) == 1 and "policies that learn",
        "league": len(set(teams)) == 1 and "needs opponents",
        "sparring": len(set(teams)) == 1 and "needs opponents",
        "central": game.state_space is None and "state",
        "team_reward": len(set(trained.seat_teams())) == trained.num_agents and "needs teammates",
        "opening": not game.takes_turns and "needs a game with turns",
        "anchors": (len(set(teams)) == 1 and "one team|one seat")
        or (trained.observation_space.shape != game.observation_space.shape and "does not fit"),
    }.get(mode)
    if reason:
        with pytest.raises(ValueError, match=reason):
            train(name, **values)
        return
    run = train(name, **values)
    scored = [title for title in compare(run) if title.endswith("trained policy")]
    assert run.steps and len(scored) == (len(run.learners) if len(set(teams)) > 1 else 1)
