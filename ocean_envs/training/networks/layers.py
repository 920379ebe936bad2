"""The layers that PyTorch lacks, or runs slowly on a CPU.

Where a layer takes ``compiled``, True picks a kernel that needs a CPU, and False plain PyTorch,
which any device and the ONNX exporter can run. Both give the same numbers.
"""

import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ocean_envs.training.kernels import cpu

WIDE = 128  # oneDNN's float32 overtakes the default once both sides of a matrix are this long


class Moments(nn.Module):
    """A running mean and variance."""

    def __init__(self, mean: Any, variance: Any) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(mean, dtype=torch.float32))
        self.variance = nn.Buffer(torch.tensor(variance, dtype=torch.float32))
        self.count = nn.Buffer(torch.zeros(()))

    def update(self, batch: Tensor) -> None:
        mean = batch.mean(0)
        self.add(mean, (batch - mean).square_().mean(0))

    def add(self, mean: Tensor | float, variance: Tensor | float) -> None:
        """Takes in the moments of a batch. Every batch counts the same."""
        self.count.add_(1)
        gap, share = mean - self.mean, 1 / self.count
        self.mean.add_(share * gap)
        self.variance.add_(share * (variance - self.variance + (1 - share) * gap**2))


# ---- Dense layers


@functools.cache
def _processor() -> dict[str, Any]:
    """What PyTorch knows of the processor. Its older releases tell nothing."""
    known = torch.backends.mkldnn.is_available() and hasattr(torch.cpu, "get_capabilities")
    return dict(torch.cpu.get_capabilities()) if known else {}


def has_bfloat16(device: torch.device) -> bool:
    """Whether there are instructions for it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and any(map(_processor().get, ("avx512_bf16", "amx_bf16")))


class _OneDnnLinear(torch.autograd.Function):
    """PyTorch's default for float32 is Intel's MKL, which is slow on AMD's processors."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _one_dnn(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, weight = ctx.saved_tensors
        to_x = _one_dnn(grad, weight.T, None) if ctx.needs_input_grad[0] else None
        return to_x, _one_dnn(grad.T, x.T, None), grad.sum(0)


def _one_dnn(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def linear(layer: nn.Linear, x: Tensor, compiled: bool) -> Tensor:
    """The layer in the precision of ``x``, by the fastest routine for that."""
    if x.dtype != torch.float32:
        return functional.linear(x, layer.weight.to(x.dtype), layer.bias.to(x.dtype))
    if compiled and min(layer.weight.shape) >= WIDE and "AMD" in _processor().get("cpu_name", ""):
        return _OneDnnLinear.apply(x, layer.weight, layer.bias)
    return functional.linear(x, layer.weight, layer.bias)


# ---- First layers that skip zeros


def array(tensor: Tensor) -> np.ndarray:
    """The tensor's memory, as a kernel reads it."""
    values = np.ascontiguousarray(tensor.detach().numpy())
    return values.view(np.uint8) if values.dtype == bool else values


def empty(*shape: int) -> np.ndarray:
    """Unlike NumPy's, PyTorch's memory begins on a cache line, which wide vectors need."""
    return torch.empty(shape).numpy()


class SparseLinear(torch.autograd.Function):
    """``scale * samples @ matrix + bias`` for bytes. With ``starts``, they are one-hot codes."""

    @staticmethod
    def forward(
        ctx: Any, samples: Tensor, starts: Tensor | None, matrix: Tensor, bias: Tensor, scale: float
    ) -> Tensor:
        places = len(matrix if starts is None else starts)
        if samples.shape[1] != places:
            raise ValueError(f"an observation must have {places} values, not {samples.shape[1]}")
        ctx.shape, offsets = matrix.shape, None if starts is None else array(starts)
        ctx.product = cpu.SparseProduct(array(samples), offsets, ctx.shape, scale)
        out = empty(len(samples), len(bias))
        ctx.product.forward(array(matrix), array(bias), out)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        total, out = grad.sum(0), torch.zeros(ctx.shape)
        ctx.product.backward(array(grad), total.numpy(), out.numpy())
        return None, None, out, total, None


class SumOfRows(torch.autograd.Function):
    """``one_hot(picks) @ weight`` for any number of codes, on a CPU."""

    @staticmethod
    def forward(ctx: Any, picks: Tensor, weight: Tensor) -> Tensor:
        ctx.picks, ctx.shape = picks, weight.shape
        return functional.embedding_bag(picks, weight.detach(), mode="sum")

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        total = grad.new_zeros(ctx.shape)
        for column in ctx.picks.T:
            total.index_add_(0, column, grad)
        return None, total


# ---- Memory


class MinGRU(nn.Module):
    """``h = (1 - z) * h + z * candidate``, where neither ``z`` nor the candidate reads ``h``.

    So one matrix product serves all steps, and only that blend is left in the loop over time
    (Feng et al., 2024, "Were RNNs All We Needed?").
    """

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.layer = nn.Linear(inputs, 2 * size)  # the gates, then the candidates
        nn.init.orthogonal_(self.layer.weight)
        # Units begin with spans from one step to about fifty.
        self.layer.bias.data = torch.cat([torch.linspace(-4, 1, size), torch.zeros(size)])

    def forward(self, x: Tensor, memory: Tensor, first: Tensor, compiled: bool) -> Tensor:
        """The memory after each step. ``x`` holds one or more steps of its rows, in turn."""
        inputs = linear(self.layer, x, compiled).float()
        if compiled:
            return _CompiledScan.apply(inputs, first, memory)
        gates, candidates = inputs.chunk(2, 1)
        gates = gates.sigmoid()
        decay, news = (1 - gates) * ~first[:, None], gates * candidates
        if not torch.is_grad_enabled() and x.shape[0] == memory.shape[0]:
            return decay * memory + news
        return _Scan.apply(decay, news, memory)


class _CompiledScan(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, first: Tensor, memory: Tensor) -> Tensor:
        rows, size = memory.shape
        if inputs.shape != (len(first), 2 * size) or len(first) % rows:
            raise ValueError(f"{len(inputs)} samples do not fit a memory of shape {(rows, size)}")
        ctx.arrays = array(inputs.clone()), array(first), array(memory)
        ctx.states = empty(len(inputs), size)
        cpu.scan(*ctx.arrays, ctx.states)
        return torch.from_numpy(ctx.states)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        inputs, first, memory = ctx.arrays
        to_inputs, to_memory = empty(*inputs.shape), np.zeros_like(memory)
        cpu.scan_backward(inputs, first, memory, ctx.states, array(grad), to_inputs, to_memory)
        return torch.from_numpy(to_inputs), None, torch.from_numpy(to_memory)


class _Scan(torch.autograd.Function):
    """``h = decay * h + news``, with one operation a step in each direction."""

    @staticmethod
    def forward(ctx: Any, decay: Tensor, news: Tensor, memory: Tensor) -> Tensor:
        states, rows = torch.cat([memory, news]), len(memory)
        steps = states.split(rows)
        for step, kept in enumerate(decay.split(rows)):
            steps[step + 1].addcmul_(kept, steps[step])
        ctx.save_for_backward(decay, states)
        return states[rows:]

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        decay, states = ctx.saved_tensors
        rows = len(states) - len(decay)
        totals = torch.cat([torch.zeros_like(grad[:rows]), grad])
        steps = totals.split(rows)
        for step, kept in reversed(list(enumerate(decay.split(rows)))):
            steps[step].addcmul_(kept, steps[step + 1])
        return totals[rows:] * states[:-rows], totals[rows:], totals[:rows]
