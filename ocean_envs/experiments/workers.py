"""Runs jobs in processes that are kept between jobs, on this machine or on a Ray cluster."""

from __future__ import annotations

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from typing import Any
from unittest.mock import patch

from ocean_envs.core.extras import require
from ocean_envs.training.ppo.parallel import cores

Job = Callable[[], Any]  # it must pickle: a functools.partial of a module's function
POLL_SECONDS = 0.5
_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_to_parent: Any = None  # in a local worker, its pipe


@dataclass(frozen=True)
class Failure:
    """What a job gives in place of its result when it raises, dies or hangs."""

    reason: str
    details: str = ""
    fatal: bool = False  # whether its worker is past use


@dataclass(frozen=True)
class Needs:
    """What each job takes: cores, and a share of one GPU."""

    cpus: int = 1
    gpus: float = 0.0


ONE_CORE = Needs()


def attempt(job: Job) -> Any:
    try:
        return job()
    except (Exception, SystemExit) as error:
        return Failure(f"{type(error).__name__}: {error}", traceback.format_exc())


def give_up(reason: str, details: str) -> None:
    """Called from another thread of a worker whose job hangs, it ends that job as a failure."""
    if _to_parent is not None:
        _to_parent.send(Failure(reason, details, fatal=True))
    elif "ray" in sys.modules and os.environ.get("RAY_RAYLET_PID"):  # a task cannot answer early
        print(reason, details, sep="\n", file=sys.stderr, flush=True)
        os._exit(1)


class Workers:
    """The schedule. A subclass starts, awaits and stops single jobs, each known by a handle."""

    def __init__(self, count: int | None, timeout: float | None, needs: Needs) -> None:
        self.count, self.timeout, self.needs = count, timeout, needs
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


def serve(pipe: Any, gpu: str | None) -> None:
    """A local worker's life. Ctrl-C is the parent's business, and a killed parent ends it too."""
    global _to_parent
    _to_parent = pipe
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu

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


def visible_gpus() -> list[str]:
    """This machine's GPUs, each as ``CUDA_VISIBLE_DEVICES`` would name it."""
    count = require("torch", "train").cuda.device_count()
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    return (named.split(",") if named else [str(number) for number in range(count)])[:count]


class LocalWorkers(Workers):
    """Unlike in concurrent.futures, one worker's death costs only its own job."""

    def __init__(self, count: int | None, timeout: float | None, needs: Needs = ONE_CORE) -> None:
        super().__init__(count, timeout, needs)
        self.gpus = visible_gpus() if needs.gpus else []
        self.placed: dict[Any, str | None] = {}  # each worker's GPU
        if needs.gpus and not self.gpus:
            raise ValueError("--gpus needs a CUDA device, and PyTorch finds none")
        room = len(self.gpus) * int(1 / needs.gpus + 1e-9) if needs.gpus else None
        if count and room and count > room:
            raise ValueError(f"the GPUs hold {room} runs with --gpus {needs.gpus:g}, not {count}")
        self.count = count or min(max(cores() // needs.cpus, 1), room or sys.maxsize)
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
        gpu = min(self.gpus, key=[*self.placed.values()].count, default=None)
        process = self.context.Process(target=serve, args=(far_end, gpu))
        pools = {name: str(self.needs.cpus) for name in _POOLS if name not in os.environ}
        with far_end, patch.dict(os.environ, pools):
            process.start()
        self.processes[pipe], self.placed[pipe] = process, gpu
        with suppress(ConnectionError):  # if it has died already, `result` says so
            pipe.send(job)
        return pipe

    def ended(self) -> list[Any]:
        return wait(list(self.running), POLL_SECONDS)

    def result(self, handle: Any) -> Any:
        try:
            result = handle.recv()
        except (EOFError, ConnectionError):
            process = self.processes[handle]
            self.stop(handle)
            return Failure(f"its process died with exit code {process.exitcode}")
        # After an error on a GPU, CUDA refuses all further work in that process.
        if isinstance(result, Failure) and (result.fatal or self.gpus):
            self.stop(handle)
        return result

    def stop(self, handle: Any) -> None:
        if process := self.processes.pop(handle, None):
            del self.placed[handle]
            process.kill()
            process.join()
            handle.close()

    def close(self) -> None:
        for pipe in list(self.processes):
            self.stop(pipe)


class RayWorkers(Workers):
    """A job is a Ray task. Ray keeps its worker processes between tasks."""

    def __init__(self, count: int | None, timeout: float | None, needs: Needs = ONE_CORE) -> None:
        super().__init__(count, timeout, needs)
        self.ray = require("ray", "ray")
        if needs != ONE_CORE and not self._room():  # Ray would wait for such a node for ever
            raise ValueError(f"no node has {needs.cpus} CPUs and {needs.gpus:g} GPUs for a run")
        self.task = self.ray.remote(num_cpus=needs.cpus, num_gpus=needs.gpus, max_retries=0)(
            attempt
        )

    def _room(self) -> int:
        room = 0
        for has in (node["Resources"] for node in self.ray.nodes() if node["Alive"]):
            fits = [has.get("CPU", 0) // self.needs.cpus]
            if self.needs.gpus:
                fits.append(has.get("GPU", 0) * int(1 / self.needs.gpus + 1e-9))
            room += int(min(fits))
        return room

    def capacity(self) -> int:
        """Asked anew for each job, since nodes come and go."""
        return self.count or max(self._room(), 1)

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
    count: int | None = None,
    ray_address: str | None = None,
    timeout: float | None = None,
    needs: Needs = ONE_CORE,
) -> Iterator[Workers]:
    if ray_address is None:
        with closing(LocalWorkers(count, timeout, needs)) as local:
            yield local
    else:
        session = ray_session(ray_address, count * needs.cpus if count else cores())
        with session, closing(RayWorkers(count, timeout, needs)) as remote:
            yield remote
