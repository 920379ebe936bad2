"""Trains four snakes that share one policy, through PettingZoo, SuperSuit and Stable-Baselines3.

python examples/supersuit_sb3.py [STEPS]
"""

import sys

import supersuit
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

import ocean_envs

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 30_000

env = ocean_envs.parallel_env(
    "Ocean/Snake-v0", width=12, height=12, num_food=30, vision=1, max_cycles=20
)
env = supersuit.black_death_v3(env)  # a vector has no way to drop a dead snake
envs = supersuit.pettingzoo_env_to_vec_env_v1(env)
envs = supersuit.concat_vec_envs_v1(envs, 16, base_class="stable_baselines3")
envs = VecNormalize(VecMonitor(envs))

# SuperSuit's VecEnv cannot be seeded, so PPO gets no seed.
model = PPO("MlpPolicy", envs, 0.003, n_steps=32, batch_size=256, n_epochs=4, gamma=0.8)
print("Episode return before:", evaluate_policy(model, envs, 64, deterministic=False)[0])
model.learn(steps)
print("Episode return after:", evaluate_policy(model, envs, 64, deterministic=False)[0])
