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

TRAINING_WORLDS, EVALUATION_WORLDS, MATCH_WORLDS, DATASET_WORLDS = range(4)  # streams of seeds
#: The suite's scales and the published scores were measured on these, 7 million worlds apart.
_CALIBRATED = ((0, EVALUATION_WORLDS), (1, EVALUATION_WORLDS))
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


def evaluation_envs(task: Any, num_envs: int | None = None) -> Any:
    """For a task or a run's config. With no ``eval_envs``, it has as many rows as training."""
    arguments = task.env_args | task.eval_args
    rows = task.eval_envs or whole_worlds(num_envs or getattr(task, "num_envs", 256), arguments)
    return make_envs(task.env_id, rows, arguments)


def scattered(seed: tuple[int, ...], envs: Any = None) -> int:
    """A batch's seed, from a user's seed, a stream and whatever else tells batches apart.

    World w takes seed + w, so each user's seed and stream gets a block of 2**32 seeds to itself.
    Other packages' ``envs`` may take no more than 32 bits, and get only the place in the block.
    """
    place = int(np.random.default_rng(seed).integers(2**31))
    if seed in _CALIBRATED or (envs is not None and game_of(envs) is None):
        return place
    block = 1 + 8 * (int(seed[0]) % 2**27) + sum(seed[1:2])  # a stream is below 8
    return block * 2**32 + place


class Episodes:
    """Resets a vector environment, then follows each row's episode under either autoreset mode."""

    def __init__(self, envs: Any, seed: tuple[int, ...] | list[int]) -> None:
        """``seed`` is a tuple for :func:`scattered`, or a list with each world's own."""
        mode = AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        if mode == AutoresetMode.DISABLED:
            raise ValueError("the environments must reset themselves: NEXT_STEP or SAME_STEP")
        self.envs, self.same_step = envs, mode == AutoresetMode.SAME_STEP
        self._seed = seed if isinstance(seed, list) else scattered(seed, envs)
        self.count = 0  # of the counted rows' episodes that have ended
        self.restart()

    def restart(self) -> None:
        envs = self.envs
        self.obs, self.info = envs.reset(seed=self._seed)
        self.first = np.ones(envs.num_envs, bool)  # this observation begins an episode
        self.over = np.zeros(envs.num_envs, bool)  # it ends one, and the next step only resets
        self.returns, self.lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, int)
        #: By name, the report of each row's latest counted episode, where it has ``reported`` one.
        self.reports: dict[str, np.ndarray] = {}
        self.reported, self._counted = np.zeros(envs.num_envs, bool), True

    def advance(self, result: tuple, counted: Any = True) -> None:
        """Takes a step's result, and keeps the reports of the ``counted`` rows' ended episodes."""
        self.obs, rewards, terminated, truncated, self.info = result
        ended, self._counted = terminated | truncated, counted
        self.returns += rewards
        self.lengths += 1 if self.same_step else ~self.over
        self.first, self.over = (ended, self.over) if self.same_step else (self.over, ended)
        if len(rows := ended.nonzero()[0]):
            kept = rows if counted is True else rows[counted[rows]]
            final = self.info.get("final_info", self.info)
            final = final if "episode_return" in final else {}  # Ocean's score and extras
            columns = final | {"episode_return": self.returns, "episode_length": self.lengths}
            if not self.reports:
                names = (name for name in columns if name[0] != "_" and name not in _OF_A_STEP)
                self.reports = {name: np.zeros(columns[name].shape) for name in names}
            for name, report in self.reports.items():
                if name in columns:
                    report[kept] = columns[name][kept]
            self.count += len(kept)
            self.reported[kept] = True
            self.returns[rows] = self.lengths[rows] = 0

    def latest(self) -> dict[str, Any]:
        """Sums over each counted row's latest episode, for :func:`episode_means`."""
        sums = {name: report[self.reported].sum(0) for name, report in self.reports.items()}
        rows = (self.reported | self._counted).sum()
        return sums | {"rows": int(rows), "reported": int(self.reported.sum())}


def final_observations(envs: Any, info: dict[str, Any], rows: np.ndarray) -> Any:
    """Under ``SAME_STEP``, the last observations of these rows' episodes, as a batch."""
    final, space = info["final_obs"][rows], envs.single_observation_space
    if final.dtype != object:
        return final
    room: Any = create_empty_array(space, len(rows))
    return concatenate(space, final, room)


def episode_means(batches: list[dict[str, Any]]) -> dict[str, Any]:
    """From each batch's :meth:`Episodes.latest`, the means, once every row has "finished" one.

    The episodes that end in some span of time are no fair sample, since short ones end first and
    more often. A row's latest episode is as likely to be long as any other.
    """
    rows, reported = (sum(batch[name] for batch in batches) for name in ("rows", "reported"))
    if reported < rows or not rows:
        return {"finished": reported / max(rows, 1)}
    names = dict.fromkeys(k for batch in batches for k in batch if k not in ("rows", "reported"))
    means = {name: sum(batch.get(name, 0) for batch in batches) / rows for name in names}
    return {"finished": 1.0} | {name: mean.tolist() for name, mean in means.items()}
