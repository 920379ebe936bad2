"""Runs a network on however many rows are to move, in a place of its own."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from ocean_envs.training.networks import compiled as fused
from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.settings.config import Config

from .graphs import WARM_UPS, Graphed, Stream
from .samples import Samples

#: A graph has a fixed size, so a GPU gets one for each of these shares of the rows.
GRAPH_SHARES = (0.25, 0.625, 1)
_INPUTS = ("obs", "first", "masks", "noise", "memory")


class Moves(NamedTuple):
    """They last until the actor's next ``begin``."""

    actions: np.ndarray
    log_probs: np.ndarray
    values: np.ndarray
    memory: np.ndarray


class Actor:
    """``begin`` starts the work and ``finish`` waits for it, so that a GPU overlaps several."""

    def __init__(
        self, config: Config, policy: Policy, example: np.ndarray, rows: int, masked: bool
    ) -> None:
        self.policy, self._count = policy, 0
        #: Set it when the weights have changed.
        self.stale = True
        self._room = room = Samples(config, policy, example, (1, rows), masked)
        self._locked = policy.device.type == "cuda"
        host = {name: column[0].cpu() for name, column in room.data.items()}
        host["memory"] = room.first_memory.cpu()
        self._host = {k: v.pin_memory() if self._locked else v for k, v in host.items()}
        self._arrays = {name: column.numpy() for name, column in self._host.items()}
        self._stream = Stream(policy.device)
        self._kernel = None
        self._graphs: dict[int, Graphed] = {}
        if room.fused:
            self._kernel = fused.CompiledNetwork(policy)
        for size in sorted({math.ceil(rows * share) for share in GRAPH_SHARES * self._locked}):
            self._graphs[size] = graph = Graphed(partial(self._run, size), self._stream)
            with self._stream.current():  # now, since no thread may work beside a capture
                for _ in range(WARM_UPS + 1):
                    graph()
            self._stream.finish()

    def begin(
        self, obs: np.ndarray, mask: Any, first: Any, memory: Any, rng: np.random.Generator | None
    ) -> None:
        """Without ``rng``, only the values mean anything."""
        arrays, count = self._arrays, len(obs)
        self._count = count
        arrays["obs"][:count] = obs
        if "masks" in arrays:
            arrays["masks"][:count] = mask
        if self.policy.memory_size:
            arrays["first"][:count], arrays["memory"][:count] = first, memory
        if rng is not None:
            draw = rng.random if self.policy.discrete else rng.standard_normal
            draw(dtype=np.float32, out=arrays["noise"][:count])
        if self._kernel:
            self._room.act(self._kernel, 0, slice(count), self._host["memory"][:count], self.stale)
            self.stale = False
        elif self._graphs:
            with self._stream.current():
                next(graph for size, graph in self._graphs.items() if size >= count)()
        else:
            self._run(count)

    def finish(self) -> Moves:
        self._stream.finish()
        return Moves(*(self._arrays[name][: self._count] for name in Moves._fields))

    @torch.no_grad()
    def _run(self, count: int) -> None:
        policy, host = self.policy, self._host
        now = {
            name: host[name][:count].to(policy.device, non_blocking=self._locked)
            for name in _INPUTS
            if name in host
        }
        out, memory = policy.heads(now["obs"], now["memory"], now["first"], self._room.dtype)
        actions = policy.sample(out[:-1], now.get("masks"), noise=now["noise"]).contiguous()
        log_probs, _ = policy.judge_each(out[:-1], now.get("masks"), actions)
        for name, column in zip(Moves._fields, (actions, log_probs, out[-1], memory), strict=True):
            host[name][:count].copy_(column, non_blocking=self._locked)
