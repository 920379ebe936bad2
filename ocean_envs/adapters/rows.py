"""What the two vector APIs share: each row stands for one environment of the library's own."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from ocean_envs.adapters.attributes import is_argument, read, write
from ocean_envs.adapters.observations import flat_entries
from ocean_envs.adapters.view import View
from ocean_envs.core.config import whole_number
from ocean_envs.core.spaces import entries_in_use
from ocean_envs.runtime.calls import READY

_ONE_A_ROW = ("action_masks", "bot_actions")


class Rows(View):
    """A batch that answers for its rows. What changes anything applies to all of them."""

    @property
    def max_episode_steps(self) -> int:
        """The time limit, or -1 for none."""
        return self._simulation.time_limit

    @max_episode_steps.setter
    def max_episode_steps(self, steps: int) -> None:
        self._simulation.time_limit = steps

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are legal now in each row."""
        return self._simulation.action_masks()

    def bot_actions(self, rows: Any = None) -> NDArray[Any]:
        """The action that the scripted bot would take in each row.

        ``rows``, a boolean for each, spares it the work in the others, which get zeros.
        """
        return self._simulation.bot_actions(rows)

    def entries_in_use(self, seat: int) -> tuple[Any, Any]:
        """Masks of what is no padding in a seat's observations, and in its actions."""
        game = self.game
        own = game.spaces_of(whole_number("seat", seat, 0, game.num_agents - 1))
        seen = entries_in_use(own[0], game.observation_space)
        if self._simulation.plan.flatten:
            seen = flat_entries(game.observation_space, seen)
        return seen, entries_in_use(own[1], game.action_space)

    def _get(self, name: str, rows: Sequence[int]) -> list[Any]:
        if name == "np_random_seed":
            return [self._simulation.streams.seed_of(row // self.game.num_agents) for row in rows]
        if name == "spec":
            return [self._row_spec()] * len(rows)
        if name in ("observation_space", "action_space") and hasattr(self, f"single_{name}"):
            name = f"single_{name}"
        if self._is_originals(name):
            return [read(self._original(row // self.game.num_agents), name) for row in rows]
        if is_argument(self.game.config, name):
            variants, agents = self._simulation.variants, self.game.num_agents
            return [getattr(variants.game_of(row // agents).config, name) for row in rows]
        return [getattr(self, name)] * len(rows)

    def _set(self, name: str, value: Any, rows: Sequence[int]) -> None:
        if self._is_originals(name):
            return self._set_each(name, [value] * len(rows), rows)
        self._expect_all(rows, name)
        if is_argument(self.game.config, name):
            self.configure(**{name: value})
        else:
            setattr(self, name, value)

    def _is_originals(self, name: str) -> bool:
        """Whether only a port's original has this attribute, which each world then has."""
        return name in self._imitation.attributes() and not is_argument(self.game.config, name)

    def _set_each(self, name: str, values: Sequence[Any], rows: Sequence[int]) -> None:
        """All of them, or none if one is refused."""
        simulation = self._simulation
        variants, ready = simulation.variants, simulation.calls.phase == READY
        before = {key: x.copy() for key, x in self.arrays.items()} if ready else None
        try:
            for row, value in zip(rows, values, strict=True):
                write(self._original(row // self.game.num_agents), name, value)
        except Exception:
            if before:
                simulation.load(variants, before)
            else:
                simulation.adopt(variants)
            raise

    def _call(self, method: str, rows: Sequence[int], /, *args: Any, **kwargs: Any) -> list[Any]:
        """Calls a method once for the whole batch, and gives each row its part of the result."""
        if method in ("get_wrapper_attr", "has_wrapper_attr", "set_wrapper_attr"):
            return getattr(self, f"_{method}")(rows, *args, **kwargs)
        if self._is_originals(method):
            return [function(*args, **kwargs) for function in self._get(method, rows)]
        function = getattr(self, method)
        if method in _ONE_A_ROW:
            result = function(*args, **kwargs)
            return list(result if isinstance(rows, range) else result[rows])
        if method == "render":
            return self._frames(rows)
        self._expect_all(rows, method)
        return [function(*args, **kwargs)] * len(rows)

    def _get_wrapper_attr(self, rows: Sequence[int], name: str) -> list[Any]:
        return self._get(name, rows)

    def _has_wrapper_attr(self, rows: Sequence[int], name: str) -> list[bool]:
        return [name == "spec" or self._is_originals(name) or hasattr(self, name)] * len(rows)

    def _set_wrapper_attr(
        self, rows: Sequence[int], name: str, value: Any, *, force: bool = True
    ) -> list[bool]:
        if done := force or self._has_wrapper_attr([0], name)[0]:
            self._set(name, value, rows)
        return [done] * len(rows)

    def _expect_all(self, rows: Sequence[int], name: str) -> None:
        if len(set(rows)) != self._simulation.num_rows:
            raise ValueError(f"{name} applies to the whole batch, not to some of its rows")

    def _row_spec(self) -> gymnasium.envs.registration.EnvSpec | None:
        """What ``gym.make`` needs for one agent's game, if the id is registered here."""
        spec, limit = gymnasium.registry.get(self._simulation.entry.id), self.max_episode_steps
        if spec is None:
            return None
        kwargs = spec.kwargs | dataclasses.asdict(self.game.config) | {"num_bots": self.num_bots}
        kwargs |= {"flatten": True} if self._simulation.plan.flatten else {}
        steps = None if limit == -1 else limit
        return dataclasses.replace(spec, max_episode_steps=steps, kwargs=kwargs)
