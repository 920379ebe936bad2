"""Runs a policy on however many rows are to move."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch

from ocean_envs.training import kernels
from ocean_envs.training.networks.compiled import CompiledNetwork, can_compile, knows_encoder
from ocean_envs.training.networks.policy import Policy

from .graphs import WARM_UPS, Graph, Stream, finish_all

#: A graph has a fixed size, so a GPU gets one for each of these shares of the rows.
GRAPH_SHARES = (0.25, 0.625, 1)


class Moves(NamedTuple):
    """They last until the actor's next ``begin``."""

    actions: np.ndarray
    log_probs: np.ndarray
    values: np.ndarray
    memory: Any


def make_actor(policy: Policy, example: np.ndarray, rows: int, masked: bool) -> "Actor":
    """``example`` is one prepared observation, and ``rows`` the most in a call."""
    return (CompiledActor if can_compile(policy) else TorchActor)(policy, example, rows, masked)


def stored_type(policy: Policy, example: np.ndarray) -> Any:
    """The kernels read scalars as float32. Elsewhere observations stay as small as they are."""
    as_floats = can_compile(policy) and knows_encoder(policy) and policy.encoder.scalars
    return np.float32 if as_floats else example.dtype


class Actor:
    """``begin`` starts the work and ``finish`` waits for it, so that a GPU overlaps several."""

    def __init__(self, policy: Policy, example: np.ndarray, rows: int, masked: bool) -> None:
        self.policy, self.dtype = policy, policy.training_dtype()
        #: Set it when the weights have changed.
        self.stale = True
        shape = (rows, *policy.distribution.shape)
        self._arrays: dict[str, Any] = {
            "actions": np.zeros(shape, np.int64 if policy.discrete else np.float32),
            "log_probs": np.zeros(rows, np.float32),
            "noise": np.zeros((rows, math.prod(shape[1:])), np.float32),
        }

    def begin(self, prepared: np.ndarray, mask: Any, first: Any, memory: Any, rng: Any) -> None:
        """It may overwrite ``memory``. Without ``rng``, only the values mean anything."""
        raise NotImplementedError

    def finish(self) -> Moves:
        raise NotImplementedError

    def _noise(self, count: int, rng: np.random.Generator) -> np.ndarray:
        draw = rng.random if self.policy.discrete else rng.standard_normal
        return draw(dtype=np.float32, out=self._arrays["noise"][:count])


class CompiledActor(Actor):
    """The kernels do it all, but for an encoder that they do not know."""

    def __init__(self, policy: Policy, example: np.ndarray, rows: int, masked: bool) -> None:
        super().__init__(policy, example, rows, masked)
        self._network, self._whole = CompiledNetwork(policy), knows_encoder(policy)
        self._out = np.zeros((rows, policy.head.out_features), np.float32)
        self._type = stored_type(policy, example)
        self._choices = np.array(policy.choices, np.intc) if policy.discrete else None
        self._log_std = None if policy.discrete else policy.log_std.detach().numpy()[:, 0]

    def begin(self, prepared: np.ndarray, mask: Any, first: Any, memory: Any, rng: Any) -> None:
        count, inputs = len(prepared), np.ascontiguousarray(prepared, self._type)
        if not self._whole:
            inputs = self._encoded(inputs)
        out, arrays = self._out[:count], self._arrays
        self._network.act(inputs, first, memory, out, self.stale)
        actions, log_probs = arrays["actions"][:count], arrays["log_probs"][:count]
        if rng is not None:
            noise = self._noise(count, rng)
            kernels.draw(out, mask, noise, self._choices, self._log_std, actions, log_probs)
        self.stale, self._moves = False, Moves(actions, log_probs, out[:, -1], memory)

    @torch.no_grad()
    def _encoded(self, prepared: np.ndarray) -> np.ndarray:
        return encoded(self.policy, self.policy.tensor(prepared), self.dtype).numpy()

    def finish(self) -> Moves:
        return self._moves


def encoded(policy: Policy, prepared: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """The encoder's output, as the kernels take it."""
    dtype = torch.float32 if policy.config.encoder else dtype
    return policy.encoder._encode(prepared, dtype).float().contiguous()


class TorchActor(Actor):
    """On CUDA a whole step, with its copies from and to page-locked memory, is one graph."""

    def __init__(self, policy: Policy, example: np.ndarray, rows: int, masked: bool) -> None:
        super().__init__(policy, example, rows, masked)
        self._locked, self._stream = policy.device.type == "cuda", Stream(policy.device)
        arrays = self._arrays | {"prepared": np.zeros((rows, *example.shape), example.dtype)}
        arrays |= {"first": np.zeros(rows, bool), "values": np.zeros(rows, np.float32)}
        arrays["memory"] = np.zeros((rows, policy.memory_size), np.float32)
        if masked:
            arrays["masks"] = np.zeros((rows, sum(policy.choices)), bool)
        host = {name: torch.from_numpy(each) for name, each in arrays.items()}
        self._host = {k: v.pin_memory() if self._locked else v for k, v in host.items()}
        self._arrays = {name: column.numpy() for name, column in self._host.items()}
        # A user's code may do in Python what a graph would do only once.
        shares = GRAPH_SHARES * (self._locked and not policy.config.encoder)
        self._graphs = {math.ceil(rows * share): Graph(self._stream) for share in shares}
        finish_all(policy.device)
        for size, graph in self._graphs.items():
            with self._stream.current():  # now, since no thread may work beside a capture
                for _ in range(WARM_UPS + 1):
                    graph.run(self._act, size)
            self._stream.finish()

    def begin(self, prepared: np.ndarray, mask: Any, first: Any, memory: Any, rng: Any) -> None:
        arrays, count = self._arrays, len(prepared)
        self._count, arrays["prepared"][:count] = count, prepared
        if "masks" in arrays:
            arrays["masks"][:count] = True if mask is None else mask
        if self.policy.memory_size:
            arrays["first"][:count], arrays["memory"][:count] = first, memory
        if rng is not None:
            self._noise(count, rng)
        size = next((size for size in self._graphs if size >= count), 0)
        with self._stream.current():
            self._graphs[size].run(self._act, size) if size else self._act(count)

    def finish(self) -> Moves:
        self._stream.finish()
        return Moves(*(self._arrays[name][: self._count] for name in Moves._fields))

    @torch.no_grad()
    def _act(self, count: int) -> None:
        policy, host = self.policy, self._host
        prepared, masks, memory, first, noise = (
            host[name][:count].to(policy.device, non_blocking=self._locked)
            if name in host
            else None
            for name in ("prepared", "masks", "memory", "first", "noise")
        )
        outputs = policy.replay(prepared, masks, memory, first, self.dtype)  # type: ignore[arg-type]
        actions = policy.distribution.sample(outputs.logits, noise).contiguous()  # type: ignore[arg-type]
        results: Any = actions, outputs.log_prob(actions), outputs.values, outputs.memory
        for name, column in zip(Moves._fields, results, strict=True):
            host[name][:count].copy_(column, non_blocking=self._locked)
