"""A run's scores on fresh worlds, beside those of random play and the bot."""

from contextlib import closing

from ocean_envs.evaluation.envs import evaluation_envs
from ocean_envs.evaluation.players import baselines, has_bot
from ocean_envs.evaluation.scores import Results, play_fresh_worlds
from ocean_envs.training.selfplay.seating import players

from .players import load_policy
from .run import Run


def check_evaluation(run: Run) -> None:
    with closing(evaluation_envs(run.config)) as envs:
        load_policy(run).attach(envs)


def compare(run: Run) -> dict[str, Results]:
    """By title. Policies on opposing teams are scored apart, each in its seats against bots."""
    config = run.config
    scored: dict[str, list[int] | None] = {"": None}
    with closing(evaluation_envs(config)) as envs:
        load_policy(run).attach(envs)  # a mistake should show before the baselines take time
        titles = baselines(envs) | {"trained policy": run}
        if config.by_seat and has_bot(envs) and len(set(envs.unwrapped.game.seat_teams())) > 1:
            seated = players(config, envs.unwrapped.game)
            scored = {f"{name}: ": seated[name] for name in run.learners if name in seated}
    return {
        start + title: play_fresh_worlds(
            config, player, config.seed, threads=config.threads, seats=seats, margins=True
        )
        for start, seats in scored.items()
        for title, player in titles.items()
    }
