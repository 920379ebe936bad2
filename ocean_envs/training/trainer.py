"""``train``: sets a run up, and turns its loop until the budget is spent."""

from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ocean_envs.evaluation.envs import game_of, make_envs
from ocean_envs.evaluation.episodes import TRAINING_WORLDS, Episodes
from ocean_envs.registry import RULES, version_in

from .ppo.curriculum import Curriculum
from .ppo.groups import Group
from .ppo.layout import choose_device, layout
from .ppo.loop import Loop
from .ppo.parallel import Ranks, ThreadPool, joined_ranks, torch_threads
from .resuming import starting_config
from .runs.anchors import Anchors, is_rated
from .runs.checkpoints import CHECKPOINT_NAME, PathLike, read_checkpoint
from .runs.data import with_data_read
from .runs.folders import refuse_to_overwrite
from .runs.monitor import CLOCKS, Progress, monitored
from .runs.players import cast
from .runs.run import Run, restore
from .runs.scores import check_evaluation
from .selfplay.collectors import make_collector
from .settings.classes import source_digest
from .settings.config import Config


def train(
    env_id: str | Config | None = None,
    *,
    settings: Any = None,
    resume: PathLike | None = None,
    progress: Progress | None = None,
    host: Any = None,
    **overrides: Any,
) -> Run:
    """Trains on a game or any Gymnasium id. The keywords are the fields of :class:`Config`.

    They override the file that ``settings`` names, the run to ``resume``, a whole ``Config``, or
    else the game's shipped settings. ``progress`` is called with the run after each report, and
    stops it by returning True. A new run writes nothing unless it has a ``run_dir``.

    ``host`` is how a suite supplies the environments and the budget, and is offered the policy.
    """
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function or None, not {type(progress).__name__}")
    config = starting_config(env_id, settings, resume, overrides)
    refuse_to_overwrite(config, resume)
    device = choose_device(config.device)
    with joined_ranks(device) as ranks, torch_threads(1), ExitStack() as stack:
        config = with_data_read(replace(config, run_dir=ranks.gather(config.run_dir)[0]))
        threads, batches = layout(config, device, ranks)
        make = host.make_envs if host else make_envs
        envs = [stack.enter_context(closing(make(config.env_id, *batch))) for batch in batches]
        run = _new_or_resumed(config, envs[0], resume, ranks)
        if host:
            host(run)  # so that it has a policy, however soon the budget ends
        elif config.eval_args or config.eval_envs:  # a mistake should show now, not after training
            check_evaluation(run)
        pool = stack.enter_context(closing(ThreadPool(threads, device)))
        _train(run, envs, pool, ranks, progress, host, resume)
    return run


def _train(
    run: Run,
    envs: list[Any],
    pool: ThreadPool,
    ranks: Ranks,
    progress: Progress | None,
    host: Any,
    resume: PathLike | None,
) -> None:
    config, clock, curriculum = run.config, CLOCKS[run.config.clock], None
    episodes = [
        Episodes(each, (config.seed, TRAINING_WORLDS, number * ranks.size + ranks.rank, run.steps))
        for number, each in enumerate(envs)
    ]
    if config.widen_at is not None:
        share = run.history[-1].get("range_share", 1) if run.history else 0
        curriculum = Curriculum(config, episodes, ranks, share)
    loop = make_loop(run, episodes, pool, ranks)
    rated = ranks.rank == 0 and (game := game_of(envs[0])) and is_rated(run, game)
    rate = Anchors(run, envs[0]).rate if rated else None

    with monitored(run, loop, host or progress, rate, resume) as monitor:
        while not monitor.over:
            began = clock()
            loop.collect(imitating=run.steps < config.imitation)
            collected = clock()
            measures = loop.learn(run.learning_rate)
            if config.league:
                run.advance_league()
            monitor.count(collected - began, clock() - collected, host and host.budget)
            if curriculum:
                measures["range_share"] = curriculum.follow()
            monitor.note(measures)


def make_loop(run: Run, episodes: list[Episodes], pool: ThreadPool, ranks: Ranks) -> Loop:
    config, run.skips_waiting = run.config, True
    if config.league and not run.league.versions:
        run.advance_league()
    seeds = np.random.SeedSequence((config.seed, TRAINING_WORLDS, run.steps, ranks.rank))
    collectors = []
    for each, seed in zip(episodes, seeds.spawn(len(episodes)), strict=True):
        group = Group(each, np.random.default_rng(seed), config.opening)
        collectors.append(make_collector(config, group, cast(run, each.envs), run.league))
    return Loop(run.learners, collectors, pool, ranks)


def _new_or_resumed(config: Config, envs: Any, resume: PathLike | None, ranks: Ranks) -> Run:
    saved = read_checkpoint(resume) if resume else None
    torch.manual_seed((config.seed + (saved["steps"] if saved else 0)) % 2**64)
    run = restore(Run(config, envs), saved) if saved else Run(config, envs)
    own = {config.encoder: run.policy.encoder, config.algorithm: run.algorithm}
    run.sources = {name: source_digest(type(each)) for name, each in own.items() if name}
    if version := version_in(config.env_id):
        run.sources[RULES] = version
    if ranks.rank:  # the same weights as the others, but draws of its own
        torch.manual_seed(int(torch.randint(2**62, (ranks.size,))[ranks.rank]))
    for name in () if saved else run.learners.keys() & config.lineup.values():
        if Path(name, CHECKPOINT_NAME).exists():
            raise ValueError(f"{name} is also a run: write ./{name} for that, or another name")
    return run
