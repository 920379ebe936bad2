"""The command line of ``ocean train``."""

import os
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ocean_envs.core.config import describe
from ocean_envs.files import as_typed

from .runs.display import Display, say
from .runs.folders import new_folder, refuse_to_overwrite
from .runs.run import CHECKPOINT_NAME, Run
from .settings.config import Config
from .settings.flags import manual, parse_flags


def train_from_flags(
    train: Callable[..., Run], flags: Sequence[str], program: str, folder: Path | None = None
) -> None:
    """``folder`` holds settings files that come ahead of the shipped ones."""
    if {"-h", "--help"} & {*flags}:
        print(f"usage: {program} [GAME] [FLAGS]\n\nGAME is a name or any Gymnasium id.\n{manual()}")
        sys.exit(0)
    config, resume = parse_flags(flags, folder)
    home = config.run_dir or new_folder(config.env_id)
    config = replace(config, run_dir=home)
    refuse_to_overwrite(config, resume)
    if int(os.environ.get("RANK", 0)) and int(os.environ.get("WORLD_SIZE", 1)) > 1:
        train(config, resume=resume)  # under torchrun, the first process speaks for all
        return
    quoted = as_typed(home)
    with closing(Display(config)) as display:
        display.measure_baselines()
        say(f"Training {config.env_id} in {home}. Ctrl-C saves and stops.{_task(config)}")
        try:
            train(config, progress=display, resume=resume)
        except (KeyboardInterrupt, SystemExit):
            display.close()
            if Path(home, CHECKPOINT_NAME).expanduser().exists():
                say(f"\nTo go on: {program} --resume {quoted}", or_stderr=True)
            raise
    say(f"Saved {CHECKPOINT_NAME}, curve.png and TensorBoard logs in {home}")
    say(f"Next: ocean evaluate {quoted}, or ocean watch {quoted}")


def _task(config: Config) -> str:
    def listed(title: str, arguments: dict[str, Any]) -> str:
        words = ", ".join(f"{name}={describe(value)}" for name, value in arguments.items())
        return f"\n{title}: {words}" * bool(words)

    return listed("Its arguments", config.env_args) + listed("In evaluation", config.eval_args)
