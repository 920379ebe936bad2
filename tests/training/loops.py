"""A run and its loop, to be turned by hand."""

import torch

from ocean_envs import training
from ocean_envs.evaluation.envs import make_envs
from ocean_envs.evaluation.episodes import Episodes
from ocean_envs.training.ppo.parallel import Ranks, ThreadPool
from ocean_envs.training.trainer import make_loop


def loop_of(config, use_kernels=True, threads=1, prepare=lambda learner: None):
    """The loop has the ``run``, each policy's buffer in ``buffers``, and its one ``group``."""
    central = {"final_state": True} if config.critic == "central" else {}
    envs = make_envs(config.env_id, config.num_envs, config.env_args | central)
    torch.manual_seed(0)
    run = training.Run(config, envs)
    for learner in run.learners.values():
        learner.policy.use_kernels = use_kernels
        prepare(learner)
    loop = make_loop(run, [Episodes(envs, (1,))], ThreadPool(threads), Ranks())
    loop.run, loop.group = run, loop.collectors[0].group
    loop.buffers = {name: updates[0].buffer for name, updates in loop.updates.items()}
    return loop


def finished(loop, name="policy"):
    """The policy's tables with their advantages, less the line that follows the moves."""
    loop.buffers[name].finish(loop.run.learners[name].return_moments, Ranks())
    return {key: table[:-1] for key, table in loop.buffers[name].tables.items()}
