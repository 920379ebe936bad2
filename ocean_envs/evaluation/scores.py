"""Judges a policy on worlds that training never saw."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import fields
from typing import Any

import numpy as np
import torch

from ocean_envs.core.config import describe, suggest, whole_number
from ocean_envs.core.spaces import choices_of, random_actions
from ocean_envs.training.networks.policy import Player, Policy
from ocean_envs.training.ppo.parallel import threads
from ocean_envs.training.runs.run import Run, load_policy
from ocean_envs.training.selfplay.seating import players
from ocean_envs.training.settings.config import Config, Task, checked
from ocean_envs.training.settings.files import override

from .envs import (
    EVALUATION_WORLDS,
    Episodes,
    episode_means,
    evaluation_envs,
    full_id,
    game_of,
    ocean_game,
)

#: ``(obs, info, first) -> actions`` on a batch. ``first`` marks rows whose episode has just begun.
PolicyFunction = Callable[[Any, dict[str, Any], np.ndarray], Any]
Results = dict[str, Any]

_SETTINGS = ("eval_envs", "eval_steps", "eval_limit", "seed")


def evaluate(game: str | Task | Config, policy: Any, **arguments: Any) -> Results:
    """Plays fresh worlds with a policy function, a :class:`Run`, ``"bot"`` or ``"random"``.

    ``game`` is an id, for the game with its default arguments, or a run's ``config`` or a
    :class:`Task`, for what that evaluates on. Keywords go to the game, apart from ``seed``,
    ``eval_envs`` (or ``num_envs``), ``eval_steps`` and ``eval_limit``. With ``eval_seats``, the
    policy plays and is judged in only those seats of each world, and the bot plays the others.

    Gives "return", a row's mean reward summed over ``eval_steps``, and the means over episodes.
    Only each row's first episode counts, since counting all would favour the short ones.
    "finished" is the share of rows that ended theirs within ``eval_limit`` steps.
    """
    if isinstance(game, Task):
        game = Config(**{each.name: getattr(game, each.name) for each in fields(Task)})
    elif not isinstance(game, Config):
        game = Config(full_id(checked("env_id", game)))
    if "num_envs" in arguments:
        arguments.setdefault("eval_envs", arguments.pop("num_envs"))
    seats = arguments.pop("eval_seats", None)
    settings = {name: arguments.pop(name) for name in _SETTINGS if name in arguments}
    config = override(game, eval_args=arguments, **settings) if arguments or settings else game

    return with_further_measures(config, play_fresh_worlds(config, policy, seats=seats))


def with_further_measures(config: Config, results: Results) -> Results:
    """Adds what the game works out from the means over episodes, if any ended."""
    if not results["episodes"]:
        return results
    if entry := ocean_game(config.env_id):
        results = results | entry.load().further_measures(results)
    numbers = [name for name, value in results.items() if isinstance(value, float)]
    if config.measure not in (None, "return", *numbers):
        hint = suggest(str(config.measure), numbers)
        raise ValueError(f"{config.env_id} has no measure {config.measure!r}. {hint}")
    return results


def play_fresh_worlds(
    config: Config, policy: Any, deadline: float = math.inf, seats: Any = None
) -> Results:
    """:func:`evaluate`'s loop. It also ends when ``time.monotonic()`` passes ``deadline``."""
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    forked = torch.random.fork_rng(gpus)
    with closing(evaluation_envs(config)) as envs, forked, threads(config):
        torch.manual_seed(config.seed)
        episodes = Episodes(envs, (config.seed, EVALUATION_WORLDS))
        player = _as_function(policy, config, envs)
        totals: dict[str, Any] = defaultdict(float)
        judged = np.ones(envs.num_envs, bool)
        if seats is not None:
            judged = _in_seats(envs, seats)
            player = _among_bots(player, _as_function("bot", config, envs), judged)
        reward, in_first = 0.0, judged.copy()
        for step in range(max(config.eval_steps, config.eval_limit)):
            if (step >= config.eval_steps and not in_first.any()) or time.monotonic() > deadline:
                break
            result = envs.step(player(episodes.obs, episodes.info, episodes.first))
            episodes.advance(result, totals, in_first)
            _, rewards, terminated, truncated, _ = result
            in_first &= ~(terminated | truncated)
            if step < config.eval_steps:
                reward += float(rewards[judged].sum())
    finished = 1 - float(in_first[judged].mean())
    return {"return": reward / int(judged.sum()), "finished": finished, **episode_means(totals)}


def _in_seats(envs: Any, seats: Any) -> np.ndarray:
    agents = game.num_agents if (game := game_of(envs)) else 1
    chosen = [whole_number("each of eval_seats", seat, 0, agents - 1) for seat in np.ravel(seats)]
    if not chosen:
        raise ValueError("eval_seats needs at least one seat")
    return np.isin(np.arange(envs.num_envs) % agents, chosen)


def _among_bots(player: PolicyFunction, bot: PolicyFunction, own: np.ndarray) -> PolicyFunction:
    def play(obs: Any, info: dict[str, Any], first: np.ndarray) -> np.ndarray:
        actions = np.array(bot(obs, info, first))
        actions[own] = np.asarray(player(obs, info, first))[own]
        return actions

    return play


def has_bot(envs: Any) -> bool:
    return getattr(envs.unwrapped, "has_bot", hasattr(envs.unwrapped, "bot_actions"))


def _as_function(policy: Any, config: Config, envs: Any) -> PolicyFunction:
    if isinstance(policy, str):
        if policy not in ("random", "bot"):
            raise ValueError(f'a player by name is "random" or "bot", not {policy!r}')
        if policy == "random":
            return random_player(envs, config.seed)
        if not has_bot(envs):
            raise ValueError(f"{config.env_id} has no bot")
        return lambda *_: envs.unwrapped.bot_actions()
    if isinstance(policy, Run):
        policy = load_policy(policy)
    elif isinstance(policy, Policy):
        policy = Player(policy, greedy=config.eval_greedy)
    if isinstance(policy, Player):
        policy.attach(envs)
    if not callable(policy):
        raise TypeError(f"a policy is a function (obs, info, first), not {describe(policy)}")
    return policy


def random_player(envs: Any, seed: int) -> PolicyFunction:
    """Picks uniformly among the legal actions."""
    space, rng = envs.single_action_space, np.random.default_rng(seed)
    envs.action_space.seed(seed)

    def play(obs: Any, info: dict[str, Any], first: np.ndarray) -> np.ndarray:
        if not choices_of(space):
            return envs.action_space.sample()
        return random_actions(space, len(first), rng, info.get("action_mask"))

    return play


def check_evaluation(run: Run) -> None:
    with closing(evaluation_envs(run.config)) as envs:
        load_policy(run).attach(envs)


def baselines(config: Config) -> dict[str, str]:
    """The players that a policy is shown beside, by their titles."""
    with closing(evaluation_envs(config)) as envs:
        return {"random play": "random"} | ({"bot": "bot"} if has_bot(envs) else {})


def _judged_seats(run: Run) -> dict[str, list[int] | None]:
    """Each policy's seats, by the start of a title, if they are judged apart and against bots."""
    if run.config.by_seat:
        with closing(evaluation_envs(run.config)) as envs:
            game, seated = envs.unwrapped.game, players(run.config, envs.unwrapped.game)
            if has_bot(envs) and len(set(game.seat_teams())) > 1:
                return {f"{name}: ": seated[name] for name in run.learners if name in seated}
    return {"": None}


def comparison(run: Run) -> Iterator[tuple[str, Results]]:
    """How random play, the game's bot and the policy do on the same fresh worlds."""
    check_evaluation(run)
    for start, seats in _judged_seats(run).items():
        for title, player in (baselines(run.config) | {"trained policy": run}).items():
            yield start + title, evaluate(run.config, player, eval_seats=seats)


def compare(run: Run) -> dict[str, Results]:
    """Prints the :func:`comparison` as a table, and returns it."""
    columns = {"return": f"return in {run.config.eval_steps:,} steps".rjust(24)}
    columns |= {"episode_return": "  episode return", "episode_length": "    length"}
    columns |= {"score": "     score"}
    if (measure := run.config.measure) and measure not in columns:
        columns[measure] = "  " + measure.replace("_", " ")
    results: dict[str, Results] = {}
    width = 16 + run.config.by_seat * (max(map(len, run.learners)) + 2)
    for title, result in comparison(run):
        if not results:
            print(f"\n{'On fresh worlds':{width}}{''.join(columns.values())}  finished")
        cells = (_cell(result.get(name)).rjust(len(head)) for name, head in columns.items())
        print(f"{title:{width}}{''.join(cells)}{result['finished']:10.0%}", flush=True)
        results[title] = result
    return results


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return "-"
    return f"{value:,.3f}" if 0 < abs(value) < 1 else f"{value:,.2f}"
