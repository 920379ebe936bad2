"""``ocean train``"""

import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ocean_envs.commands.display import Display, say
from ocean_envs.commands.periods import periods
from ocean_envs.commands.train_flags import grouped, manual, read_flags, take_sources
from ocean_envs.core.config import describe
from ocean_envs.evaluation.envs import full_id
from ocean_envs.files import as_typed
from ocean_envs.training import Config, train
from ocean_envs.training.resuming import starting_config
from ocean_envs.training.runs.checkpoints import CHECKPOINT_NAME, read_checkpoint
from ocean_envs.training.runs.folders import new_folder, refuse_to_overwrite
from ocean_envs.training.settings.files import sources

_HELP = ("-h", "--help")


def parse_flags(words: Sequence[str]) -> tuple[Config, Path | None]:
    """The config, and the run to resume."""
    given = take_sources(flags := grouped(words))
    values = read_flags(flags, _named(**given))
    env_id, settings, resume = (given.pop(name, None) for name in ("env_id", "settings", "resume"))
    return starting_config(env_id, settings, resume, given | values), resume and Path(resume)


def _named(env_id: Any, settings: Any = None, resume: Any = None, **classes: Any) -> dict[str, Any]:
    """The game and the classes, whose flags there are."""
    if resume is None:
        return {"env_id": Config.env_id} | sources(env_id, settings, classes)[0]
    env_id = env_id and full_id(env_id)  # a file's rules come before the run's
    saved = read_checkpoint(resume)["config"]
    return vars(saved) | classes | {"env_id": env_id or full_id(saved.env_id)}


def main(words: list[str]) -> int:
    if {*_HELP} & {*words}:
        flags = manual(_named(**take_sources(grouped([x for x in words if x not in _HELP]))))
        usage = "usage: ocean train [GAME] [FLAGS]"
        print(f"{usage}\n\nGAME is a name, a file or any Gymnasium id.\n{flags}")
        return 0
    config, resume = parse_flags(words)
    home = config.run_dir or new_folder(config.env_id)
    config = replace(config, run_dir=home)
    refuse_to_overwrite(config, resume)
    if int(os.environ.get("RANK", 0)) and int(os.environ.get("WORLD_SIZE", 1)) > 1:
        train(config, resume=resume)  # under torchrun, the first process speaks for all
        return 0
    quoted = as_typed(home)
    with closing(Display(config)) as display:
        display.measure_baselines()
        say(f"Training {config.env_id} in {home}. Ctrl-C saves and stops.{_task(config)}")
        if said := periods(config):
            say(said)
        try:
            train(config, progress=display, resume=resume)
        except (KeyboardInterrupt, SystemExit):
            display.close()
            if Path(home, CHECKPOINT_NAME).expanduser().exists():
                say(f"\nTo go on: ocean train --resume {quoted}", or_stderr=True)
            raise
    say(f"Saved {CHECKPOINT_NAME}, curve.png and TensorBoard logs in {home}")
    say(f"Next: ocean evaluate {quoted}, or ocean watch {quoted}")
    return 0


def _task(config: Config) -> str:
    def listed(title: str, arguments: dict[str, Any]) -> str:
        words = ", ".join(f"{name}={describe(value)}" for name, value in arguments.items())
        return f"\n{title}: {words}" * bool(words)

    return listed("Its arguments", config.env_args) + listed("In evaluation", config.eval_args)
