"""Makes results of ordinary run folders: a group for the runs that differ only in seed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ocean_envs.evaluation.envs import find_spec
from ocean_envs.registry import RULES
from ocean_envs.training import Config, Run, make_config
from ocean_envs.training.runs.checkpoints import checkpoint_path, read_checkpoint
from ocean_envs.training.runs.run import from_checkpoint, playable

from .results import PLAN_NAME, Outcome, Plan, Results, read_results, results_folder
from .tasks import TASK_FIELDS, ScoredTask, as_json, default_arguments, read_suites, scored

MOST_RESULTS, MOST_POINTS = 10, 60
_NO_DIFFERENCE = TASK_FIELDS | {"seed", "run_dir", "report_seconds", "wandb"}


@dataclass
class Group(Results):
    """A run's ``curve`` is its history: of training episodes, and not on the task's scale."""

    configs: dict[str, Config] = field(default_factory=dict)  # of one run, by task
    from_training = True

    @property
    def seeds(self) -> int:
        return max(len(self.of(task)) for task in self.plan.tasks)

    def budget(self, task: str) -> tuple[int | None, float | None]:
        steps, seconds = self.configs[task].total_steps, self.configs[task].seconds
        return steps, seconds if steps or seconds else self.configs[task].budget[1]


def gather(folders: Sequence[str]) -> dict[str, Results]:
    """By their labels: the groups of those that are runs, and then the suites' results."""
    paths = {given: results_folder(given).resolve() for given in folders}
    if len({checkpoint_path(path) for path in paths.values()}) < len(folders):
        raise ValueError("the same results are named twice")
    suites = {x: read_results(x) for x, path in paths.items() if (path / PLAN_NAME).is_file()}
    for given in (x for x in folders if x not in suites and not checkpoint_path(x).is_file()):
        raise FileNotFoundError(f"there is no run, and no results of a suite, in {given}")
    runs = {given: _open(given) for given in folders if given not in suites}
    named = [task.with_data_in(x.folder) for x in suites.values() for task in x.plan.tasks.values()]
    tasks = _tasks_of(runs, named)
    groups = _grouped(runs, tasks)
    if (count := len(groups) + len(suites)) > MOST_RESULTS:
        raise ValueError(f"a report takes up to {MOST_RESULTS} results, and these are {count}")
    played = {given: [task.name] for given, task in tasks.items()}
    played |= {given: list(each.plan.tasks) for given, each in suites.items()}
    sides = [{tasks[x].name for x in members} for _, members in groups.values()]
    sides = [*sides, *({*played[x]} for x in suites)] if count > 1 else [*map(set, played.values())]
    if len(sides) > 1 and max(Counter(x for side in sides for x in side).values(), default=0) < 2:
        lines = "".join(f"\n  {given}: {', '.join(names)}" for given, names in played.items())
        raise ValueError(f"these have no task in common, so there is nothing to compare:{lines}")
    distinct = {task.name: task for task in tasks.values()}
    scales = {k: task.calibrated() if task.random is None else task for k, task in distinct.items()}
    found: dict[str, Results] = {}
    for label, (settings, members) in groups.items():
        found[label] = _evaluated(settings, [(x, runs[x], scales[tasks[x].name]) for x in members])
    names = [*found, *(Path(given).resolve().name for given in suites)]
    labels = names if len({*names}) == len(names) else [*found, *(f"{x}/" for x in suites)]
    return dict(zip(labels, [*found.values(), *suites.values()], strict=True))


def _open(path: str) -> Run:
    """On the CPU, with the settings as they were."""
    run = from_checkpoint(playable(saved := read_checkpoint(path)), device="cpu")
    run.config = saved["config"]
    return run


def _arguments(task: dict[str, Any], *groups: str) -> dict[str, Any]:
    """The game's arguments in these groups, less those that are at their defaults."""
    usual = as_json(default_arguments(task["env_id"]))
    given = {name: value for group in groups for name, value in task.get(group, {}).items()}
    return {k: v for k, v in given.items() if as_json(v) != usual.get(k, ...)}


def _tasks_of(runs: dict[str, Run], named: list[ScoredTask]) -> dict[str, ScoredTask]:
    """For each run, a suite's task that means the same, or else one of its own."""

    def meaning(task: ScoredTask) -> Any:
        length = task.task.get("eval_steps", Config.eval_steps) if task.measure == "return" else 0
        return _arguments(task.task, "env_args", "eval_args"), task.measure, length

    def training(task: ScoredTask) -> Any:
        return _arguments(task.task, "env_args")

    found: dict[str, ScoredTask] = {}
    known = [*named, *read_suites()[0].values()]
    for given, run in runs.items():
        own = scored(find_spec(run.config.env_id).name.lower(), run.config)
        near = [task for task in known if task.task["env_id"] == own.task["env_id"]]
        same = [task for task in near if meaning(task) == meaning(own)]
        # The named results' own evaluation holds for a run that was trained as theirs were.
        alike = [task for task in near if task in named and training(task) == training(own)]
        if not (task := next(iter([x for x in same if x in named] or alike or same), None)):
            arguments = ", ".join(f"{name}={value}" for name, value in meaning(own)[0].items())
            names = [own.name, f"{own.name} ({arguments})", f"{own.name} ({given})"]
            taken = {x.name for x in (*named, *near, *found.values())} | {f"{own.name} ()"}
            known.append(task := replace(own, name=next(x for x in names if x not in taken)))
        found[given] = task
    return found


def _differing(all_values: list[dict[str, Any]]) -> list[str]:
    names = dict.fromkeys(name for values in all_values for name in values)
    return [name for name in names if len({repr(x.get(name, ...)) for x in all_values}) > 1]


def _grouped(
    runs: dict[str, Run], tasks: dict[str, ScoredTask]
) -> dict[str, tuple[Any, list[str]]]:
    """Each group's label, what sets it apart from its games' shipped settings, and its runs."""

    def flat(config: Config) -> dict[str, Any]:
        values = {name: value for name, value in vars(config).items() if name not in _NO_DIFFERENCE}
        return as_json(values.pop("encoder_args") | values.pop("algorithm_args") | values)

    def code(run: Run) -> dict[str, str]:
        classes = {name: each for name, each in run.sources.items() if name != RULES}
        return {f"code of {name.rpartition(':')[2]}": each for name, each in classes.items()}

    values = {given: flat(run.config) | code(run) for given, run in runs.items()}
    rules = {given: {RULES: run.sources.get(RULES)} for given, run in runs.items()}
    trained = {x: _arguments(vars(run.config), "env_args") | rules[x] for x, run in runs.items()}
    groups: list[tuple[dict[str, Any], list[str]]] = []
    for given, run in runs.items():
        shipped = make_config(run.config.env_id)
        usual = flat(shipped) | as_json(default_arguments(shipped.env_id) | shipped.env_args)
        arguments = as_json(default_arguments(shipped.env_id) | run.config.env_args | rules[given])
        # A game's argument or version sets runs apart only where they have the same task.
        for rival in (trained[x] for x in runs if tasks[x] == tasks[given]):
            values[given] |= {x: arguments.get(x) for x in _differing([rival, trained[given]])}
        own = {name: value for name, value in values[given].items() if value != usual.get(name)}
        # A second run of one seed is no further sample.
        seed = run.config.seed
        twins = {x for x in runs if tasks[x] == tasks[given] and runs[x].config.seed == seed}
        if not (group := next((x for x in groups if x[0] == own and twins.isdisjoint(x[1])), None)):
            groups.append(group := (own, []))
        group[1].append(given)
    # A class's name stands for its keywords, unless they differ among the runs that have them.
    keywords = [
        run.config.encoder_args | run.config.algorithm_args | code(run) for run in runs.values()
    ]
    apart = [
        name
        for name in _differing([settings for settings, _ in groups])
        if len({repr(each[name]) for each in keywords if name in each}) != 1
    ] or ["encoder", "algorithm"]  # a lone group may stand beside a suite

    def label(members: list[str]) -> str:
        shown = {name: {str(values[x].get(name)) for x in members} - {"None"} for name in apart}
        words = [f"{k}={v.pop() if len(v) == 1 else 'shipped'}" for k, v in shown.items() if v]
        return ", ".join(words) or "ocean train"

    labels = [label(members) for _, members in groups]
    return {
        text if labels.count(text) == 1 else f"{text} ({group[1][0]})": group
        for text, group in zip(labels, groups, strict=True)
    }


def _evaluated(settings: dict[str, Any], members: list[tuple[str, Run, ScoredTask]]) -> Group:
    seeds = sorted({run.config.seed for _, run, _ in members})
    settings = {k: v for k, v in settings.items() if k not in ("total_steps", "seconds")}
    group = Group(Path(), Plan(settings=settings, seeds=seeds, clock=members[0][1].config.clock))
    for given, run, task in members:
        print(f"Evaluating {given} on {task.name}", flush=True)
        group.plan.tasks[task.name], group.configs[task.name] = task, run.config
        value = task.play(run)
        curve = _history(run, task.history_key)
        outcome = Outcome(value, run.steps, run.seconds, curve, stopped=run.spent < 1)
        group.runs[task.name, run.config.seed] = outcome
    return group


def _history(run: Run, key: str) -> list[Any]:
    rows = [(row["steps"], row["seconds"], row[key]) for row in run.history if key in row]
    parts = np.array_split(rows, min(len(rows), MOST_POINTS)) if rows else []
    return [(int(part[-1, 0]), float(part[-1, 1]), float(part[:, 2].mean())) for part in parts]
