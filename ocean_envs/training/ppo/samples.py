"""What an algorithm is shown of the rollout buffer. A column costs nothing until it is read."""

from collections.abc import Callable, Iterable
from typing import Any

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

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._names:
            kind = type(self).__name__.lower()
            raise AttributeError(f"a {kind} has no {name!r}. {suggest(name, self._names)}")
        setattr(self, name, column := self._read(name))
        return column


class Batch(Rollout):
    """A minibatch of valid samples: the rollout's columns, ``advantages`` and value ``targets``.

    ``imitating`` says that its actions are the bot's, to be copied whatever their advantages.
    """

    def __init__(self, rollout: Rollout, samples: Tensor, imitating: bool, weights: Any) -> None:
        def read(name: str) -> Any:
            column = getattr(rollout, name)
            return tree_map(pick, column) if isinstance(column, dict | tuple) else pick(column)

        def pick(column: Tensor) -> Tensor:
            return column.flatten(0, 1).index_select(0, samples)

        own = [name for name in vars(rollout) if name[0] != "_" and name not in rollout._names]
        super().__init__([*rollout._names, *own], read)
        self._rollout, self._weights, self.imitating = rollout, weights, imitating

    def mean(self, values: Tensor) -> Tensor:
        """A CUDA graph's shapes are fixed, so there samples that are not valid weigh nothing."""
        return values.mean() if self._weights is None else values @ self._weights

    def _columns(self, *names: str) -> dict[str, Tensor]:
        """Those of the whole rollout."""
        return {name: getattr(self._rollout, name).flatten(0, 1) for name in names}
