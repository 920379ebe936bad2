"""A run's scores on fresh worlds, beside those of random play and the bot."""

import time
from contextlib import closing, suppress
from dataclasses import replace

from ocean_envs.evaluation.envs import evaluation_envs, whole_worlds
from ocean_envs.evaluation.players import has_bot
from ocean_envs.evaluation.scores import (
    Results,
    baselines,
    play_fresh_worlds,
    with_further_measures,
)
from ocean_envs.evaluation.tables import figure, percent, table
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


def _scored_seats(run: Run) -> dict[str, list[int] | None]:
    """Each policy's seats, by the start of a title, if they are scored apart and against bots."""
    if run.config.by_seat:
        with closing(evaluation_envs(run.config)) as envs:
            game, seated = envs.unwrapped.game, players(run.config, envs.unwrapped.game)
            if has_bot(envs) and len(set(game.seat_teams())) > 1:
                return {f"{name}: ": seated[name] for name in run.learners if name in seated}
    return {"": None}


def compare(run: Run) -> dict[str, Results]:
    """Prints and returns how random play, the bot and the policy do on the same fresh worlds."""
    check_evaluation(run)
    config, results = run.config, {}
    for start, seats in _scored_seats(run).items():
        for title, player in (baselines(config) | {"trained policy": run}).items():
            played = play_fresh_worlds(config, player, seats=seats, margins=True)
            results[start + title] = with_further_measures(config, played)

    columns = {"return": f"return in {config.eval_steps:,} steps"} if config.eval_steps else {}
    columns |= {"episode_return": "episode return", "episode_length": "length"}
    if any(result.get("score") for result in results.values()):  # not every game keeps one
        columns["score"] = "score"
    if config.measure not in (None, "return", *columns):
        columns[str(config.measure)] = str(config.measure).replace("_", " ")
    rows = [
        [title, *(_cell(result, name) for name in columns), percent(result["finished"])]
        for title, result in results.items()
    ]
    print("", table(["On fresh worlds", *columns.values(), "finished"], rows), sep="\n")
    if any(0 < result["finished"] < 1 for result in results.values()):
        limit = config.eval_limit or config.eval_steps
        print(f"Episodes that outlasted {limit:,} steps count as they stood then.")
    return results


def _cell(result: Results, name: str) -> str:
    return figure(result[name], result["margins"].get(name)) if name in result else "-"
