"""Random play and the bot on the game as it is trained, to show beside a run's history."""

import time
from contextlib import suppress
from dataclasses import replace

from ocean_envs.evaluation.envs import game_of, one_world, whole_worlds
from ocean_envs.evaluation.players import baselines
from ocean_envs.evaluation.scores import Results, play_fresh_worlds
from ocean_envs.training.selfplay.seating import learns, players
from ocean_envs.training.settings.config import Config

ROWS, MOST_SECONDS = (64, 256, 1024, 4096), 5


def training_baselines(config: Config) -> dict[str, Results]:
    """They play the same worlds whatever the run's seed, and as many as take a moment."""
    if config.league or config.anchors:  # the anchors' ratings stand for them
        return {}
    with one_world(config) as envs:
        titles = baselines(envs)
        seated = players(config, game) if (game := game_of(envs)) else {}
    if not all(learns(name) or name == "bot" for name in seated):
        return {}
    own = [seat for name in seated if learns(name) for seat in seated[name]]
    seats, found = own if "bot" in seated else None, {}
    steps, limit = (1000, 0) if config.measure == "return" else (0, config.eval_limit)
    task = replace(config.task, eval_args={}, eval_steps=steps, eval_limit=limit)
    sizes = [min(ROWS[0], config.num_envs), *ROWS[1:]]
    if config.env_args.get("num_agents") == "all":  # the rows are then the world's population
        sizes = [config.num_envs]
    most_steps, moment = config.budget[0], min(config.budget[1] / 20, 0.5)
    for title, player in titles.items():
        began = time.monotonic()
        with suppress(TimeoutError, MemoryError):
            for rows in sizes:
                task = replace(task, eval_envs=whole_worlds(rows, config.env_args))
                found[title] = result = play_fresh_worlds(
                    task, player, 0, seats=seats, deadline=began + MOST_SECONDS
                )
                played = rows * (steps or result.get("episode_length", limit))
                if time.monotonic() - began > moment or 4 * played > most_steps:
                    break
    # A baseline whose episodes were mostly cut off says nothing of whole ones.
    return {
        title: result if result["finished"] >= 0.9 else {"return": result["return"]}
        for title, result in found.items()
    }
