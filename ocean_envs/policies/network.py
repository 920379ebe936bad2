"""One exported file: what it takes and gives, and what it says of itself.

A file declares only the outputs that a deployed policy needs. The logits and the value are named
tensors inside it, which :class:`Network` declares too. That, and reading the inputs, takes a few
fields of Protocol Buffers' wire format, and so no package that a browser would have to load.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ocean_envs.core.spaces import choices_of
from ocean_envs.registry import rules_for

FORMAT, KEY = 1, "ocean"
INNER = ("logits", "mean", "spread", "value")
BESIDE_OBSERVATIONS = ("action_mask", "acting", "memory")

# The numbers of fields and of types in onnx.proto.
_GRAPH, _METADATA, _NODE, _INPUT, _OUTPUT, _NODE_OUTPUT = 7, 14, 1, 11, 12, 2
_TYPES = dict(enumerate(["f4", "u1", "i1", "u2", "i2", "i4", "i8", None, "?", "f2", "f8", "u4"], 1))
_TYPES[13] = "u8"


@dataclass(frozen=True)
class Metadata:
    """A run's task, and how its policy plays. The first release wrote only the ``env_id``."""

    env_id: str
    env_args: dict[str, Any] = field(default_factory=dict)
    eval_args: dict[str, Any] = field(default_factory=dict)
    eval_envs: int | None = None
    eval_steps: int = 1000
    eval_limit: int = 10_000
    measure: str | None = None
    num_envs: int = 256
    #: Arguments that the run had and the file has not, such as a user's data.
    withheld: tuple[str, ...] = ()
    greedy: bool = True
    #: The discount of the return that ``value`` predicts.
    gamma: float | None = None
    #: Its name within the run.
    policy: str | None = None
    #: The roles and agents that it plays, or None for every seat.
    plays: tuple[str, ...] | None = None
    #: Whether a row's memory stands still while it waits for its turn.
    skips_waiting: bool = False
    #: From :func:`described`.
    actions: dict[str, Any] | None = None

    def as_json(self) -> str:
        return json.dumps({"format": FORMAT} | asdict(self))


class Tensor(NamedTuple):
    dtype: np.dtype[Any]
    #: Of one row.
    shape: tuple[int, ...]


class Network:
    """``model`` is the file for a runtime to open, with all of ``outputs`` declared."""

    def __init__(self, data: bytes, name: str = "the file") -> None:
        try:
            (graph,) = _fields(data, _GRAPH)
            notes = {_text(each, 1): _text(each, 2) for each in _fields(data, _METADATA)}
            self.inputs, declared = _tensors(graph, _INPUT), _tensors(graph, _OUTPUT)
            self.action = declared["action"]
            said: Any = json.loads(notes[KEY]) if KEY in notes else {"env_id": notes["env_id"]}
            known = said.keys() & {each.name for each in fields(Metadata)}
            self.metadata = Metadata(**{key: _with_tuples(said[key]) for key in known})
            made = {bytes(n) for node in _fields(graph, _NODE) for n in _fields(node, _NODE_OUTPUT)}
            later = said.get("format", 0) > FORMAT
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ValueError(f"{name} is damaged, or is not a file of `ocean export`") from None
        if later:
            raise ValueError(f"{name} has format {said['format']}; this Ocean reads {FORMAT}")
        self.metadata = replace(self.metadata, env_id=rules_for(self.metadata.env_id, name))
        drawn = ["logits"] if "choices" in (self.metadata.actions or ()) else ["mean", "spread"]
        inner = [inner_name(each, self.inputs) for each in (*drawn, "value") if KEY in notes]
        inner = [each for each in inner if each.encode() in made]
        self.name, self.outputs = name, [*dict.fromkeys([*declared, *inner])]
        self.memory_size = self.inputs["memory"].shape[0] if "memory" in self.inputs else 0
        # Two messages, one after the other, are read as their merge.
        floats = _field(2, _field(1, b"\x08\x01"))
        more = (_field(1, each.encode()) + floats for each in inner if each not in declared)
        self.model = bytes(data) + _field(_GRAPH, b"".join(_field(_OUTPUT, each) for each in more))

    @property
    def observations(self) -> dict[str, Tensor]:
        return {name: each for name, each in self.inputs.items() if name not in BESIDE_OBSERVATIONS}

    def misfit(self, observations: Any, actions: Any) -> str | None:
        """Why it cannot play with these spaces, if it cannot."""
        ours = {name: each.shape for name, each in self.observations.items()}
        theirs = {name: part.shape for name, part in by_input(observations).items()}
        if ours != theirs:
            return f"takes observations of the shape {ours}, and the game gives {theirs}"
        for name, part in by_input(observations).items():
            if (dtype := self.inputs[name].dtype).kind != "f" == part.dtype.kind:
                return f"takes {name} as {dtype}, and the game gives {part.dtype}"
        own, wanted = self.metadata.actions, described(actions)
        alike = (self.action.dtype.kind == "f") == ("low" in wanted)
        if not alike or self.action.shape != actions.shape or own not in (None, wanted):
            return f"has other actions than the game's {actions}"
        return None


def inner_name(name: str, inputs: Any) -> str:
    """The tensor for one of ``INNER``, which gives way to an observation's key of that name."""
    return f"{KEY}.{name}" if name in inputs else name


def by_input(tree: Any, path: str = "") -> dict[str, Any]:
    """The parts of a space or of observations: ``obs``, a Dict's keys, or ``obs_0`` and so on."""
    if isinstance(tree, Mapping):
        inner = {f"{path}_{key}" if path else str(key): part for key, part in tree.items()}
    elif isinstance(tree, tuple | spaces.Tuple):
        inner = {f"{path or 'obs'}_{place}": part for place, part in enumerate(tree)}
    else:
        return {path or "obs": tree}
    return {name: leaf for key, part in inner.items() for name, leaf in by_input(part, key).items()}


def described(actions: Any) -> dict[str, Any]:
    """An action space in built-in types."""
    if choices := choices_of(actions):
        own = {"choices": choices, "start": np.ravel(getattr(actions, "start", 0)).tolist()}
    else:
        own = {"low": actions.low.ravel().tolist(), "high": actions.high.ravel().tolist()}
    return _with_tuples(own | {"dtype": actions.dtype.name})


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value


def _tensors(graph: Any, number: int) -> dict[str, Tensor]:
    found = {}
    for each in _fields(graph, number):
        tensor = _only(_only(each, 2), 1)
        _, *sizes = _fields(_only(tensor, 2), 1)
        shape = tuple(_only(size, 1) for size in sizes)
        found[_text(each, 1)] = Tensor(np.dtype(_TYPES[_only(tensor, 1)]), shape)
    return found


def _fields(message: Any, number: int) -> Iterator[Any]:
    """The values of one field of a message: whole numbers, or views of bytes."""
    view, at = memoryview(message), 0
    while at < len(view):
        key, at = _varint(view, at)
        if key & 7 == 0:
            value, at = _varint(view, at)
        else:
            size, at = _varint(view, at) if key & 7 == 2 else ({1: 8, 5: 4}[key & 7], at)
            if at + size > len(view):
                raise ValueError("it is cut short")
            value, at = view[at : at + size], at + size  # type: ignore[assignment]
        if key >> 3 == number:
            yield value


def _only(message: Any, number: int) -> Any:
    (value,) = _fields(message, number)
    return value


def _text(message: Any, number: int) -> str:
    return b"".join(_fields(message, number)).decode()


def _varint(view: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for place, byte in enumerate(view[at : at + 10]):
        value |= (byte & 127) << 7 * place
        if byte < 128:
            return value, at + place + 1
    raise ValueError("a number does not end")


def _field(number: int, content: bytes) -> bytes:
    head, size = [number << 3 | 2], len(content)
    while size > 127:
        head, size = [*head, size & 127 | 128], size >> 7
    return bytes([*head, size]) + content
