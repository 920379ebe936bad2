"""Trains CartPole with Tianshou's PPO. Tianshou batches single environments itself.

python examples/tianshou_ppo.py
"""

import gymnasium as gym
import numpy as np
import torch
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OnPolicyTrainerParams
from tianshou.utils.net.common import Net
from tianshou.utils.net.discrete import DiscreteActor, DiscreteCritic

ROWS, ROLLOUT, STEPS = 32, 2048, 16_384

torch.manual_seed(1)
np.random.seed(1)
envs = DummyVectorEnv([lambda: gym.make("ocean_envs:Ocean/CartPole-v1")] * ROWS)
envs.seed(1)

actor_net, critic_net = (Net(state_shape=4, hidden_sizes=[64, 64]) for _ in range(2))
actor = DiscreteActor(preprocess_net=actor_net, action_shape=2, softmax_output=False)
algorithm = PPO(
    policy=DiscreteActorPolicy(actor=actor, action_space=envs.action_space[0]),
    critic=DiscreteCritic(preprocess_net=critic_net),
    optim=AdamOptimizerFactory(lr=0.003),
)
collector = Collector(algorithm, envs, VectorReplayBuffer(ROLLOUT, ROWS))
training = OnPolicyTrainerParams(
    training_collector=collector,
    max_epochs=1,
    epoch_num_steps=STEPS,
    collection_step_num_env_steps=ROLLOUT,
    update_step_num_repetitions=4,
    batch_size=256,
    show_progress=False,
)


def mean_return() -> float:
    return (
        Collector(algorithm, envs).collect(n_episode=ROWS, reset_before_collect=True).returns.mean()
    )


print("Episode return before:", mean_return())
algorithm.run_training(training)
print("Episode return after:", mean_return())
