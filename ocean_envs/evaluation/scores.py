"""Evaluates a player on worlds that training never saw."""

import math
import time
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from ocean_envs.core.config import suggest, whole_number
from ocean_envs.policies import Policy

from .contestants import needed_by
from .envs import evaluation_envs, full_id, game_of, known_game, ocean_game
from .episodes import EVALUATION_WORLDS, Episodes
from .players import PolicyFunction, attached, baselines, has_bot, open_player, seeded
from .ratings import margin
from .tasks import Task, checked_field, task_of

Results = dict[str, Any]


def evaluate(game: Any, policy: Any, **arguments: Any) -> Results:
    """Plays fresh worlds with ``"bot"``, ``"random"``, ``"trained"``, or a policy of your own.

    That is a run or its path, an exported file, or a function. A file's game gets the arguments on
    which its spaces depend, and so does that of ``"trained"``.

    ``game`` is an id, for the game with its default arguments, or a run's ``config`` or a
    :class:`Task`, for what that evaluates on. Keywords go to the game, apart from ``seed``,
    ``eval_envs`` (or ``num_envs``), ``eval_steps`` and ``eval_limit``. With ``eval_seats``, the
    policy plays and is scored in only those seats of each world, and the bot plays the others.

    Gives "return", a row's mean reward summed over ``eval_steps``, and the means over episodes.
    Only each row's first episode counts, since counting all would favour the short ones. For the
    same reason one that outlasts ``eval_limit`` steps counts as it stands. "finished" is the share
    that ended in time.
    """
    has_task = hasattr(game, "eval_args")
    task = task_of(game) if has_task else Task(full_id(checked_field("env_id", game)))
    if "num_envs" in arguments and "eval_envs" in arguments:
        raise TypeError("num_envs is another name for eval_envs: give one")
    seed = whole_number("seed", arguments.pop("seed", getattr(game, "seed", 1)), 0, 2**63 - 1)
    options = {"seats": arguments.pop("eval_seats", None)}
    options |= {name: getattr(game, name, None) for name in ("num_envs", "threads")}
    if "num_envs" in arguments:
        arguments["eval_envs"] = arguments.pop("num_envs")
    named = arguments.keys() & {"eval_envs", "eval_steps", "eval_limit"}
    task = replace(task, **{name: arguments.pop(name) for name in named})
    task = task.with_arguments(eval_args=arguments)
    player = open_player(policy, game=task.env_id)
    return play_fresh_worlds(fitted_to(task, player), player, seed, **options)


def fitted_to(task: Task, player: Any) -> Task:
    """The task with any arguments that an exported policy of its game needs and it lacks."""
    entry = ocean_game(task.env_id) if isinstance(player, Policy) else None
    if not entry or getattr(known_game(player.config.env_id), "source", None) != entry.source:
        return task
    return replace(task, env_args=needed_by(entry, player, task.env_args | task.eval_args))


def compare(
    player: Any, task: Any, seed: int, sides: dict[str, Any] | None = None, **options: Any
) -> dict[str, dict[str, Results]]:
    """By side and title, the results of random play, the bot and an opened player, with margins.

    A side is some seats, which are scored with the bot in the others. An export knows its own.
    """
    with closing(evaluation_envs(task, options.get("num_envs"))) as envs:
        attached(player, envs, seed)  # a mistake should show before the baselines take time
        titles = baselines(envs) | {"trained policy": player}
        sides = player.sides(game_of(envs)) if isinstance(player, Policy) else sides
        sides = sides if sides and has_bot(envs) else {"": None}
    return {
        side: {
            title: play_fresh_worlds(task, each, seed, seats=seats, margins=True, **options)
            for title, each in titles.items()
        }
        for side, seats in sides.items()
    }


def titled(sides: dict[str, dict[str, Results]]) -> dict[str, Results]:
    """What :func:`compare` gave, as the lines of a table."""
    return {
        f"{side}: " * bool(side) + title: each
        for side, results in sides.items()
        for title, each in results.items()
    }


def with_further_measures(task: Any, results: Results) -> Results:
    """Adds what the game works out from the means over episodes, if there are any."""
    if "episode_return" not in results:
        return results
    if entry := ocean_game(task.env_id):
        results = results | {"score": results.get("score", 0.0)}  # a run's history leaves 0 out
        results |= entry.load().further_measures(results)
    numbers = [name for name, value in results.items() if isinstance(value, float)]
    if task.measure not in (None, "return", *numbers):
        hint = suggest(str(task.measure), numbers)
        raise ValueError(f"{task.env_id} has no measure {task.measure!r}. {hint}")
    return results


def play_fresh_worlds(
    task: Any,
    policy: Any,
    seed: int,
    *,
    num_envs: int | None = None,
    threads: int | None = None,
    seats: Any = None,
    margins: bool = False,
    deadline: float = math.inf,
) -> Results:
    """:func:`evaluate`'s loop, for a :class:`Task` or a run's config.

    ``margins`` adds half the width of each mean's 95% interval. It raises ``TimeoutError`` when
    ``time.monotonic()`` passes ``deadline``.
    """
    player = open_player(policy, game=task.env_id)

    def play(steps: int, limit: int) -> Results:
        with closing(evaluation_envs(task, num_envs)) as envs, seeded(seed, threads):
            episodes = Episodes(envs, (seed, EVALUATION_WORLDS))
            agents = game.num_agents if (game := game_of(envs)) else 1
            function, own = _seated(player, envs, seed, seats, agents)
            returns, finished = _play(episodes, function, own, steps, limit, deadline)
        columns = {"return": returns} | (episodes.reports if finished.any() else {})
        results = {name: column[own].mean(0).tolist() for name, column in columns.items()}
        results |= {"finished": float(finished[own].mean()), "episodes": int(finished.sum())}
        if margins:  # the rows of one world are not independent
            worlds = (len(own) // agents, -1)
            numbers = {name: column[own] for name, column in columns.items() if column.ndim == 1}
            results["margins"] = {k: margin(v.reshape(worlds).mean(1)) for k, v in numbers.items()}
        return results

    if not ((steps := task.eval_steps) | (limit := task.eval_limit)):
        raise ValueError("eval_steps and eval_limit are both 0, which leaves nothing to evaluate")
    if not 0 < limit < steps:
        return with_further_measures(task, play(steps, max(steps, limit)))
    # Cutting episodes off would change the return of the steps that follow.
    results, whole = play(0, limit), play(steps, steps)
    if margins:
        results["margins"]["return"] = whole["margins"]["return"]
    return with_further_measures(task, results | {"return": whole["return"]})


def _play(
    episodes: Episodes, player: PolicyFunction, own: Any, steps: int, limit: int, deadline: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's rewards over ``steps``, and whether its first episode ended within ``limit``."""
    envs, playing = episodes.envs, own.copy()
    returns, finished = np.zeros(len(own)), np.zeros(len(own), bool)
    for step in range(1, limit + 1):
        if step > steps and not playing.any():
            break
        if time.monotonic() > deadline:
            raise TimeoutError("the evaluation ran out of time")
        actions = player(episodes.obs, episodes.info, episodes.first)
        cuts = step == limit and _cut_off(envs, limit)
        obs, rewards, terminated, truncated, info = envs.step(actions)
        ended = terminated if cuts else terminated | truncated
        episodes.advance((obs, rewards, ended, truncated | (step == limit), info), playing)
        finished |= playing & ended
        playing &= ~ended
        if step <= steps:
            returns += rewards
    return returns, finished


def _cut_off(envs: Any, steps: int) -> bool:
    """Makes one of our games truncate after ``steps``, for its reports, if it would not anyway."""
    game, batch = game_of(envs), envs.unwrapped
    if game is None or 0 < batch.max_episode_steps <= steps or 0 < (game.time_limit or 0) <= steps:
        return False
    batch.max_episode_steps = steps
    return True


def _seated(player: Any, envs: Any, seed: int, seats: Any, agents: int) -> tuple[Any, np.ndarray]:
    """The player in ``seats`` with the bot in the others, and the player's rows."""
    function = attached(player, envs, seed)
    if seats is None:
        return function, np.ones(envs.num_envs, bool)
    chosen = [whole_number("each of eval_seats", seat, 0, agents - 1) for seat in np.ravel(seats)]
    if not chosen:
        raise ValueError("eval_seats needs at least one seat")
    own, bot = np.isin(np.arange(envs.num_envs) % agents, chosen), attached("bot", envs, seed)

    def play(obs: Any, info: dict[str, Any], first: np.ndarray) -> np.ndarray:
        actions = np.array(bot(obs, info, first))
        actions[own] = np.asarray(function(obs, info, first))[own]
        return actions

    return play, own
