"""A sweep's trial: trains one set of settings on each game, and scores the result."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from ocean_envs import registry
from ocean_envs.evaluation.envs import whole_worlds
from ocean_envs.training import Config, Run, override
from ocean_envs.training.hosting import config_for
from ocean_envs.training.settings.files import config_from, shipped

from .budget import Allowance, Budget
from .judging import judge
from .tasks import EVALUATION_ROWS, ScoredTask, labelled_config, named_tasks
from .trainers import OCEAN_TRAIN, Trainer, on_config

LOOKS = (0.25, 0.5)  # the shares of a trial's training after which it may be pruned
REPORTS = 32  # chances to look, in each run
# A study stores every setting. These are gone from the trainers, which always act on these values.
RETIRED = [("reward_scale", None), ("checkpoint_seconds", 30.0)]
BUDGETS = ("seconds", "total_steps")

#: Told the share of a run that is spent and its policy, it says whether to stop the run.
Look = Callable[[float, Any], bool]


@dataclass(frozen=True)
class Game:
    """A game with its settings and the two ends of its scale, in types that JSON can hold."""

    name: str
    settings: dict[str, Any]  # the fields of Config. Other trainers get only the task in them
    measure: str = "episode_return"  # a key of what `evaluate` returns
    eval_envs: int = EVALUATION_ROWS
    random: float = 0.0
    bot: float | None = None

    def config(self, **changes: Any) -> Config:
        kept = dict(entry for entry in self.settings.items() if entry not in RETIRED)
        config = override(override(Config(), **kept), **changes)
        return replace(config, num_envs=whole_worlds(config.num_envs, config.env_args))

    def worker_config(self, **changes: Any) -> Config:
        """Many runs share a machine, so each keeps to one core unless told otherwise."""
        config = self.config(**changes, run_dir=None, wandb=None)
        device = config.device.replace("auto", "cpu")
        return replace(config, threads=config.threads or 1, device=device)

    def task(self, config: Config) -> ScoredTask:
        rows = whole_worlds(self.eval_envs, config.env_args | config.eval_args)
        task = vars(config.task) | {"measure": self.measure, "eval_envs": rows}
        return ScoredTask(self.name, task, random=self.random, bot=self.bot)

    def play(self, player: Any, config: Config) -> float:
        """The measure, as the player reaches it."""
        return self.task(config).play(player, greedy=config.eval_greedy)

    def scale(self, value: float) -> float:
        """Random play is 0 and the bot is 1. Without a bot, the value stays as it is."""
        return ScoredTask(self.name, {}, random=self.random, bot=self.bot).scale(value)


def find_games(
    names: Sequence[str], changes: dict[str, Any], folder: Path | None = None, **scoring: Any
) -> list[Game]:
    """Each name is a game's, an id, a settings file, "all", or else a suite's or one of its tasks'.

    ``folder`` holds settings files that come ahead of the shipped ones.
    """
    every = [entry.name for entry in registry.games()]
    games: list[Game] = []
    for name in [each for given in names for each in (every if given == "all" else [given])]:
        for label, config in _configs(name, folder):
            twins = sum(game.name.partition("+")[0] == label for game in games)
            settings = asdict(override(config, **changes))
            own: dict[str, Any] = {"measure": config.measure or "episode_return"} | scoring
            games.append(Game(f"{label}+{twins}" if twins else label, settings, **own))
    return games


def _configs(name: str, folder: Path | None) -> list[tuple[str, Config]]:
    if folder and (folder / f"{name}.json").is_file():
        return [(Path(name).stem, config_from(folder, None, name, {}))]
    if name in registry.short_names() or name in shipped() or name not in named_tasks():
        return [labelled_config(name, folder)]
    return [(task.name, config_for(task, {}, folder)) for task in named_tasks()[name]]


def calibrate(game: Game) -> Game:
    """Plays random moves and the bot, to fix the game's scale."""
    task = game.task(game.worker_config()).calibrated()
    return replace(game, random=task.random or 0.0, bot=task.bot)


@dataclass
class Result:
    values: list[float] = field(default_factory=list)  # each finished run's measure, unscaled
    score: float = 0.0  # the mean scaled score, or the last look's if pruned
    seconds: float = 0.0  # of training, in the mean run
    steps: float = 0.0  # in the mean run
    looks: list[float] = field(default_factory=list)  # the score so far at each look
    pruned: bool = False
    cost: float = 0.0  # processor seconds, set-up and evaluation included


def run_trial(
    games: Sequence[Game],
    seeds: Sequence[int],
    changes: dict[str, Any],
    bars: Sequence[float] = (),
    trainer: Trainer = OCEAN_TRAIN,
) -> Result:
    """One run for each game and seed. It stops if its score at a look is under that look's bar."""
    began, result = time.process_time(), Result()
    plan = [(game, seed) for seed in seeds for game in games]
    scores: list[float] = []
    spent: list[tuple[float, int]] = []

    def look(game: Game, config: Config, share: float, policy: Any) -> bool:
        done = (len(scores) + min(share, 1)) / len(plan)
        due = [bar for mark, bar in zip(LOOKS, bars, strict=False) if mark <= done]
        if due := due[len(result.looks) :]:
            score = fmean([*scores, game.scale(game.play(policy, config))])
            result.looks += [score] * len(due)
            result.pruned = score < max(due)
        return result.pruned

    with trainer.loaded() as module:
        train = on_config(module.train)
        for game, seed in plan:
            ours = changes if train else {k: v for k, v in changes.items() if k in BUDGETS}
            config = game.worker_config(**ours, seed=seed)
            watch = partial(look, game, config)
            if train:
                value, seconds, steps = _train(train, game, config, watch, result)
            else:
                keywords = {name: value for name, value in changes.items() if name not in BUDGETS}
                value, seconds, steps = _judged(trainer, game, config, keywords, watch)
            spent.append((seconds, steps))
            if value is None:
                break
            result.values.append(value)
            scores.append(game.scale(value))
    result.score = result.looks[-1] if result.pruned else fmean(scores)
    result.seconds, result.steps = map(fmean, zip(*spent, strict=True))
    result.cost = time.process_time() - began
    return result


def _train(
    train: Callable[..., Run], game: Game, config: Config, look: Look, result: Result
) -> tuple[float | None, float, int]:
    """Ocean's own trainers make their own games, so that any of their settings can be swept."""
    config = replace(config, report_seconds=(config.seconds or 0) / REPORTS)
    run = train(config, lambda run: look(run.spent, run))
    return None if result.pruned else game.play(run, config), run.seconds, run.steps


class _Pruned(BaseException):
    pass


def _judged(
    trainer: Trainer, game: Game, config: Config, keywords: dict[str, Any], look: Look
) -> tuple[float | None, float, int]:
    def offered(budget: Budget) -> None:
        if look(budget.spent, budget._policy):
            raise _Pruned(None, budget.seconds, budget.steps)

    means = config.clock, config.threads or 1, config.device
    allowance = Allowance(config.total_steps, config.seconds, *means)
    try:
        outcome = judge(
            trainer, game.task(config), allowance, config.seed, keywords, 1, look=offered
        )
    except _Pruned as pruned:
        return pruned.args
    if outcome.declined:
        raise NotImplementedError(f"{game.name}: {outcome.declined}")
    return outcome.value, outcome.seconds, outcome.steps
