"""A run's scores on fresh worlds, beside those of random play and the bot."""

from contextlib import closing

from ocean_envs.evaluation import scores
from ocean_envs.evaluation.envs import evaluation_envs
from ocean_envs.training.selfplay.seating import players

from .players import load_policy
from .run import Run


def check_evaluation(run: Run) -> None:
    with closing(evaluation_envs(run.config)) as envs:
        load_policy(run).attach(envs)


def compare(run: Run) -> dict[str, scores.Results]:
    """By title. Policies on opposing teams are scored apart, each in its seats against bots."""
    config, sides = run.config, None
    if config.by_seat:
        with closing(evaluation_envs(config)) as envs:
            game = envs.unwrapped.game
        if len(set(game.seat_teams())) > 1:
            sides = {k: seats for k, seats in players(config, game).items() if k in run.learners}
    return scores.titled(
        scores.compare(load_policy(run), config, config.seed, sides, threads=config.threads)
    )
