"""Another package's environments as a batch of rows, with text as numbers and teams taken apart."""

import functools
import itertools
import re
import zlib
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array

from ocean_envs.core.spaces import padded

WORD_BITS = 256


def rows_of(spec: EnvSpec, num_envs: int, arguments: dict[str, Any]) -> Any:
    """For an environment with no batch of its own. ``num_agents`` says that it has a team."""
    if str(spec.entry_point).endswith(":parallel_env"):
        return Teams(spec, num_envs, arguments)
    rest = {name: value for name, value in arguments.items() if name != "num_agents"}
    if rest != arguments and _has_tuples(spec, rest):
        return Teams(spec, num_envs, arguments)
    arguments = {"wrappers": [_without_text], **arguments}
    envs = gym.make_vec(spec, num_envs, **arguments)
    if isinstance(team := envs.single_action_space, spaces.Tuple):
        envs.close()
        raise ValueError(f"if {spec.id} has a team, give it num_agents={len(team)}")
    return envs


def _has_tuples(spec: EnvSpec, arguments: dict[str, Any]) -> bool:
    try:
        with closing(gym.make(spec, disable_env_checker=True, **arguments)) as env:
            return isinstance(env.action_space, spaces.Tuple)
    except TypeError:  # num_agents is its own argument
        return False


# Text


@functools.lru_cache(4096)
def bag_of_words(text: str) -> np.ndarray:
    """A bit for each word, and for each two and three in a row, at places that a hash gives."""
    words, bits = re.findall(r"\w+", text.lower()), np.zeros(WORD_BITS, np.int8)
    for start, length in itertools.product(range(len(words)), (1, 2, 3)):
        bits[zlib.crc32(" ".join(words[start : start + length]).encode()) % WORD_BITS] = 1
    return bits


def _texts(space: Any) -> list[str]:
    parts = space.items() if isinstance(space, spaces.Dict) else ()
    return [key for key, part in parts if part.dtype is not None and part.dtype.kind == "U"]


def _without_text(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    space: Any = env.observation_space
    if not (texts := _texts(space)):
        return env
    return gym.wrappers.TransformObservation(
        env,
        lambda seen: seen | {key: bag_of_words(seen[key]) for key in texts},
        spaces.Dict(dict(space) | dict.fromkeys(texts, spaces.MultiBinary(WORD_BITS))),
    )


# Teams


class Teams(VectorEnv):
    """Worlds of tuples, or of PettingZoo's, whose agents end together. Roles are padded."""

    def __init__(self, spec: EnvSpec, num_envs: int, arguments: dict[str, Any]) -> None:
        self.spec, self.metadata = spec, {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self._named = str(spec.entry_point).endswith(":parallel_env")
        arguments = dict(arguments)
        asked = arguments.pop("num_agents", None)
        make = functools.partial(gym.make, spec, disable_env_checker=True)
        if self._named:
            make = load_env_creator(str(spec.entry_point))  # type: ignore[assignment]
        self.worlds: list[Any] = [first := make(**arguments)]
        if self._named:
            names = first.possible_agents  # type: ignore[attr-defined]
            seen, self._own = ([*map(f, names)] for f in _spaces_of(first))
        else:
            seen, self._own = ([*space] for space in _spaces_of(first))
        if (count := len(seen)) != asked or num_envs % count:
            raise ValueError(
                f"{spec.id} has {count} agents here, so give it num_agents={count} and a multiple "
                "of that as num_envs"
            )
        self.worlds += [make(**arguments) for _ in range(num_envs // count - 1)]
        self.num_envs, self._over = num_envs, [False] * len(self.worlds)
        self.single_observation_space = padded(seen, f"the observations of {spec.id}")
        self.single_action_space = padded(self._own, f"the actions of {spec.id}")
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        seeds = itertools.count(seed) if type(seed) is int else seed or itertools.repeat(None)
        self._over = [False] * len(self.worlds)
        starts = [world.reset(seed=own)[0] for world, own in zip(self.worlds, seeds, strict=False)]
        return self._batch(starts), self._info()

    def step(self, actions: Any) -> Any:
        count, seen = len(self._own), []
        outcome = np.zeros((3, len(self.worlds), count))
        for index, world in enumerate(self.worlds):
            if self._over[index]:
                seen.append(world.reset()[0])
            else:
                moves = [*map(_within, self._own, actions[index * count : (index + 1) * count])]
                by_name = self._named and dict(zip(world.agents, moves, strict=True))
                observations, *results, _ = world.step(by_name or tuple(moves))
                seen.append(observations)
                for row, values in zip(outcome, results, strict=True):
                    row[index] = self._each(values)
            self._over[index] = bool(outcome[1:, index].any())
        rewards, terminated, truncated = outcome.reshape(3, -1)
        return self._batch(seen), rewards, terminated != 0, truncated != 0, self._info()

    def close_extras(self, **_: Any) -> None:
        for world in self.worlds:
            world.close()

    def _each(self, values: Any) -> Any:
        return [values[name] for name in self.worlds[0].possible_agents] if self._named else values

    def _batch(self, seen: list[Any]) -> Any:
        space, rows = self.single_observation_space, [x for own in seen for x in self._each(own)]
        if isinstance(space, spaces.Box) and len(space.shape) == 1:
            rows = [np.pad(row, (0, space.shape[0] - len(row))) for row in rows]
        out: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, rows, out)

    def _info(self) -> dict[str, Any]:
        """Where roles have different numbers of actions, a mask."""
        space = self.single_action_space
        if not isinstance(space, spaces.Discrete) or all(own == space for own in self._own):
            return {}
        masks = np.array([np.arange(space.n) < own.n for own in self._own], np.int8)
        return {"action_mask": np.tile(masks, (len(self.worlds), 1))}


def _spaces_of(world: Any) -> tuple[Any, Any]:
    return world.observation_space, world.action_space


def _within(space: Any, action: Any) -> Any:
    if isinstance(space, spaces.Discrete):
        return int(action) if action < space.n else 0
    return action[: space.shape[0]]
