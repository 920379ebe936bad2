"""Trains four snakes on one board with RLlib's multi-agent PPO, two snakes to a policy.

python examples/rllib_multi.py
"""

from typing import Any

from pettingzoo import ParallelEnv
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.connectors.env_to_module import FlattenObservations
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune import register_env

import ocean_envs
from ocean_envs.experiments.local_ray import local_ray

ITERATIONS = 8
POLICIES = {"snake_0": "red", "snake_1": "red", "snake_2": "blue", "snake_3": "blue"}


def make_env(arguments: dict[str, Any]) -> ParallelEnv:
    return ParallelPettingZooEnv(ocean_envs.parallel_env("Ocean/Snake-v0", **arguments))


# The four earn 4.5 at random, and 9 if they only keep alive. For more they must seek food.
board = {"width": 16, "height": 16, "num_food": 50, "vision": 1, "max_length": 3, "max_cycles": 16}
rewards = {"food_reward": 1.0, "corpse_reward": 1.0}
config = (
    PPOConfig()
    .environment("snakes", env_config=board | rewards)
    .env_runners(
        num_env_runners=0,
        num_envs_per_env_runner=8,
        # RLlib's networks want floats, and this turns the snakes' bytes into them.
        env_to_module_connector=lambda *_: FlattenObservations(multi_agent=True),
    )
    .multi_agent(
        policies={"red", "blue"}, policy_mapping_fn=lambda agent, *_, **__: POLICIES[agent]
    )
    .training(
        lr=0.01, gamma=0.5, train_batch_size_per_learner=512, minibatch_size=256, num_epochs=6
    )
    .rl_module(model_config={"fcnet_hiddens": [64]})
    .debugging(seed=1)
)

with local_ray():
    register_env("snakes", make_env)
    algorithm = config.build_algo()
    returns = [algorithm.train()["env_runners"]["episode_return_mean"] for _ in range(ITERATIONS)]
    algorithm.stop()
print("Episode return before:", returns[0])
print("Episode return after:", returns[-1])
