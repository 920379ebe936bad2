"""Tunes ppo.py for score and training time together, with Optuna.

    python examples/sweep.py cartpole --trials 300 --seconds 0.1 2
    python examples/sweep.py snake pong tag --ray 127.0.0.1:6379

The same command resumes a sweep that was stopped or killed. Its folder gets the study, two plots
and the best settings, as files for `ppo.py --settings`.
"""

from __future__ import annotations

import argparse
import json
import math
import time
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

from ocean_envs.training.config import checked
from ocean_envs.training.settings import read_json

if TYPE_CHECKING or __package__:
    from . import ppo, studies, sweep_report, trials, workers
else:
    import ppo
    import studies
    import sweep_report
    import trials
    import workers

optuna, State = studies.optuna, studies.State

# Settings of ppo.py: a list of choices or a range. Each trial also gets a budget, "seconds".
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
FEWEST_PEERS, MOST_PEERS = 5, 20  # the earlier trials that a trial is held against
HOPELESS = 10  # when this many trials fail before any works, the fault is not in their settings
FIRST_SEED = 1000  # clear of the seeds with which suite.py checks the winner
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # each multiple falls in the widest gap left by the others
PLAN_FLAGS = ("games", "set", "clock", "measure", "eval_envs", "seconds", "seeds", "space")


# ---- The search space


def distribution(name: str, entry: Any) -> Any:
    """Numbers in a list are drawn by their place in it, so that the sampler knows their order."""
    kinds = optuna.distributions
    if isinstance(entry, list) and entry:
        if all(type(choice) in (int, float) for choice in entry):
            return kinds.IntDistribution(0, len(entry) - 1)
        return kinds.CategoricalDistribution([json.dumps(choice) for choice in entry])
    try:
        whole = type(entry["low"]) is type(entry["high"]) is int
        return (kinds.IntDistribution if whole else kinds.FloatDistribution)(**entry)
    except (TypeError, KeyError, ValueError) as error:
        wanted = 'a list of choices or {"low": ..., "high": ..., "log": ...}'
        raise ValueError(f"the space's {name} must be {wanted}, not {entry!r}: {error}") from None


def settings_of(params: dict[str, Any], space: dict[str, Any]) -> dict[str, Any]:
    """What Optuna drew, as settings of ppo.py."""
    settings = {}
    for name, drawn in params.items():
        if isinstance(drawn, str):
            settings[name] = json.loads(drawn)
        elif isinstance(space[name], list):
            settings[name] = space[name][drawn]
        else:
            settings[name] = drawn
    return settings


def make_plan(args: argparse.Namespace) -> dict[str, Any]:
    """All that makes trials comparable. The study keeps it, so later edits cannot change it."""
    games = trials.games_from_flags(args)
    shortest = min(game.settings["seconds"] or 60 for game in games)
    low, *_, high = (args.seconds or [shortest / 16, shortest]) * 2
    if len(args.seconds or ()) > 2 or low > high:
        raise ValueError("--seconds takes one budget, or the lowest and the highest")
    space = SPACE if args.space is None else args.space
    space = {name: entry for name, entry in space.items() if name not in dict(args.set or ())}
    for name in space.keys() & trials.RESERVED:
        raise ValueError(f"{name} cannot be in the space: the sweep chooses it")
    space["seconds"] = {"low": float(low), "high": float(high), "log": True}
    for name, entry in space.items():
        distribution(name, entry)
        values = entry if isinstance(entry, list) else (entry["low"], entry["high"])
        for value in values:
            games[0].config(**{name: value})
        if isinstance(entry, dict):  # the setting's type says if it is whole, not how it was typed
            low, high = (checked(name, value) for value in values)
            space[name] = entry | {"low": low, "high": high}
            distribution(name, space[name])
    games = [trials.calibrate(game) for game in games]
    for game in games:
        if game.bot is None and len(games) > 1:
            raise ValueError(f"{game.name} has no bot to scale its score by, so sweep it alone")
    flags = {name: vars(args)[name] for name in PLAN_FLAGS}
    plan = {"games": [asdict(game) for game in games], "space": space, "seeds": args.seeds or 1}
    return json.loads(json.dumps(plan | {"flags": flags}))


def check_same_plan(args: argparse.Namespace, plan: dict[str, Any]) -> None:
    for name in PLAN_FLAGS:
        given, earlier = json.loads(json.dumps(vars(args)[name])), plan["flags"].get(name)
        if given and given != earlier:
            was = f"{name} {earlier}" if earlier else f"the default {name}"
            raise ValueError(f"the sweep in {args.dir} has {was}, not {given}: use another --dir")


# ---- Pruning


def pruning_bars(earlier: list[dict[str, Any]], seconds: float) -> list[float]:
    """The score that a trial with this budget needs at each look. `earlier` are trials' records.

    Optuna's pruners refuse two objectives, and one on score alone would cut every quick trial.
    So a trial is held only against those with the nearest budgets that are no larger than its own:
    behind most of them at the same share of its budget, it is both slower and worse.
    """
    quicker = [each for each in earlier if each["settings"]["seconds"] <= seconds]
    quicker.sort(key=lambda each: each["settings"]["seconds"])
    bars = []
    for look in range(len(trials.LOOKS)):
        scores = [each["looks"][look] for each in quicker if len(each["looks"]) > look]
        bars.append(median(scores[-MOST_PEERS:]) if len(scores) >= FEWEST_PEERS else -math.inf)
    return bars


# ---- The sweep


def make_sampler(name: str, seed: int) -> Any:
    samplers = optuna.samplers
    if name == "tpe":
        return samplers.TPESampler(seed=seed, n_startup_trials=20, multivariate=True)
    return (samplers.NSGAIISampler if name == "nsga2" else samplers.RandomSampler)(seed=seed)


def next_budget(study: Any, span: dict[str, Any]) -> float:
    """Budgets cover their range evenly, on a log scale.

    Left to choose them, a sampler sinks to the lowest, where the front is easy to reach by being
    quick and learning nothing.
    """
    share = len(study.get_trials(deepcopy=False)) * GOLDEN_RATIO % 1
    return span["low"] * (span["high"] / span["low"]) ** share


def record(study: Any, trial: Any, settings: dict[str, Any], result: Any) -> str:
    """Stores how a trial ended, and returns that in words."""
    if isinstance(result, workers.Failure):
        trial.set_user_attr("error", f"{result.reason}\n{result.details}".strip())
        study.tell(trial, state=State.FAIL)
        return f"failed: {result.reason}"
    trial.set_user_attr("record", {"settings": settings, **asdict(result)})
    if result.pruned:
        study.tell(trial, state=State.PRUNED)
    else:
        study.tell(trial, [result.score, result.seconds])
    return f"score {result.score:6.3f} in {result.seconds:.2f} s{', pruned' * result.pruned}"


def search(study: Any, pool: workers.Workers, count: int, prune: bool = True) -> None:
    """Runs `count` more trials. Only this process touches the study: workers need no files."""
    plan = study.user_attrs["plan"]
    games, space = [trials.Game(**game) for game in plan["games"]], plan["space"]
    distributions = {name: distribution(name, entry) for name, entry in space.items()}
    ended = [trial for trial in studies.finished(study) if trial.state != State.FAIL]
    earlier = [trial.user_attrs["record"] for trial in ended]

    def jobs() -> Iterator[tuple[Any, workers.Job]]:
        for _ in range(count):
            if not study.get_trials(deepcopy=False, states=[State.WAITING]):
                study.enqueue_trial({"seconds": next_budget(study, space["seconds"])})
            trial = study.ask(distributions)
            settings = settings_of(trial.params, space)
            first = FIRST_SEED + trial.number * plan["seeds"]
            seeds = range(first, first + plan["seeds"])
            bars = pruning_bars(earlier, settings["seconds"]) if prune else []
            yield (trial, settings), partial(trials.run_trial, games, seeds, settings, bars)

    began, own, cost, failures = time.monotonic(), time.process_time(), 0.0, 0
    for done, ((trial, settings), result) in enumerate(pool.run(jobs()), 1):
        print(f"trial {trial.number:5}  {record(study, trial, settings, result)}", flush=True)
        if isinstance(result, workers.Failure):
            failures += 1
            if failures == done == min(HOPELESS, count) and not earlier:
                raise ValueError(f"every trial failed. The last: {result.reason}\n{result.details}")
        else:
            earlier.append(trial.user_attrs["record"])
            cost += result.cost
    wall, own = time.monotonic() - began, time.process_time() - own
    print(
        f"\n{count:,} trials in {wall:,.0f} s: {3600 * count / wall:,.0f} an hour. "
        f"Processor time: {cost:,.0f} s in trials and {own:,.0f} s in choosing and storing them, "
        f"or {3600 * (count - failures) / (cost + own):,.0f} unfailed trials an hour on one core."
    )


def read_space(path: str) -> dict[str, Any]:
    try:
        return read_json(path)
    except (OSError, ValueError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def parse_flags(flags: list[str]) -> argparse.Namespace:
    parser = trials.make_parser(__doc__)
    add, count, number = parser.add_argument, trials.above_zero(int), trials.above_zero(float)
    add("--trials", type=count, default=100, help="in all, earlier ones included (default 100)")
    add("--seconds", type=number, nargs="+", metavar="S", help="a run's lowest and highest budget")
    add("--seeds", type=count, help="runs of each game in a trial (default 1)")
    add("--space", type=read_space, metavar="FILE", help="JSON, in the form of SPACE in sweep.py")
    add("--sampler", choices=["tpe", "nsga2", "random"], default="tpe")
    add("--no-prune", action="store_true", help="run every trial to its end")
    add("--dir", type=Path, help="the sweep's folder (default: runs/sweep-GAMES)")
    add("--report", action="store_true", help="run nothing: only write the plots and settings")
    add("--tolerance", type=float, default=0.02, help="score to give up for speed (default 0.02)")
    add("--pick", type=int, metavar="TRIAL", help="write this trial's settings as the best")
    args = parser.parse_args(flags)
    if not args.games and not args.dir:
        parser.error("name the games to tune, or the --dir of a sweep")
    if not args.tolerance >= 0:
        parser.error("--tolerance must be 0 or more")
    names = (Path(name.rpartition(":")[2]).stem.lower() for name in args.games)
    args.dir = args.dir or Path("runs", f"sweep-{'-'.join(names)}")
    return args


def run(args: argparse.Namespace, plan: dict[str, Any] | None) -> None:
    with studies.claim(args.dir):
        study = studies.find(args.dir) or studies.create(args.dir, plan or {})
        check_same_plan(args, study.user_attrs["plan"])
        again, done = studies.requeue_unfinished(study), len(studies.finished(study))
        print(f"{args.dir}: {done:,} of {args.trials:,} trials done, {again} to run again.")
        # With the same seed, a resumed sweep would draw its first trials again.
        study.sampler = make_sampler(args.sampler, len(study.get_trials(deepcopy=False)))
        if done < args.trials:
            with workers.open_workers(args.workers, args.ray, args.timeout) as pool:
                search(study, pool, args.trials - done, not args.no_prune)


def main(flags: list[str]) -> None:
    args = parse_flags(flags)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    is_new = studies.find(args.dir) is None
    if is_new and (args.report or not args.games):
        raise ValueError(f"there is no sweep in {args.dir}")
    if not args.report:
        try:
            run(args, make_plan(args) if is_new else None)
        except KeyboardInterrupt:
            print("\nStopped. The same command goes on, and --report shows the results so far.")
            raise
    sweep_report.write(studies.find(args.dir), args.dir, args.tolerance, args.pick)


if __name__ == "__main__":
    ppo.run_command(main)
