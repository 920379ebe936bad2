"""``ocean train`` as a suite's trainer: on the suite's games, and within its budget."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from gymnasium.vector import AutoresetMode

from ocean_envs import training
from ocean_envs.evaluation.envs import ocean_game, whole_worlds
from ocean_envs.training import Config, Run, load_policy, override
from ocean_envs.training.runs.run import CHECKPOINT_NAME, save

from .budget import GRACE, Budget, EnvMaker
from .tasks import THE_SUITES, ScoredTask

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
    config = override(Config(**task.task, **task.tuned()), **settings)
    if free is None:
        free = [name for name in SIZES if isinstance(task.settings, str) and name not in settings]
    rows, length = config.num_envs, config.rollout_steps
    if steps and "num_envs" in free:
        rows = min(rows, steps // (FEWEST_UPDATES * length))
    whole = whole_worlds(rows, config.env_args)
    if whole != rows and "num_envs" in settings and "num_envs" not in free:
        raise ValueError(f"num_envs={rows} does not fill the worlds of {task.name}: {whole} do")
    if steps and "rollout_steps" in free:
        length = min(length, max(steps // whole, 1))
    if steps:
        if not (most := int(steps * (1 + GRACE)) // (whole * length)):
            raise ValueError(
                f"an update of num_envs={whole} by rollout_steps={length} is more than the "
                f"{steps:,} steps for {task.name}: lower them, or raise --total-steps"
            )
        steps = min(steps, most * whole * length)
    return replace(config, num_envs=whole, rollout_steps=length, total_steps=steps)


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
