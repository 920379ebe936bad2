"""Trains CartPole with Stable-Baselines3's usual wrappers, then saves a video in runs/sb3/.

python examples/sb3_wrappers.py [STEPS]
"""

import sys

from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize, VecVideoRecorder

import ocean_envs

GAME = "Ocean/CartPole-v1"
FOLDER = "runs/sb3"
VIDEO_STEPS = 50
steps = int(sys.argv[1]) if len(sys.argv) > 1 else 24_000

# Either kind of VecEnv fits anywhere. Ocean's own steps all of its rows in one call.
native = ocean_envs.sb3_vec_env(GAME, num_envs=64)
stock = make_vec_env(GAME, n_envs=4, seed=1000)  # apart from the 64 seeds that training takes
envs = VecNormalize(VecFrameStack(native, 2))
eval_envs = VecNormalize(VecFrameStack(stock, 2), training=False, norm_reward=False)

model = PPO("MlpPolicy", envs, 0.002, n_steps=32, batch_size=512, n_epochs=4, seed=1)
print("Episode return before:", evaluate_policy(model, envs, 64, deterministic=False)[0])
callback = EvalCallback(eval_envs, eval_freq=steps // 64 // 3, best_model_save_path=FOLDER)
model.learn(steps, callback)
print("Episode return after:", evaluate_policy(model, envs, 64, deterministic=False)[0])

filmed = VecVideoRecorder(eval_envs, FOLDER, lambda step: step == 0, VIDEO_STEPS)
observations = filmed.reset()
for _ in range(VIDEO_STEPS):
    actions = model.predict(observations)[0]  # type: ignore[arg-type]
    observations = filmed.step(actions)[0]
filmed.close()
