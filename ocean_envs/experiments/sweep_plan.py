"""A sweep's plan: all that makes its trials comparable. The study keeps it, so edits cannot."""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ocean_envs import registry
from ocean_envs.evaluation.envs import whole_worlds
from ocean_envs.training import Config, Task
from ocean_envs.training.runs.migrations import EARLIER_DEFAULTS
from ocean_envs.training.settings.config import SETTINGS, checked
from ocean_envs.training.settings.files import read_json, shipped
from ocean_envs.training.settings.overrides import seated_override

from . import tasks
from .budget import Allowance
from .flags import RESERVED, dashed, given_settings
from .hosting import SIZES, chosen, config_for, refuse_idle, with_settings
from .sampling import distribution
from .tasks import TASK_FIELDS, THE_SUITES, ScoredTask, as_json, is_users_file, trainer_settings
from .trainers import Trainer

#: For ``ocean train``: a list of choices or a range. Each trial also gets a budget.
SPACE: dict[str, Any] = {
    "num_envs": [64, 128, 256, 512, 1024, 2048],
    "rollout_steps": [8, 16, 32, 64],
    "minibatch_size": [256, 512, 1024, 2048, 4096, 8192],
    "epochs": [1, 2, 3, 4],
    "learning_rate": {"low": 3e-4, "high": 0.1, "log": True},
    "gamma": [0.8, 0.9, 0.95, 0.97, 0.98, 0.99, 0.995, 0.999],
    "gae_lambda": [0.5, 0.7, 0.8, 0.9, 0.95, 0.98],
    "clip": {"low": 0.1, "high": 0.5},
    "value_coef": {"low": 0.1, "high": 2.0, "log": True},
    "entropy_coef": {"low": 1e-4, "high": 0.05, "log": True},
    "hidden": [[16], [32], [64], [32, 32], [64, 64], [128, 128]],
    "activation": ["relu", "tanh"],
}
BUDGETS = ("seconds", "total_steps")
#: The flags that a study keeps, with their defaults. Others would make trials that do not compare.
FIXED: dict[str, Any] = {
    "games": [], "set": None, "settings": None, "space": None, "measure": None, "eval_envs": None,
    "seconds": None, "total_steps": None, "seeds": 1, "clock": "wall", "cpus": 1, "gpus": None,
}  # fmt: skip
#: It keeps these too, until they are given anew.
CHANGEABLE: dict[str, Any] = {
    "trials": 100, "sampler": "tpe", "prune": True, "tolerance": 0.02, "timeout": None,
    "patience": Allowance.patience, "wandb": None,
}  # fmt: skip
#: The digest of the first release's examples/ppo.py, which took the steps of ``ocean train``.
FIRST_PPO = "c93d12d2611f5ff9"


@dataclass
class SweepPlan:
    tasks: list[ScoredTask]
    space: dict[str, Any]
    flags: dict[str, Any]
    trainer: dict[str, Any]  # its path, name and digest
    keywords: dict[str, Any] | None  # what --set and --settings give a trainer's file
    free: list[str]  # the sizes that may shrink to fit a budget, since the user chose none of them
    files: dict[str, Any]  # what the settings files held

    def allowance(self, drawn: dict[str, Any]) -> Allowance:
        clock, cpus, gpus, patience = map(self.flags.get, ("clock", "cpus", "gpus", "patience"))
        means: Any = clock, cpus, "cuda" if gpus else "cpu", patience
        return Allowance(drawn.get("total_steps"), drawn.get("seconds"), *means)

    def for_trial(self, task: ScoredTask, drawn: dict[str, Any]) -> tuple[ScoredTask, Any]:
        """The task and the keywords for a run. Arguments that were drawn hold in training only."""
        settings = {name: value for name, value in drawn.items() if name not in BUDGETS}
        if self.keywords is not None:
            return task, self.keywords | settings
        arguments = settings.pop("env_args", {})
        own = Task(**task.task)
        usual = tasks.default_arguments(own.env_id) | own.env_args
        for name in arguments.keys() - usual.keys():
            raise ValueError(f"the space's env_args has {name!r}, which {task.name} does not take")
        held = {name: usual[name] for name in arguments} | own.eval_args
        changed = {"env_args": own.env_args | arguments, "eval_args": held}
        task = replace(task, task=task.task | changed)
        config = config_for(task, settings, drawn.get("total_steps"), self.free)
        return replace(task, settings=trainer_settings(config)), {}

    def read_trainer(self, given: str | None) -> Trainer:
        named = [self.space, *(task.tuned() for task in self.tasks)]
        return Trainer.read(given or self.trainer["path"], named)


def make_plan(args: argparse.Namespace) -> SweepPlan:
    flags = {name: vars(args)[name] for name in FIXED | CHANGEABLE}
    flags = FIXED | CHANGEABLE | {k: v for k, v in as_json(flags).items() if v is not None}
    configs = list(_configs(args.games))
    fixed = given_settings(args, [vars(config.task) for _, config in configs])
    trainer = Trainer.read(args.trainer, [fixed, args.space or {}, *(vars(x) for _, x in configs)])
    files, found = _files([*args.games, args.settings]), []
    with trainer.loaded() as module:
        space = _space(args, trainer, getattr(module, "SPACE", None) if trainer.path else SPACE)
        for name in () if trainer.path else fixed.keys() & THE_SUITES - (TASK_FIELDS - {"env_id"}):
            raise ValueError(f"{name} is this command's to choose: see --help")
        changes = {name: flags[name] for name in ("measure", "eval_envs") if flags[name]}
        for label, config in configs:
            config = with_settings(config, changes if trainer.path else fixed | changes)
            if "num_envs" not in fixed:
                config = replace(config, num_envs=whole_worlds(config.num_envs, config.env_args))
            found.append(tasks.scored(label, seated_override(config, {}), config.eval_envs))
        # A size is the user's if it comes from a flag, a space or a settings file of theirs.
        ours = SIZES if args.space is None or not any(map(is_users_file, args.games)) else ()
        free = [x for x in ours if (args.space is None if x in space else x not in fixed)]
        keywords = fixed if trainer.path else None
        plan = SweepPlan(
            tasks.told_apart(found), space, flags, _stamp(trainer), keywords, free, files
        )
        if not trainer.path:
            _check_space(plan, chosen(fixed))
    if trainer.path:
        trainer.check_keywords(fixed | space)
    plan.space |= _budgets(args, configs)
    plan.tasks = [task.calibrated() for task in plan.tasks]
    for task in plan.tasks:
        if task.bot is None and len(plan.tasks) > 1:
            raise ValueError(f"{task.name} has no bot to scale its score by, so sweep it alone")
    plan.trainer = _stamp(plan.read_trainer(None))  # without a class that --set has replaced
    return plan


def _space(args: argparse.Namespace, trainer: Trainer, own: Any) -> dict[str, Any]:
    if (space := own if args.space is None else args.space) is None:
        raise ValueError(f"give the settings to search: --space FILE, or SPACE in {trainer.name}")
    for name, entry in space.items():
        if name in (RESERVED if trainer.path else THE_SUITES - {"env_args"}):
            raise ValueError(f"{name} cannot be in the space: the sweep chooses it")
        distribution(name, entry)
    return {name: entry for name, entry in space.items() if name not in dict(args.set or ())}


def _check_space(plan: SweepPlan, fixed: list[str]) -> None:
    """Tries each choice and each end of a range. A setting's type says if its range is whole."""
    tried: list[dict[str, Any]] = [{}]
    for name, entry in plan.space.items():
        values = entry if isinstance(entry, list) else (entry["low"], entry["high"])
        tried += [{name: value} for value in values]
        if isinstance(entry, dict) and name in SETTINGS:
            low, high = (checked(name, value) for value in values)
            plan.space[name] = entry | {"low": low, "high": high}
            distribution(name, plan.space[name])
    found = [plan.for_trial(task, drawn)[0] for drawn in tried for task in plan.tasks]
    refuse_idle([*fixed, *plan.space], (Config(**x.task, **x.tuned()) for x in found))


def _configs(names: list[str]) -> Iterator[tuple[str, Config]]:
    """Each name is a game's, an id, a settings file, "all", or else a suite's or its task's."""
    every, known = [entry.name for entry in registry.games()], tasks.named_tasks()
    for name in [each for given in names for each in (every if given == "all" else [given])]:
        if name in registry.short_names() or name in shipped() or name not in known:
            found = [tasks.labelled_config(name)]
        else:
            found = [(task.name, config_for(task, {})) for task in known[name]]
        for label, config in found:
            yield label, config if is_users_file(name) else replace(config, eval_envs=None)


def _stamp(trainer: Trainer) -> dict[str, Any]:
    return {"path": trainer.path, "name": trainer.name, "digest": trainer.digest}


def _files(names: list[str | None]) -> dict[str, Any]:
    named = [name for name in names if name and not registry.is_game_file(name)]
    return {name: read_json(name) for name in named if Path(name).expanduser().is_file()}


def _budgets(args: argparse.Namespace, configs: list[tuple[str, Config]]) -> dict[str, Any]:
    shortest = min(config.seconds or 60.0 for _, config in configs)
    name = "total_steps" if args.total_steps else "seconds"
    given = args.total_steps or args.seconds or [shortest / 16, shortest]
    if len(given) > 2 or given[0] > given[-1]:
        raise ValueError(f"{dashed(name)} takes one budget, or the lowest and the highest")
    return {name: {"low": checked(name, given[0]), "high": checked(name, given[-1]), "log": True}}


def stored_plan(study: Any, args: argparse.Namespace) -> SweepPlan:
    """Flags that are given again change what may change, and must agree with the rest."""
    stored = dict(study.user_attrs["plan"])
    stored = _from_format_1(stored) if stored.pop("format") == 1 else stored
    found = [ScoredTask(**task).with_data_in(args.dir) for task in stored["tasks"]]
    plan = SweepPlan(**stored | {"tasks": found})
    for name, earlier in plan.flags.items():
        given = as_json(vars(args)[name])
        if given in (None, [], earlier) or (name == "set" and dict(given) == dict(earlier or ())):
            continue
        if name in FIXED:
            was = f"{name} {earlier}" if earlier else f"the default {name}"
            raise ValueError(f"the sweep in {args.dir} has {was}, not {given}: use another --dir")
        if args.report and name != "tolerance":
            raise ValueError(f"--report runs nothing, so it cannot change {dashed(name)}")
        plan.flags = plan.flags | {name: given}
    for name, content in _files([*args.games, args.settings]).items():
        if plan.files.get(name, content) != content:
            raise ValueError(f"{name} has been edited since this sweep began: use another --dir")
    for name in filter(registry.is_game_file, args.games):
        if registry.pinned(name) not in [task.task["env_id"] for task in plan.tasks]:
            raise ValueError(f"{name} has been edited since this sweep began: use another --dir")
    if args.trainer and (name := Path(args.trainer).name) != plan.trainer["name"]:
        raise ValueError(
            f"the sweep in {args.dir} tunes {plan.trainer['name']}, not {name}: use another --dir"
        )
    return plan


def trainer_for(plan: SweepPlan, args: argparse.Namespace, has_results: bool) -> Trainer:
    """The trainer with which a sweep goes on. Until a trial has worked, it may be mended."""
    if plan.keywords is None and plan.trainer["path"]:
        if plan.trainer["digest"] != FIRST_PPO:
            raise ValueError(
                f"the sweep in {args.dir} tunes {plan.trainer['name']} through a Config, which no "
                "trainer's file takes now. --report still works; to tune it, use another --dir"
            )
        warnings.warn(
            "this study's trials ran examples/ppo.py. It goes on with `ocean train`, which takes "
            "the same steps in less time",
            stacklevel=1,
        )
        plan.trainer, args.trainer = _stamp(Trainer()), None
    trainer = plan.read_trainer(args.trainer)
    if trainer.digest != plan.trainer["digest"] and has_results:
        edited = trainer.name if trainer.path else ", ".join(trainer.files) or "its own code"
        raise ValueError(f"{edited} has been edited since this sweep began: use another --dir")
    plan.trainer = _stamp(trainer)
    return trainer


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It had a whole ``Config`` for each game."""
    found = []
    for game in stored["games"]:
        own = EARLIER_DEFAULTS | {k: v for k, v in game["settings"].items() if k in SETTINGS}
        task = as_json(vars(Task(**{name: own[name] for name in TASK_FIELDS & own.keys()})))
        task |= {name: game[name] for name in ("measure", "eval_envs")}
        scale = {name: game[name] for name in ("name", "random", "bot")}
        settings = {name: own[name] for name in own.keys() - THE_SUITES}
        found.append(scale | {"task": task, "settings": settings})
    given = {name: value for name, value in stored["flags"].items() if value is not None}
    first = {"path": "examples/ppo.py", "name": "ppo.py", "digest": FIRST_PPO}
    plan = {"tasks": found, "space": stored["space"], "free": [*SIZES], "files": {}}
    plan |= {"flags": FIXED | CHANGEABLE | given, "keywords": stored.get("keywords")}
    return plan | {"trainer": stored.get("trainer", first)}
