"""A checkpoint as a file: written whole, checked as it is read, and never able to run code."""

import io
import os
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch.torch_version import TorchVersion

from ocean_envs.files import CHECKPOINT_NAME, write_whole
from ocean_envs.registry import rules_for
from ocean_envs.training.settings.config import SETTINGS, Config

from .data import with_data, without_data
from .foreign_code import refuse_foreign_code
from .migrations import upgraded

CHECKPOINT_VERSION = 4
KEYS = (
    "config",
    "steps",
    "seconds",
    "history",
    "learners",
    "league",
    "frozen",
    "skips_waiting",
    "sources",
)

PathLike = str | os.PathLike[str]


def checkpoint_path(path: PathLike) -> Path:
    """Takes a checkpoint or its run's folder."""
    path = Path(path).expanduser()
    return path / CHECKPOINT_NAME if path.is_dir() else path


def write_checkpoint(state: dict[str, Any], path: PathLike) -> None:
    state, data = without_data(state | {"version": CHECKPOINT_VERSION}, Path(path)), io.BytesIO()
    torch.save(state, data)  # not to the file: it would hide the cause of a failed write
    write_whole(Path(path), data.getvalue())


def read_checkpoint(path: PathLike) -> dict[str, Any]:
    """Takes a checkpoint or its run's folder."""
    return as_config(_read(path))


def frozen_state(path: PathLike) -> dict[str, Any]:
    """As much of a checkpoint as playing needs."""
    state = _read(path)
    state |= {"history": [], "league": {"updates": 0, "versions": []}}
    state["config"] |= {"algorithm": None, "algorithm_args": {}}
    state["learners"] = {name: {"policy": own["policy"]} for name, own in state["learners"].items()}
    return state


def as_config(state: dict[str, Any]) -> dict[str, Any]:
    """A stored checkpoint with its settings as a Config."""
    settings = {name: value for name, value in state["config"].items() if name in SETTINGS}
    return state | {"config": Config(**settings)}


def _read(path: PathLike) -> dict[str, Any]:
    if TorchVersion(torch.__version__) < "2.10":
        raise ImportError(
            f"under PyTorch {torch.__version__} a checkpoint can run code as it opens "
            "(CVE-2026-24747). Upgrade to PyTorch 2.10 or later"
        )
    path = checkpoint_path(path)
    if not path.exists():
        raise FileNotFoundError(f"there is no checkpoint {str(path)!r}")
    with path.open("rb") as file:
        try:
            state = torch.load(_verified(file), map_location="cpu", weights_only=True)
            version = int(state["version"])
        except Exception as error:  # both readers have many ways to fail on a damaged file
            raise ValueError(f"{path} is damaged, or is not a checkpoint") from error
    if version > CHECKPOINT_VERSION:
        raise ValueError(f"{path} has format {version}; this Ocean reads {CHECKPOINT_VERSION}")
    try:
        state = upgraded(state)
        state |= {name: state[name] for name in KEYS}
    except KeyError as error:
        whole = f"a whole checkpoint of format {version}"
        raise ValueError(f"{path} is not {whole}: it has no {error.args[0]}") from None
    _choose_rules(state, path)
    refuse_foreign_code(state, path)
    return with_data(state, path)


def _choose_rules(state: dict[str, Any], path: Path) -> None:
    if "env_id" in state["config"]:
        state["config"]["env_id"] = rules_for(state["config"]["env_id"], path)
    for frozen in state.get("frozen", {}).values():
        _choose_rules(frozen, path)


def _verified(file: Any) -> io.BytesIO:
    """A checkpoint is a zip file, but PyTorch skips its checksums and trusts its headers.

    So it gets a new archive, of only what passed them.
    """
    sound = io.BytesIO()
    with zipfile.ZipFile(file) as archive, zipfile.ZipFile(sound, "w") as copy:
        for entry in archive.infolist():
            copy.writestr(entry.filename, archive.read(entry))
    sound.seek(0)
    return sound
