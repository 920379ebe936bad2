"""Logs to Weights & Biases, beside TensorBoard."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ocean_envs.core.extras import require

#: Left to itself, wandb also sends the command line with its paths, the machine's name, the git
#: remote, the installed packages and all that is printed.
_PRIVATE = {
    "x_disable_meta": True,
    "x_disable_stats": True,  # they carry the machine's name
    "x_save_requirements": False,
    "disable_git": True,
    "save_code": False,
    "console": "off",
    "host": "ocean",
}


@contextmanager
def tracked(
    project: str, folder: str | Path | None, settings: dict[str, Any], axis: str, **naming: Any
) -> Iterator[Callable[[dict[str, Any]], None]]:
    """One run there, as a function that logs a row. Its charts go by the rows' ``axis``."""
    wandb = require("wandb", "wandb")
    home = Path(folder).expanduser() if folder else None
    try:
        private = wandb.Settings(reinit="create_new", **_PRIVATE)
        run = wandb.init(project=project, dir=home, config=settings, settings=private, **naming)
    except wandb.Error as error:
        raise ValueError(f"Weights & Biases: {error}") from None
    run.define_metric("*", step_metric=axis)
    failed = True
    try:
        yield lambda row: run.log({k: v for k, v in row.items() if not isinstance(v, list)})
        failed = False
    finally:
        run.finish(exit_code=int(failed))
