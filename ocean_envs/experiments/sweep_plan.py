"""A sweep's plan: all that makes its trials comparable. The study keeps it, so edits cannot."""

import argparse
import warnings
from dataclasses import asdict
from typing import Any

from ocean_envs.training.settings.config import checked

from . import trials
from .flags import RESERVED, given_settings
from .sampling import distribution
from .tasks import as_json
from .trainers import Trainer, check_keywords, on_config

#: For Ocean's own trainers: a list of choices or a range. Each trial also gets a budget.
SPACE: dict[str, Any] = {
    "num_envs": [64, 128, 256, 512, 1024, 2048],
    "rollout_steps": [8, 16, 32, 64],
    "minibatch_size": [256, 512, 1024, 2048, 4096, 8192],
    "epochs": [1, 2, 3, 4],
    "learning_rate": {"low": 3e-4, "high": 0.1, "log": True},
    "gamma": [0.8, 0.9, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999],
    "gae_lambda": [0.5, 0.7, 0.8, 0.9, 0.95, 0.98],
    "clip": {"low": 0.1, "high": 0.5},
    "value_coef": {"low": 0.1, "high": 2.0, "log": True},
    "entropy_coef": {"low": 1e-4, "high": 0.05, "log": True},
    "hidden": [[16], [32], [64], [32, 32], [64, 64], [128, 128]],
    "activation": ["relu", "tanh"],
}
PLAN_FLAGS = (
    "games", "set", "clock", "measure", "eval_envs", "seconds", "seeds", "space", "total_steps",
    "settings", "cpus", "gpus",
)  # fmt: skip


def make_plan(args: argparse.Namespace) -> dict[str, Any]:
    trainer = Trainer.read(args.trainer)
    with trainer.loaded() as module:
        train, own_space = module.train, getattr(module, "SPACE", None)
    ours = on_config(train) is not None
    fixed = given_settings(args, ours)
    games = games_from_flags(args, fixed if ours else {}, getattr(train, "settings_folder", None))
    space = next((each for each in (args.space, own_space) if each is not None), None)
    if space is None and not ours:
        raise ValueError(f"give the settings to search: --space FILE, or SPACE in {trainer.name}")
    space = SPACE if space is None else space
    space = {name: entry for name, entry in space.items() if name not in dict(args.set or ())}
    for name in space.keys() & RESERVED:
        raise ValueError(f"{name} cannot be in the space: the sweep chooses it")
    for name, entry in space.items():
        distribution(name, entry)
        if ours:
            space[name] = _in_its_type(name, entry, games[0])
    if not ours:
        check_keywords(trainer, train, fixed | space)
    space |= _budgets(args, games)
    games = [trials.calibrate(game) for game in games]
    for game in games:
        if game.bot is None and len(games) > 1:
            raise ValueError(f"{game.name} has no bot to scale its score by, so sweep it alone")
    plan = {"games": [asdict(game) for game in games], "space": space, "seeds": args.seeds or 1}
    plan["trainer"] = {"path": trainer.path, "name": trainer.name, "digest": trainer.digest}
    plan["keywords"] = None if ours else fixed
    return as_json(plan | {"flags": {name: vars(args)[name] for name in PLAN_FLAGS}})


def games_from_flags(
    args: argparse.Namespace, changes: dict[str, Any], folder: Any
) -> list[trials.Game]:
    scoring = {name: vars(args)[name] for name in ("measure", "eval_envs") if vars(args)[name]}
    changes = changes | {"clock": args.clock or "wall"}
    changes |= {"threads": args.cpus} if args.cpus else {}
    changes |= {"device": "cuda"} if args.gpus else {}
    return trials.find_games(args.games or ["all"], changes, folder, **args.scoring | scoring)


def _in_its_type(name: str, entry: Any, game: trials.Game) -> Any:
    """The setting's type says if a range is whole, not how it was typed."""
    values = entry if isinstance(entry, list) else (entry["low"], entry["high"])
    for value in values:
        game.config(**{name: value})
    if isinstance(entry, dict):
        low, high = (checked(name, value) for value in values)
        distribution(name, entry := entry | {"low": low, "high": high})
    return entry


def _budgets(args: argparse.Namespace, games: list[trials.Game]) -> dict[str, Any]:
    shortest = min(game.settings["seconds"] or 60.0 for game in games)
    name, given = (
        ("total_steps", args.total_steps) if args.total_steps else ("seconds", args.seconds)
    )
    low, *_, high = (given or [shortest / 16, shortest]) * 2
    if len(given or ()) > 2 or low > high:
        flag = name.replace("_", "-")
        raise ValueError(f"--{flag} takes one budget, or the lowest and the highest")
    return {name: {"low": checked(name, low), "high": checked(name, high), "log": True}}


def check_same_plan(args: argparse.Namespace, plan: dict[str, Any]) -> None:
    for name in PLAN_FLAGS:
        given, earlier = as_json(vars(args)[name]), plan["flags"].get(name)
        if given and given != earlier:
            was = f"{name} {earlier}" if earlier else f"the default {name}"
            raise ValueError(f"the sweep in {args.dir} has {was}, not {given}: use another --dir")


def trainer_for(args: argparse.Namespace, plan: dict[str, Any]) -> Trainer:
    """The trainer with which a sweep goes on."""
    if (stored := plan.get("trainer")) is None:  # only examples/ppo.py could be swept then
        if args.trainer is None:
            warnings.warn(
                "this study's trials ran examples/ppo.py, and `ocean train` is faster. To keep "
                "their times comparable, stop and name that file with --trainer",
                stacklevel=1,
            )
        return Trainer.read(args.trainer)
    trainer = Trainer.read(args.trainer or stored["path"])
    if trainer.name != stored["name"]:
        raise ValueError(
            f"the sweep in {args.dir} tunes {stored['name']}, not {trainer.name}: use another --dir"
        )
    if trainer.digest != stored["digest"]:
        warnings.warn(f"{trainer.name} has been edited since this sweep began", stacklevel=1)
    return trainer
