"""Runs jobs in processes that are kept between jobs, on this machine or on a Ray cluster."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

from ocean_envs.runtime.extras import require

Job = Callable[[], Any]  # it must pickle: a functools.partial of a module's function
POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Failure:
    """What a job gives in place of its result when it raises, dies or hangs."""

    reason: str
    details: str = ""


def attempt(job: Job) -> Any:
    try:
        return job()
    except (Exception, SystemExit) as error:
        return Failure(f"{type(error).__name__}: {error}", traceback.format_exc())


class Workers:
    """The schedule. A subclass starts, awaits and stops single jobs, each known by a handle."""

    def __init__(self, count: int | None, timeout: float | None) -> None:
        self.count, self.timeout = count, timeout
        self.running: dict[Any, tuple[Any, float]] = {}  # handle -> the job's key, and its start

    def run(self, jobs: Iterable[tuple[Any, Job]]) -> Iterator[tuple[Any, Any]]:
        """Takes (key, job) only when a worker is free, and yields (key, result) as jobs end."""
        waiting = iter(jobs)
        while True:
            while len(self.running) < self.capacity() and (entry := next(waiting, None)):
                handle = self.start(entry[1])
                self.running[handle] = entry[0], time.monotonic()
            if not self.running:
                return
            for handle in self.ended():
                result = self.result(handle)
                yield self.running.pop(handle)[0], result
            for handle, (key, began) in list(self.running.items()):
                if self.timeout and time.monotonic() - began > self.timeout:
                    self.stop(handle)
                    del self.running[handle]
                    yield key, Failure(f"no result after {self.timeout:g} s")

    def close(self) -> None:
        while self.running:
            self.stop(self.running.popitem()[0])

    def capacity(self) -> int:
        raise NotImplementedError

    def start(self, job: Job) -> Any:
        raise NotImplementedError

    def ended(self) -> list[Any]:
        """Waits up to POLL_SECONDS for jobs to end."""
        raise NotImplementedError

    def result(self, handle: Any) -> Any:
        raise NotImplementedError

    def stop(self, handle: Any) -> None:
        raise NotImplementedError


def serve(pipe: Any) -> None:
    """A local worker's life. Ctrl-C is the parent's business, and a killed parent ends it too."""

    def work() -> None:
        try:
            while True:
                pipe.send(attempt(pipe.recv()))
        except (EOFError, ConnectionError):
            pass  # the parent has gone
        except BaseException:
            traceback.print_exc()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=work, daemon=True).start()
    parent: Any = multiprocessing.parent_process()
    parent.join()
    os._exit(1)


class LocalWorkers(Workers):
    """Unlike in concurrent.futures, one worker's death costs only its own job."""

    def __init__(self, count: int | None, timeout: float | None) -> None:
        super().__init__(count, timeout)
        forks = "forkserver" in multiprocessing.get_all_start_methods()
        self.context: Any = multiprocessing.get_context("forkserver" if forks else "spawn")
        # Imported once for all workers and their replacements. An optimiser needs the second.
        self.context.set_forkserver_preload(["torch", "torch._dynamo"])
        self.processes: dict[Any, Any] = {}  # by pipe, which is also the handle

    def capacity(self) -> int:
        return self.count or 1

    def start(self, job: Job) -> Any:
        for pipe in self.processes.keys() - self.running.keys():
            try:
                pipe.send(job)
                return pipe
            except ConnectionError:  # it died while idle
                self.stop(pipe)
        pipe, far_end = self.context.Pipe()
        process = self.context.Process(target=serve, args=(far_end,))
        with far_end:
            process.start()
        self.processes[pipe] = process
        with suppress(ConnectionError):  # if it has died already, `result` says so
            pipe.send(job)
        return pipe

    def ended(self) -> list[Any]:
        return wait(list(self.running), POLL_SECONDS)

    def result(self, handle: Any) -> Any:
        try:
            return handle.recv()
        except (EOFError, ConnectionError):
            process = self.processes[handle]
            self.stop(handle)
            return Failure(f"its process died with exit code {process.exitcode}")

    def stop(self, handle: Any) -> None:
        if process := self.processes.pop(handle, None):
            process.kill()
            process.join()
            handle.close()

    def close(self) -> None:
        for pipe in list(self.processes):
            self.stop(pipe)


class RayWorkers(Workers):
    """A job is a Ray task on one CPU. Ray keeps its worker processes between tasks."""

    def __init__(self, count: int | None, timeout: float | None) -> None:
        super().__init__(count, timeout)
        self.ray = require("ray", "ray")
        self.task = self.ray.remote(num_cpus=1, max_retries=0)(attempt)

    def capacity(self) -> int:
        """Asked anew for each job, since nodes come and go."""
        return self.count or max(int(self.ray.cluster_resources().get("CPU", 0)), 1)

    def start(self, job: Job) -> Any:
        return self.task.remote(job)

    def ended(self) -> list[Any]:
        return self.ray.wait(list(self.running), timeout=POLL_SECONDS)[0]

    def result(self, handle: Any) -> Any:
        try:
            return self.ray.get(handle)
        except self.ray.exceptions.RayError as error:  # its worker or its node was lost
            return Failure(f"Ray reports {type(error).__name__}", str(error))

    def stop(self, handle: Any) -> None:
        self.ray.cancel(handle, force=True)


@contextmanager
def ray_session(address: str, cpus: int) -> Iterator[None]:
    ray = require("ray", "ray")
    if TYPE_CHECKING or __package__:
        from . import local_ray
    else:
        import local_ray
    if address == "local":
        with local_ray.local_ray(cpus):
            yield
        return
    # Nodes get this folder as it is now, so an edit to ppo.py needs no copying by hand.
    here = str(Path(__file__).resolve().parent)
    code = {"py_modules": [here]} if __package__ else {"working_dir": here}
    with ExitStack() as stack:
        if address.rpartition(":")[0] in ("127.0.0.1", "localhost"):
            # Or Ray would swap the address for the one that faces a public DNS server.
            stack.enter_context(patch.object(local_ray.ray_constants, "ENABLE_RAY_CLUSTER", False))
        stack.callback(ray.shutdown)
        ray.init(address, runtime_env=code)
        yield


@contextmanager
def open_workers(
    count: int | None = None, ray_address: str | None = None, timeout: float | None = None
) -> Iterator[Workers]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if ray_address is None:
        with closing(LocalWorkers(count or cores, timeout)) as local:
            yield local
    else:
        session = ray_session(ray_address, count or cores or 1)
        with session, closing(RayWorkers(count, timeout)) as remote:
            yield remote
