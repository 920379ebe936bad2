"""Lets a trainer that takes a ``Config`` run in a suite, on the suite's games and budget."""

import functools
from collections.abc import Callable
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

from gymnasium.vector import AutoresetMode

from ocean_envs.evaluation.envs import ocean_game, whole_worlds

from .runs.players import load_policy
from .runs.run import Run
from .settings.config import Config, Task
from .settings.files import config_from, override

FEWEST_UPDATES = 10
#: The settings that say what is learned and with what means, and not how.
THE_SUITES = {each.name for each in fields(Task)} | {
    "total_steps", "seconds", "clock", "seed", "device", "threads", "run_dir", "report_seconds",
    "wandb",
}  # fmt: skip


class Host:
    """A ``progress`` function that also supplies a session's environments and its clock."""

    def __init__(self, make_envs: Any, budget: Any) -> None:
        self._make_envs, self.budget = make_envs, budget

    def make_envs(self, env_id: str, rows: int, arguments: dict[str, Any]) -> Any:
        options = {name: arguments[name] for name in arguments.keys() & {"num_threads"}}
        if ocean_game(env_id):
            options |= {"autoreset_mode": AutoresetMode.SAME_STEP, "copy": False}
            options |= {name: arguments[name] for name in arguments.keys() & {"final_state"}}
        return self._make_envs(rows, **options)

    def __call__(self, run: Run) -> None:
        self.budget.report(load_policy(run))


def trainer_settings(config: Config) -> dict[str, Any]:
    return {name: value for name, value in asdict(config).items() if name not in THE_SUITES}


def config_for(
    task: Any, settings: dict[str, Any], folder: Path | None = None, steps: int | None = None
) -> Config:
    """A suite's task with its tuned settings, and ``settings`` over those.

    A budget of few ``steps`` gets fewer rows, so that one update cannot take it far past its end.
    """
    for name in settings.keys() & THE_SUITES:
        raise ValueError(f"{name} is the suite's to choose, not the trainer's")
    tuned = task.settings
    if isinstance(tuned, str):
        tuned = trainer_settings(config_from(folder, None, tuned, {}))
    config = override(Config(**task.task, **tuned), **settings)
    rows = min(config.num_envs, (steps or 2**63) // (FEWEST_UPDATES * config.rollout_steps))
    return replace(config, num_envs=whole_worlds(rows, config.env_args))


def suite_trainer(folder: Path | None = None) -> Callable[[Callable[..., Run]], Any]:
    """Makes ``train(config, progress)`` also answer to ``train(make_envs, budget, seed)``.

    ``folder`` holds settings files that come ahead of the shipped ones.
    """

    def decorate(train: Callable[..., Run]) -> Any:
        def hosted(make_envs: Any, budget: Any, seed: int, **settings: Any) -> Any:
            config = replace(
                config_for(make_envs.task, settings, folder, budget.total_steps),
                **{name: getattr(budget, name) for name in ("clock", "device", "threads")},
                total_steps=budget.total_steps,
                seconds=budget.total_seconds,
                seed=seed,
                report_seconds=0,
            )
            return load_policy(train(config, Host(make_envs, budget)))

        @functools.wraps(train)
        def either(*arguments: Any, **keywords: Any) -> Any:
            in_suite = "make_envs" in keywords or (arguments and callable(arguments[0]))
            return (hosted if in_suite else train)(*arguments, **keywords)

        vars(either).update(on_config=train, settings_folder=folder)
        return either

    return decorate
