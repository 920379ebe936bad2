"""The fast trainer: how it lays a run out over the machine, and its loop."""

from contextlib import closing
from dataclasses import replace
from typing import Any

import torch

from ocean_envs.evaluation.envs import game_of, ocean_game, seats

from .ppo.parallel import Ranks, Team, cores, joined_ranks, shares, torch_threads
from .ppo.rollouts import Rollouts
from .ppo.rounds import Rounds
from .ppo.update import make_update
from .resuming import starting_config
from .runs.folders import refuse_to_overwrite
from .runs.run import PathLike, Run, choose_device
from .runs.session import Progress, Session, open_session
from .selfplay.anchors import Anchors, is_rated
from .settings.config import Config
from .settings.files import seated_override

MOST_THREADS = 8  # by default, on a CPU. Past a few, they queue for the GIL
FEWEST_SAMPLES = 512  # in a thread's share of a minibatch, by default
MOST_GPU_GROUPS = 8
FEWEST_GPU_ROWS = 2048  # in a group past the second. A game's own thread needs twice as many


def train(
    env_id: str | Config | None = None,
    *,
    settings: Any = None,
    resume: PathLike | None = None,
    progress: Progress | None = None,
    **overrides: Any,
) -> Run:
    """Trains on a game or any Gymnasium id. The keywords are the fields of :class:`Config`.

    They override the file that ``settings`` names, the run to ``resume``, a whole ``Config``, or
    else the game's shipped settings. ``progress`` is called with the run after each report, and
    stops it by returning True. A new run writes nothing unless it has a ``run_dir``.
    """
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function or None, not {type(progress).__name__}")
    if not isinstance(env_id, Config):
        config = starting_config(env_id, settings, resume, overrides)
    elif settings is None:
        config = seated_override(env_id, overrides)
    else:
        raise ValueError("give a Config or a settings file, not both")
    refuse_to_overwrite(config, resume)
    device = choose_device(config.device)
    with joined_ranks(device) as ranks:
        config = replace(config, run_dir=ranks.gather(config.run_dir)[0])
        count, batches = _layout(config, device, ranks)
        opened = open_session(config, progress, resume, batches, ranks)
        with opened as session, torch_threads(1), closing(Team(count)) as team:
            (_train_sides if _has_sides(session) else _train_alone)(session, team, ranks)
    return session.run


def _has_sides(session: Session) -> bool:
    """Whether some rows are not the one policy's to play, in every step and on its own."""
    part = session.parts[0]
    game = game_of(part.envs)
    waits = game is not None and game.takes_turns and game.num_agents > 1 and part.same_step
    return bool(session.run.config.multi_agent) or waits


def _train_alone(session: Session, team: Team, ranks: Ranks) -> None:
    rollouts = Rollouts(session.run, session.parts, team, ranks)
    update = make_update(rollouts)
    while session.goes_on():
        rollouts.collect()
        session.collected()
        session.learned(rollouts, update())


def _train_sides(session: Session, team: Team, ranks: Ranks) -> None:
    run, envs = session.run, session.parts[0].envs
    rounds, run.skips_waiting = Rounds(run, session.parts, team, ranks), True
    if ranks.rank == 0 and is_rated(run, envs.unwrapped.game):
        session.further = Anchors(run, envs).rate
    while session.goes_on():
        rounds.collect()
        session.collected()
        session.learned(rounds, rounds.learn(), rounds.steps)


def _layout(
    config: Config, device: torch.device, ranks: Ranks
) -> tuple[int, list[tuple[int, dict[str, Any]]]]:
    """This process's threads, and the rows and game arguments of each of its groups."""
    arguments, together = config.env_args, seats(config.env_args)
    if config.multi_agent and arguments.get("num_agents") == "all":
        raise ValueError(f'{config.multi_agent[0]} needs a number for num_agents, not "all"')
    if config.critic == "central" and ocean_game(config.env_id):
        arguments = arguments | {"final_state": True}
    worlds, left_over = divmod(config.num_envs, together)
    if left_over:
        raise ValueError(
            f"num_envs ({config.num_envs}) must be a multiple of num_agents ({together})"
        )
    if worlds < (fewest := ranks.size * (config.groups or 1 + config.async_step)):
        raise ValueError(
            f"{fewest} groups of rows need as many worlds, and num_envs gives {worlds}"
        )
    worlds = shares(worlds, ranks.size)[ranks.rank]

    on_cpu, ours = device.type == "cpu", ocean_game(config.env_id) is not None
    if on_cpu:
        samples = min(config.minibatch_size, config.num_envs * config.rollout_steps) // ranks.size
        count = config.threads or max(min(cores(), MOST_THREADS, samples // FEWEST_SAMPLES), 1)
    else:
        count = config.threads or cores()
    # Other environments may hold the GIL, or not be safe on two threads.
    worth = worlds * together // FEWEST_GPU_ROWS
    useful = (
        {"cpu": count, "cuda": min(count, MOST_GPU_GROUPS, max(worth, 2))}.get(device.type, 1)
        if ours
        else 1
    )
    groups = config.groups or min(max(useful, 1 + config.async_step), worlds)
    count = count if on_cpu else min(count, max(worth // 2, 1))
    if ours and count >= 2 * groups:
        arguments = {"num_threads": count // groups} | arguments
    batches = [(share * together, arguments) for share in shares(worlds, groups)]
    # Apple's backend takes work from one thread at a time.
    return {"cpu": max(count, 1 + config.async_step), "cuda": groups}.get(device.type, 1), batches
