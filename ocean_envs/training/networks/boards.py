"""A convolutional network for board games, in which every move is judged by the same weights."""

import math
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.nn import functional

from . import chains
from .encoder import Encoder
from .layers import runs_on_cpu

#: On a CPU, this many boards lie side by side along a further axis. oneDNN's backward pass is up
#: to twice as quick along a long axis, and it compiles itself anew for each size of batch.
LANES = 32
#: Mirrors that together make all of a square's symmetries: what each does to the four directions
#: left, right, up and down, and to a convolution's kernel.
MIRRORS: list[tuple[list[int], Any]] = [
    ([1, 0, 2, 3], lambda kernel: kernel.flip(3)),
    ([0, 1, 3, 2], lambda kernel: kernel.flip(2)),
    ([2, 3, 0, 1], lambda kernel: kernel.transpose(2, 3)),
]


class BoardNetwork(Encoder):
    """A whole network, so for ``hidden=[]``: residual convolutions, and a logit from each place.

    An observation is (height, width, planes) of 0 and 1, whose first two planes are the two sides'
    pieces. An action is a column, or else a cell, after which one more may pass. The weights fit
    any number of those.

    ``in_a_row`` adds planes that count the open lines of that length through each empty cell, and
    ``liberties`` planes that count each chain's, up to that number. ``symmetric`` says that the
    game is the same in a mirror, and if actions are cells, also when it is turned.
    """

    _keeps_observations, _wide = False, True

    def __init__(
        self,
        space: Any,
        width: int,
        channels: int = 32,
        depth: int = 4,
        in_a_row: int = 0,
        liberties: int = 0,
        symmetric: bool = False,
    ) -> None:
        super().__init__(space, width)
        rows, columns, planes = _checked_shape(space, width)
        for name, value, allowed in [
            ("channels", channels, range(8, 1025, 8)),
            ("depth", depth, range(2, 65)),
            ("in_a_row", in_a_row or 2, range(2, max(rows, columns) + 1)),
            ("liberties", liberties, range(17)),
        ]:
            if value not in allowed:
                steps = f", in steps of {allowed.step}" * (allowed.step > 1)
                raise ValueError(f"{name} must be from {allowed[0]} to {allowed[-1]}{steps}")
        self.by_column, self.passes = width - 1 == columns, width - 1 == rows * columns + 1
        self.in_a_row, self.liberties = in_a_row, liberties
        if in_a_row:
            self.lines = nn.Buffer(_lines(rows, columns, in_a_row), persistent=False)
        planes += 1 + 2 * max(in_a_row - 1, 0) + 2 * liberties
        inputs, kernel = (planes * rows, (1, 3)) if self.by_column else (planes, (3, 3))
        self.convolutions: Any = nn.ModuleList(
            nn.Conv2d(channels if layer else inputs, channels, kernel, padding=(kernel[0] // 2, 1))
            for layer in range(depth)
        )
        self.overview = nn.Linear(channels, channels, bias=False)  # of the whole board, halfway
        self.summary = nn.Linear(channels, 2 * channels)
        # Vectors, so that Muon leaves them to Adam, as it does any head.
        self.to_logit = nn.Parameter(torch.zeros(channels))
        self.to_value = nn.Parameter(torch.zeros(2 * channels))
        self.to_pass = nn.Parameter(torch.zeros(2 * channels)) if self.passes else None
        if symmetric:
            self._tie_weights(channels)

    def _tie_weights(self, channels: int) -> None:
        """Weights that are each other's images begin equal, and get the same gradient.

        Half of the channels are their own images. The rest are sets with one for each direction.
        """
        ways, mirrors = (2, MIRRORS[:1]) if self.by_column else (4, MIRRORS)
        own, sets = torch.arange(channels).chunk(2)
        orders = [torch.cat([own, sets.view(-1, ways)[:, to[:ways]].ravel()]) for to, _ in mirrors]
        axes = {self.overview.weight: [0, 1], self.summary.weight: [1], self.to_logit: [0]}
        for layer, each in enumerate(self.convolutions):
            axes |= {each.weight: [0, 1] if layer else [0], each.bias: [0]}
        for weight, of_channels in axes.items():
            images = [torch.arange(weight.numel()).view_as(weight)]
            for order, (_, mirror) in zip(orders, mirrors, strict=True):
                for image in list(images):
                    for axis in of_channels:
                        image = image.index_select(axis, order)
                    images.append(mirror(image) if weight.ndim == 4 else image)
            places = torch.stack(images)
            weight.data = weight.data.take(places.amin(0))
            weight.register_hook(partial(_mean_at, places))

    def forward(self, obs: Tensor) -> Tensor:
        boards = obs.float()
        planes = self._planes(boards, _liberties(boards) if self.liberties else None)
        return self._encode(planes, torch.float32)

    def _prepare(self, obs: np.ndarray) -> np.ndarray:
        boards = np.array(obs, np.uint8, order="C")
        counts = torch.from_numpy(chains.liberties(boards)) if self.liberties else None
        return self._planes(torch.from_numpy(boards), counts).numpy()

    def _planes(self, boards: Tensor, liberties: Tensor | None) -> Tensor:
        """The game's planes and ours, in the type of ``boards``. A column is one place."""
        empty = 1 - boards[..., :1] - boards[..., 1:2]
        planes = [boards, empty]
        if length := self.in_a_row:
            lines = self.lines.to(boards.device)
            pieces = boards[..., :2].flatten(1, 2).permute(2, 0, 1).float() @ lines
            pieces = pieces - length * pieces.flip(0)  # below 0 where the other side blocks it
            fewer = torch.arange(length - 1.0, device=boards.device).view(-1, 1, 1, 1)
            counts = ((pieces - fewer).clamp_(0, 1) @ lines.T).flatten(0, 1) * empty.flatten(1)
            planes.append(counts.to(boards.dtype).permute(1, 2, 0).unflatten(1, boards.shape[1:3]))
        if liberties is not None:
            few = liberties.clamp(max=self.liberties).to(boards.dtype)
            flags = torch.stack([few == 1 + each for each in range(self.liberties)]).to(few.dtype)
            planes += [(flags * boards[..., side]).permute(1, 2, 3, 0) for side in range(2)]
        joined = torch.cat(planes, 3)
        return joined.transpose(1, 2).flatten(2)[:, None] if self.by_column else joined

    def _encode(self, prepared: Tensor, dtype: torch.dtype) -> Tensor:
        count = prepared.shape[0]
        if in_lanes := runs_on_cpu(prepared):
            filled = functional.pad(prepared, (0, 0, 0, 0, 0, 0, 0, -count % LANES))
            prepared = filled.unflatten(0, (-1, LANES)).movedim(1, 3).contiguous()
        x = prepared.to(dtype)  # (boards, height, width, any lanes, channels)
        for layer, convolution in enumerate(self.convolutions):
            y = _convolved(x, convolution)
            if layer == len(self.convolutions) // 2:
                y = y + self.overview(_mean(x)).to(dtype)[:, None, None]
            x = x + y.relu() if layer else y.relu()
        logits = (x * self.to_logit.to(dtype)).sum(-1).flatten(1, 2).movedim(1, -1)
        heads: Any = [self.to_pass, self.to_value] if self.passes else [self.to_value]
        out = torch.cat([logits.float(), self.summary(_mean(x)).relu() @ torch.stack(heads, 1)], -1)
        return out.flatten(0, 1)[:count] if in_lanes else out


def _checked_shape(space: Any, width: int) -> tuple[int, ...]:
    boxed = isinstance(space, spaces.Box) and len(space.shape) == 3 and space.shape[2] >= 2
    if not (boxed and space.dtype.kind in "biu" and space.low.min() >= 0 and space.high.max() <= 1):
        raise ValueError("it needs a board as (height, width, planes) of 0 and 1, a plane a side")
    rows, columns, _ = space.shape
    if width - 1 not in (columns, rows * columns, rows * columns + 1):
        raise ValueError("it needs hidden=[], and an action for each column or for each cell")
    return space.shape


def _convolved(x: Tensor, layer: Any) -> Tensor:
    weight, bias, x = layer.weight.to(x.dtype), layer.bias.to(x.dtype), x.movedim(-1, 1)
    if x.ndim == 4:
        return functional.conv2d(x, weight, bias, padding=layer.padding).movedim(1, -1)
    return functional.conv3d(x, weight[..., None], bias, padding=(*layer.padding, 0)).movedim(1, -1)


def _mean(x: Tensor) -> Tensor:
    """Over the places. ``Tensor.mean`` would first copy bfloat16 to float32."""
    return x.sum((1, 2)).float() / (x.shape[1] * x.shape[2])


def _mean_at(places: Tensor, grad: Tensor) -> Tensor:
    return grad.contiguous().take(places.to(grad.device)).mean(0)


def _lines(height: int, width: int, length: int) -> Tensor:
    """(cells, lines): which cells make each line across, down or on a diagonal."""
    found, along = [], np.arange(length)
    for y, x in np.ndindex(height, width):
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            ys, xs = y + down * along, x + across * along
            if ys[-1] < height and 0 <= xs[-1] < width:
                found.append(np.bincount(ys * width + xs, minlength=height * width))
    return torch.tensor(np.array(found).T, dtype=torch.float32).contiguous()


def _liberties(boards: Tensor) -> Tensor:
    """What ``chains.liberties`` gives, far more slowly, in operations that ONNX has."""
    height, width = boards.shape[1:3]
    y, x = np.divmod(np.arange(height * width), width)
    near = boards.new_tensor(abs(y - y[:, None]) + abs(x - x[:, None]) <= 1)
    pieces = boards[..., :2].flatten(1, 2)
    joined = pieces @ pieces.mT * near
    for _ in range(math.ceil(math.log2(height * width))):  # each doubles the length of a path
        joined = (joined @ joined).clamp(max=1)
    counts = (joined @ near).clamp(max=1) @ (1 - pieces.sum(2, keepdim=True))
    return counts.view(-1, height, width)
