"""Trains Snake with Stable-Baselines3's stock PPO: python examples/sb3.py [STEPS]"""

import sys

from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

import ocean_envs

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
envs = VecNormalize(ocean_envs.sb3_vec_env("Ocean/Snake-v0", num_envs=256, num_agents=256))
model = PPO("MlpPolicy", envs, 0.003, n_steps=16, batch_size=1024, n_epochs=2, gamma=0.9, seed=1)

print("Episode return before:", evaluate_policy(model, envs, 256, deterministic=False)[0])
model.learn(steps)
print("Episode return after:", evaluate_policy(model, envs, 256, deterministic=False)[0])
