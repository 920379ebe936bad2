"""Makes the vector environments of a task, and follows their episodes."""

import importlib
import inspect
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array

from ocean_envs import registry
from ocean_envs.core.config import suggest
from ocean_envs.core.game import Game

TRAINING_WORLDS, EVALUATION_WORLDS = 0, 1  # separate streams of seeds
_OF_A_STEP = ("action_mask", "acting")


def full_id(name: str) -> str:
    """The id for a game's short name, such as ``snake``. An id stays as it is."""
    if name in gym.registry:
        return name
    if ":" in name:
        module, _, bare = name.rpartition(":")
        return name if "-v" in bare else f"{module}:{find_spec(name).id}"
    games = {short: entry.id for short, entry in registry.short_names().items()}
    if (latest := registry.with_version(name)) != name:
        return latest
    if name.lower() in games:
        return games[name.lower()]
    if name not in gym.registry and "-v" not in name:
        listed = [entry.listed_name for entry in registry.games()]
        hint = suggest(name, [*games, *gym.registry], [*listed, "or any Gymnasium id"])
        raise ValueError(f"there is no game {name!r}. {hint}")
    return name


def find_spec(env_id: str) -> EnvSpec:
    module, _, name = env_id.rpartition(":")
    if module:
        importlib.import_module(module)
    if name not in gym.registry:
        registry.games()  # installed packages register theirs only when asked
    return gym.spec(registry.with_version(name))


def ocean_game(env_id: str) -> registry.Registration | None:
    """The game behind an id, if it is built on Ocean."""
    entry = find_spec(env_id).kwargs.get("game")
    return entry if isinstance(entry, registry.Registration) else None


def game_of(envs: Any) -> Game[Any] | None:
    """The game that a vector environment plays, if it is built on Ocean."""
    game = getattr(envs.unwrapped, "game", None)
    return game if isinstance(game, Game) else None


def parameters_of(entry: Any) -> list[str]:
    """The arguments that an entry point names."""
    entry = load_env_creator(entry) if isinstance(entry, str) else entry
    return list(inspect.signature(entry).parameters) if entry else []


def make_envs(env_id: str, num_envs: int, arguments: dict[str, Any]) -> Any:
    """Asks for live buffers and same-step resets where they are offered: both save time."""
    spec = find_spec(env_id)
    offered = parameters_of(spec.vector_entry_point)
    fast: dict[str, Any] = {"autoreset_mode": AutoresetMode.SAME_STEP, "copy": False}
    arguments = {name: value for name, value in fast.items() if name in offered} | arguments
    if ocean_game(env_id):
        arguments = {"final_state": False} | arguments
    if arguments.get("num_agents") == "all":
        arguments["num_agents"] = num_envs
    return gym.make_vec(spec.id, num_envs, **arguments)


def seats(arguments: dict[str, Any]) -> int:
    """The rows that must stay together, because they share a world."""
    count = arguments.get("num_agents")
    return count if isinstance(count, int) and count > 0 else 1


def whole_worlds(rows: int, arguments: dict[str, Any]) -> int:
    return max(rows // seats(arguments), 1) * seats(arguments)


def evaluation_envs(config: Any) -> Any:
    arguments = config.env_args | config.eval_args
    rows = config.eval_envs or whole_worlds(config.num_envs, arguments)
    return make_envs(config.env_id, rows, arguments)


def scattered(seed: tuple[int, ...]) -> int:
    """A seed for a batch. World w takes seed + w, so neighbouring seeds would share worlds."""
    return int(np.random.default_rng(seed).integers(2**31))


class Episodes:
    """Resets a vector environment, then follows each row's episode under either autoreset mode."""

    def __init__(self, envs: Any, seed: tuple[int, ...]) -> None:
        mode = AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        if mode == AutoresetMode.DISABLED:
            raise ValueError("the environments must reset themselves: NEXT_STEP or SAME_STEP")
        self.envs, self.same_step = envs, mode == AutoresetMode.SAME_STEP
        self._seed = scattered(seed)
        self.restart()

    def restart(self) -> None:
        envs = self.envs
        self.obs, self.info = envs.reset(seed=self._seed)
        self.first = np.ones(envs.num_envs, bool)  # this observation begins an episode
        self.over = np.zeros(envs.num_envs, bool)  # it ends one, and the next step only resets
        self.returns, self.lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, int)

    def advance(self, result: tuple, totals: dict[str, Any], counted: Any = True) -> None:
        """Takes a step's result, and adds the ``counted`` rows' ended episodes to ``totals``."""
        self.obs, rewards, terminated, truncated, self.info = result
        ended = terminated | truncated
        self.returns += rewards
        self.lengths += 1 if self.same_step else ~self.over
        self.first, self.over = (ended, self.over) if self.same_step else (self.over, ended)
        if len(rows := ended.nonzero()[0]):
            kept = rows if counted is True else rows[counted[rows]]
            final = self.info.get("final_info", self.info)
            reported = final if "episode_return" in final else {}  # Ocean's score and extras
            columns = {k: v for k, v in reported.items() if k[0] != "_" and k not in _OF_A_STEP}
            columns |= {"episode_return": self.returns, "episode_length": self.lengths}
            for name, column in columns.items():
                totals[name] += column[kept].sum(0, dtype=float)
            totals["episodes"] += len(kept)
            self.returns[rows] = self.lengths[rows] = 0


def final_observations(envs: Any, info: dict[str, Any], rows: np.ndarray) -> Any:
    """Under ``SAME_STEP``, the last observations of these rows' episodes, as a batch."""
    final, space = info["final_obs"][rows], envs.single_observation_space
    if final.dtype != object:
        return final
    room: Any = create_empty_array(space, len(rows))
    return concatenate(space, final, room)


def episode_means(totals: dict[str, Any]) -> dict[str, Any]:
    count = int(totals.pop("episodes", 0))
    return {"episodes": count} | {k: (v / count).tolist() for k, v in totals.items() if count}
