"""Hands a policy and its optimiser to the kernels, if they can take that network."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ocean_envs.training.kernels import cpu
from ocean_envs.training.settings.needs import MOST_TILE_CODES

from . import optimizer
from .encoders import FlatEncoder, PairsEncoder, PartsEncoder, SparseEncoder
from .policy import Policy

WIDEST = 1024  # past this, weights leave the cache, and PyTorch's own products are quicker
LONGEST_MEMORY = 4096  # steps. The kernels hold a row's whole rollout, which must stay in the cache
FEWEST_APART = 4096  # weights, for a parameter's step to be worth a call of its own
MOST_FOR_NUMPY = 512  # multiplications in each of many products. PyTorch is slow at so few
ROUTINES = cpu.routines()  # the last is used

#: A weight, a bias, and where the gradient of each goes.
Arrays = tuple[Any, Any, Any, Any]


def can_compile(policy: Policy, steps: int = 1) -> bool:
    """Whether the kernels can run the layers after the encoder, over this many steps."""
    if policy.head is None:
        return False
    widest = max(max(layer.weight.shape) for layer in [*policy.layers, policy.head])
    return (
        bool(ROUTINES)
        and policy.compiled
        and policy.cell is None
        and widest <= WIDEST + policy.memory_size
        and (not policy.memory_size or steps <= LONGEST_MEMORY)
        and (policy.config.precision != "bfloat16" or "bfloat16" in ROUTINES)
    )


def can_descend(policy: Policy) -> bool:
    """Whether they take the optimiser's step. With no head, there may be nothing else for them."""
    return can_compile(policy) if policy.head else bool(ROUTINES) and policy.compiled


def knows_encoder(policy: Policy) -> bool:
    """Whether they also run the encoder. A subclass may compute anything, so it is not known."""
    encoder = policy.encoder
    if type(encoder) in (FlatEncoder, PairsEncoder, PartsEncoder):
        # They keep weights for every code in every place, which a long table would not repay.
        return encoder.codes <= (MOST_TILE_CODES if policy.config.tile_tables else 256)
    return type(encoder) is SparseEncoder


def _view(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy()


class CompiledNetwork(cpu.Network):
    """One thread's passes through a policy, over at most ``steps`` steps of a memory.

    ``gradient`` is flat, in the order of the parameters. The slots of those that the kernels do
    not run are left as they are. The weights must stay where they are in memory.
    """

    def __init__(
        self, policy: Policy, gradient: Tensor | None = None, steps: int = 1, exact: bool = False
    ) -> None:
        """``exact`` keeps to float32, whatever the precision of training."""
        if not can_compile(policy, steps):
            raise ValueError("the kernels cannot run this network")
        sizes = [parameter.numel() for parameter in policy.parameters()]
        gradient = torch.empty(sum(sizes)) if gradient is None else gradient
        if gradient.shape != (sum(sizes),) or not gradient.is_contiguous():
            raise ValueError(f"gradient must be {sum(sizes)} numbers in a row")
        pieces = zip(policy.parameters(), gradient.split(sizes), strict=True)
        self._grads: dict[Tensor, Tensor] = {each: piece.view_as(each) for each, piece in pieces}
        layers = [self._arrays(each.weight, each.bias) for each in [*policy.layers, policy.head]]
        memory = None
        if policy.min_gru:
            size, place = policy.memory_size, policy.memory_place
            propose = self._arrays(policy.min_gru.layer.weight, policy.min_gru.layer.bias)
            weight, bias, to_weight, to_bias = layers[place]
            layers[place] = weight[:, :-size], bias, to_weight[:, :-size], to_bias
            memory = place, propose, (weight[:, -size:], None, to_weight[:, -size:], None)
        first, table = self._first_layer(policy.encoder) if knows_encoder(policy) else ({}, None)
        tanh, residual = policy.activation is torch.tanh, policy.config.residual
        bfloat16 = not exact and policy.training_dtype() == torch.bfloat16
        super().__init__(
            first, table, layers, memory, tanh, residual, ROUTINES[-1], bfloat16, steps
        )

    def _arrays(self, weight: Tensor, bias: Tensor) -> Arrays:
        to_bias = self._grads[bias] if bias in self._grads else torch.zeros_like(bias)
        return _view(weight), _view(bias), _view(self._grads[weight]), _view(to_bias)

    def _first_layer(self, encoder: Any) -> tuple[dict[str, Any], "_Table | None"]:
        if isinstance(encoder, SparseEncoder):
            return {
                "bytes": self._arrays(encoder.weight, encoder.bias),
                "scale": encoder.scale,
            }, None
        parts: dict[str, Any] = {}
        table = _Table(encoder, self._grads) if encoder.tiles and encoder.features else None
        if encoder.tiles:
            weight, bias = encoder.tile_weights()
            parts["bytes"] = self._arrays(table.matrix if table else weight, bias)
            parts["starts"] = _view(encoder.starts)
        if encoder.scalars:
            parts["scalars"] = self._arrays(encoder.scalar_layer.weight, encoder.scalar_layer.bias)
        if encoder.scalars == "normalize":
            parts["moments"] = _view(encoder.moments.mean), _view(encoder.moments.variance)
        return parts, table


class _Table:
    """Where codes have features, the kernels' matrix is the table times each place's weights."""

    def __init__(self, encoder: FlatEncoder, grads: dict[Tensor, Tensor]) -> None:
        weight, _ = encoder.tile_weights()
        by_code, to_by_code = torch.empty(2, encoder.tiles, encoder.codes, encoder.width)
        self.matrix = by_code.flatten(0, 1)
        grads[self.matrix] = to_by_code.flatten(0, 1)
        table, to_table = encoder.tile_table, grads.get(encoder.tile_table)
        small = table.numel() * encoder.width <= MOST_FOR_NUMPY
        self.library: Any = np if small else torch
        own: Any = _view if small else Tensor.detach
        self.table, self.to_table = own(table), None if to_table is None else own(to_table)
        self.by_place, self.to_by_place = map(own, map(encoder.by_place, (weight, grads[weight])))
        self.by_code, self.to_by_code = own(by_code), own(to_by_code)

    def forward(self) -> None:
        self.library.matmul(self.table, self.by_place, out=self.by_code)

    def backward(self) -> None:
        self.library.matmul(self.table.T, self.to_by_code, out=self.to_by_place)
        if self.to_table is not None:
            self.library.sum(self.to_by_code @ self.by_place.swapaxes(1, 2), 0, out=self.to_table)


def descents(owner: optimizer.Optimizer, policy: Policy) -> list[cpu.Descent]:
    """The optimiser's step in pieces that threads may share, the longest first.

    Each parameter has its ``grad`` by now. One that is not contiguous is made so.
    """
    group, large, small = owner.param_groups[0], [], None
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
        step = cpu.Descent(
            (*arrays, _view(state["step"].view(1))),
            (*group["betas"], group["eps"]),
            muon,
            owner.decays.get(parameter, 0.0),
            ROUTINES[-1],
            owner.halves and min(arrays[0].shape) >= 32,
        )
        if parameter.numel() >= FEWEST_APART:
            large.append(step)
        else:
            step.following, small = small, step
    return [*large, small] if small else large
