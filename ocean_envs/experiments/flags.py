"""The flags that suites and sweeps share."""

import argparse
import math
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from ocean_envs.core.config import literal
from ocean_envs.core.extras import require
from ocean_envs.core.limits import MAX_THREADS
from ocean_envs.training import make_config
from ocean_envs.training.runs.monitor import CLOCKS
from ocean_envs.training.settings.files import read_json

from .budget import PATIENCE
from .tasks import as_json, trainer_settings
from .workers import Needs, Workers, open_workers

RESERVED = {"seed", "seconds", "total_steps", "clock", "run_dir"}  # settings the commands choose


def above_zero(kind: type, most: float = math.inf) -> Callable[[str], Any]:
    """A flag's type. A whole number may be typed as 1e6."""

    def number(text: str) -> Any:
        if not 0 < (value := float(text)) < math.inf:
            raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
        if value > most:
            raise argparse.ArgumentTypeError(f"must be at most {most:,}, not {text}")
        if kind(value) != value:
            raise argparse.ArgumentTypeError(f"must be a whole number, not {text}")
        return kind(value)

    return number


def setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    name = name.replace("-", "_")
    if name in RESERVED:
        raise argparse.ArgumentTypeError(f"{name} is this command's to choose: see --help")
    return name, literal(value)


def add_run_flags(parser: argparse.ArgumentParser) -> None:
    """A flag that is not given is None, so that what is resumed can tell."""
    add, count, number = parser.add_argument, above_zero(int, MAX_THREADS), above_zero(float)
    add("--trainer", metavar="FILE", help="has train(make_envs, budget, seed); else `ocean train`")
    add("--settings", metavar="FILE", help="the trainer's settings for every game, under --set")
    add("--set", type=setting, action="append", metavar="NAME=VALUE", help="a trainer's setting")
    add("--clock", choices=CLOCKS, help="process: a busy machine does not bend results")
    add("--workers", type=above_zero(int), metavar="N", help="runs at once (default: all that fit)")
    add("--cpus", type=count, metavar="N", help="cores for each run (default 1)")
    add("--gpus", type=above_zero(float, 1), metavar="SHARE", help="of a GPU for each run, as 0.25")
    add("--ray", metavar="ADDRESS", help='run on a Ray cluster; "local" starts one')
    add("--timeout", type=number, metavar="S", help="wall seconds that a job may take")
    add("--patience", type=number, metavar="S", help=f"to wait for a step (default {PATIENCE:g})")
    add("--wandb", type=_project, metavar="PROJECT", help="also log to Weights & Biases")


def _project(name: str) -> str:
    require("wandb", "wandb")
    return name


def dashed(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def given_settings(args: argparse.Namespace, tasks: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """``--set`` over ``--settings``. For ``ocean train``, "settings" names where it starts."""
    path, changes = args.settings, dict(args.set or ())
    if path is None or args.trainer:
        return (read_json(path) if path else {}) | changes
    config = make_config(settings=path)
    if not Path(path).expanduser().is_file():
        return {"settings": path} | changes
    for task in tasks:
        theirs = task.get("env_args", {}) | task.get("eval_args", {})
        for name, value in (config.env_args | config.eval_args).items():
            if as_json(value) != as_json(theirs.get(name)):
                raise ValueError(
                    f"--settings cannot change a task, and {path} has {name}={value}. To use "
                    "that, name the file in place of the game"
                )
    usual, named = trainer_settings(make_config(settings="default")), read_json(path)
    own = {k: v for k, v in trainer_settings(config).items() if v != usual[k] or k in named}
    return {"settings": "default"} | own | changes


def workers_from_flags(args: argparse.Namespace) -> AbstractContextManager[Workers]:
    return open_workers(args.workers, args.ray, Needs(args.cpus or 1, args.gpus or 0.0))
