"""Ocean's own encoders: a first layer for each kind of observation.

``_prepare`` turns a batch from the game into what a rollout stores, in as few bytes as it can, and
``_traced`` does the same in PyTorch alone. ``_encode`` takes the result of either.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces
from torch import Tensor, nn
from torch.nn import functional

from ocean_envs.core.spaces import leaves
from ocean_envs.training.kernels import cpu
from ocean_envs.training.settings.config import Config
from ocean_envs.training.settings.needs import MOST_TILE_CODES, is_image

from .encoder import Encoder
from .layers import Moments, linear, runs_on_cpu

MOST_PAIRED_CODES = 16  # so that a pair fits a byte. In pairs, higher codes count as the last
MOST_WEIGHTS = 2**28  # in a first layer
BAD_CODE = "an observation holds a tile code that is outside its space"


def make_encoder(config: Config, space: Space, width: int) -> Encoder:
    kind: Any = PartsEncoder
    if isinstance(space, spaces.Box | spaces.Discrete):
        kind = PixelEncoder if is_image(space) else FlatEncoder
        kind = SparseEncoder if config.sparse else PairsEncoder if config.tile_pairs else kind
    return kind(space, width, config)


def centre_and_reach(box: Any) -> tuple[np.ndarray, np.ndarray]:
    """The middle and half the width of each entry's bounds, or 0 and 1 where it has none."""
    low, high = box.low.ravel().astype(float), box.high.ravel().astype(float)
    bounded = (low > -1e9) & (high < 1e9) & (low < high)
    low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
    return (high + low) / 2, (high - low) / 2


def _check_size(inputs: int, width: int) -> None:
    if inputs * width > MOST_WEIGHTS:
        raise ValueError(
            f"a first layer of {inputs:,} by {width:,} is over {MOST_WEIGHTS:,} weights"
        )


def _aligned(x: Tensor, matrix: Tensor, bias: Tensor) -> Tensor:
    """``x @ matrix + bias``, padded to the multiple of 8 that a GPU's matrix units need."""
    if x.is_cuda and (extra := -len(matrix) % 8):
        x, matrix = functional.pad(x, (0, extra)), functional.pad(matrix, (0, 0, 0, extra))
    return torch.addmm(bias.to(x.dtype), x, matrix.to(x.dtype))


class _BuiltIn(Encoder):
    _keeps_observations = False
    #: How the entries that are no codes are scaled, if there are any.
    scalars: str | None = None

    def forward(self, obs: Any) -> Tensor:
        return self._encode(self._traced(obs), torch.float32)

    def _traced(self, obs: Any) -> Tensor:
        raise NotImplementedError


class FlatEncoder(_BuiltIn):
    """The first layer, for tile codes followed by scalars. Either part may be empty."""

    def __init__(self, space: Space, width: int, config: Config, box: Any = None) -> None:
        """``box`` is the space of what a subclass makes of an observation."""
        super().__init__(space, width)
        box, self.start, most_code = space if box is None else box, 0, 255
        if isinstance(box, spaces.Discrete):
            self.start, most_code = int(box.start), int(box.n) - 1
            box, config = spaces.Box(0, most_code, (1,), np.int64), replace(config, num_tiles=1)
        low, high = box.low.ravel(), box.high.ravel()
        small = box.dtype.kind in "iu" and low.min() >= 0 and high.max() < MOST_TILE_CODES
        tiles = low.size * bool(small or config.tile_tables or config.tile_features)
        self.tiles = tiles = tiles if config.num_tiles is None else config.num_tiles
        if tiles > low.size or not all(low[:tiles] >= 0) or not all(high[:tiles] <= most_code):
            raise ValueError(f"{box} does not begin with {tiles} tile codes from 0 to 255")
        codes = high[:tiles].astype(np.int64) + 1
        self.codes, tables = int(codes.max(initial=0)), config.tile_tables
        self.features = len(tables) or config.tile_features
        _check_size(tiles * max(self.codes, self.features) + low.size, width)
        if any(len(table) < self.codes for table in tables):
            raise ValueError(f"each of tile_tables needs whole numbers for all {self.codes} codes")
        if tiles:
            self._add_tiles(np.full(tiles, self.codes) if self.features else codes, tables)
        centre, reach = (part[tiles:] for part in centre_and_reach(box))
        self.scalars = config.scalars if centre.size else None
        if self.scalars:
            self.moments = Moments(centre, reach**2)
            self.scalar_layer = nn.Linear(centre.size, width)
        as_it_is = box.dtype == (np.float32 if self.scalars else np.uint8)
        self._keeps_observations = box is space and as_it_is

    def _add_tiles(self, codes: np.ndarray, tables: Any) -> None:
        """``codes`` has the number of codes at each place."""
        inputs, width, self.fixed = self.tiles * self.features, self.width, bool(tables)
        if tables:
            table = torch.tensor([each[: self.codes] for each in tables], dtype=torch.float32).T
            self.tile_table = nn.Buffer(table, persistent=False)
            self.tile_layer = nn.Linear(inputs, width)
        elif self.features:
            table = nn.init.orthogonal_(torch.empty(self.codes, self.features))
            self.tile_table = nn.Parameter(table)  # type: ignore[assignment]
            self.place_weight = nn.Parameter(torch.randn(inputs, width) / math.sqrt(self.tiles))
            self.tile_bias = nn.Parameter(torch.zeros(width))
        else:
            weight = torch.randn(int(codes.sum()), width) / math.sqrt(self.tiles)
            self.one_hot_weight = nn.Parameter(weight)
            self.tile_bias = nn.Buffer(torch.zeros(width), persistent=False)  # type: ignore
        starts = torch.tensor(codes.cumsum() - codes, dtype=torch.int32)
        self.first_code = nn.Buffer(starts.clone(), persistent=not tables)
        # A checkpoint's copy of these would be trusted as indices.
        self.starts = nn.Buffer(starts, persistent=False)
        self.counts, self.even = codes.astype(np.uint64), bool((codes == self.codes).all())

    def tile_weights(self) -> tuple[Tensor, Tensor]:
        """The tiles' weight and bias. Without features, the weight has a row for each code."""
        if self.fixed:
            return self.tile_layer.weight, self.tile_layer.bias
        return self.place_weight if self.features else self.one_hot_weight, self.tile_bias

    def by_place(self, weight: Tensor) -> Tensor:
        """That weight or its gradient, viewed as (tiles, features, width)."""
        if self.fixed:
            return weight.view(-1, self.features, self.tiles).permute(2, 1, 0)
        return weight.view(self.tiles, self.features, -1)

    def _prepare(self, obs: np.ndarray) -> np.ndarray:
        obs = self._flat(obs)
        if self.tiles and obs.dtype != np.uint8:
            codes = obs[:, : self.tiles]
            if not (codes.min() >= 0 and codes.max() < self.codes):
                raise ValueError(BAD_CODE)
            if not self.scalars:
                obs = obs.astype(np.uint8 if self.codes <= 256 else np.int32)
        return obs if obs.dtype in (np.uint8, np.int32, np.float32) else obs.astype(np.float32)

    def _flat(self, obs: Any) -> Any:
        return (obs - self.start if self.start else obs).reshape(obs.shape[0], -1)

    _traced = _flat

    def _encode(self, obs: Tensor, dtype: torch.dtype) -> Tensor:
        if self.tiles:
            out = self._of_tiles((obs[:, : self.tiles] if self.scalars else obs).long(), dtype)
        if not self.scalars:
            return out
        scalars = (obs[:, self.tiles :] if self.tiles else obs).float()
        if self.scalars == "normalize":
            scale = (self.moments.variance + 1e-8).rsqrt()
            scalars = (scalars - self.moments.mean).mul_(scale).clamp_(-10, 10)
        of_scalars = linear(self.scalar_layer, scalars.to(dtype))
        return out + of_scalars if self.tiles else of_scalars

    def _of_tiles(self, codes: Tensor, dtype: torch.dtype) -> Tensor:
        on_cpu = runs_on_cpu(codes)  # a GPU would have to wait for the check
        if on_cpu and (codes.numpy().view(np.uint64) >= self.counts).any():  # or below 0
            raise ValueError(BAD_CODE)
        matrix, bias = self.tile_weights()
        # An export keeps the table apart from the places' weights: their product is far larger.
        if self.features and (self.codes > MOST_TILE_CODES or torch.compiler.is_compiling()):
            inputs = functional.embedding(codes, self.tile_table).flatten(1).to(dtype)
            return _aligned(inputs, self.by_place(matrix).flatten(0, 1), bias)
        if self.features:  # a place's weight for a code is its weights for that code's features
            matrix = (self.tile_table @ self.by_place(matrix)).flatten(0, 1)
        if self.even and self.codes <= MOST_TILE_CODES:  # matrix units beat look-ups at this size
            matrix = functional.pad(matrix.to(dtype), (0, 0, 0, -len(matrix) % 8))
            one_hot = matrix.new_zeros(codes.shape[0], len(matrix))
            return torch.addmm(bias.to(dtype), one_hot.scatter_(1, codes + self.starts, 1), matrix)
        picks = codes + self.starts
        out = (
            functional.embedding_bag(picks, matrix, mode="sum") if on_cpu else matrix[picks].sum(1)
        )
        return (out + bias).to(dtype)


class PairsEncoder(FlatEncoder):
    """For a board: each two neighbours make one code, so their relation takes no unit to find."""

    def __init__(self, box: Any, width: int, config: Config) -> None:
        line, cells = config.tile_pairs, math.prod(box.shape)
        coded = isinstance(box, spaces.Box) and box.dtype.kind in "iu" and box.low.min() >= 0
        if not coded or cells % line or cells < 2:
            raise ValueError(
                f"tile_pairs needs a board of tile codes in lines of {line}, not {box}"
            )
        board = np.arange(cells).reshape(-1, line)
        self.ones = np.concatenate([board[:, :-1].ravel(), board[:-1].ravel()])
        self.others = np.concatenate([board[:, 1:].ravel(), board[1:].ravel()])
        self.highest = int(box.high.max())
        self.kinds = min(self.highest + 1, MOST_PAIRED_CODES)
        pairs = spaces.Box(0, self.kinds**2 - 1, self.ones.shape, np.uint8)
        super().__init__(box, width, replace(config, tile_pairs=0, num_tiles=len(self.ones)), pairs)

    def _prepare(self, obs: np.ndarray) -> np.ndarray:
        if not (obs.min() >= 0 and obs.max() <= self.highest):
            raise ValueError(BAD_CODE)
        cells = np.minimum(obs.reshape(len(obs), -1).T, self.kinds - 1, order="C").astype(np.uint8)
        return (cells[self.ones] * self.kinds + cells[self.others]).T

    def _traced(self, obs: Tensor) -> Tensor:
        cells = obs.reshape(obs.shape[0], -1).long().clamp(max=self.kinds - 1)
        return cells[:, torch.tensor(self.ones)] * self.kinds + cells[:, torch.tensor(self.others)]


class PartsEncoder(FlatEncoder):
    """For tuples, dicts and lists of choices: boxes stay numbers, and choices become one-hot."""

    def __init__(self, space: Space, width: int, config: Config) -> None:
        for_tiles = config.tile_features, config.tile_tables, config.tile_pairs, config.num_tiles
        if config.sparse or any(for_tiles):
            raise ValueError(f"sparse and the settings for tiles need a Box, not {space}")
        super().__init__(space, width, replace(config, num_tiles=0), spaces.flatten_space(space))

    def _prepare(self, obs: Any) -> np.ndarray:
        return self._traced(obs).numpy()

    def _traced(self, obs: Any) -> Tensor:
        columns = []
        for space, part in leaves(self.space, obs):
            part = part if isinstance(part, Tensor) else torch.tensor(part)
            part = part.reshape(part.shape[0], -1)
            if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
                counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
                for place, (low, count) in enumerate(
                    zip(np.ravel(space.start), counts, strict=True)
                ):
                    columns.append(part[:, place, None].long() == torch.arange(count) + int(low))
            else:
                columns.append(part)
        return torch.cat([column.float() for column in columns], 1)


class _Pooling(_BuiltIn):
    """Takes images with their channels first or last, and shrinks them."""

    def __init__(self, box: Any, width: int, config: Config) -> None:
        super().__init__(box, width)
        if config.tile_features or config.tile_pairs:
            raise ValueError("tile_features and tile_pairs need tile codes, not sparse or images")
        self.image, self.pool = is_image(box), config.pixel_pool
        self.axes = (0, 3, 1, 2) if self.image and box.shape[0] > box.shape[2] else (0, 1, 2, 3)
        if not self.image:
            self._keeps_observations = box.dtype == np.uint8
            return
        channels, height, width = box.low[None].transpose(self.axes).shape[1:]
        if self.pool > min(height, width):
            raise ValueError(f"pixel_pool {self.pool} does not fit images of shape {box.shape}")
        self.pooled = channels, height // self.pool, width // self.pool
        # Where each of the game's pixels goes.
        numbers = np.arange(math.prod(self.pooled)).reshape(self.pooled)
        numbers = numbers.repeat(self.pool, 1).repeat(self.pool, 2)
        self.blocks = np.full((1, *box.shape), -1, np.intc)
        self.blocks.transpose(self.axes)[0, :, : numbers.shape[1], : numbers.shape[2]] = numbers

    def _prepare(self, obs: np.ndarray) -> np.ndarray:
        obs = np.asarray(obs, np.uint8 if self.space.low.itemsize == 1 else self.space.dtype)
        if not self.image:
            return obs
        if obs.dtype != np.uint8:
            return self._traced(torch.from_numpy(obs.astype(np.float32))).numpy()
        if self.pool == 1:
            return obs.transpose(self.axes)
        out = np.zeros((len(obs), math.prod(self.pooled)), np.uint8)
        images = np.ascontiguousarray(obs).reshape(len(obs), self.blocks.size)
        cpu.pool(images, self.blocks.ravel(), out)
        return out.reshape(len(obs), *self.pooled)

    def _traced(self, obs: Tensor) -> Tensor:
        return (
            functional.max_pool2d(obs.permute(self.axes).float(), self.pool) if self.image else obs
        )


class PixelEncoder(_Pooling):
    """A small convolutional network."""

    def __init__(self, box: Any, width: int, config: Config) -> None:
        super().__init__(box, width, config)
        blank = torch.tensor(self._prepare(box.low[None])).float()
        self.layers = nn.Sequential()
        for channels, kernel, stride in config.conv:
            if kernel > min(blank.shape[2:]):
                raise ValueError(f"conv {config.conv} does not fit images of shape {box.shape}")
            layer = nn.Conv2d(blank.shape[1], channels, kernel, stride)
            self.layers.extend([layer, nn.ReLU(inplace=True)])
            blank = layer(blank)
        _check_size(blank.numel(), width)
        self.layers.extend([nn.Flatten(), nn.Linear(blank.numel(), width)])

    def _encode(self, obs: Tensor, dtype: torch.dtype) -> Tensor:
        x = obs.to(dtype) * (1 / 255)
        layers: Any = list(self.layers)
        for conv in layers[:-2:2]:
            x = functional.conv2d(
                x, conv.weight.to(dtype), conv.bias.to(dtype), conv.stride
            ).relu_()
        return linear(layers[-1], x.flatten(1))


class SparseEncoder(_Pooling):
    """One linear layer over bytes that seldom change: bits, or the pixels of a plain image."""

    def __init__(self, box: Any, width: int, config: Config) -> None:
        if not isinstance(box, spaces.Box) or box.low.itemsize != 1 or box.low.min() < 0:
            raise ValueError(
                f"sparse needs observations that are a Box of uint8 or bits, not {box}"
            )
        super().__init__(box, width, config)
        inputs = self._prepare(box.low[None]).size
        _check_size(inputs, width)
        self.scale = 1 / max(int(box.high.max()), 1)
        self.weight = nn.Parameter(torch.randn(inputs, width) * math.sqrt(2 / inputs))
        self.bias = nn.Parameter(torch.zeros(width))

    def _encode(self, obs: Tensor, dtype: torch.dtype) -> Tensor:
        return _aligned(obs.flatten(1).to(dtype), self.weight * self.scale, self.bias)
