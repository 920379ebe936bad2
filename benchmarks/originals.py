"""The packages that Ocean has ports of, timed as their users run them: one world at a time."""

import importlib
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import gymnasium as gym

import ocean_envs
from benchmarks.results import Unavailable
from benchmarks.subjects import Batch, Subject, subject
from ocean_envs.commands.timing import Gauge, Settings, Workload

STEPS_OF_ACTIONS = 256


def original(batch: Batch, package: str, ported: bool = False) -> Subject:
    """With ``ported``, Ocean's port through the same API."""

    @subject("one world" if ported else package, "ocean" if ported else "original")
    def opened(settings: Settings) -> Iterator[Gauge]:
        name = batch.id.removeprefix("Ocean/")
        try:
            module = importlib.import_module(
                f"mpe2.{name.replace('-', '_')}" if package == "mpe2" else package
            )
        except ModuleNotFoundError as error:
            raise Unavailable(str(error)) from error
        named = package == "mpe2"
        env: Any
        if named:
            env = ocean_envs.parallel_env(batch.id) if ported else module.parallel_env()
        else:
            team = {"tuples": True} if ported and batch.num_agents > 1 else {}
            env = gym.make(batch.id if ported else name, disable_env_checker=True, **team)
        with closing(env):
            env.reset(seed=0)
            space = gym.spaces.Dict(env.unwrapped.action_spaces) if named else env.action_space
            space.seed(0)

            def step(action: Any) -> None:
                _, _, terminated, truncated, _ = env.step(action)
                if not env.agents if named else terminated or truncated:
                    env.reset()

            actions = [space.sample() for _ in range(STEPS_OF_ACTIONS)]
            yield Workload(step, actions, batch.num_agents)

    return opened
