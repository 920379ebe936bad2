"""Learns to imitate a Minari dataset of a game with discrete actions, and then plays the game.

ocean collect 2048 --policy bot --steps 300000 ocean/2048/bot-v0
python examples/behaviour_cloning.py ocean/2048/bot-v0
"""

import argparse
from typing import Any

import gymnasium as gym
import minari
import numpy as np
import torch
from torch import Tensor, nn

from ocean_envs.cli import run_command


def features(observations: np.ndarray, space: Any) -> Tensor:
    """Tile codes become one-hot, and other numbers stay as they are."""
    flat = torch.as_tensor(observations).flatten(1)
    if space.dtype.kind == "f" or not 1 < space.high.max() < 32:
        return flat.float()
    return nn.functional.one_hot(flat.long(), int(space.high.max()) + 1).flatten(1).float()


def clone(dataset: Any, epochs: int) -> nn.Module:
    space, episodes = dataset.observation_space, list(dataset.iterate_episodes())
    # An episode's last observation and mask come with no action.
    observations = np.concatenate([each.observations[:-1] for each in episodes])
    actions = torch.as_tensor(np.concatenate([each.actions for each in episodes]))
    legal = torch.ones(len(actions), dataset.action_space.n, dtype=torch.bool)
    if "action_mask" in episodes[0].infos:
        legal[:] = torch.tensor(np.concatenate([e.infos["action_mask"][:-1] for e in episodes]))

    inputs = features(observations[:1], space).shape[1]
    network = nn.Sequential(
        *(nn.Linear(inputs, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()),
        nn.Linear(256, legal.shape[1]),
    )
    optimizer = torch.optim.Adam(network.parameters(), 0.002)
    for epoch in range(epochs):
        agreed = 0
        for batch in torch.randperm(len(actions)).split(256):
            logits = network(features(observations[batch.numpy()], space))
            logits = logits.masked_fill(~legal[batch], -1e9)
            optimizer.zero_grad()
            nn.functional.cross_entropy(logits, actions[batch]).backward()
            optimizer.step()
            agreed += int((logits.argmax(1) == actions[batch]).sum())
        print(f"epoch {epoch + 1}: it agrees with {agreed / len(actions):.1%} of the moves")
    return network


@torch.no_grad()
def play(network: nn.Module, env: gym.Env[Any, Any], seed: int) -> float:
    """The return of one episode."""
    (observation, info), total, ended = env.reset(seed=seed), 0.0, False
    while not ended:
        logits = network(features(observation[None], env.observation_space))[0].numpy()
        action = np.where(info.get("action_mask", 1), logits, -np.inf).argmax()
        observation, reward, terminated, truncated, info = env.step(action)
        total, ended = total + float(reward), terminated or truncated
    return total


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("dataset")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--episodes", type=int, default=20, help="to play at the end")
    args = parser.parse_args(flags)
    dataset = minari.load_dataset(args.dataset)
    discrete = isinstance(dataset.action_space, gym.spaces.Discrete)
    if not (discrete and isinstance(dataset.observation_space, gym.spaces.Box)):
        raise ValueError("this example needs Box observations and Discrete actions")
    torch.manual_seed(0)
    network, env = clone(dataset, args.epochs), dataset.recover_environment()
    returns = [play(network, env, 2**40 + episode) for episode in range(args.episodes)]
    print(f"mean return of the clone: {np.mean(returns):,.1f}")


if __name__ == "__main__":
    run_command(main)
