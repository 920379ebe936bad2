"""Critics with a network of their own, which know more than the policy does."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.lib.recfunctions import structured_to_unstructured

from ocean_envs.core.config import arguments
from ocean_envs.training.settings.config import RIVALS, SETTINGS, Config


def critic_config(config: Config) -> Config:
    usual = {name: SETTINGS[name].default for pair in RIVALS for name in pair}
    return replace(config, **usual | {"recurrent": "none"})  # type: ignore[arg-type]


class Knowledge:
    """What a critic is given for some ``rows`` of a stage: its secrets, then any observation.

    ``own`` is an index into those rows, and ``seen`` their observations.
    """

    def __init__(self, stage: Any, rows: np.ndarray, observations: Any) -> None:
        self.stage, self.rows = stage, rows
        self.worlds, self.seats = np.divmod(rows, stage.game.num_agents)
        self.reads = self.can_read(observations)
        self.inputs = np.zeros((len(rows), *self.space(stage.envs, observations).shape), np.float32)
        self.prepare()

    @classmethod
    def space(cls, envs: Any, observations: Any) -> spaces.Box:
        parts = cls.secrets(envs.unwrapped) + [observations] * cls.can_read(observations)
        low, high = (
            np.hstack([getattr(part, end).ravel() for part in parts], dtype=np.float32)
            for end in ("low", "high")
        )
        return spaces.Box(low, high)

    @staticmethod
    def secrets(envs: Any) -> list[spaces.Box]:
        raise NotImplementedError

    @staticmethod
    def can_read(observations: Any) -> bool:
        raise NotImplementedError

    def prepare(self) -> None:
        raise NotImplementedError

    def now(self, own: Any, seen: Any, fresh: np.ndarray) -> np.ndarray:
        """``fresh`` marks the rows that have yet to move in their episodes."""
        raise NotImplementedError

    def at_the_end(self, own: np.ndarray, seen: Any, info: dict[str, Any]) -> np.ndarray:
        """For rows whose episodes the last step has cut off."""
        raise NotImplementedError

    def _with(self, own: Any, secrets: np.ndarray, seen: Any) -> np.ndarray:
        inputs = self.inputs[own]
        inputs[:, : secrets.shape[1]] = secrets
        if self.reads:
            obs = seen.reshape(len(seen), -1)
            inputs[:, -obs.shape[1] :] = obs
        return inputs


class OfTheWorld(Knowledge):
    """The world's state, a flag for each seat, and an observation that is a vector."""

    @staticmethod
    def secrets(envs: Any) -> list[spaces.Box]:
        if (game := envs.game).state_space is None:
            raise ValueError(f'critic="central" needs a global state, and {game.title} has none')
        return [game.state_space, spaces.Box(0, 1, (game.num_agents,))]

    @staticmethod
    def can_read(observations: Any) -> bool:
        return isinstance(observations, spaces.Box) and len(observations.shape) == 1

    def prepare(self) -> None:
        self.inputs[np.arange(len(self.rows)), self.stage.states().shape[1] + self.seats] = 1

    def now(self, own: Any, seen: Any, fresh: np.ndarray) -> np.ndarray:
        return self._with(own, self.stage.states().take(self.worlds[own], 0), seen)

    def at_the_end(self, own: np.ndarray, seen: Any, info: dict[str, Any]) -> np.ndarray:
        states = np.array(info["final_state"][self.rows[own]].tolist())
        return self._with(own, states.reshape(len(own), -1), seen)


class OfTheParams(Knowledge):
    """The episode's steps so far, its ``arrays["params"]``, and the observation."""

    @staticmethod
    def secrets(envs: Any) -> list[spaces.Box]:
        if "params" not in envs.arrays:
            raise ValueError(f'critic="params" needs parameters, and {envs.game.title} has none')
        return [spaces.Box(-np.inf, np.inf, (1 + len(envs.arrays["params"].dtype),))]

    @staticmethod
    def can_read(observations: Any) -> bool:
        if not isinstance(observations, spaces.Box):
            raise ValueError(f'critic="params" needs observations in a Box, not {observations}')
        return True

    def prepare(self) -> None:
        self.params = self.stage.envs.unwrapped.arrays["params"]
        defaults = {each.name: each.default for each in arguments(self.stage.game.config_class)}
        # Each is in units of its default, or a tiny one would count for nothing.
        known = [defaults[name] for name in self.params.dtype.names]
        self.units = np.array([each if type(each) is float and each else 1 for each in known])

    def now(self, own: Any, seen: Any, fresh: np.ndarray) -> np.ndarray:
        if len(anew := fresh.nonzero()[0]):
            drawn = structured_to_unstructured(self.params[self.worlds[anew], self.seats[anew]])
            self.inputs[anew, 1 : 1 + len(self.units)] = drawn / self.units
        self.steps = self.stage.episodes.lengths[self.rows]
        return self._with(own, self.steps[own, None], seen)

    def at_the_end(self, own: np.ndarray, seen: Any, info: dict[str, Any]) -> np.ndarray:
        """The game has drawn for the next episode by now, but ``inputs`` has the old values."""
        return self._with(own, self.steps[own, None] + 1, seen)


KNOWLEDGE: dict[str, type[Knowledge]] = {"central": OfTheWorld, "params": OfTheParams}
