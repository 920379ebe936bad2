"""torch-ac's PPO on MiniGrid: ``python examples/torch_ac_ppo.py [ID]``.

The settings and the network's sizes are those of rl-starter-files. Only ``make`` knows of Ocean.
"""

import argparse
import time
from typing import Any

import gymnasium as gym
import minigrid  # noqa: F401
import numpy as np
import torch
import torch_ac
from torch import nn

import ocean_envs  # noqa: F401


def make(env_id: str, seed: int) -> Any:
    env = gym.make(env_id, **{"mission": True} if env_id.startswith("Ocean/") else {})
    env.reset(seed=seed)
    return env


class Model(nn.Module, torch_ac.ACModel):
    def __init__(self, actions: int) -> None:
        super().__init__()
        self.eyes = nn.Sequential(
            *(nn.Conv2d(3, 16, 2), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(16, 32, 2), nn.ReLU(), nn.Conv2d(32, 64, 2), nn.ReLU(), nn.Flatten()),
        )
        self.actor, self.critic = (
            nn.Sequential(nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, size))
            for size in (actions, 1)
        )

    def forward(self, obs: Any) -> Any:
        seen = self.eyes(obs.image.permute(0, 3, 1, 2))
        return torch.distributions.Categorical(logits=self.actor(seen)), self.critic(seen)[:, 0]


def prepare(observations: list[dict[str, Any]], device: Any = None) -> Any:
    """It reads the mission whether or not the network does."""
    images = torch.tensor(np.array([each["image"] for each in observations]), dtype=torch.float)
    words = torch.tensor([len(each["mission"].split()) for each in observations])
    return torch_ac.DictList({"image": images, "text": words})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("id", nargs="?", default="Ocean/MiniGrid-DoorKey-5x5-v0")
    parser.add_argument("--frames", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    torch.manual_seed(args.seed)
    envs = [make(args.id, args.seed + 10_000 * index) for index in range(16)]
    model, started = Model(envs[0].action_space.n), time.perf_counter()
    algorithm = torch_ac.PPOAlgo(envs, model, recurrence=1, preprocess_obss=prepare)
    for _ in range(args.frames // algorithm.num_frames):
        experience, logs = algorithm.collect_experiences()
        algorithm.update_parameters(experience)
        seconds = time.perf_counter() - started
        print(f"seconds {seconds:.1f} return {np.mean(logs['return_per_episode']):.2f}", flush=True)


if __name__ == "__main__":
    main()
