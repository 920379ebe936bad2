"""Hands a policy and a rollout to the fused kernels, if they can take that network."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ocean_envs.training.kernels import fused_kernels
from ocean_envs.training.settings.config import Config

from . import optimizer
from .encoders import FlatEncoder, SparseEncoder
from .policy import Policy

WIDEST = 512  # past this, weights leave the cache, and PyTorch's own products are as quick
LONGEST_MEMORY = 4096  # steps. The kernels hold a row's whole rollout, which must stay in the cache

#: A weight, a bias, and where the gradient of each goes.
Arrays = tuple[Any, Any, Any, Any]


@dataclass
class Parts:
    """A policy as arrays that share its memory."""

    layers: list[Arrays]  # the first layer, the hidden ones and the head
    tanh: bool
    residual: bool
    sparse: tuple[Any, float] | None = None  # the first layer's starts and scale
    moments: tuple[Any, Any] | None = None
    memory: tuple[int, Arrays, Arrays] | None = None
    log_std: tuple[Any, Any] | None = None


def routine(policy: Policy) -> str | None:
    """The best matrix routine for the fused kernels, or None if this policy needs PyTorch."""
    encoder = policy.encoder
    if isinstance(encoder, FlatEncoder) and encoder.tiles:
        known = not (encoder.scalars or encoder.tables) and encoder.codes <= 256
    else:
        known = isinstance(encoder, FlatEncoder | SparseEncoder)
    widest = max(max(layer.weight.shape) for layer in [*policy.layers, policy.head])
    usable = known and policy.compiled and not (policy.cell or policy.in_parts)
    usable &= widest <= WIDEST + policy.memory_size
    routines = fused_kernels.routines()
    if (
        not usable
        or not routines
        or (policy.precision == "bfloat16" and "bfloat16" not in routines)
    ):
        return None
    return routines[-1]


def _view(tensor: Tensor) -> np.ndarray:
    values = tensor.detach().numpy()
    return values.view(np.uint8) if values.dtype == bool else values


class FusedPolicy:
    """One thread's kernel, whose gradients go to a flat vector in the parameters' order."""

    def __init__(
        self, policy: Policy, config: Config, data: dict[str, Tensor], gradient: Tensor
    ) -> None:
        self.policy, self.encoder = policy, policy.encoder
        parameters = list(policy.parameters())
        pieces = gradient.split([parameter.numel() for parameter in parameters])
        self.grads: dict[Tensor, Tensor] = {
            p: piece.view_as(p) for p, piece in zip(parameters, pieces, strict=True)
        }
        self.by_code: Tensor | None = None  # with a learned table, the first layer's matrix

        samples = {name: _view(column.flatten(0, 1)) for name, column in data.items()}
        count = len(samples["obs"])
        samples["obs"] = samples["obs"].reshape(count, -1).view(np.uint8)
        samples["noise"] = samples["noise"].reshape(count, -1)
        halved = policy.training_dtype() == torch.bfloat16
        self.worker = fused_kernels.Worker(
            self._parts(), samples, config, str(routine(policy)), halved
        )

    def act(self, start: int, memory: Tensor, reload: bool) -> None:
        if reload:
            self._spread_table()
        self.worker.act(start, memory.numpy(), reload)

    def gradient(self, picked: np.ndarray, first_memory: Tensor, taught: bool) -> tuple[float, ...]:
        self._spread_table()
        measures = self.worker.gradient(picked, first_memory.numpy(), taught)
        if self.by_code is not None:
            table, by_place = self._factors()
            to_table, to_places = (
                self.grads[self.encoder.tile_table],
                self.grads[self.encoder.place_weight],
            )
            torch.matmul(table.T, self.to_codes, out=to_places.view_as(by_place))
            torch.sum(self.to_codes @ by_place.mT, 0, out=to_table)
        return measures

    def _factors(self) -> tuple[Tensor, Tensor]:
        encoder = self.encoder
        by_place = encoder.place_weight.detach().view(encoder.tiles, encoder.features, -1)
        return encoder.tile_table.detach(), by_place

    def _spread_table(self) -> None:
        if self.by_code is not None:
            torch.matmul(*self._factors(), out=self.by_code)

    def _arrays(self, weight: Tensor, bias: Tensor) -> Arrays:
        to_bias = self.grads[bias] if bias in self.grads else torch.zeros_like(bias)
        return _view(weight), _view(bias), _view(self.grads[weight]), _view(to_bias)

    def _parts(self) -> Parts:
        policy, encoder = self.policy, self.encoder
        layers = [self._arrays(each.weight, each.bias) for each in [*policy.layers, policy.head]]
        parts = Parts(layers, policy.activation is torch.tanh_, policy.residual)
        if policy.min_gru:
            size, place = policy.memory_size, policy.memory_place
            propose = self._arrays(policy.min_gru.layer.weight, policy.min_gru.layer.bias)
            weight, bias, to_weight, to_bias = layers[place]
            layers[place] = weight[:, :-size], bias, to_weight[:, :-size], to_bias
            recall = weight[:, -size:], None, to_weight[:, -size:], None
            parts.memory = place, propose, recall
        if not policy.discrete:
            parts.log_std = _view(policy.log_std)[:, 0], _view(self.grads[policy.log_std])[:, 0]

        if isinstance(encoder, SparseEncoder):
            first, parts.sparse = self._arrays(encoder.weight, encoder.bias), (None, encoder.scale)
        elif not encoder.tiles:
            first = self._arrays(encoder.scalar_layer.weight, encoder.scalar_layer.bias)
            if encoder.scalars == "normalize":
                parts.moments = _view(encoder.moments.mean), _view(encoder.moments.variance)
        else:
            if encoder.features:
                self.by_code = torch.matmul(*self._factors())
                self.to_codes = torch.zeros_like(self.by_code)
                matrix = self.by_code.flatten(0, 1)
                self.grads[matrix] = self.to_codes.flatten(0, 1)
            else:
                matrix = encoder.one_hot_weight
            first, parts.sparse = (
                self._arrays(matrix, encoder.tile_bias),
                (_view(encoder.starts), 1),
            )
        layers.insert(0, first)
        return parts


def descents(owner: optimizer.Optimizer, policy: Policy) -> list[fused_kernels.Descent]:
    """The optimiser's step as a kernel for each parameter, the longest first."""
    group, made = owner.param_groups[0], []
    for parameter in (*owner.matrices, *owner.others):
        state, muon = owner.state[parameter], None
        tensors: Any = parameter, parameter.grad, state["exp_avg"], state["exp_avg_sq"]
        arrays = [_view(each.view(len(each), -1)) for each in tensors]
        if any(parameter is matrix for matrix in owner.matrices):
            size = optimizer.step_size(parameter)
            muon = optimizer.MOMENTUM, size, optimizer.NEWTON_SCHULZ, optimizer.ITERATIONS
        made.append(
            fused_kernels.Descent(
                (*arrays, _view(state["step"].view(1))),
                (*group["betas"], group["eps"]),
                muon,
                owner.decays.get(parameter, 0.0),
                str(routine(policy)),
                owner.halves and min(arrays[0].shape) >= 32,
            )
        )
    return made
