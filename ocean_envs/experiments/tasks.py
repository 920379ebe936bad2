"""A task with the scale that it is scored on, and the named suites of them."""

import json
import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from ocean_envs import registry
from ocean_envs.core.config import suggest
from ocean_envs.evaluation.envs import evaluation_envs, find_spec, whole_worlds
from ocean_envs.evaluation.players import has_bot
from ocean_envs.evaluation.scores import play_fresh_worlds, with_further_measures
from ocean_envs.training import Config, Task
from ocean_envs.training.hosting import trainer_settings
from ocean_envs.training.settings.files import config_from, shipped

SUITES = Path(__file__).with_name("suites")
LATEST = 1
EVALUATION_SEED = 0  # every policy meets the same worlds, which takes luck out of comparisons
EVALUATION_ROWS = 256
STEPS = 4_000_000  # the budget of a task that is in no suite, unless its settings have one


@dataclass(frozen=True)
class ScoredTask:
    """In types that JSON can hold. ``random`` is None until it has been measured."""

    name: str
    task: dict[str, Any]  # the fields of a Task
    steps: int = STEPS
    random: float | None = None
    bot: float | None = None
    #: Where Ocean's own trainers start: a shipped file's name, or the settings themselves.
    settings: str | dict[str, Any] = field(default_factory=dict)

    @property
    def measure(self) -> str:
        return self.task.get("measure") or "episode_return"

    def config(self, rows: int | None = None, threads: int = 1) -> Config:
        """What evaluates it, on at most this many rows."""
        config = Config(**self.task, seed=EVALUATION_SEED, threads=threads)
        most = config.eval_envs or EVALUATION_ROWS
        rows = whole_worlds(min(most, rows or most), config.env_args | config.eval_args)
        config = replace(config, eval_envs=rows)
        # Play no longer than the measure needs.
        if self.measure == "return":
            return replace(config, eval_limit=0)
        return replace(config, eval_steps=0)

    def play(
        self, policy: Any, rows: int | None = None, threads: int = 1, greedy: bool = False
    ) -> float:
        """The measure, as the policy reaches it. ``greedy`` is for a bare network."""
        config = replace(self.config(rows, threads), eval_greedy=greedy)
        result = with_further_measures(
            replace(config, measure=None), play_fresh_worlds(config, policy)
        )
        value = result.get(self.measure)
        if not isinstance(value, float):
            offered = ", ".join(name for name in result if isinstance(result[name], float))
            raise ValueError(
                f"{self.name} gave no {self.measure!r} in {config.eval_limit:,} steps "
                f"(eval_limit), only {offered}"
            )
        if not math.isfinite(value):
            raise FloatingPointError(f"the {self.measure} in {self.name} is {value}")
        return value

    def calibrated(self) -> "ScoredTask":
        """Plays random moves and the bot, to fix the scale."""
        with closing(evaluation_envs(self.config())) as envs:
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
    """A version's tasks by name, and the tasks of each of its suites."""
    stored = json.loads((SUITES / f"v{version}.json").read_bytes())
    tasks = {name: ScoredTask(name, **entry) for name, entry in stored["tasks"].items()}
    return tasks, stored["suites"] | {"all": list(tasks)}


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
        given = known.get(key) or [_from_settings(name, known)]
        for task in given + (_games_outside(given) if key == "all" else []):
            twins = [each for each in found if each.name.partition("+")[0] == task.name]
            if all(replace(twin, name=task.name) != task for twin in twins):
                found.append(replace(task, name=f"{task.name}+{len(twins)}") if twins else task)
    return found


def _games_outside(tasks: list[ScoredTask]) -> list[ScoredTask]:
    """Games that are newer than the suite, or that other packages bring."""
    inside = {registry.find(task.task["env_id"]).source for task in tasks}
    return [_from_settings(each.id, {}) for each in registry.games() if each.source not in inside]


def labelled_config(name: str, folder: Path | None = None) -> tuple[str, Config]:
    """The settings for a game's name, an id or a settings file, and a short name for them."""
    is_game = name in registry.short_names()
    if name.lower().endswith(".json") or (name in shipped() and not is_game):
        return Path(name).stem, config_from(folder, None, name, {})
    config = config_from(folder, name, None, {})
    if name in shipped():
        return name, config
    return find_spec(config.env_id).name.lower(), config


def _from_settings(name: str, known: dict[str, Any]) -> ScoredTask:
    try:
        label, config = labelled_config(name)
    except ValueError as error:
        if not str(error).startswith("there is no game"):
            raise
        hint = suggest(name, [*known, *registry.short_names()], [*read_suites()[1], "or any game"])
        raise ValueError(f"there is no suite or game {name!r}. {hint}") from None
    task = {each.name: getattr(config, each.name) for each in fields(Task)}
    task["eval_envs"] = whole_worlds(EVALUATION_ROWS, config.env_args | config.eval_args)
    entry = {"task": task, "steps": config.total_steps or STEPS}
    return ScoredTask(label, **as_json(entry | {"settings": trainer_settings(config)}))


def as_json(value: Any) -> Any:
    """The value as it will be read back from a file. Data is kept by its label."""
    return json.loads(json.dumps(value, default=str))
