"""Plays a policy that was trained on a port in the original package, and compares the returns.

    ocean train minigrid-doorkey-8x8 --run-dir runs/door
    python examples/transfer.py runs/door

The original must be installed: minigrid, lbforaging, rware or mpe2. Both games get the id's own
arguments, and the return is the sum over a world's agents.
"""

import argparse
import importlib
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from ocean_envs import registry, training
from ocean_envs.cli import run_command

PACKAGES = {"rooms": "minigrid", "foraging": "lbforaging", "warehouse": "rware"}
CLASSIC = ("Pendulum-v1", "Acrobot-v1")
#: Arguments that change only the form of what an agent sees or does.
FORMS = ("obs_type", "continuous_actions")


class Original:
    """One world of the original, with a row for each agent, as a batch of Ocean's has them."""

    def __init__(self, entry: registry.Registration, form: dict[str, Any], seed: int) -> None:
        name, self.family, self.form = entry.id.removeprefix("Ocean/"), entry.family, form
        if self.family == "particles":
            self.env = importlib.import_module(f"mpe2.{name.replace('-', '_')}").parallel_env(
                **form
            )
        else:
            importlib.import_module(PACKAGES.get(self.family, "gymnasium"))
            self.env = gym.make(name, disable_env_checker=True)
        self.obs, self.total, self.over = self.env.reset(seed=seed)[0], 0.0, False

    def rows(self, space: Any) -> list[Any]:
        obs = self.obs
        if self.family == "particles":  # roles are padded to the longest observation
            return [np.pad(each, (0, space.shape[0] - len(each))) for each in obs.values()]
        if self.family == "rooms":  # all but the mission
            whole = isinstance(space, gym.spaces.Dict)
            return [{k: obs[k] for k in space} if whole else obs["image"].reshape(space.shape)]
        return list(obs) if isinstance(obs, tuple) else [obs]

    def step(self, actions: np.ndarray) -> None:
        if self.family == "particles":
            moves = {
                agent: action[: self.env.action_space(agent).shape[0]] if action.ndim else action
                for agent, action in zip(self.env.agents, actions, strict=True)
            }
            self.obs, rewards, *_ = self.env.step(moves)
            self.total, self.over = self.total + sum(rewards.values()), not self.env.agents
        else:
            move = tuple(actions) if isinstance(self.obs, tuple) else actions[0]
            self.obs, rewards, terminated, truncated, _ = self.env.step(move)
            self.total, self.over = self.total + np.sum(rewards), terminated or truncated


def in_ocean(policy: Any, envs: Any, agents: int) -> np.ndarray:
    obs, info = envs.reset(seed=0)
    totals, playing = np.zeros(envs.num_envs), np.ones(envs.num_envs, bool)
    first = playing.copy()
    while playing.any():
        obs, rewards, terminated, truncated, info = envs.step(policy(obs, info, first))
        totals += rewards * playing
        playing &= ~(terminated | truncated)
        first[:] = False
    return totals.reshape(-1, agents).sum(1)


def in_the_original(policy: Any, envs: Any, worlds: list[Original]) -> np.ndarray:
    """``envs`` only lends its spaces and its masks, which tell each role's own actions."""
    space, (obs, info) = envs.single_observation_space, envs.reset(seed=0)
    first = np.ones(envs.num_envs, bool)
    while not all(world.over for world in worlds):
        rows = [row for world in worlds for row in world.rows(space)]
        actions = policy(gym.vector.utils.concatenate(space, rows, obs), info, first)
        for world, own in zip(worlds, np.split(actions, len(worlds)), strict=True):
            if not world.over:
                world.step(own)
        first[:] = False
    return np.array([world.total for world in worlds])


def transfer(run: Any, episodes: int) -> dict[str, tuple[float, float]]:
    """The mean return in each game and their difference, with half of each 95% interval."""
    policy = training.load_policy(run)
    entry, config = registry.find(policy.config.env_id), policy.config
    if not entry.family and entry.id.removeprefix("Ocean/") not in CLASSIC:
        raise ValueError(f"{entry.id} is not a port, so there is no original to play")
    form = {name: config.env_args[name] for name in FORMS if name in config.env_args}
    worlds = [Original(entry, form, seed) for seed in range(episodes)]
    agents = len(worlds[0].obs) if entry.family in ("foraging", "warehouse", "particles") else 1
    envs = gym.make_vec(entry.id, episodes * agents, num_agents=agents, **form)
    policy.attach(envs)
    torch.manual_seed(0)
    returns = {"Ocean": in_ocean(policy, envs, agents)}
    returns["original"] = in_the_original(policy, envs, worlds)
    found = {k: (v.mean(), 1.96 * v.std(ddof=1) / episodes**0.5) for k, v in returns.items()}
    (ours, our_reach), (theirs, their_reach) = found.values()
    found["difference"] = ours - theirs, np.hypot(our_reach, their_reach)
    return {name: (float(mean), float(reach)) for name, (mean, reach) in found.items()}


def main(flags: list[str]) -> None:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("run", help="a run's folder, or a checkpoint")
    parser.add_argument("--episodes", type=int, default=200, help="in each game")
    args = parser.parse_args(flags)
    if not 2 <= args.episodes <= 10_000:
        parser.error("--episodes must be from 2 to 10,000")
    for name, (mean, reach) in transfer(args.run, args.episodes).items():
        print(f"{name:12}{mean:10.3f} +- {reach:.3f}")


if __name__ == "__main__":
    run_command(main)
