"""Trains CartPole with TorchRL's collector and PPO loss, on Ocean's native batch.

python examples/torchrl_ppo.py
"""

import gymnasium as gym
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import GymWrapper, RewardSum
from torchrl.modules import MLP, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

ROWS, HORIZON, ITERATIONS, EPOCHS = 128, 32, 12, 8

torch.manual_seed(1)
# TorchRL refuses Gymnasium's default, NEXT_STEP.
batch = gym.make_vec("ocean_envs:Ocean/CartPole-v1", ROWS, autoreset_mode="SAME_STEP")
env = GymWrapper(batch, categorical_action_encoding=True).append_transform(RewardSum())
env.set_seed(1)

logits = TensorDictModule(MLP(4, 2, num_cells=[64, 64]), ["observation"], ["logits"])
actor = ProbabilisticActor(
    logits, ["logits"], distribution_class=torch.distributions.Categorical, return_log_prob=True
)
critic = ValueOperator(MLP(4, 1, num_cells=[64, 64]))
advantage = GAE(gamma=0.98, lmbda=0.95, value_network=critic, average_gae=True)
loss = ClipPPOLoss(actor, critic)
optimizer = torch.optim.Adam(loss.parameters(), 0.003)

frames = ROWS * HORIZON
collector = Collector(
    env,
    actor,
    frames_per_batch=frames,
    total_frames=frames * ITERATIONS,
    auto_register_policy_transforms=True,
)
returns = []
for rollout in collector:
    returns.append(rollout["next", "episode_reward"][rollout["next", "done"]].mean().item())
    with torch.no_grad():
        advantage(rollout)
    for _ in range(EPOCHS):
        terms = loss(rollout.reshape(-1))
        optimizer.zero_grad()
        (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
        optimizer.step()
collector.shutdown()
print("Episode return before:", returns[0])
print("Episode return after:", returns[-1])
