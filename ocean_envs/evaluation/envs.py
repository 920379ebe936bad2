"""From a game's name and arguments to its vector environments."""

import importlib
import importlib.util
import inspect
from contextlib import AbstractContextManager, closing
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.vector import AutoresetMode

from ocean_envs import registry
from ocean_envs.core.game import Game
from ocean_envs.core.series import stood_in

from .foreign import rows_of


def full_id(name: str) -> str:
    """The id for a game's short name, such as ``snake``, or for a file's rules as they are now."""
    if (name := registry.pinned(name)) in gym.registry:
        return name
    if ":" in name:
        module, _, bare = name.rpartition(":")
        return name if "-v" in bare else f"{module}:{find_spec(name).id}"
    games = {short: entry.id for short, entry in registry.short_names().items()}
    if name.lower() in games:  # ahead of Gymnasium's CartPole, as in every other command
        return games[name.lower()]
    if port_of(name):
        return name
    if (latest := registry.with_version(name)) != name:
        return latest
    if name not in gym.registry and "-v" not in name:
        listed = [entry.listed_name for entry in registry.games()]
        hint = registry.suggest_game(
            name, [*games, *gym.registry], [*listed, "or any Gymnasium id"]
        )
        raise ValueError(f"there is no game {name!r}. {hint}")
    return name


def find_spec(env_id: str) -> EnvSpec:
    module, _, name = registry.registered(env_id).rpartition(":")
    if module:
        importlib.import_module(module)
    if name not in gym.registry:
        registry.games()  # installed packages register theirs only when asked
    if name not in gym.registry and (port := port_of(name)):
        imitation = port.imitation()
        if not importlib.util.find_spec(imitation.package):
            raise ImportError(f"{name} needs the package {imitation.package}. Ocean's is {port.id}")
        importlib.import_module(imitation.package)
        return imitation.spec_of(name) or gym.spec(name)
    return gym.spec(registry.with_version(name))


def port_of(env_id: str) -> registry.Registration | None:
    """Ocean's port of another package's id."""
    spec = gym.registry.get(f"Ocean/{env_id.rpartition(':')[2]}")
    entry = spec.kwargs.get("game") if spec else None
    return entry if entry and entry.imitation().package else None


def ocean_game(env_id: str) -> registry.Registration | None:
    """The game behind an id, if it is built on Ocean."""
    entry = find_spec(env_id).kwargs.get("game")
    return entry if isinstance(entry, registry.Registration) else None


def known_game(env_id: str) -> registry.Registration | None:
    """:func:`ocean_game`, or None where the id cannot be found."""
    try:
        return ocean_game(env_id)
    except (gym.error.Error, ImportError):  # making the game will say so
        return None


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
    if spec.vector_entry_point is None:
        return rows_of(spec, num_envs, arguments)
    return gym.make_vec(spec, num_envs, **arguments)


def seats(arguments: dict[str, Any]) -> int:
    """The rows that must stay together, because they share a world."""
    count = arguments.get("num_agents")
    return count if isinstance(count, int) and count > 0 else 1


def whole_worlds(rows: int, arguments: dict[str, Any]) -> int:
    return max(rows // seats(arguments), 1) * seats(arguments)


def evaluation_envs(task: Any, num_envs: int | None = None) -> Any:
    """For a task or a run's config. With no ``eval_envs``, it has as many rows as training."""
    arguments = task.env_args | task.eval_args
    rows = task.eval_envs or whole_worlds(num_envs or getattr(task, "num_envs", 256), arguments)
    return make_envs(task.env_id, rows, arguments)


def one_world(config: Any) -> AbstractContextManager[Any]:
    """A run's game as it is trained, to learn its spaces and seats from. It needs no data."""
    arguments = stood_in(config.env_args)
    rows = config.num_envs if arguments.get("num_agents") == "all" else seats(arguments)
    return closing(make_envs(config.env_id, rows, arguments))


def spaces_to_fit(envs: Any) -> tuple[Any, Any]:
    """What a policy's weights depend on: the spaces, but not the limits of an observed Box."""
    seen = envs.single_observation_space
    return seen.shape if isinstance(seen, gym.spaces.Box) else seen, envs.single_action_space
