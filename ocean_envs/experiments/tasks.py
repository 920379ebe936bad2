"""A task with the scale that it is scored on, and the named suites of them."""

import inspect
import json
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from gymnasium.envs.registration import load_env_creator

from ocean_envs import registry
from ocean_envs.core.config import suggest
from ocean_envs.core.series import Data
from ocean_envs.evaluation.arguments import game_arguments
from ocean_envs.evaluation.envs import evaluation_envs, find_spec, ocean_game, whole_worlds
from ocean_envs.evaluation.players import has_bot
from ocean_envs.evaluation.scores import play_fresh_worlds
from ocean_envs.training import Config, Task, make_config
from ocean_envs.training.runs.data import with_data_from, with_data_read, write_data
from ocean_envs.training.settings.files import shipped

SUITES = Path(__file__).with_name("suites")
LATEST = 2
EVALUATION_SEED = 0  # every policy meets the same worlds, which takes luck out of comparisons
EVALUATION_ROWS = 256
STEPS = 4_000_000  # the budget of a task that is in no suite, unless its settings have one
#: The game's arguments that say what is paid for, such as ``distance_reward``.
SHAPING = re.compile(r"(^|_)(reward|bonus)(_|$)")
TASK_FIELDS = {each.name for each in fields(Task)}
#: The settings that say what is learned and with what means, and not how.
THE_SUITES = TASK_FIELDS | {
    "total_steps", "seconds", "clock", "seed", "device", "threads", "run_dir", "report_seconds",
    "wandb",
}  # fmt: skip


@dataclass(frozen=True)
class ScoredTask:
    """In types that JSON can hold. ``random`` is None until it has been measured."""

    name: str
    task: dict[str, Any]  # the fields of a Task
    steps: int = STEPS
    random: float | None = None
    bot: float | None = None
    #: Where ``ocean train`` starts: a shipped file's name, a game's id, or a user's settings.
    settings: str | dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in (self.task.get("env_id"), self.settings):
            registry.refuse_path(name, f"the task {self.name}")

    @property
    def measure(self) -> str:
        return self.task.get("measure") or "episode_return"

    @property
    def history_key(self) -> str:
        """What a run's history has that is nearest to the measure."""
        return {"score": "score", "return": "return_per_1000"}.get(self.measure, "episode_return")

    def tuned(self) -> dict[str, Any]:
        if isinstance(self.settings, str):
            return trainer_settings(labelled_config(self.settings)[1])
        return self.settings

    def with_data_in(self, folder: Path, write: bool = False) -> "ScoredTask":
        """With the user's data for its labels. The data stands beside results, and not in them."""
        if write:
            write_data(Task(**self.task), folder)
        found = _as_stored(with_data_from(Task(**self.task), folder))
        return replace(self, task={name: found[name] for name in self.task})

    def evaluated(self, rows: int | None = None) -> Task:
        """On at most this many rows, and for no longer than the measure needs."""
        task = Task(**self.task)
        task = (
            replace(task, eval_limit=0) if self.measure == "return" else replace(task, eval_steps=0)
        )
        most, arguments = task.eval_envs or EVALUATION_ROWS, task.env_args | task.eval_args
        rows = whole_worlds(min(most, rows or most), arguments)
        return replace(task, eval_envs=rows, measure=None)

    def play(self, policy: Any, rows: int | None = None, threads: int = 1) -> float:
        """The measure, as the policy reaches it."""
        task = self.evaluated(rows)
        result = play_fresh_worlds(task, policy, seed=EVALUATION_SEED, threads=threads)
        value = result.get(self.measure)
        if not isinstance(value, float):
            offered = ", ".join(name for name in result if isinstance(result[name], float))
            raise ValueError(
                f"{self.name} gave no {self.measure!r} in {task.eval_limit:,} steps "
                f"(eval_limit), only {offered}"
            )
        if not math.isfinite(value):
            raise FloatingPointError(f"the {self.measure} in {self.name} is {value}")
        return value

    def calibrated(self) -> "ScoredTask":
        """Plays random moves and the bot, to fix the scale."""
        with closing(evaluation_envs(self.evaluated())) as envs:
            with_bot = has_bot(envs)
        random, bot = self.play("random"), self.play("bot") if with_bot else None
        if bot == random:
            raise ValueError(f"random play and the bot have the same {self.measure} in {self.name}")
        return replace(self, random=random, bot=bot)

    def scale(self, value: float) -> float:
        """Random play is 0 and the bot is 1. Without a bot, the value stays as it is."""
        if self.bot is None or self.random is None:
            return value
        return (value - self.random) / (self.bot - self.random)


def read_suites(version: int = LATEST) -> tuple[dict[str, ScoredTask], dict[str, list[str]]]:
    """A version's tasks by name, and the tasks of each of its suites. Its file adds to the last."""
    tasks, suites = read_suites(version - 1) if version > 1 else ({}, {})
    stored = json.loads((SUITES / f"v{version}.json").read_bytes())
    tasks |= {name: ScoredTask(name, **entry) for name, entry in stored["tasks"].items()}
    suites |= {name: suites.get(name, []) + more for name, more in stored["suites"].items()}
    return tasks, suites | {"all": list(tasks)}


def named_tasks() -> dict[str, list[ScoredTask]]:
    """What each suite's or task's name stands for. With no version, it is the latest."""
    known: dict[str, list[ScoredTask]] = {}
    for version in range(1, LATEST + 1):
        tasks, suites = read_suites(version)
        for name, members in ({name: [name] for name in tasks} | suites).items():
            known[name] = known[f"{name}-v{version}"] = [tasks[member] for member in members]
    return known


def find_tasks(names: Sequence[str]) -> list[ScoredTask]:
    """Each name is a suite's or one of its tasks', a game's, an id, or a settings file."""
    known = named_tasks()
    found: list[ScoredTask] = []
    for name in names:
        # Pendulum-v1 is Gymnasium's id, and pendulum-v1 the suite's task.
        key = name if "-v" in name else name.lower()
        found += known.get(key) or [_from_settings(name)]
        if key == "all":  # and games that are newer than the suite, or that other packages bring
            inside = {registry.find(task.task["env_id"]).source for task in known[key]}
            found += [_from_settings(x.id) for x in registry.games() if x.source not in inside]
    return told_apart(found)


def told_apart(tasks: Iterable[ScoredTask]) -> list[ScoredTask]:
    """Each task once, and with a name of its own."""
    found: list[ScoredTask] = []
    for task in tasks:
        twins = [each for each in found if each.name.partition("+")[0] == task.name]
        if all(replace(twin, name=task.name) != task for twin in twins):
            found.append(replace(task, name=f"{task.name}+{len(twins)}") if twins else task)
    return found


def is_users_file(name: str) -> bool:
    return name.lower().endswith(".json")


def labelled_config(name: str) -> tuple[str, Config]:
    """The settings for a game's name, an id or a settings file, and a short name for them."""
    if is_users_file(name) or (name in shipped() and name not in registry.short_names()):
        return Path(name).stem, make_config(settings=name)
    try:
        config = make_config(name)
    except ValueError as error:
        if not str(error).startswith("there is no game"):
            raise
        known = [*named_tasks(), *registry.short_names()]
        hint = suggest(name, known, [*read_suites()[1], "or any game"])
        raise ValueError(f"there is no suite or game {name!r}. {hint}") from None
    return name if name in shipped() else find_spec(config.env_id).name.lower(), config


def _from_settings(name: str) -> ScoredTask:
    label, config = labelled_config(name)
    if is_users_file(name) or registry.is_game_file(name):
        return scored(label, config, config.eval_envs)
    return replace(scored(label, config), settings=name)


def scored(name: str, config: Config, rows: int | None = None) -> ScoredTask:
    """A config's task. It is scored on the game's own rewards, unless ``eval_args`` say else."""
    task = with_data_read(config.task)
    usual = default_arguments(task.env_id)
    unshaped = {k: usual[k] for k in task.env_args if SHAPING.search(k) and k in usual}
    rows = whole_worlds(rows or EVALUATION_ROWS, task.env_args | task.eval_args)
    task = replace(task, eval_args=unshaped | task.eval_args, eval_envs=rows)
    settings = as_json(trainer_settings(config))
    return ScoredTask(name, _as_stored(task), config.total_steps or STEPS, settings=settings)


def default_arguments(env_id: str) -> dict[str, Any]:
    if entry := ocean_game(env_id):
        known = {name: each.default for name, each in game_arguments(entry).items()}
        return known | {"max_episode_steps": entry.max_episode_steps}
    make = (spec := find_spec(env_id)).entry_point or spec.vector_entry_point
    named = inspect.signature(load_env_creator(make) if isinstance(make, str) else make)  # type: ignore[arg-type]
    known = {k: v.default for k, v in named.parameters.items() if v.default is not v.empty}
    return known | spec.kwargs | {"max_episode_steps": spec.max_episode_steps}


def trainer_settings(config: Config) -> dict[str, Any]:
    return {name: value for name, value in asdict(config).items() if name not in THE_SUITES}


def _as_stored(task: Task) -> dict[str, Any]:
    """Data stays as it is: in JSON it is its label, and it takes its numbers to a worker."""
    stored = as_json(vars(task))
    for group in ("env_args", "eval_args"):
        stored[group] |= {k: v for k, v in getattr(task, group).items() if isinstance(v, Data)}
    return stored


def as_json(value: Any) -> Any:
    """The value as it will be read back from a file. Data is kept by its label."""
    return json.loads(json.dumps(value, default=str))
