"""A group of rows: one vector environment, as all who play in it see it."""

from typing import Any

import numpy as np

from ocean_envs.core.spaces import random_actions
from ocean_envs.evaluation.envs import game_of
from ocean_envs.evaluation.episodes import Episodes, final_observations
from ocean_envs.training.networks.observations import take


class Group:
    """What its players share: the latest step, the next actions and the random draws."""

    def __init__(self, episodes: Episodes, rng: np.random.Generator, opening: int = 0) -> None:
        self.episodes, self.envs, self.rng = episodes, episodes.envs, rng
        self.game: Any = game_of(self.envs)
        self.seats = self.game.num_agents if self.game else 1
        space, has_turns = self.envs.single_action_space, "acting" in episodes.info
        if opening and not has_turns:
            raise ValueError("opening needs a game with turns")
        #: Whether some rows wait while others move. Against bots, every step is the learner's.
        self.turns = has_turns and bool(self.seats > 1 or opening or not self.game)
        self.actions = np.zeros((self.envs.num_envs, *space.shape), space.dtype)
        if hasattr(space, "low"):
            self.actions[:] = self.actions.clip(space.low, space.high)
        self._states: Any = None
        self._opening = opening
        #: The random moves that are left in each world's opening.
        self._left = rng.integers(0, opening, len(self.actions) // self.seats, endpoint=True)
        self._find_movers()

    def _find_movers(self) -> None:
        """``acting`` marks the rows whose players are to move, or is None for all."""
        self.acting = self.episodes.info["acting"] & ~self.episodes.over if self.turns else None
        if self._opening and self.acting is not None:
            opens = np.repeat(self._left > 0, self.seats)
            self._at_random, self.acting = (self.acting & opens).nonzero()[0], self.acting & ~opens

    def states(self) -> np.ndarray:
        if self._states is None:
            states = self.envs.unwrapped.state()
            self._states = states.reshape(len(states), -1)
        return self._states

    def play_at_random(self, rows: np.ndarray) -> None:
        mask = self.episodes.info.get("action_mask")
        legal = None if mask is None else mask[rows]
        self.actions[rows] = random_actions(self.game.action_space, len(rows), self.rng, legal)

    def step(self) -> tuple[Any, ...]:
        if self._opening:
            self.play_at_random(self._at_random)
        return self.envs.step(self.actions if self.game else self.actions.copy())

    def advance(self, result: tuple[Any, ...], counted: Any) -> None:
        self.episodes.advance(result, counted)
        self._states = None
        if self._opening:
            self._left -= 1
            anew = self.episodes.first[:: self.seats].nonzero()[0]
            self._left[anew] = self.rng.integers(0, self._opening, len(anew), endpoint=True)
        if self.turns:
            self._find_movers()

    def final_observations(self, rows: np.ndarray) -> Any:
        """The last observations of the episodes that these rows have just ended."""
        if self.episodes.same_step:
            return final_observations(self.envs, self.episodes.info, rows)
        return take(self.episodes.obs, rows)
