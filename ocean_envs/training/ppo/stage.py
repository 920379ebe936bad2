"""One group's batch, as all who play in it see it."""

from typing import Any

import numpy as np

from ocean_envs.core.spaces import random_actions
from ocean_envs.evaluation.envs import Episodes


class Stage:
    """What the sides of one group share: its batch, the next actions and the random draws."""

    def __init__(self, episodes: Episodes, rng: np.random.Generator, opening: int = 0) -> None:
        self.episodes, self.envs, self.rng = episodes, episodes.envs, rng
        self.game = self.envs.unwrapped.game
        space = self.envs.single_action_space
        self.actions = np.zeros((self.envs.num_envs, *space.shape), space.dtype)
        if self.game.action_space.dtype.kind == "f":
            self.actions[:] = self.actions.clip(space.low, space.high)
        self._states: Any = None
        if opening and not self.game.takes_turns:
            raise ValueError(f"opening needs a game with turns, and {self.game.title} has none")
        self._opening = opening
        #: The random moves that are left in each world's opening.
        self._left = rng.integers(
            0, opening, len(self.actions) // self.game.num_agents, endpoint=True
        )
        self._find_movers()

    def _find_movers(self) -> None:
        """``acting`` marks the rows whose players are to move, or is None for all."""
        self.acting = self.episodes.info.get("acting")
        if self._opening:
            opens = np.repeat(self._left > 0, self.game.num_agents)
            self._at_random, self.acting = (self.acting & opens).nonzero()[0], self.acting & ~opens

    def states(self) -> np.ndarray:
        if self._states is None:
            states = self.envs.unwrapped.state()
            self._states = states.reshape(len(states), -1)
        return self._states

    def step(self) -> tuple[Any, ...]:
        if self._opening:
            rows, mask = self._at_random, self.episodes.info.get("action_mask")
            legal = None if mask is None else mask[rows]
            self.actions[rows] = random_actions(self.game.action_space, len(rows), self.rng, legal)
        return self.envs.step(self.actions)

    def advance(self, result: tuple[Any, ...], totals: dict[str, Any], counted: Any) -> None:
        self.episodes.advance(result, totals, counted)
        self._states = None
        if self._opening:
            self._left -= 1
            anew = self.episodes.first[:: self.game.num_agents].nonzero()[0]
            self._left[anew] = self.rng.integers(0, self._opening, len(anew), endpoint=True)
        self._find_movers()
