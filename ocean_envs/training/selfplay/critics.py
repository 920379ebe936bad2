"""Critics with a network of their own, whose privileged inputs the policy never sees."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.lib.recfunctions import structured_to_unstructured

from ocean_envs.core.config import arguments
from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.ppo.groups import Group
from ocean_envs.training.settings.config import RIVALS, SETTINGS, Config


def make_critic(config: Config, envs: Any, observations: Any) -> Policy | None:
    """A network of the policy's widths over a plain vector, with no choice of action."""
    if config.critic == "own":
        return None
    usual: Any = {name: SETTINGS[name].default for pair in RIVALS for name in pair}
    usual |= {"encoder": None, "encoder_args": {}, "algorithm": None, "algorithm_args": {}}
    space = PRIVILEGED[config.critic].space(envs.unwrapped, observations)
    return Policy(
        replace(config, **usual, recurrent="none", imitation=0), space, spaces.Discrete(1)
    )


class Privileged:
    """A critic's inputs for some ``rows`` of a group: what only it knows, then any observation.

    ``own`` is an index into those rows, and ``seen`` their observations.
    """

    def __init__(self, group: Group, rows: np.ndarray, observations: Any) -> None:
        self.group, self.rows = group, rows
        self.worlds, self.seats = np.divmod(rows, group.seats)
        self.reads = self.can_read(observations)
        (self.size,) = self.space(group.envs.unwrapped, observations).shape

    @classmethod
    def space(cls, envs: Any, observations: Any) -> spaces.Box:
        parts = cls.own_spaces(envs) + [observations] * cls.can_read(observations)
        low, high = (
            np.hstack([getattr(part, end).ravel() for part in parts], dtype=np.float32)
            for end in ("low", "high")
        )
        return spaces.Box(low, high)

    @staticmethod
    def own_spaces(envs: Any) -> list[spaces.Box]:
        raise NotImplementedError

    @staticmethod
    def can_read(observations: Any) -> bool:
        raise NotImplementedError

    def now(self, own: Any, seen: Any, fresh: np.ndarray, out: Any) -> np.ndarray:
        """``fresh`` marks the rows that have yet to move in their episodes."""
        raise NotImplementedError

    def at_the_end(self, own: np.ndarray, seen: Any) -> np.ndarray:
        """For rows whose episodes the last step has cut off."""
        raise NotImplementedError

    def _joined(self, parts: list[np.ndarray], seen: Any, out: Any = None) -> np.ndarray:
        parts += [seen.reshape(len(seen), -1)] if self.reads else []
        out = np.empty((len(parts[0]), self.size), np.float32) if out is None else out
        return np.concatenate(parts, 1, out, casting="unsafe")


class WorldState(Privileged):
    """The world's state, a flag for each seat, and an observation that is a vector."""

    def __init__(self, group: Group, rows: np.ndarray, observations: Any) -> None:
        super().__init__(group, rows, observations)
        self.flags = (self.seats[:, None] == np.arange(group.seats)).astype(np.float32)

    @staticmethod
    def own_spaces(envs: Any) -> list[spaces.Box]:
        if (game := envs.game).state_space is None:
            raise ValueError(f'critic="central" needs a global state, and {game.title} has none')
        return [game.state_space, spaces.Box(0, 1, (game.num_agents,))]

    @staticmethod
    def can_read(observations: Any) -> bool:
        return isinstance(observations, spaces.Box) and len(observations.shape) == 1

    def now(self, own: Any, seen: Any, fresh: np.ndarray, out: Any) -> np.ndarray:
        states = self.group.states()
        if out is None or len(out) < len(states) * self.group.seats:
            return self._joined([states.take(self.worlds[own], 0), self.flags[own]], seen, out)
        # With every seat, a world's state goes to its rows with no copy in between.
        out.reshape(len(states), -1, self.size)[..., : states.shape[1]] = states[:, None]
        self._joined([self.flags], seen, out[:, states.shape[1] :])
        return out

    def at_the_end(self, own: np.ndarray, seen: Any) -> np.ndarray:
        states = np.array(self.group.episodes.info["final_state"][self.rows[own]].tolist())
        return self._joined([states.reshape(len(own), -1), self.flags[own]], seen)


class DrawnParams(Privileged):
    """The episode's steps so far, its ``arrays["params"]``, and the observation."""

    def __init__(self, group: Group, rows: np.ndarray, observations: Any) -> None:
        super().__init__(group, rows, observations)
        self.params = group.envs.unwrapped.arrays["params"]
        defaults = {each.name: each.default for each in arguments(group.game.config_class)}
        # Each is in units of its default, or a tiny one would count for nothing.
        known = [defaults[name] for name in self.params.dtype.names]
        self.units = np.array([each if type(each) is float and each else 1 for each in known])
        self.drawn = np.zeros((len(rows), len(known)), np.float32)

    @staticmethod
    def own_spaces(envs: Any) -> list[spaces.Box]:
        if "params" not in envs.arrays:
            raise ValueError(f'critic="params" needs parameters, and {envs.game.title} has none')
        return [spaces.Box(-np.inf, np.inf, (1 + len(envs.arrays["params"].dtype),))]

    @staticmethod
    def can_read(observations: Any) -> bool:
        if not isinstance(observations, spaces.Box):
            raise ValueError(f'critic="params" needs observations in a Box, not {observations}')
        return True

    def now(self, own: Any, seen: Any, fresh: np.ndarray, out: Any) -> np.ndarray:
        if len(anew := fresh.nonzero()[0]):
            drawn = structured_to_unstructured(self.params[self.worlds[anew], self.seats[anew]])
            self.drawn[anew] = drawn / self.units
        self.steps = self.group.episodes.lengths[self.rows]
        return self._joined([self.steps[own, None], self.drawn[own]], seen, out)

    def at_the_end(self, own: np.ndarray, seen: Any) -> np.ndarray:
        """The game has drawn for the next episode by now, but ``drawn`` has the old values."""
        return self._joined([self.steps[own, None] + 1, self.drawn[own]], seen)


PRIVILEGED: dict[str, type[Privileged]] = {"central": WorldState, "params": DrawnParams}
