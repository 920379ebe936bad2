"""Trains on a game and scores the result: the work that sweep.py and suite.py give out."""

from __future__ import annotations

import argparse
import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ocean_envs import registry
from ocean_envs.training.envs import whole_worlds
from ocean_envs.training.evaluation import has_bot
from ocean_envs.training.settings import shipped

if TYPE_CHECKING or __package__:
    from . import enjoy, ppo
else:
    import enjoy
    import ppo

EVALUATION_SEED = 0  # every policy meets the same worlds, which takes luck out of comparisons
EVALUATION_ROWS = 256
LOOKS = (0.25, 0.5)  # the shares of a trial's training after which it may be pruned
REPORTS = 32  # chances to look, in each run
# A study stores every setting. These are gone from ppo.py, which now always acts on these values.
RETIRED = [("reward_scale", None), ("checkpoint_seconds", 30.0)]
RESERVED = {"seed", "seconds", "total_steps", "clock", "run_dir"}  # settings the commands choose


@dataclass(frozen=True)
class Game:
    """A game with its settings and the two ends of its scale, in types that JSON can hold."""

    name: str
    settings: dict[str, Any]  # the fields of ppo.Config
    measure: str = "episode_return"  # a key of what enjoy.evaluate returns
    eval_envs: int = EVALUATION_ROWS
    random: float = 0.0
    bot: float | None = None

    def config(self, **changes: Any) -> ppo.Config:
        kept = dict(entry for entry in self.settings.items() if entry not in RETIRED)
        config = ppo.override(ppo.override(ppo.Config(), **kept), **changes)
        return replace(config, num_envs=whole_worlds(config.num_envs, config.env_args))

    def worker_config(self, **changes: Any) -> ppo.Config:
        """Many runs share a machine, so each keeps to one core unless told otherwise."""
        config = self.config(**changes, run_dir=None)
        device = config.device.replace("auto", "cpu")
        return replace(config, threads=config.threads or 1, device=device)

    def play(self, player: ppo.Policy | str, config: ppo.Config) -> float:
        """The measure, as the player reaches it."""
        rows = whole_worlds(self.eval_envs, config.env_args | config.eval_args)
        config = replace(config, seed=EVALUATION_SEED, eval_envs=rows)
        if self.measure == "return":  # play no longer than the measure needs
            result = enjoy.evaluate(replace(config, eval_limit=0), player)
        else:
            result = enjoy.evaluate(replace(config, eval_steps=0), player)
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

    def scale(self, value: float) -> float:
        """Random play is 0 and the bot is 1. Without a bot, the value stays as it is."""
        return value if self.bot is None else (value - self.random) / (self.bot - self.random)


def find_games(names: Sequence[str], changes: dict[str, Any], **scoring: Any) -> list[Game]:
    """Each name is a game's, a Gymnasium id, a file in settings/, a settings file, or "all"."""
    every = [entry.name for entry in registry.games()]
    games: list[Game] = []
    for name in [each for given in names for each in (every if given == "all" else [given])]:
        if name.endswith(".json") or (ppo.SETTINGS / f"{name}.json").exists() or name in shipped():
            config, label = ppo.make_config(settings=name), Path(name).stem
        else:
            env_id = name if ":" in name or "-v" in name else registry.find(name).id
            config, label = ppo.make_config(env_id), ppo.find_spec(env_id).name.lower()
        twins = sum(game.name.partition("+")[0] == label for game in games)
        settings = asdict(ppo.override(config, **changes))
        games.append(Game(f"{label}+{twins}" if twins else label, settings, **scoring))
    return games


def calibrate(game: Game) -> Game:
    """Plays random moves and the bot, to fix the game's scale."""
    config = game.worker_config()
    with closing(ppo.evaluation_envs(config)) as envs:
        with_bot = has_bot(envs)
    random, bot = game.play("random", config), game.play("bot", config) if with_bot else None
    if bot == random:
        raise ValueError(f"random play and the bot have the same {game.measure} in {game.name}")
    return replace(game, random=random, bot=bot)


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
) -> Result:
    """One run for each game and seed. It stops if its score at a look is under that look's bar."""
    began, result = time.process_time(), Result()
    plan = [(game, seed) for seed in seeds for game in games]
    scores: list[float] = []
    spent: list[tuple[float, int]] = []

    def look(run: ppo.Run) -> bool:
        done, game = (len(scores) + min(run.spent, 1)) / len(plan), plan[len(scores)][0]
        due = [bar for share, bar in zip(LOOKS, bars, strict=False) if share <= done]
        if due := due[len(result.looks) :]:
            score = fmean([*scores, game.scale(game.play(run.policy, run.config))])
            result.looks += [score] * len(due)
            result.pruned = score < max(due)
        return result.pruned

    for game, seed in plan:
        config = game.worker_config(**changes, seed=seed)
        run = ppo.train(replace(config, report_seconds=(config.seconds or 0) / REPORTS), look)
        spent.append((run.seconds, run.steps))
        if result.pruned:
            break
        result.values.append(game.play(run.policy, config))
        scores.append(game.scale(result.values[-1]))
    result.score = result.looks[-1] if result.pruned else fmean(scores)
    result.seconds, result.steps = map(fmean, zip(*spent, strict=True))
    result.cost = time.process_time() - began
    return result


# ---- The flags that both commands have


def above_zero(kind: type) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
        return kind(text)

    return number


def setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {text!r}")
    name = name.replace("-", "_")
    if name in RESERVED:
        raise argparse.ArgumentTypeError(f"{name} is this command's to choose: see --help")
    return name, ppo.literal(value)


def make_parser(manual: str | None) -> argparse.ArgumentParser:
    """A flag that is not given is None, so that a resumed sweep can tell."""
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=manual, formatter_class=layout)
    add, count = parser.add_argument, above_zero(int)
    add("games", nargs="*", help='names of games, ids, settings files, or "all"')
    add("--set", type=setting, action="append", metavar="NAME=VALUE", help="a setting of ppo.py")
    add("--clock", choices=ppo.CLOCKS, help="process: a busy machine does not bend results")
    add("--measure", help="episode_return (the default), score, return, or a game's extra")
    add("--eval-envs", type=count, help=f"episodes in an evaluation (default {EVALUATION_ROWS})")
    add("--workers", type=count, help="runs at once (default: one for each core)")
    add("--ray", metavar="ADDRESS", help='run on a Ray cluster; "local" starts one')
    add("--timeout", type=above_zero(float), help="wall seconds after which a job counts as hung")
    return parser


def games_from_flags(args: argparse.Namespace) -> list[Game]:
    scoring = {name: vars(args)[name] for name in ("measure", "eval_envs") if vars(args)[name]}
    changes = dict(args.set or ()) | {"clock": args.clock or "wall"}
    return find_games(args.games or ["all"], changes, **scoring)
