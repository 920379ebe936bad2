"""A run's scores on fresh worlds, beside those of random play and the bot."""

import time
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from ocean_envs.core.periods import Period
from ocean_envs.core.series import Data
from ocean_envs.evaluation.bounds import bound
from ocean_envs.evaluation.envs import evaluation_envs, whole_worlds
from ocean_envs.evaluation.players import has_bot
from ocean_envs.evaluation.scores import (
    Results,
    baselines,
    play_fresh_worlds,
    with_further_measures,
)
from ocean_envs.evaluation.tables import figure, percent, table
from ocean_envs.evaluation.tasks import for_the_game, known_game
from ocean_envs.registry import make_game
from ocean_envs.training.selfplay.seating import learns, players
from ocean_envs.training.settings.config import Config

from .players import load_policy
from .run import Run

BASELINE_ROWS, BASELINE_SECONDS = (64, 256, 1024, 4096), 5


def check_evaluation(run: Run) -> None:
    with closing(evaluation_envs(run.config)) as envs:
        load_policy(run).attach(envs)


def training_baselines(config: Config) -> dict[str, Results]:
    """Random play and the bot on the game as it is trained, and so not as it is evaluated.

    They play the same worlds whatever the run's seed, and as many as take a moment.
    """
    if config.league or config.anchors:  # the anchors' ratings stand for them
        return {}
    steps, limit = (1000, 0) if config.measure == "return" else (0, config.eval_limit)
    task = replace(config, eval_args={}, eval_envs=None, eval_steps=steps, eval_limit=limit, seed=0)
    sizes = [min(BASELINE_ROWS[0], config.num_envs), *BASELINE_ROWS[1:]]
    if config.env_args.get("num_agents") == "all":  # the rows are then the world's population
        sizes = [config.num_envs]
    tasks = [replace(task, eval_envs=whole_worlds(rows, config.env_args)) for rows in sizes]
    seats, found = None, {}
    if config.lineup:
        with closing(evaluation_envs(tasks[0])) as envs:
            seated = players(config, envs.unwrapped.game)
        if not all(learns(name) or name == "bot" for name in seated):
            return {}
        if "bot" in seated:
            seats = [seat for name in seated if learns(name) for seat in seated[name]]
    most_steps, moment = config.budget[0], min(config.budget[1] / 20, 0.5)
    for title, player in baselines(tasks[0]).items():
        began = time.monotonic()
        with suppress(TimeoutError, MemoryError):
            for task, rows in zip(tasks, sizes, strict=True):
                result = play_fresh_worlds(task, player, began + BASELINE_SECONDS, seats=seats)
                found[title] = with_further_measures(config, result)
                played = rows * (steps or result.get("episode_length", limit))
                if time.monotonic() - began > moment or 4 * played > most_steps:
                    break
    # A baseline whose episodes were mostly cut off says nothing of whole ones.
    return {
        title: result if result["finished"] >= 0.9 else {"return": result["return"]}
        for title, result in found.items()
    }


def periods(config: Config) -> str:
    """Which rows of a user's data train and which evaluate, in words. It is empty with no data."""

    def period(arguments: dict[str, Any]) -> Period | None:
        has_data = any(isinstance(value, Data) for value in arguments.values())
        entry = known_game(config.env_id) if has_data else None
        return make_game(entry, for_the_game(arguments), natural=False).period if entry else None

    trained, judged = period(config.env_args), period(config.env_args | config.eval_args)
    if not (trained and judged):
        return f"Evaluation is on {judged}." if judged else ""
    shared = judged.shared_rows(trained)
    verdict = f"of which training has {shared:,} rows too" if shared else "which is held out"
    return f"Training is on {trained}.\nEvaluation is on {judged}, {verdict}."


def _scored_seats(run: Run) -> dict[str, list[int] | None]:
    """Each policy's seats, by the start of a title, if they are scored apart and against bots."""
    if run.config.by_seat:
        with closing(evaluation_envs(run.config)) as envs:
            game, seated = envs.unwrapped.game, players(run.config, envs.unwrapped.game)
            if has_bot(envs) and len(set(game.seat_teams())) > 1:
                return {f"{name}: ": seated[name] for name in run.learners if name in seated}
    return {"": None}


def compare(run: Run, bound_seconds: float = 0) -> dict[str, Results]:
    """Prints and returns how random play, the bot and the policy do on the same fresh worlds.

    Given time for it, a game that has a bound on the score adds that.
    """
    check_evaluation(run)
    config, results = run.config, {}
    for start, seats in _scored_seats(run).items():
        for title, player in (baselines(config) | {"trained policy": run}).items():
            played = play_fresh_worlds(config, player, seats=seats, margins=True)
            results[start + title] = with_further_measures(config, played)
    notes = [periods(config)]
    try:
        if bound_seconds and (best := bound(config, bound_seconds)):
            results["bound"] = best
    except TimeoutError:
        notes.append(f"The bound takes over {bound_seconds:g} s: give more with --bound-seconds.")
    except ImportError as error:
        notes.append(f"The bound is left out: {error}")

    columns = {"return": f"return in {config.eval_steps:,} steps"} if config.eval_steps else {}
    columns |= {"episode_return": "episode return", "episode_length": "length"}
    if any(result.get("score") for result in results.values()):  # not every game keeps one
        columns["score"] = "score"
    if config.measure not in (None, "return", *columns):
        columns[str(config.measure)] = str(config.measure).replace("_", " ")
    rows = [
        [title, *(_cell(result, name) for name in columns), _finished(result)]
        for title, result in results.items()
    ]
    print("", table(["On fresh worlds", *columns.values(), "finished"], rows), sep="\n")
    for note in filter(None, notes):
        print(note)
    if any(0 < result.get("finished", 1) < 1 for result in results.values()):
        limit = config.eval_limit or config.eval_steps
        print(f"Episodes that outlasted {limit:,} steps count as they stood then.")
    return results


def _finished(result: Results) -> str:
    return percent(result["finished"]) if "finished" in result else "-"


def _cell(result: Results, name: str) -> str:
    return figure(result[name], result["margins"].get(name)) if name in result else "-"
