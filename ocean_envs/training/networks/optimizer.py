"""Adam, and Muon for the matrices of hidden layers."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from .layers import has_bfloat16
from .policy import Policy

MOMENTUM = 0.9
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.775, 2.0315), 5  # from Jordan et al., 2024
ADAM_SIZE = 0.2  # about the size of Adam's steps, as a share of the learning rate
SMALLEST_HALVED = 128 * 128  # on a CPU, smaller matrices are quicker in float32


def orthogonalised(matrix: Tensor, halved: bool) -> Tensor:
    """The matrix with all its singular values brought near to 1."""
    x = matrix / (torch.linalg.vector_norm(matrix) + 1e-12)
    x = x.bfloat16() if halved else x
    a, b, c = NEWTON_SCHULZ
    tall = x.shape[0] > x.shape[1]
    for _ in range(ITERATIONS):
        square = x.T @ x if tall else x @ x.T
        factor = torch.addmm(square, square, square, beta=b, alpha=c)
        x = torch.addmm(x, x, factor, beta=a) if tall else torch.addmm(x, factor, x, beta=a)
    return x


def step_size(matrix: Tensor) -> float:
    """What brings the entries of an orthogonal matrix of this shape to the size of Adam's steps."""
    return ADAM_SIZE * math.sqrt(max(matrix.flatten(1).shape))


class Optimizer(torch.optim.Adam):
    """Adam, which with ``muon`` hands the matrices of hidden layers to Muon.

    Muon's steps are scaled to the size of Adam's (Liu et al., 2025), so one learning rate serves
    both. Weight decay shrinks the policy's matrices under either, apart from the gradient. On CUDA
    a step asks nothing of the host and can be captured, with the rate in a tensor.
    """

    def __init__(self, policy: Policy, algorithm: nn.Module) -> None:
        config, both = policy.config, nn.ModuleList([policy, algorithm])
        self.parameters = [each for each in both.parameters() if each.requires_grad]
        for name, each in (*policy.named_parameters(), *algorithm.named_parameters()):
            if each.requires_grad and each.dtype != torch.float32:
                raise ValueError(f"{name} must be float32 to be trained, not {each.dtype}")
        super().__init__([{"params": self.parameters}], eps=1e-5, fused=True)  # maybe none
        tables = {getattr(policy.head, "weight", None), getattr(policy, "log_std", None)}
        for module in both.modules():
            tables.add(getattr(module, "tile_table", None))
            tables.add(
                module.weight if isinstance(module, nn.Embedding | nn.EmbeddingBag) else None
            )
        self.matrices: list[Tensor] = []
        self.others: list[Tensor] = []
        self.decays: dict[Tensor, float] = {}
        # Decay would also wear down what an algorithm holds and never trains.
        decaying = set(policy.parameters() if config.weight_decay else ())
        for parameter in self.parameters:
            hidden = parameter.ndim > 1 and parameter not in tables
            muon = hidden and config.optimizer == "muon"
            (self.matrices if muon else self.others).append(parameter)
            if hidden and parameter in decaying:
                self.decays[parameter] = config.weight_decay
        self.matrices.sort(key=Tensor.numel, reverse=True)
        self.halves = config.precision != "float32" and has_bfloat16(policy.device)
        self._fill_state()

    def _fill_state(self) -> None:
        for parameter in (*self.matrices, *self.others):
            state = self.state[parameter]
            state.setdefault("step", parameter.new_zeros(()))
            for name in ("exp_avg", "exp_avg_sq"):
                if state.setdefault(name, torch.zeros_like(parameter)).shape != parameter.shape:
                    raise RuntimeError("the optimiser's state has other shapes than the weights")

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._fill_state()

    def is_finite(self) -> bool:
        return math.isfinite(nn.utils.get_total_norm(self.parameters, 1).detach())

    @torch.no_grad()
    def descend(self, rate: float | Tensor) -> None:
        """One step along the gradients."""
        for matrix, decay in self.decays.items():
            matrix.mul_(1 - rate * decay)
        for matrix in self.matrices:
            self._muon(matrix, rate)
        self._adam(rate)

    def _adam(self, rate: float | Tensor) -> None:
        parameters = self.others
        grads: Any = [each.grad for each in parameters]
        means, squares, steps = (
            [self.state[each][name] for each in parameters]
            for name in ("exp_avg", "exp_avg_sq", "step")
        )
        group = self.param_groups[0]
        adam(
            parameters, grads, means, squares, [], steps, fused=True, lr=rate, eps=group["eps"],
            beta1=group["betas"][0], beta2=group["betas"][1], weight_decay=group["weight_decay"],
            amsgrad=False, maximize=False, capturable=parameters[0].is_cuda,
        )  # fmt: skip

    def _muon(self, matrix: Tensor, rate: float | Tensor) -> None:
        grad: Any = matrix.grad
        momentum = self.state[matrix]["exp_avg"].lerp_(grad, 1 - MOMENTUM)
        ahead = grad.lerp(momentum, MOMENTUM).flatten(1)  # Nesterov's look ahead
        halved = self.halves and (matrix.is_cuda or matrix.numel() >= SMALLEST_HALVED)
        direction = orthogonalised(ahead, halved).view_as(matrix)
        size = step_size(matrix)
        if isinstance(rate, Tensor):
            matrix.addcmul_(direction, rate, value=-size)
        else:
            matrix.add_(direction, alpha=-size * rate)
