"""Chooses a sweep's trials and the bars that prune them, at a cost that stays level."""

import bisect
import json
import math
from collections.abc import Iterable
from statistics import median
from typing import Any

from .studies import State, optuna

LOOKS = (0.25, 0.5)  # the shares of a trial's training after which it may be pruned
FEWEST_PEERS, MOST_PEERS = 5, 20  # the earlier trials that a trial is held against
BEST, LATEST, RENEWAL = 40, 160, 20  # the trials that TPE reads, and how often they are picked
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # each multiple falls in the widest gap left by the others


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
    """What Optuna drew, as a trainer's settings."""
    settings = {}
    for name, drawn in params.items():
        if isinstance(drawn, str):
            settings[name] = json.loads(drawn)
        elif isinstance(space[name], list):
            settings[name] = space[name][drawn]
        else:
            settings[name] = drawn
    return settings


def budget_name(settings: dict[str, Any]) -> str:
    return "seconds" if "seconds" in settings else "total_steps"


def budget_of(number: int, span: dict[str, Any]) -> float:
    """Budgets cover their range evenly, on a log scale.

    Left to choose them, a sampler sinks to the lowest, where the front is easy to reach by being
    quick and learning nothing.
    """
    budget = span["low"] * (span["high"] / span["low"]) ** (number * GOLDEN_RATIO % 1)
    return round(budget) if type(span["low"]) is int else budget


def make_sampler(name: str, seed: int) -> Any:
    samplers = optuna.samplers
    if name == "tpe":
        return samplers.TPESampler(seed=seed, n_startup_trials=20, multivariate=True)
    return (samplers.NSGAIISampler if name == "nsga2" else samplers.RandomSampler)(seed=seed)


def front(complete: Iterable[Any]) -> list[Any]:
    """The trials that score more than every quicker one, quickest first."""
    result: list[Any] = []
    for trial in sorted(complete, key=lambda trial: (trial.values[1], -trial.values[0])):
        if not result or trial.values[0] > result[-1].values[0]:
            result.append(trial)
    return result


class Chooser:
    """Begins a study's trials.

    TPE reads every trial of its study for each choice. So it gets a study of its own, in memory,
    of the best trials and the latest.
    """

    def __init__(self, study: Any, space: dict[str, Any]) -> None:
        self._study, self._budget = study, budget_name(space)
        self._span = space[self._budget]
        self._distributions = {name: distribution(name, entry) for name, entry in space.items()}
        self._count = len(study.get_trials(deepcopy=False))
        self._waiting = len(study.get_trials(False, [State.WAITING]))
        self._is_tpe = isinstance(study.sampler, optuna.samplers.TPESampler)
        self._known = study.get_trials(False, [State.COMPLETE, State.PRUNED])
        # With one budget in seconds, the times differ only by noise.
        self._aims = 2 - (self._budget == "seconds" and self._span["low"] == self._span["high"])
        self._asked: dict[int, Any] = {}  # by a running trial's number, its twin in `_small`
        self._small, self._until_renewal = None, 0

    def begin(self) -> Any:
        if self._waiting:  # an interrupted trial's settings, to run again
            self._waiting -= 1
            return self._study.ask(self._distributions)
        fixed = {self._budget: budget_of(self._count, self._span)}
        self._count += 1
        if not self._is_tpe:
            self._study.enqueue_trial(fixed)
            return self._study.ask(self._distributions)
        if self._until_renewal == 0:
            self._renew()
        self._until_renewal -= 1
        small: Any = self._small
        small.enqueue_trial(fixed)
        twin = small.ask(self._distributions)
        # Stored in one write, where `ask` would make one for each setting.
        self._study.add_trial(self._frozen(twin.params, State.RUNNING))
        trial = optuna.Trial(self._study, self._study.get_trials(deepcopy=False)[-1]._trial_id)
        self._asked[trial.number] = twin
        return trial

    def ended(self, trial: Any) -> None:
        """Takes the trial as ``tell`` gave it back."""
        if not self._is_tpe:
            return
        if trial.state != State.FAIL:
            self._known.append(trial)
        if self._small is not None:
            values = trial.values and trial.values[: self._aims]
            if twin := self._asked.pop(trial.number, None):
                self._small.tell(twin, values, trial.state)
            elif trial.state != State.FAIL:
                self._small.add_trial(self._frozen(trial.params, trial.state, values))

    def _renew(self) -> None:
        kept = {trial.number: trial for trial in (*self._best(), *self._known[-LATEST:])}
        self._known = sorted(kept.values(), key=lambda trial: trial.number)
        directions = ["maximize", "minimize"][: self._aims]
        small = optuna.create_study(directions=directions, sampler=make_sampler("tpe", self._count))
        for trial in self._known:
            values = trial.values and trial.values[: self._aims]
            small.add_trial(self._frozen(trial.params, trial.state, values))
        self._small, self._asked, self._until_renewal = small, {}, RENEWAL

    def _best(self) -> list[Any]:
        left = {trial.number: trial for trial in self._known if trial.state == State.COMPLETE}
        if self._aims == 1:
            return sorted(left.values(), key=lambda trial: trial.values[0])[-BEST:]
        best: list[Any] = []
        while left and len(best) < BEST:
            layer = front(left.values())
            for trial in layer:
                del left[trial.number]
            # A front with too many is thinned evenly, from its highest score down.
            best += layer[::-1][:: math.ceil(len(layer) / (BEST - len(best)))]
        return best

    def _frozen(self, params: dict[str, Any], state: Any, values: Any = None) -> Any:
        return optuna.create_trial(
            state=state, params=params, distributions=self._distributions, values=values
        )


class Peers:
    """The scores of earlier trials at each look, in the order of their budgets.

    Optuna's pruners refuse two objectives, and one on score alone would cut every quick trial.
    So a trial is held only against those with the nearest budgets that are no larger than its own:
    behind most of them at the same share of its budget, it is both slower and worse.
    """

    def __init__(self, records: Iterable[dict[str, Any]] = ()) -> None:
        self._looks: list[list[tuple[float, float]]] = [[] for _ in LOOKS]
        for record in records:
            self.add(record)

    def add(self, record: dict[str, Any]) -> None:
        budget = record["settings"][budget_name(record["settings"])]
        for pairs, score in zip(self._looks, record["looks"], strict=False):
            bisect.insort(pairs, (budget, score), key=lambda pair: pair[0])

    def bars(self, budget: float) -> list[float]:
        """The score that a trial with this budget needs at each look."""
        bars = []
        for pairs in self._looks:
            end = bisect.bisect(pairs, budget, key=lambda pair: pair[0])
            scores = [score for _, score in pairs[max(end - MOST_PEERS, 0) : end]]
            bars.append(median(scores) if len(scores) >= FEWEST_PEERS else -math.inf)
        return bars
