"""Shares work among the threads of one process, and among the processes of ``torchrun``."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from queue import SimpleQueue
from threading import Thread
from typing import Any

import torch
from torch import Tensor, distributed


def cores() -> int:
    """This process's share of the machine."""
    found = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max((found or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    earlier = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(earlier)


def shares(total: int, count: int) -> list[int]:
    """``total`` in ``count`` nearly equal parts."""
    return [total // count + (part < total % count) for part in range(count)]


class ThreadPool:
    """Threads that each take whole jobs. The caller's is one of them.

    Splitting each small operation would cost more in waiting than it saves. Whole jobs overlap
    well, because the games, the kernels and PyTorch all work without the GIL.
    """

    def __init__(self, size: int, device: torch.device | None = None) -> None:
        self.size = size
        # Plain queues, because an executor's futures add a tenth to a small minibatch's time.
        self._jobs: SimpleQueue[Any] = SimpleQueue()
        self._done: SimpleQueue[BaseException | None] = SimpleQueue()
        self._threads = [
            Thread(target=self._serve, args=(device,), daemon=True) for _ in range(size - 1)
        ]
        for thread in self._threads:
            thread.start()

    def _serve(self, device: torch.device | None) -> None:
        torch.set_num_threads(1)
        if device is not None and device.type == "cuda":
            torch.cuda.set_device(device)  # or this thread would open a context on GPU 0
        while work := self._jobs.get():
            try:
                self._done.put(work())
            except BaseException as error:
                self._done.put(error)

    def map(self, job: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        if min(self.size, len(items)) <= 1:
            return [job(item) for item in items]
        results: list[Any] = [None] * len(items)
        queue = enumerate(items)

        def work() -> None:
            for place, item in queue:
                results[place] = job(item)

        for _ in range(others := min(self.size, len(items)) - 1):
            self._jobs.put(work)
        try:
            work()
        finally:
            errors = [self._done.get() for _ in range(others)]
        for error in filter(None, errors):
            raise error
        return results

    def close(self) -> None:
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join()


class Ranks:
    """The processes of one run. Every one must make the same calls, in the same order."""

    def __init__(self, rank: int = 0, size: int = 1) -> None:
        self.rank, self.size = rank, size

    def add_up(self, tensor: Tensor) -> Tensor:
        """Sums it over the processes, in place."""
        if self.size > 1:
            self._call(distributed.all_reduce, tensor)
        return tensor

    def sums(self, *numbers: float) -> Sequence[float]:
        if self.size == 1:
            return numbers
        return self.add_up(torch.tensor(numbers, dtype=torch.float64)).tolist()

    def gather(self, value: Any) -> list[Any]:
        """Each process's value, the first one's first."""
        values = [value] * self.size
        if self.size > 1:
            self._call(distributed.all_gather_object, values, value)
        return values

    def _call(self, collective: Callable[..., Any], *arguments: Any) -> None:
        try:
            collective(*arguments)
        except RuntimeError as error:
            raise ConnectionError(f"another process of this run has stopped: {error}") from None


@contextmanager
def joined_ranks(device: torch.device) -> Iterator[Ranks]:
    """Joins the other processes that ``torchrun`` started, if there are any."""
    ours = int(os.environ.get("WORLD_SIZE", 1)) > 1 and not distributed.is_initialized()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if ours:
        distributed.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
    try:
        together = distributed.is_available() and distributed.is_initialized()
        yield Ranks(distributed.get_rank(), distributed.get_world_size()) if together else Ranks()
    finally:
        if ours:
            distributed.destroy_process_group()
