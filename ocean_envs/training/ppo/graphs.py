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


class Graph:
    """Turns the same call into a CUDA graph after the first few. Elsewhere it just makes it.

    The function may use only tensors whose storage never moves, and may ask the host nothing.
    Every call does its work exactly once, so warming up changes no result. No other thread may
    use the GPU beside a capture. A graph does not hold its function: in a cycle with that one's
    owner it would outlive the run, until the collector freed it in the midst of another's capture.
    """

    def __init__(self, stream: Stream) -> None:
        self._stream, self._calls = stream.cuda, 0
        self._graph: Any = None

    def run(self, function: Callable[..., Any], *arguments: Any) -> None:
        if self._stream and self._calls == WARM_UPS:
            self._capture(function, arguments)
        self._calls += 1
        self._graph.replay() if self._graph else function(*arguments)

    def _capture(self, function: Callable[..., Any], arguments: Any) -> None:
        stream: Any = self._stream
        graph, generator = (
            torch.cuda.CUDAGraph(),
            torch.cuda.default_generators[stream.device_index],
        )
        state = generator.clone_state()
        try:
            # A capture that fails does not leave its stream, so this does.
            with (
                torch.cuda.stream(stream),
                torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"),
            ):
                function(*arguments)
        except RuntimeError as error:
            generator.graphsafe_set_state(state)  # or it would refuse every later draw
            reason = str(error).partition("\n")[0]
            warnings.warn(
                f"training goes on more slowly, with no CUDA graph: {reason}", stacklevel=1
            )
        else:
            self._graph = graph
