"""Tiny games whose right answers are known, for testing the trainer."""

import gymnasium as gym
import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from ocean_envs import registry
from ocean_envs.training import Config, override

MODES = [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP]
TAXI = registry.with_version("Taxi")  # each Gymnasium has only its latest


def toy(name, **overrides):
    """Settings that learn a toy in a moment."""
    small = {"num_envs": 16, "hidden": (16,), "activation": "relu", "threads": 1, "device": "cpu"}
    quick = {"rollout_steps": 8, "minibatch_size": 64, "learning_rate": 0.03, "total_steps": 2560}
    quick |= {"optimizer": "adam", "epochs": 2, "gamma": 0.99, "gae_lambda": 0.95}
    quick |= {"value_coef": 0.5, "entropy_coef": 0.01}
    evaluation = {"eval_steps": 3, "eval_envs": 64, "eval_greedy": True}
    config = Config(f"tests.examples.toys:Toys/{name}-v0")
    return override(config, **small | quick | evaluation | overrides)


def weights(run):
    return torch.cat([parameter.detach().flatten() for parameter in run.policy.parameters()])


class Toy(gym.Env):
    """Shows a random cue, and pays 1 for naming it, on each of `length` steps."""

    observation_space = Box(0, 2, (1,), np.uint8)
    action_space = Discrete(3)

    def __init__(self, length=3, ending="terminated", pay=1.0):
        self.length, self.ending, self.pay = length, ending, pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time, self.cue = 0, int(self.np_random.integers(3))
        return self.observe(), self.info()

    def step(self, action):
        assert self.action_space.contains(action)
        reward = self.pay * self.reward(action)
        self.time += 1
        end = self.time == self.length
        flags = end and self.ending != "truncated", end and self.ending != "terminated"
        return self.observe(), reward, *flags, self.info()

    def observe(self):
        return np.array([self.cue], np.uint8)

    def info(self):
        return {}

    def reward(self, action):
        return float(action == self.cue)


class Clock(Toy):
    """Shows the time and pays 1 a step."""

    observation_space = Box(0, 100, (1,), np.float32)

    def __init__(self, last=None, **arguments):
        super().__init__(**arguments)
        self.last = last or self.length  # what it shows as an episode ends

    def observe(self):
        return np.array([self.last if self.time == self.length else self.time], np.float32)

    def reward(self, action):
        return 1.0


class Fork(Toy):
    """Cue 1 pays 1 and cue 2 costs 2. At cue 0, the first action pays 0.5.

    There the others pay nothing, and meet the `ending` at cue 1. They are the better only if that
    last observation has its value.
    """

    def step(self, action):
        if self.cue or not action:
            return self.observe(), [0.5, 1.0, -2.0][self.cue], True, False, {}
        self.cue = 1
        return self.observe(), 0.0, self.ending != "truncated", self.ending != "terminated", {}


class Masked(Toy):
    """One action is illegal, and which changes on every step."""

    def info(self):
        self.illegal = (self.cue + 1 + self.time % 2) % 3
        return {"action_mask": (np.arange(3) != self.illegal).astype(np.int8)}

    def reward(self, action):
        assert action != self.illegal
        return super().reward(action)


class Aim(Toy):
    action_space = Box(10, 20, (2,), np.float32)

    def reward(self, action):
        return 1 - float(np.abs(action - [12 + 3 * self.cue, 17]).mean()) / 3


class Recall(Toy):
    """The cue shows only on the first step, and pays only on the last."""

    observation_space = Box(0, 3, (1,), np.uint8)

    def observe(self):
        return np.array([3 if self.time else self.cue], np.uint8)

    def reward(self, action):
        return self.length * super().reward(action) * (self.time == self.length - 1)


class Mixed(Toy):
    """A tile and a count, of which neither alone gives the cue."""

    observation_space = Box(0, np.array([2, 200]), (2,), np.uint8)

    def observe(self):
        return np.array([2 * (self.cue == 1), 200 * (self.cue == 2)], np.uint8)


class Picture(Toy):
    observation_space = Box(0, 255, (2, 6, 6), np.uint8)

    def observe(self):
        image = np.zeros((2, 6, 6), np.uint8)
        image[1, 2 * self.cue] = 255
        return image


class Photo(Picture):
    observation_space = Box(0, 255, (6, 6, 2), np.uint8)

    def observe(self):
        return super().observe().transpose(1, 2, 0)


class Numbered(Toy):
    observation_space = Discrete(3)
    action_space = Discrete(3, start=5)

    def observe(self):
        return self.cue

    def reward(self, action):
        return super().reward(action - 5)


class Parts(Toy):
    observation_space = Dict(cue=Discrete(3, start=1), flags=MultiDiscrete([2, 2]), time=Box(0, 9))

    def observe(self):
        return {"cue": self.cue + 1, "flags": np.array([1, 0]), "time": np.float32([self.time])}


class LiveBuffers(SyncVectorEnv):
    """Overwrites all that it returned as soon as the next step is sent."""

    buffers = None

    def step_async(self, actions):
        for buffer in self.buffers or ():
            buffer.fill(1)
        self.actions = actions

    def step_wait(self):
        *arrays, info = super().step(self.actions)
        if isinstance(arrays[0], dict):
            return *arrays, info
        self.buffers = self.buffers or [array.copy() for array in arrays]
        for buffer, array in zip(self.buffers, arrays, strict=True):
            buffer[:] = array
        return *self.buffers, info

    def step(self, actions):
        self.step_async(actions)
        return self.step_wait()


def vector_entry_point(game):
    def make(num_envs, autoreset_mode=AutoresetMode.NEXT_STEP, **arguments):
        autoreset_mode = AutoresetMode(autoreset_mode)
        envs = LiveBuffers([lambda: game(**arguments)] * num_envs, autoreset_mode=autoreset_mode)
        envs.metadata = {"autoreset_mode": autoreset_mode}
        return envs

    return make


for kind in (Toy, Clock, Fork, Masked, Aim, Recall, Mixed, Picture, Photo, Numbered, Parts):
    gym.register(f"Toys/{kind.__name__}-v0", kind, vector_entry_point=vector_entry_point(kind))
