"""Plays the files that ``ocean export`` writes, with no PyTorch. The trained players lie here.

``NAME.onnx`` is the player of the id with that short name, and ``NAME.json`` has the settings that
trained it. Where roles have policies of their own, each is a file ``NAME-POLICY.onnx``.
"""

import glob
import os
from pathlib import Path
from typing import Any

from ocean_envs import registry
from ocean_envs.core.config import describe
from ocean_envs.core.extras import require

from .network import Metadata, Network
from .policy import Arrays, Policy

__all__ = ["Metadata", "Network", "Policy", "files", "load", "shipped"]

FOLDER = Path(__file__).parent


class OnnxPolicy(Policy):
    """A :class:`Policy` that runs its networks itself, on one thread."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._sessions = [_session(network) for network in self.networks]

    def __call__(self, obs: Any, info: dict[str, Any], first: Any) -> Any:
        """The actions of a batch. ``first`` marks the rows whose episode has just begun."""
        each = zip(self.networks, self._sessions, self.feeds(obs, info, first), strict=True)
        return self.act(
            [feeds and _run(network, session, feeds) for network, session, feeds in each]
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_sessions": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _sessions=[_session(each) for each in state["networks"]])

    def __copy__(self) -> "OnnxPolicy":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        twin.forget()
        return twin


def load(
    source: str | os.PathLike[str], greedy: bool | None = None, seed: int | None = None
) -> OnnxPolicy:
    """A game's trained player or an exported file, as a function ``(obs, info, first)``.

    ``greedy`` takes the likeliest action, and by default follows the run's ``eval_greedy``.
    ``seed`` is for the draws of one that samples.
    """
    return OnnxPolicy(read(source), greedy, seed, shipped=not is_file(source))


def read(source: str | os.PathLike[str]) -> list[Network]:
    return [Network(path.read_bytes(), str(path)) for path in files(source)]


def is_file(source: Any) -> bool:
    """Whether this, in the place of a game or a player, names an exported file."""
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".onnx"


def files(source: str | os.PathLike[str]) -> list[Path]:
    """Those of a game's trained player, or those that ``ocean export`` wrote for this path."""
    if is_file(source):
        if not (found := _written_for(Path(source).expanduser())):
            raise FileNotFoundError(f"there is no file {str(source)!r}")
        return found
    if not isinstance(source, str):
        raise TypeError(f"expected a game or an .onnx file, not {describe(source)}")
    entry = registry.find(source)
    if found := _shipped_for(entry):
        return found
    kin = dict.fromkeys(each.name for each in _with_players(registry.family_of(entry)))
    others = f" These of its family have one: {', '.join(kin)}." if kin else ""
    raise ValueError(f"{entry.id} has no trained player.{others} `ocean train` makes one")


def shipped() -> list[registry.Registration]:
    """The latest version of each id that has a trained player."""
    latest = registry.short_names()
    return _with_players([each for each in registry.all_ids() if latest[each.name] == each])


def _with_players(entries: list[registry.Registration]) -> list[registry.Registration]:
    names = " ".join(os.listdir(FOLDER))  # spares a search for each of thousands of ids
    return [each for each in entries if each.name in names and _shipped_for(each)]


def _shipped_for(entry: registry.Registration) -> list[Path]:
    ours = entry.id.startswith("Ocean/")  # another package's game may have the same short name
    return _written_for(FOLDER / f"{entry.name}.onnx") if ours else []


def _written_for(path: Path) -> list[Path]:
    """The file itself, or else the one with its name for each of a run's policies."""
    if path.is_file():
        return [path]
    return [
        each
        for each in sorted(path.parent.glob(f"{glob.escape(path.stem)}-*{path.suffix}"))
        if each.stem == f"{path.stem}-{Network(each.read_bytes(), str(each)).metadata.policy}"
    ]


def _session(network: Network) -> Any:
    onnxruntime = require("onnxruntime", "play")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # errors are raised anyway
    try:
        return onnxruntime.InferenceSession(network.model, options, ["CPUExecutionProvider"])
    except Exception as error:  # its errors have no other base
        raise ValueError(f"onnxruntime cannot open {network.name}: {error}") from None


def _run(network: Network, session: Any, feeds: Arrays) -> Arrays:
    try:
        return dict(zip(network.outputs, session.run(network.outputs, feeds), strict=True))
    except Exception as error:
        raise ValueError(f"{network.name} fails on these observations: {error}") from None
