"""Replays a function's GPU work as one launch."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch

WARM_UPS = 3  # direct calls before a capture, in which libraries choose kernels and take memory


class Stream:
    """A queue of GPU work of its own. Devices other than CUDA have only their default one."""

    def __init__(self, device: torch.device) -> None:
        self.cuda = torch.cuda.Stream(device) if device.type == "cuda" else None

    def current(self) -> AbstractContextManager[Any]:
        return torch.cuda.stream(self.cuda) if self.cuda else nullcontext()

    def finish(self) -> None:
        if self.cuda:
            self.cuda.synchronize()


def finish_all(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


class Graphed:
    """A function that becomes a CUDA graph after its first few calls. Elsewhere it just runs.

    It may use only tensors whose storage never moves, and may ask the host nothing. Every call
    does its work exactly once, so warming up changes no result. No other thread may use the GPU
    until it has ``settled``.
    """

    def __init__(self, function: Callable[[], Any], stream: Stream) -> None:
        self._function, self._stream = function, stream
        self._calls = 0
        self.settled = stream.cuda is None

    def __call__(self) -> None:
        if not self.settled and self._calls == WARM_UPS:
            self.settled = True
            self._capture()
        self._calls += 1
        self._function()

    def _capture(self) -> None:
        try:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(
                graph, stream=self._stream.cuda, capture_error_mode="thread_local"
            ):
                self._function()
        except RuntimeError as error:
            reason = str(error).partition("\n")[0]
            warnings.warn(
                f"training goes on more slowly, with no CUDA graph: {reason}", stacklevel=1
            )
        else:
            self._direct = self._function  # keeps alive the tensors that the graph points to
            self._function = graph.replay
