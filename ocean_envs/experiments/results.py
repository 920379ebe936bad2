"""A suite's folder: its plan, and a line for each run, which survive a kill at any moment."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import filelock

from ocean_envs.files import write_whole

from .budget import PATIENCE, Allowance
from .tasks import LATEST, SUITES, ScoredTask

PLAN_NAME, RUNS_NAME, KEPT_NAME, FORMAT = "suite.json", "runs.jsonl", "runs", 1
REFERENCE = "reference"


@contextmanager
def claim(folder: Path, journal: str, what: str) -> Iterator[None]:
    """Makes this process the folder's only writer, and drops a line that a kill cut short."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise ValueError(f"another {what} is running in {folder}") from None
    with held:
        with (folder / journal).open("a+b") as file:
            file.seek(0)
            file.truncate(file.read().rfind(b"\n") + 1)
        yield


@dataclass
class Outcome:
    """``value`` is the task's measure. A run without one has an ``error``, or was ``declined``."""

    value: float | None = None
    steps: int = 0
    seconds: float = 0.0
    curve: list[tuple[int, float, float]] = field(default_factory=list)  # steps, seconds, value
    stopped: bool = False  # whether the trainer was stopped, and did not end by itself
    declined: str | None = None
    error: str | None = None
    details: str = ""
    files: dict[str, bytes] = field(default_factory=dict, repr=False)  # on their way to be kept

    @property
    def status(self) -> str:
        if self.value is None:
            return "declined" if self.declined else "failed"
        return "stopped" if self.stopped else "done"


@dataclass
class Plan:
    """What a suite was asked for. A flag that is None was not given."""

    trainer: str = "ocean train"
    digest: str = ""  # of the trainer's files
    settings: dict[str, Any] = field(default_factory=dict)
    total_steps: int | None = None  # with neither budget, each task has its own steps
    seconds: float | None = None
    clock: str = "wall"
    cpus: int = 1
    gpus: float = 0.0
    seeds: list[int] = field(default_factory=list)
    tasks: dict[str, ScoredTask] = field(default_factory=dict)
    machine: str = ""
    points: int | None = None
    keep: bool | None = None
    patience: float | None = None
    timeout: float | None = None
    wandb: str | None = None

    def allowance(self, task: ScoredTask) -> Allowance:
        steps = None if self.seconds else self.total_steps or task.steps
        means = self.clock, self.cpus, "cuda" if self.gpus else "cpu"
        return Allowance(steps, self.seconds, *means, self.patience or PATIENCE, bool(self.keep))


@dataclass
class Results:
    folder: Path
    plan: Plan
    runs: dict[tuple[str, int], Outcome] = field(default_factory=dict)  # by task and seed
    from_training = False  # whether the curves are of training, and not of evaluations

    @property
    def seeds(self) -> int:
        return len(self.plan.seeds)

    def budget(self, task: str) -> tuple[int | None, float | None]:
        given = self.plan.allowance(self.plan.tasks[task])
        return given.steps, given.seconds

    def budget_in_words(self) -> str:
        if len(budgets := {self.budget(task) for task in self.plan.tasks}) != 1:
            return "each task's own budget"
        steps, seconds = budgets.pop()
        unit = f"{'processor ' * (self.plan.clock == 'process')}seconds"
        limits = (steps, "{:,} steps"), (seconds, "{:g} " + unit)
        return " or ".join(words.format(limit) for limit, words in limits if limit)

    def of(self, task: str) -> list[Outcome]:
        return [self.runs[task, seed] for seed in self.plan.seeds if (task, seed) in self.runs]

    def scores(self, task: str) -> list[float]:
        """A run that failed scores as random play does, so that failing hides nothing."""
        scale = self.plan.tasks[task].scale
        return [0.0 if run.value is None else scale(run.value) for run in self.of(task)]

    def why_unscored(self, task: str) -> str | None:
        """Why a task cannot be averaged with others, if it cannot."""
        runs = self.of(task)
        if len(runs) < self.seeds:
            return f"{len(runs)} of {self.seeds} runs are done"
        if all(run.declined for run in runs):
            return f"declined: {runs[0].declined}"
        if self.plan.tasks[task].random is None:
            return "it could not be played"
        return "it has no bot to scale by" if self.plan.tasks[task].bot is None else None

    def save_plan(self) -> None:
        for task in self.plan.tasks.values():
            task.with_data_in(self.folder, write=True)
        text = json.dumps({"format": FORMAT, **asdict(self.plan)}, indent=1)
        write_whole(self.folder / PLAN_NAME, text + "\n")

    def add(self, task: str, seed: int, outcome: Outcome) -> None:
        """A later line for the same run takes the place of an earlier one."""
        while outcome.files:
            name, content = outcome.files.popitem()
            path = self.folder / KEPT_NAME / task / f"seed-{seed}" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, content)
        row = {name: value for name, value in vars(outcome).items() if name != "files"}
        with (self.folder / RUNS_NAME).open("a", encoding="utf-8") as file:
            file.write(json.dumps({"task": task, "seed": seed, **row}) + "\n")
        self.runs[task, seed] = outcome


def results_folder(given: str | Path) -> Path:
    """``"reference"`` or ``"reference-v1"`` is what ships, unless a folder has that name."""
    path = Path(given).expanduser()
    if str(given).startswith(REFERENCE) and not path.exists():
        return SUITES / (f"{REFERENCE}-v{LATEST}" if str(given) == REFERENCE else given)
    return path


def read_results(given: str | Path) -> Results:
    path = results_folder(given)
    if not (path / PLAN_NAME).is_file():
        raise FileNotFoundError(f"there are no results of a suite in {given}")
    try:
        stored = json.loads((path / PLAN_NAME).read_bytes())
        if (found := stored.pop("format")) <= FORMAT:
            tasks = {name: ScoredTask(**task) for name, task in stored.pop("tasks").items()}
            return Results(path, Plan(**stored, tasks=tasks), _read_runs(path / RUNS_NAME))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"the results in {given} are damaged: {error!r}") from None
    raise ValueError(f"{given} has format {found}; this Ocean reads up to {FORMAT}")


def _read_runs(path: Path) -> dict[tuple[str, int], Outcome]:
    *lines, _cut_short = (path.read_bytes() if path.exists() else b"").split(b"\n")
    rows = [json.loads(line) for line in lines if line.strip()]
    return {(row.pop("task"), row.pop("seed")): Outcome(**row) for row in rows}
