"""The class that every encoder extends, Ocean's own and a user's."""

import copy
import traceback
from typing import Any

import numpy as np
import torch
from gymnasium import Space
from gymnasium.spaces import Dict, Tuple
from gymnasium.vector.utils import batch_space
from torch import Tensor, nn

from ocean_envs.core.config import describe
from ocean_envs.training.settings.classes import Extensible, find_class
from ocean_envs.training.settings.config import Config

from .observations import Packing


class Encoder(nn.Module, Extensible):
    """A policy's first layers: from the game's observations to ``width`` numbers for each row.

    ``space`` is one row's observation space, and ``width`` the first of the ``hidden`` widths.
    Further keywords of a subclass's ``__init__`` are settings. The activation, the other hidden
    layers, any memory and the heads follow it.
    """

    _setting, _given_arguments = "encoder", 2
    _wide = False  # whether its own `_encode` gains from bfloat16

    def __init__(self, space: Space, width: int) -> None:
        super().__init__()
        self.space: Any = space
        self.width = width
        self._packing = Packing(space)

    def forward(self, obs: Any) -> Tensor:
        """Gives (rows, width). ``obs`` is a tensor as the game gives it, or a dict or tuple."""
        raise NotImplementedError(f"{type(self).__name__} needs a method forward(self, obs)")

    # Training calls `forward` in two halves, so that the first is done once for all epochs.

    def _prepare(self, obs: Any) -> np.ndarray:
        """A batch from the game as a rollout stores it."""
        return self._packing.pack(obs)

    def _encode(self, prepared: Tensor, dtype: torch.dtype) -> Tensor:
        # A copy, because `obs /= 255` would change the rollout.
        return self(self._packing.unpack(prepared.clone())).to(dtype)

    @property
    def _keeps_observations(self) -> bool:
        """Whether ``_prepare`` gives what :class:`Packing` does, in whatever shape."""
        return True


def users_encoder(config: Config, space: Space, width: int) -> Encoder:
    """The encoder that the settings name, once it has been tried on a small batch."""
    name, batch = str(config.encoder), batch_space(copy.deepcopy(space), rows := 3 + (width == 3))
    batch.seed(0)
    kind, doing = find_class("encoder", name), f"is made as {name.rpartition(':')[2]}(space, width)"
    try:
        encoder = kind(space, width, **config.encoder_args)
        if not hasattr(encoder, "_packing"):
            raise TypeError("its __init__ must call super().__init__(space, width)")
        doing = f"reads {rows} rows of {_briefly(space)}"
        with torch.no_grad():
            out = encoder.eval()(
                encoder._packing.unpack(torch.tensor(encoder._packing.pack(batch.sample())))
            )
    except Exception as error:
        raise ValueError(
            f"the encoder {name} fails as it {doing}{explained(error, kind)}"
        ) from error
    if not (isinstance(out, Tensor) and out.shape == (rows, width) and out.is_floating_point()):
        found = f"{out.dtype} {tuple(out.shape)}" if isinstance(out, Tensor) else describe(out)
        raise ValueError(
            f"the encoder {name} must give floats of the shape (rows, width), here {rows, width}, "
            f"not {found}. End it with a layer such as torch.nn.Linear(..., width)"
        )
    return encoder


def _briefly(space: Space) -> str:
    """Without the bounds, which can fill a screen."""
    if isinstance(space, Dict):
        return "{" + ", ".join(f"{key!r}: {_briefly(part)}" for key, part in space.items()) + "}"
    if isinstance(space, Tuple):
        return f"({', '.join(map(_briefly, space))})"
    return f"{space.dtype} {space.shape}"


def explained(error: BaseException, kind: type) -> str:
    """The error, with the last line of the user's own file that led to it."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_globals.get("__name__") == kind.__module__]
    return "".join(f", in line {line}" for line in lines[-1:]) + f": {error}"
