"""Trains CartPole with RLlib's PPO, which steps Ocean's native batch.

python examples/rllib_single.py
"""

from ray.rllib.algorithms.ppo import PPOConfig

from ocean_envs.experiments.local_ray import local_ray

ITERATIONS = 6

config = (
    PPOConfig()
    # The prefix makes each of Ray's processes import Ocean, which registers the id.
    .environment("ocean_envs:Ocean/CartPole-v1", env_config={"max_episode_steps": 200})
    .env_runners(
        num_env_runners=0, num_envs_per_env_runner=16, gym_env_vectorize_mode="vector_entry_point"
    )
    .training(lr=0.003, train_batch_size_per_learner=1024, minibatch_size=256, num_epochs=4)
    .rl_module(model_config={"fcnet_hiddens": [64, 64]})
    .debugging(seed=1)
)

with local_ray():
    algorithm = config.build_algo()
    returns = [algorithm.train()["env_runners"]["episode_return_mean"] for _ in range(ITERATIONS)]
    algorithm.stop()
print("Episode return before:", returns[0])
print("Episode return after:", returns[-1])
