"""Runs jobs in processes that are kept between jobs, on this machine or on a Ray cluster."""

from __future__ import annotations

import math
import multiprocessing
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import gymnasium

from ocean_envs import registry
from ocean_envs.core.extras import require
from ocean_envs.training.ppo.parallel import cores

Job = Callable[[], Any]  # it must pickle: a functools.partial of a module's function
POLL_SECONDS = 0.5
_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_to_parent: Any = None  # in a local worker, a pipe for its last words


@dataclass(frozen=True)
class Failure:
    """What a job gives in place of its result when it raises, dies or hangs."""

    reason: str
    details: str = ""


@dataclass(frozen=True)
class Needs:
    """What each job takes: cores, and a share of one GPU."""

    cpus: int = 1
    gpus: float = 0.0

    def room(self, cpus: float, gpus: float) -> int:
        """How many such jobs a machine holds."""
        on_gpus = gpus * int(1 / self.gpus + 1e-9) if self.gpus else math.inf
        return int(min(cpus // self.cpus, on_gpus))


ONE_CORE = Needs()


def attempt(job: Job) -> Any:
    try:
        return job()
    except (Exception, SystemExit) as error:
        return Failure(f"{type(error).__name__}: {error}", traceback.format_exc())


def _with_games(files: list[dict[str, Any]], job: Job) -> Any:
    """A user's games come with each job, since a worker may share no disk with them."""
    for file in (each for each in files if each["id"] not in gymnasium.registry):
        registry.register_file(**file)
    return job()


def give_up(reason: str, details: str) -> None:
    """Called from another thread of a worker whose job hangs, it ends that job as a failure."""
    if _to_parent is not None:
        _to_parent.send(Failure(reason, details))
        os._exit(1)
    elif "ray" in sys.modules and os.environ.get("RAY_RAYLET_PID"):  # a task cannot answer early
        print(reason, details, sep="\n", file=sys.stderr, flush=True)
        os._exit(1)


class Workers:
    """The schedule. A subclass starts and awaits single jobs, each known by a handle."""

    timeout: float | None = None  # the wall seconds that a job may take
    capacity: Callable[[], int]
    start: Callable[[Job], Any]
    #: Waits for some of these handles' jobs to end, and gives each such handle with its result.
    ended: Callable[[list[Any]], Iterable[tuple[Any, Any]]]

    def run(self, jobs: Iterable[tuple[Any, Job]]) -> Iterator[tuple[Any, Any]]:
        """Takes (key, job) only when a worker is free, and yields (key, result) as jobs end."""
        waiting, keys = iter(jobs), dict[Any, Any]()
        while True:
            while len(keys) < self.capacity() and (entry := next(waiting, None)):
                key, job = entry
                keys[self.start(partial(_with_games, registry.versions_in_use(), job))] = key
            if not keys:
                return
            for handle, result in self.ended(list(keys)):
                yield keys.pop(handle), result

    def too_slow(self) -> Failure:
        return Failure(f"no result after {self.timeout:g} s")


def _begin_worker(pipe: Any, gpu: str | None) -> None:
    global _to_parent
    _to_parent = pipe
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu

    def end_with_the_parent() -> None:  # which a kill leaves no time to say so
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=end_with_the_parent, daemon=True).start()


def visible_gpus() -> list[str]:
    """This machine's GPUs, each as ``CUDA_VISIBLE_DEVICES`` would name it."""
    count = require("torch", "train").cuda.device_count()
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    return (named.split(",") if named else [str(number) for number in range(count)])[:count]


class _Worker(NamedTuple):
    pool: Any  # of one process, since all those of a pool would get the same GPU
    last_words: Any
    gpu: str | None


class LocalWorkers(Workers):
    def __init__(self, count: int | None, needs: Needs = ONE_CORE) -> None:
        self.pebble, self.needs = require("pebble", "train"), needs
        self.gpus = visible_gpus() if needs.gpus else []
        if needs.gpus and not self.gpus:
            raise ValueError("--gpus needs a CUDA device, and PyTorch finds none")
        if count and count > (room := needs.room(sys.maxsize, len(self.gpus))):
            raise ValueError(f"the GPUs hold {room} runs with --gpus {needs.gpus:g}, not {count}")
        self.count = count or max(needs.room(cores(), len(self.gpus)), 1)
        forks = "forkserver" in multiprocessing.get_all_start_methods()
        self.context: Any = multiprocessing.get_context("forkserver" if forks else "spawn")
        # Imported once for all workers and their replacements. An optimiser needs the second.
        self.context.set_forkserver_preload(["torch", "torch._dynamo"])
        self.idle: list[_Worker] = []
        self.busy: dict[Any, _Worker] = {}  # by its job's future

    def capacity(self) -> int:
        return self.count

    def start(self, job: Job) -> Any:
        self.idle = [each for each in self.idle if each.pool.active]  # one may have died idle
        if not self.idle:
            gpu = min(self.gpus, key=[x.gpu for x in self.busy.values()].count, default=None)
            last_words, far_end = self.context.Pipe(duplex=False)
            pool = self.pebble.ProcessPool(1, 0, _begin_worker, (far_end, gpu), self.context)
            self.idle.append(_Worker(pool, last_words, gpu))
        threads = {name: str(self.needs.cpus) for name in _POOLS if name not in os.environ}
        with patch.dict(os.environ, threads):
            future = self.idle[-1].pool.schedule(attempt, (job,), timeout=self.timeout)
        self.busy[future] = self.idle.pop()
        return future

    def ended(self, handles: list[Any]) -> Iterator[tuple[Any, Any]]:
        for future in futures.wait(handles, POLL_SECONDS, futures.FIRST_COMPLETED).done:
            worker, error = self.busy.pop(future), future.exception()
            result = future.result() if error is None else Failure(repr(error))
            if worker.last_words.poll():
                result = worker.last_words.recv()
            elif isinstance(error, futures.TimeoutError):
                result = self.too_slow()
            elif isinstance(error, self.pebble.ProcessExpired):
                result = Failure(f"its process died with exit code {error.exitcode}")
            # After an error on a GPU, CUDA refuses all further work in that process.
            if isinstance(result, Failure) and self.gpus:
                self._stop([worker])
            else:
                self.idle.append(worker)
            yield future, result

    def close(self) -> None:
        self._stop([*self.idle, *self.busy.values()])

    def _stop(self, workers: list[_Worker]) -> None:
        for worker in workers:
            worker.pool.stop()
        for worker in workers:
            worker.pool.join()


class RayWorkers(Workers):
    """A job is a Ray task. Ray keeps its worker processes between tasks."""

    def __init__(self, count: int | None, needs: Needs = ONE_CORE) -> None:
        self.ray, self.count, self.needs = require("ray", "ray"), count, needs
        if needs != ONE_CORE and not self._room():  # Ray would wait for such a node for ever
            raise ValueError(f"no node has {needs.cpus} CPUs and {needs.gpus:g} GPUs for a run")
        remote = self.ray.remote(num_cpus=needs.cpus, num_gpus=needs.gpus, max_retries=0)
        self.task, self.began = remote(attempt), dict[Any, float]()

    def _room(self) -> int:
        nodes = [node["Resources"] for node in self.ray.nodes() if node["Alive"]]
        return sum(self.needs.room(has.get("CPU", 0), has.get("GPU", 0)) for has in nodes)

    def capacity(self) -> int:
        """Asked anew for each job, since nodes come and go."""
        return self.count or max(self._room(), 1)

    def start(self, job: Job) -> Any:
        self.began[handle := self.task.remote(job)] = time.monotonic()
        return handle

    def ended(self, handles: list[Any]) -> Iterator[tuple[Any, Any]]:
        for handle in self.ray.wait(handles, timeout=POLL_SECONDS)[0]:
            del self.began[handle]
            try:
                yield handle, self.ray.get(handle)
            except self.ray.exceptions.RayError as error:  # its worker or its node was lost
                yield handle, Failure(f"Ray reports {type(error).__name__}", str(error))
        for handle, began in list(self.began.items()):
            if self.timeout and time.monotonic() - began > self.timeout:
                del self.began[handle]
                self.ray.cancel(handle, force=True)
                yield handle, self.too_slow()

    def close(self) -> None:
        for handle in self.began:
            self.ray.cancel(handle, force=True)


@contextmanager
def ray_session(address: str, cpus: int) -> Iterator[None]:
    ray = require("ray", "ray")
    from . import local_ray

    if address == "local":
        with local_ray.local_ray(cpus):
            yield
        return
    with ExitStack() as stack:
        if address.rpartition(":")[0] in ("127.0.0.1", "localhost"):
            # Or Ray would swap the address for the one that faces a public DNS server.
            stack.enter_context(patch.object(local_ray.ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.callback(ray.shutdown)
        ray.init(address)
        yield


@contextmanager
def open_workers(
    count: int | None = None, ray_address: str | None = None, needs: Needs = ONE_CORE
) -> Iterator[Workers]:
    with ExitStack() as stack:
        if ray_address is not None:
            stack.enter_context(ray_session(ray_address, count * needs.cpus if count else cores()))
        kind = LocalWorkers if ray_address is None else RayWorkers
        yield stack.enter_context(closing(kind(count, needs)))
