"""A game as a Gymnasium ``Env`` and as a native ``VectorEnv``."""

from __future__ import annotations

from collections.abc import Mapping
from operator import itemgetter
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ocean_envs.adapters.view import RENDER_MODES, View, exclusive
from ocean_envs.core.batch import Autoreset
from ocean_envs.core.config import Argument, describe
from ocean_envs.runtime.actions import as_actions
from ocean_envs.runtime.seeds import clean_seed
from ocean_envs.runtime.simulation import Plan

Info = dict[str, Any]
Array = NDArray[Any]

_AUTORESET = {
    AutoresetMode.NEXT_STEP: Autoreset.NEXT_STEP,
    AutoresetMode.SAME_STEP: Autoreset.SAME_STEP,
    AutoresetMode.DISABLED: Autoreset.NEVER,
}
# Reading a member of an enum is slow enough to show in a small batch's step.
_SAME_STEP, _DISABLED = AutoresetMode.SAME_STEP, AutoresetMode.DISABLED
_STEP_RESULTS = itemgetter("rewards", "terminated", "truncated")


class OceanEnv(View, gymnasium.Env[Array, Any]):
    """One agent in one world. ``gym.make`` adds the time limit as a wrapper."""

    metadata = {"render_modes": list(RENDER_MODES)}  # noqa: RUF012

    def __init__(self, game: Any, render_mode: str | None = None, **arguments: Any) -> None:
        if arguments.get("num_agents") is not None and arguments["num_agents"] != 1:
            raise ValueError(
                "gym.make has one learning agent, so num_agents must be 1. For more, use "
                "gym.make_vec or ocean_envs.parallel_env. For company, set num_bots."
            )
        self._open(game, Plan(), render_mode, {"max_episode_steps": -1, **arguments})
        self.observation_space = self.game.observation_space
        self.action_space = self.game.action_space
        self._num_actions = int(getattr(self.action_space, "n", 0))

    @exclusive
    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        seed = None if seed is None else clean_seed(seed)
        self._simulation.reset(seed)
        super().reset(seed=seed)
        return self._start()

    @exclusive
    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        simulation = self._simulation
        simulation.expect_all_playing("call reset")
        if type(action) in (int, np.int64) and 0 <= action < self._num_actions:
            simulation.engine.take_action(action)
            simulation.advance()
        else:
            simulation.step(as_actions(action, self.action_space, ())[None])
        engine = simulation.engine
        outputs = engine.outputs
        # The totals come with every step, because any wrapper can make this one the last.
        info = engine.totals(0)
        if simulation.game.has_action_mask:
            info["action_mask"] = self.action_masks().view(np.int8)
        if self.render_mode == "human":
            self._show()
        return (
            engine.observations[0],
            outputs["rewards"].item(),
            outputs["terminated"].item(),
            outputs["truncated"].item(),
            info,
        )

    def render(self) -> Any:
        return self._render_one()

    def close(self) -> None:
        self._close()

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are legal now, as sb3-contrib asks for them."""
        return self._simulation.action_masks()[0]

    def bot_actions(self) -> Any:
        """The action that the scripted bot would take."""
        return self._simulation.bot_actions()[0]

    @exclusive
    def restore(self, snapshot: bytes) -> tuple[Array, Info]:
        """Goes back to a snapshot, and returns what ``reset`` would."""
        self._simulation.restore(snapshot)
        return self._start()

    def _start(self) -> tuple[Array, Info]:
        masked = self.game.has_action_mask
        info = {"action_mask": self.action_masks().view(np.int8)} if masked else {}
        self._show()
        return self._simulation.engine.observations[0], info


class OceanVectorEnv(View, VectorEnv):
    """A batch of worlds, with one row for each learning agent."""

    def __init__(
        self,
        game: Any,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        copy: bool = True,
        num_threads: int = 1,
        **arguments: Any,
    ) -> None:
        self.autoreset_mode = _clean_mode(autoreset_mode)
        self.copy = Argument("copy", bool).clean(copy)
        if num_envs is None:
            raise TypeError("num_envs must be a whole number, not None")
        plan = Plan(_AUTORESET[self.autoreset_mode], num_envs, num_threads, self.copy)
        self._open(game, plan, render_mode, arguments)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.num_envs = self._simulation.num_rows
        self.single_observation_space = self.game.observation_space
        self.single_action_space = self.game.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @exclusive
    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Array, Info]:
        if options is not None and not isinstance(options, Mapping):
            raise TypeError(f"options must be a dict or None, not {describe(options)}")
        self._simulation.reset(seed, (options or {}).get("reset_mask"))
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
        return self._start()

    @exclusive
    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        self._send(actions, background=False)
        return self._results()

    @exclusive
    def step_async(self, actions: Any) -> None:
        """Starts a step on another thread and returns at once. The actions are copied."""
        self._send(actions, background=True)

    @exclusive
    def step_wait(self) -> tuple[Array, Array, Array, Array, Info]:
        """Waits for the step that ``step_async`` started, and returns what ``step`` would."""
        self._simulation.wait()
        return self._results()

    def render(self) -> tuple[Any, ...]:
        return tuple(self._render_all())

    def close_extras(self, **kwargs: Any) -> None:
        self._close()

    def bot_actions(self) -> Array:
        """The action that the scripted bot would take in each row."""
        return self._simulation.bot_actions()

    @property
    def state_space(self) -> gymnasium.spaces.Box | None:
        """The space of one world's global state, in games that have one."""
        return self.game.state_space

    def state(self) -> Array:
        """The global state of each world, in games that have one."""
        with self._simulation.reading("state") as arrays:
            return self.game.state(arrays)

    @exclusive
    def restore(self, snapshot: bytes) -> tuple[Array, Info]:
        """Goes back to a snapshot, and returns what ``reset`` would."""
        self._simulation.restore(snapshot)
        return self._start()

    def _send(self, actions: Any, background: bool) -> None:
        if self.autoreset_mode is _DISABLED:
            self._simulation.expect_all_playing("call reset with options={'reset_mask': ended}")
        self._simulation.step(actions, background)

    def _start(self) -> tuple[Array, Info]:
        self._show()
        info = self._mask_info() if self.game.has_action_mask else {}
        return self._simulation.engine.observations, info

    def _mask_info(self) -> Info:
        mask = self._simulation.engine.outputs["action_mask"]
        everyone = np.empty(self.num_envs, bool)
        everyone.fill(True)  # np.ones takes twice as long
        return {"action_mask": mask.copy() if self.copy else mask, "_action_mask": everyone}

    def _results(self) -> tuple[Array, Array, Array, Array, Info]:
        simulation = self._simulation
        engine = simulation.engine
        outputs = engine.outputs
        info = self._mask_info() if simulation.game.has_action_mask else {}
        if engine.any_ended():
            self._add_endings(info)
        if self.render_mode == "human":
            self._show()
        rewards, terminated, truncated = _STEP_RESULTS(outputs)
        if self.copy:
            return engine.observations, rewards.copy(), terminated.copy(), truncated.copy(), info
        return engine.observations, rewards, terminated, truncated, info

    def _add_endings(self, info: Info) -> None:
        engine, copy = self._simulation.engine, self.copy
        outputs, last = engine.outputs, engine.endings
        ended = outputs["ended"]
        if self.autoreset_mode is _SAME_STEP:
            if self.game.has_action_mask:
                last = last | {"action_mask": outputs["final_mask"]}
            final = outputs["final_obs"]
            info["final_obs"], info["_final_obs"] = final.copy() if copy else final, ended.copy()
            info["final_info"], info["_final_info"] = {}, ended.copy()
            info = info["final_info"]
        for name, values in last.items():
            info[name], info["_" + name] = values.copy() if copy else values, ended.copy()


def _clean_mode(mode: Any) -> AutoresetMode:
    for known in AutoresetMode:
        if mode is known or (isinstance(mode, str) and mode in (known.name, known.value)):
            return known
    names = ", ".join(known.name for known in AutoresetMode)
    raise ValueError(f"autoreset_mode must be an AutoresetMode ({names}), not {describe(mode)}")
