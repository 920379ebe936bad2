"""A batch of observations of any space: as a tree of tensors, and as one array for storing."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from ocean_envs.core.spaces import leaves


def nested(space: Any, parts: Iterator[Any]) -> Any:
    """The reverse of ``leaves``."""
    if isinstance(space, spaces.Dict):
        return {key: nested(part, parts) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(nested(part, parts) for part in space)
    return next(parts)


def check_space(space: Any) -> None:
    simple = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    for leaf, _ in leaves(space):
        if isinstance(leaf, spaces.Text):
            raise ValueError("this batch has text in its observations: ask it for a form without")
        if not isinstance(leaf, simple):
            raise ValueError(f"observations must be made of boxes and choices, not {leaf}")


class Packing:
    """Lays each row's parts side by side, as bytes. Doubles become float32, as networks take."""

    def __init__(self, space: Any) -> None:
        self.space, self.nests = space, space.shape is None
        self.shapes = [leaf.shape for leaf, _ in leaves(space)]
        types = [np.float32 if leaf.dtype.kind == "f" else leaf.dtype for leaf, _ in leaves(space)]
        self.types = [torch.from_numpy(np.empty(0, each)).dtype for each in types]
        fields = [("", *each) for each in zip(types, self.shapes, strict=True)]
        self.struct: Any = np.dtype(fields, align=True)

    def pack(self, obs: Any) -> np.ndarray:
        if not self.nests:
            return np.asarray(obs, self.struct[0].base)
        parts = [part for _, part in leaves(self.space, obs)]
        rows = np.zeros(len(parts[0]), self.struct)
        for name, part in zip(self.struct.names, parts, strict=True):
            rows[name] = part
        return rows.view(np.uint8).reshape(len(rows), -1)

    def unpack(self, packed: Tensor) -> Any:
        """Views of it, with the same leading axes."""
        if not self.nests:
            return packed
        parts = (
            packed[..., start : start + field.itemsize]
            .view(kind)
            .view((*packed.shape[:-1], *shape))
            for (field, start), kind, shape in zip(
                self.struct.fields.values(), self.types, self.shapes, strict=True
            )
        )
        return nested(self.space, parts)

    def blank(self) -> np.ndarray:
        """One packed row of zeros."""
        if self.nests:
            return np.zeros(self.struct.itemsize, np.uint8)
        return np.zeros(self.shapes[0], self.struct[0].base)


def take(batch: Any, rows: Any) -> Any:
    """Some rows of an array, or of a dict or tuple of them."""
    if isinstance(batch, np.ndarray):
        return batch[rows] if isinstance(rows, slice) else batch.take(rows, 0)
    if isinstance(batch, dict):
        return {key: take(part, rows) for key, part in batch.items()}
    return tuple(take(part, rows) for part in batch)
