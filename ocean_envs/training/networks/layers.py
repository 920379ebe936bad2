"""The layers that PyTorch lacks."""

import functools
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDE = 256  # oneDNN's float32 overtakes the default once all sides of a product are this long


class Moments(nn.Module):
    """A running mean and variance."""

    def __init__(self, mean: Any, variance: Any) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(mean, dtype=torch.float32))
        self.variance = nn.Buffer(torch.tensor(variance, dtype=torch.float32))
        self.count = nn.Buffer(torch.zeros(()))

    def add(self, mean: Tensor | float, variance: Tensor | float) -> None:
        """Takes in the moments of a batch. Every batch counts the same."""
        self.count.add_(1)
        gap, share = mean - self.mean, 1 / self.count
        self.mean.add_(share * gap)
        self.variance.add_(share * (variance - self.variance + (1 - share) * gap**2))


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


def runs_on_cpu(x: Tensor) -> bool:
    """False on another device, and in an export, which must serve any."""
    return x.is_cpu and not torch.compiler.is_compiling()


def linear(layer: nn.Linear, x: Tensor) -> Tensor:
    """The layer in the precision of ``x``."""
    if x.dtype != torch.float32:
        return functional.linear(x, layer.weight.to(x.dtype), layer.bias.to(x.dtype))
    wide = layer.out_features >= WIDE and runs_on_cpu(x) and min(x.shape) >= WIDE
    if wide and "AMD" in _processor().get("cpu_name", ""):  # where Intel's MKL is slow
        return functional.linear(x.to_mkldnn(), layer.weight, layer.bias).to_dense()
    return functional.linear(x, layer.weight, layer.bias)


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

    def forward(self, x: Tensor, memory: Tensor, first: Tensor) -> Tensor:
        """The memory after each step. ``x`` holds one or more steps of its rows, in turn."""
        gates, candidates = linear(self.layer, x).float().chunk(2, 1)
        gates = gates.sigmoid()
        decay, news = (1 - gates) * ~first[:, None], gates * candidates
        if not torch.is_grad_enabled() and x.shape[0] == memory.shape[0]:
            return decay * memory + news
        return _Scan.apply(decay, news, memory)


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
