"""The ids of CartPole. Both have the time limit of Gymnasium's CartPole-v1."""

_TASK = {"max_episode_steps": 500, "reward_threshold": 475}
IDS = {"Ocean/CartPole-v0": _TASK, "Ocean/CartPole-v1": _TASK | {"clip_speeds": False}}
