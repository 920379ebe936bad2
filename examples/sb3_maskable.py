"""Trains 2048 with sb3-contrib's MaskablePPO, which finds Ocean's action masks by itself.

python examples/sb3_maskable.py [STEPS]
"""

import sys

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

import ocean_envs

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 300_000

envs = VecNormalize(ocean_envs.sb3_vec_env("Ocean/2048-v0", num_envs=256))
model = MaskablePPO(
    "MlpPolicy", envs, 0.005, n_steps=32, batch_size=512, n_epochs=2, gae_lambda=0.8, seed=1
)
print("Episode return before:", evaluate_policy(model, envs, 256, deterministic=False)[0])
model.learn(steps)
print("Episode return after:", evaluate_policy(model, envs, 256, deterministic=False)[0])
