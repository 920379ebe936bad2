"""One world of a batch, for an imitation of an original: what it may read, and change at once."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from ocean_envs.core.game import Arrays, Game
from ocean_envs.runtime import worlds
from ocean_envs.runtime.calls import CLOSED, NEW, READY
from ocean_envs.runtime.simulation import Simulation


class World:
    def __init__(self, env: Any, index: int) -> None:
        self._env, self._index = env, index

    @property
    def _simulation(self) -> Simulation:
        return self._env._simulation

    @property
    def game(self) -> Game[Any]:
        return self._simulation.variants.game_of(self._index)

    @property
    def np_random(self) -> np.random.Generator:
        return self._env.np_random

    @property
    def arrays(self) -> Arrays:
        """Its own part of each, which is an array even where it is one struct."""
        self._simulation.expect_ready("reading the state")
        return {name: array[self._index, ...] for name, array in self._simulation.arrays.items()}

    def array(self, name: str) -> Any:
        """The same for one, which is quicker."""
        self._simulation.expect_ready("reading the state")
        return self._simulation.arrays[name][self._index, ...]

    def assign(self, fields: Mapping[str, Any]) -> None:
        """Changes the running episode. What is refused changes nothing."""
        worlds.assign(self._simulation, self._index, fields)

    def set_argument(self, name: str, value: Any) -> None:
        """For this episode too, unless it is a range to draw from."""
        simulation = self._simulation
        if name not in simulation.params and simulation.num_worlds == 1:
            return self._refit(name, value)
        simulation.configure({name: value}, None if simulation.num_worlds == 1 else self._index)
        if name in simulation.params and simulation.calls.phase == READY:
            low, high, _ = simulation.params.draws(self.game)[name]
            if low == high:
                drawn = self.arrays["params"][name]
                self.assign({f"params.{name}": np.full(drawn.shape, low, drawn.dtype)})

    def _refit(self, name: str, value: Any) -> None:
        """The rules keep such an argument outside the state, so a new batch takes that over."""
        simulation, old = self._simulation, self.game
        config = dataclasses.replace(old.config, **{name: value})
        game = type(old)(config, old.num_agents, old.num_bots)
        if (game.observation_space, game.action_space) != (old.observation_space, old.action_space):
            raise ValueError(f"changing {name} like this would change the spaces")
        with simulation.calls.alone(name, NEW, READY, CLOSED):
            simulation.refit(game)
