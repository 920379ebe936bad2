"""How a run is laid out over the machine: its device, its threads and its groups of rows."""

import math
import os
from itertools import pairwise
from typing import Any

import torch

from ocean_envs.core.spaces import leaves
from ocean_envs.evaluation.envs import ocean_game, one_world, seats
from ocean_envs.training.settings.config import Config

from .parallel import Ranks, cores, shares

MOST_THREADS = 8  # by default, on a CPU. Past a few, they queue for the GIL
#: Multiplications that repay waking a thread: in its share of a minibatch, and of a step's rows.
LEAST_TO_LEARN, LEAST_TO_PLAY = 16_000_000, 5_000_000
MOST_GPU_GROUPS = 8
FEWEST_GPU_ROWS = 2048  # in a group past the second. A game's own thread needs twice as many


def choose_device(name: str) -> torch.device:
    """The device for a setting. Under ``torchrun``, each process takes its own GPU."""
    device = torch.device(name.replace("auto", "cuda" if torch.cuda.is_available() else "cpu"))
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise ValueError("device is 'mps', but PyTorch finds no Apple GPU")
    if device.type == "cuda":
        count = torch.cuda.device_count()
        index = int(os.environ.get("LOCAL_RANK", 0)) if device.index is None else device.index
        if not 0 <= index < count:
            found = f"only {count} CUDA devices" if count else "no CUDA device"
            raise ValueError(f"device is {name!r}, but PyTorch finds {found}")
        return torch.device("cuda", index)
    return device


def _work_a_sample(config: Config) -> int:
    """A rough count of multiplications. Timing would be truer, but runs would not repeat."""
    if config.encoder:
        return 2**16
    with one_world(config) as envs:
        entries = sum(
            math.prod(leaf.shape or ()) for leaf, _ in leaves(envs.single_observation_space)
        )
    work = 4000 + 16 * entries + sum(map(math.prod, pairwise(config.hidden)))
    return work * (1 if config.recurrent == "none" else 2)


def layout(
    config: Config, device: torch.device, ranks: Ranks
) -> tuple[int, list[tuple[int, dict[str, Any]]]]:
    """This process's threads, and the rows and game arguments of each of its groups."""
    arguments, together = config.env_args, seats(config.env_args)
    if config.multi_agent and arguments.get("num_agents") == "all":
        raise ValueError(f'{config.multi_agent[0]} needs a number for num_agents, not "all"')
    if config.critic == "central" and ocean_game(config.env_id):
        with one_world(config) as envs:  # a game with no state is refused as the critic is made
            arguments = arguments | {"final_state": envs.unwrapped.state_space is not None}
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
        work = 0 if config.threads else _work_a_sample(config)
        count = config.threads or max(
            min(cores(), MOST_THREADS, samples * work // LEAST_TO_LEARN), 1
        )
        players = config.threads or min(count, worlds * together * work // LEAST_TO_PLAY)
    else:
        count = players = config.threads or cores()
    # Other environments may hold the GIL, or not be safe on two threads.
    worth = worlds * together // FEWEST_GPU_ROWS
    useful = (
        {"cpu": players, "cuda": min(count, MOST_GPU_GROUPS, max(worth, 2))}.get(device.type, 1)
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
