"""``ocean train`` as a suite's trainer: on the suite's games, and within its budget."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from gymnasium.vector import AutoresetMode

from ocean_envs import training
from ocean_envs.evaluation.envs import ocean_game, whole_worlds
from ocean_envs.files import CHECKPOINT_NAME
from ocean_envs.training import Config, Run, load_policy, make_config, override
from ocean_envs.training.runs.run import save
from ocean_envs.training.settings.needs import unused
from ocean_envs.training.settings.overrides import seated_override

from .budget import GRACE, Budget, EnvMaker
from .tasks import THE_SUITES, ScoredTask, as_json, trainer_settings

FEWEST_UPDATES = 10
SIZES = ("num_envs", "rollout_steps")


class Host:
    """Supplies a run's environments and its clock, and offers its policy after each update."""

    def __init__(self, make_envs: EnvMaker, budget: Budget) -> None:
        self._make_envs, self.budget = make_envs, budget
        self.run: Run | None = None

    def make_envs(self, env_id: str, rows: int, arguments: dict[str, Any]) -> Any:
        options = {name: arguments[name] for name in arguments.keys() & {"num_threads"}}
        if ocean_game(env_id):
            options |= {"autoreset_mode": AutoresetMode.SAME_STEP, "copy": False}
            options |= {name: arguments[name] for name in arguments.keys() & {"final_state"}}
        return self._make_envs(rows, **options)

    def __call__(self, run: Run) -> None:
        self.run = run
        self.budget.report(load_policy(run))


def with_settings(config: Config, settings: dict[str, Any]) -> Config:
    """The entry "settings" names shipped ones, which first replace all that was tuned."""
    if start := (settings := dict(settings)).pop("settings", None):
        config = replace(config, **trainer_settings(make_config(settings=start)))
    return override(config, **settings)


def config_for(
    task: ScoredTask,
    settings: dict[str, Any],
    steps: int | None = None,
    free: Collection[str] | None = None,
) -> Config:
    """A task with its tuned settings and ``settings`` over those, for a budget of ``steps``.

    An update that is too large for the budget shrinks by those of its ``SIZES`` that are ``free``:
    by default, the ones that came with the game and not from the user.
    """
    for name in settings.keys() & THE_SUITES:
        raise ValueError(f"{name} is the suite's to choose, not the trainer's")
    config = with_settings(Config(**task.task, **task.tuned()), settings)
    if free is None:
        is_shipped = isinstance(settings.get("settings", task.settings), str)
        free = [name for name in SIZES if is_shipped and name not in settings]
    rows, length = config.num_envs, config.rollout_steps
    if steps and "num_envs" in free:
        rows = min(rows, steps // (FEWEST_UPDATES * length))
    if "num_envs" in free or "num_envs" not in settings:
        rows = whole_worlds(rows, config.env_args)
    if steps and "rollout_steps" in free:
        length = min(length, max(steps // rows, 1))
    if steps:
        if not (most := int(steps * (1 + GRACE)) // (rows * length)):
            raise ValueError(
                f"an update of num_envs={rows} by rollout_steps={length} is more than the "
                f"{steps:,} steps for {task.name}: lower them, or raise --total-steps"
            )
        steps = min(steps, most * rows * length)
    config = replace(config, num_envs=rows, rollout_steps=length, total_steps=steps)
    if seated_override(config, {}).env_args != config.env_args:
        raise ValueError(
            f"these settings need more seats than {task.name} has: put them in a settings file, "
            "and name that in place of the task"
        )
    return config


def refuse_idle(names: Collection[str], configs: Iterable[Config]) -> None:
    """Each of these settings must have an effect in one of the configs at least."""
    idle = dict.fromkeys(names, "")
    for config in configs:
        if not (idle := unused(config, idle)):
            return
    for name, need in idle.items():
        raise ValueError(f"{name} has no effect in any of these tasks: it needs {need}")


def chosen(settings: dict[str, Any]) -> list[str]:
    """The settings that ask for something, and do not only repeat the default."""
    usual = as_json(vars(Config()))
    return [name for name, value in as_json(settings).items() if value != usual.get(name, value)]


def train(make_envs: EnvMaker, budget: Budget, seed: int, **settings: Any) -> Any:
    config = replace(
        config_for(make_envs.task, settings, budget.total_steps),
        **{name: getattr(budget, name) for name in ("clock", "device", "threads")},
        seconds=budget.total_seconds,
        seed=seed,
        report_seconds=0,
    )
    host = Host(make_envs, budget)
    try:
        return load_policy(training.train(config, host=host))
    finally:  # also when the budget ends it
        if budget.folder and host.run:
            with budget._paused():
                usual = {name: getattr(Config, name) for name in ("report_seconds", "device")}
                host.run.config = replace(host.run.config, **usual)
                save(host.run, budget.folder / CHECKPOINT_NAME)
