"""What an algorithm is shown of the rollout buffer. A column costs nothing until it is read."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from ocean_envs.core.config import suggest


class Rollout:
    """The latest steps of a policy's rows, as tensors of (steps, rows, ...).

    It has ``obs`` and ``next_obs`` as the game gives them, the network's ``actions`` with their
    ``log_probs``, ``values``, ``rewards``, any ``masks``, and the flags ``first``, ``terminated``,
    ``truncated`` and ``valid``. A place that is not valid holds no move, and is not learned from.
    A tensor that ``rewards`` sets as an attribute is a column of the minibatches too.
    """

    def __init__(self, names: Iterable[str], read: Callable[[str], Any]) -> None:
        self._names, self._read = list(names), read
        self._given: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._names:
            kind = type(self).__name__.lower()
            raise AttributeError(f"a {kind} has no {name!r}. {suggest(name, self._names)}")
        setattr(self, name, column := self._read(name))
        self._given[name] = column
        return column

    def _unchanged(self) -> bool:
        """Whether what PPO's loss reads is still as the buffer has it."""
        read = vars(self).keys() & ("actions", "log_probs", "advantages", "targets")
        return all(_untouched(vars(self)[name], self._given.get(name)) for name in read)

    def flatten(self) -> "Rollout":
        """The same columns as (steps * rows, ...), which is what an encoder takes."""
        return Rollout(self._all_names(), lambda name: self._map(name, lambda x: x.flatten(0, 1)))

    def _all_names(self) -> list[str]:
        return [*dict.fromkeys([*self._names, *(name for name in vars(self) if name[0] != "_")])]

    def _map(self, name: str, change: Callable[[Tensor], Tensor]) -> Any:
        column = getattr(self, name)
        return change(column) if isinstance(column, Tensor) else tree_map(change, column)


class Batch(Rollout):
    """A minibatch of valid samples: the rollout's columns, ``advantages`` and value ``targets``.

    ``imitating`` says that its actions are the bot's, to be copied whatever their advantages.
    """

    def __init__(self, rollout: Rollout, samples: Tensor, imitating: bool, weights: Any) -> None:
        def pick(column: Tensor) -> Tensor:
            return column.flatten(0, 1).index_select(0, samples)

        super().__init__(rollout._all_names(), lambda name: rollout._map(name, pick))
        self._weights, self.imitating = weights, imitating
        self._as_given = imitating, rollout._unchanged()
        self._known: KnownLoss | None = None

    def mean(self, values: Tensor) -> Tensor:
        """A CUDA graph's shapes are fixed, so there samples that are not valid weigh nothing."""
        return values.mean() if self._weights is None else values @ self._weights


class KnownLoss:
    """PPO's loss for a batch, from its compiled twin. The gradient at ``value`` says its weight."""

    outputs: tuple[Tensor, Tensor]

    def __init__(self, config: Any, measures: dict[str, float]) -> None:
        self.config, self.measures = config, measures
        value = measures["policy_loss"] + config.value_coef * measures["value_loss"]
        self.value = torch.tensor(
            value - config.entropy_coef * measures["entropy"]
        ).requires_grad_()

    def holds_for(self, config: Any, batch: Batch, outputs: Any) -> bool:
        """Not if a subclass has changed anything that the loss reads."""
        same = map(_untouched, (outputs.logits, outputs.values), self.outputs)
        as_given = batch._as_given == (batch.imitating, True) and batch._unchanged()
        return config is self.config and as_given and all(same)


def _untouched(tensor: Any, given: Any) -> bool:
    return tensor is given and tensor._version == 0
