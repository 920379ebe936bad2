"""Hands a policy and its optimiser to the kernels, if they can take that network."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ocean_envs.training.kernels import cpu

from . import optimizer
from .encoders import FlatEncoder, PairsEncoder, PartsEncoder, SparseEncoder
from .policy import Policy

WIDEST = 512  # past this, weights leave the cache, and PyTorch's own products are as quick
LONGEST_MEMORY = 4096  # steps. The kernels hold a row's whole rollout, which must stay in the cache
FEWEST_APART = 4096  # weights, for a parameter's step to be worth a call of its own
ROUTINES = cpu.routines()  # the last is used

#: A weight, a bias, and where the gradient of each goes.
Arrays = tuple[Any, Any, Any, Any]
Array = np.ndarray


def can_compile(policy: Policy, steps: int = 1) -> bool:
    """Whether the kernels can run the layers after the encoder, over this many steps."""
    widest = max(max(layer.weight.shape) for layer in [*policy.layers, policy.head])
    return (
        bool(ROUTINES)
        and policy.compiled
        and policy.cell is None
        and widest <= WIDEST + policy.memory_size
        and (not policy.memory_size or steps <= LONGEST_MEMORY)
        and (policy.config.precision != "bfloat16" or "bfloat16" in ROUTINES)
    )


def knows_encoder(policy: Policy) -> bool:
    """Whether they also run the encoder. A subclass may compute anything, so it is not known."""
    encoder = policy.encoder
    if type(encoder) in (FlatEncoder, PairsEncoder, PartsEncoder):
        return not (encoder.tiles and encoder.tables) and encoder.codes <= 256
    return type(encoder) is SparseEncoder


@dataclass
class Parts:
    """A policy as arrays that share its memory."""

    width: int  # of the first layer
    layers: list[Arrays]  # those after it, and the head
    tanh: bool
    residual: bool
    memory: tuple[int, Arrays, Arrays] | None = None
    bytes: Arrays | None = None  # the first layer's share that reads tiles or sparse bytes
    starts: Array | None = None
    scale: float = 1
    scalars: Arrays | None = None
    moments: tuple[Array, Array] | None = None


def _view(tensor: Tensor) -> Array:
    return tensor.detach().numpy()


class CompiledNetwork:
    """One thread's forward and backward pass, over at most ``steps`` steps of a memory.

    ``gradient`` is flat, in the order of the parameters. The slots of those that the kernels do
    not run are left as they are. ``inputs`` are prepared observations if :func:`knows_encoder`,
    and otherwise the encoder's output. ``out`` has a row for each sample, with its value last.
    """

    def __init__(self, policy: Policy, gradient: Tensor | None = None, steps: int = 1) -> None:
        if not can_compile(policy, steps):
            raise ValueError("the kernels cannot run this network")
        parameters = list(policy.parameters())
        sizes = [parameter.numel() for parameter in parameters]
        gradient = torch.empty(sum(sizes)) if gradient is None else gradient
        if gradient.shape != (sum(sizes),) or not gradient.is_contiguous():
            raise ValueError(f"gradient must be {sum(sizes)} numbers in a row")
        self._grads: dict[Tensor, Tensor] = {
            parameter: piece.view_as(parameter)
            for parameter, piece in zip(parameters, gradient.split(sizes), strict=True)
        }
        self._table: _LearnedTable | None = None
        parts = self._parts(policy)
        if knows_encoder(policy):
            self._add_encoder(parts, policy.encoder)
        bfloat16 = policy.training_dtype() == torch.bfloat16
        self._network = cpu.Network(parts, ROUTINES[-1], bfloat16, steps)

    def act(
        self, inputs: Array, first: Array | None, memory: Array | None, out: Array, reload: bool
    ) -> None:
        """One step, which updates ``memory``. ``reload`` says that the weights have changed."""
        if reload and self._table:
            self._table.forward()
        self._network.act(inputs, first, memory, out, reload)

    def forward(
        self,
        inputs: Array,
        samples: Array,
        first: Array | None,
        first_memory: Array | None,
        out: Array,
        features: Array | None,
    ) -> None:
        """``samples`` index ``inputs`` and ``first``: with a memory, its rows step after step.

        ``features`` gets what the head reads.
        """
        if self._table:
            self._table.forward()
        self._network.forward(inputs, samples, first, first_memory, out, features)

    def backward(self, to_out: Array, to_features: Array | None, to_inputs: Array | None) -> None:
        """Writes the last ``forward``'s gradient, and for an unknown encoder ``to_inputs``."""
        self._network.backward(to_out, to_features, to_inputs)
        if self._table:
            self._table.backward()

    def gradient(
        self,
        inputs: Array,
        samples: Array,
        first: Array | None,
        first_memory: Array | None,
        loss: cpu.Loss,
    ) -> None:
        """Both passes around a compiled loss, for each block while it is in the cache."""
        if self._table:
            self._table.forward()
        self._network.gradient(inputs, samples, first, first_memory, loss)
        if self._table:
            self._table.backward()

    def _arrays(self, weight: Tensor, bias: Tensor) -> Arrays:
        to_bias = self._grads[bias] if bias in self._grads else torch.zeros_like(bias)
        return _view(weight), _view(bias), _view(self._grads[weight]), _view(to_bias)

    def _parts(self, policy: Policy) -> Parts:
        layers = [self._arrays(each.weight, each.bias) for each in [*policy.layers, policy.head]]
        memory = None
        if policy.min_gru:
            size, place = policy.memory_size, policy.memory_place
            propose = self._arrays(policy.min_gru.layer.weight, policy.min_gru.layer.bias)
            weight, bias, to_weight, to_bias = layers[place]
            layers[place] = weight[:, :-size], bias, to_weight[:, :-size], to_bias
            memory = place, propose, (weight[:, -size:], None, to_weight[:, -size:], None)
        width, tanh = layers[0][0].shape[1], policy.activation is torch.tanh
        return Parts(width, layers, tanh, policy.config.residual, memory)

    def _add_encoder(self, parts: Parts, encoder: Any) -> None:
        if isinstance(encoder, SparseEncoder):
            parts.bytes, parts.scale = self._arrays(encoder.weight, encoder.bias), encoder.scale
            return
        if encoder.tiles:
            if encoder.features:
                self._table = _LearnedTable(encoder, self._grads)
            matrix = self._table.matrix if self._table else encoder.one_hot_weight
            parts.bytes = self._arrays(matrix, encoder.tile_bias)
            parts.starts = _view(encoder.starts)
        if encoder.scalars:
            parts.scalars = self._arrays(encoder.scalar_layer.weight, encoder.scalar_layer.bias)
        if encoder.scalars == "normalize":
            parts.moments = _view(encoder.moments.mean), _view(encoder.moments.variance)


class _LearnedTable:
    """With ``tile_features``, the kernels' matrix is the table times each place's weights."""

    def __init__(self, encoder: Any, grads: dict[Tensor, Tensor]) -> None:
        self.table, self.to_table = encoder.tile_table.detach(), grads[encoder.tile_table]
        self.by_place = encoder.place_weight.detach().view(encoder.tiles, encoder.features, -1)
        self.to_by_place = grads[encoder.place_weight].view_as(self.by_place)
        self.by_code = self.table @ self.by_place
        self.to_by_code = torch.empty_like(self.by_code)
        self.matrix = self.by_code.flatten(0, 1)
        grads[self.matrix] = self.to_by_code.flatten(0, 1)

    def forward(self) -> None:
        torch.matmul(self.table, self.by_place, out=self.by_code)

    def backward(self) -> None:
        torch.matmul(self.table.T, self.to_by_code, out=self.to_by_place)
        torch.sum(self.to_by_code @ self.by_place.mT, 0, out=self.to_table)


def descents(owner: optimizer.Optimizer, policy: Policy) -> list[cpu.Descent]:
    """The optimiser's step in pieces that threads may share, the longest first.

    Each parameter has its ``grad`` by now. One that is not contiguous is made so.
    """
    group, large, small = owner.param_groups[0], [], list[cpu.ParameterDescent]()
    for parameter in (*owner.matrices, *owner.others):
        if not parameter.numel():
            continue
        state, muon = owner.state[parameter], None
        tensors: Any = parameter, parameter.grad, state["exp_avg"], state["exp_avg_sq"]
        for each in tensors:
            each.data = each.data.contiguous()
        arrays = [_view(each).reshape(len(each) if each.ndim else 1, -1) for each in tensors]
        if any(parameter is matrix for matrix in owner.matrices):
            size = optimizer.step_size(parameter)
            muon = optimizer.MOMENTUM, size, optimizer.NEWTON_SCHULZ, optimizer.ITERATIONS
        step = cpu.ParameterDescent(
            (*arrays, _view(state["step"].view(1))),
            (*group["betas"], group["eps"]),
            muon,
            owner.decays.get(parameter, 0.0),
            ROUTINES[-1],
            owner.halves and min(arrays[0].shape) >= 32,
        )
        if parameter.numel() >= FEWEST_APART:
            large.append(cpu.Descent([step]))
        else:
            small.append(step)
    return [*large, cpu.Descent(small)]
