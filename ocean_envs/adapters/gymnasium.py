"""A game as a Gymnasium ``Env`` and as a native ``VectorEnv``."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from ocean_envs.adapters import steps
from ocean_envs.adapters.observations import row_of
from ocean_envs.adapters.rows import Rows
from ocean_envs.adapters.single import Single
from ocean_envs.adapters.tuples import OceanTupleEnv
from ocean_envs.adapters.view import check_options
from ocean_envs.core.batch import Autoreset
from ocean_envs.core.config import Argument, describe
from ocean_envs.core.spaces import as_actions
from ocean_envs.runtime import worlds
from ocean_envs.runtime.calls import exclusive
from ocean_envs.runtime.plan import Plan

Info = dict[str, Any]
Array = NDArray[Any]

_AUTORESET = {
    AutoresetMode.NEXT_STEP: Autoreset.NEXT_STEP,
    AutoresetMode.SAME_STEP: Autoreset.SAME_STEP,
    AutoresetMode.DISABLED: Autoreset.NEVER,
}


class OceanEnv(Single, gymnasium.Env[Array, Any]):
    """One agent in one world. ``gym.make`` adds the time limit as a wrapper."""

    def __new__(cls, *others: Any, tuples: bool = False, **arguments: Any) -> Any:
        """With ``tuples=True``, ``gym.make`` gives every agent of the world."""
        if Argument("tuples", bool).clean(tuples):
            return OceanTupleEnv(*others, **arguments)
        return super().__new__(cls)

    def __init__(
        self, game: Any, render_mode: str | None = None, *, tuples: bool = False, **arguments: Any
    ) -> None:
        if arguments.get("num_agents") is not None and arguments["num_agents"] != 1:
            raise ValueError(
                "gym.make has one learning agent, so num_agents must be 1. For more, use "
                "gym.make_vec, ocean_envs.parallel_env or tuples=True. For company, set num_bots."
            )
        self._open_world(game, render_mode, arguments, natural=False)
        self.observation_space = self._row_space
        self.action_space = self.game.action_space
        self._num_actions = 0 if self.action_space.shape else int(self.game.action_space.n)

    @exclusive
    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        simulation = self._simulation
        try:
            simulation.expect_all_playing("call reset")
        except ResetNeeded:
            self._play_on()
        if type(action) in (int, np.int64) and 0 <= action < self._num_actions:
            simulation.engine.take_action(action)
            simulation.advance()
        else:
            simulation.step(as_actions(action, self.action_space, ())[None])
        engine = simulation.engine
        outputs = engine.outputs
        # The totals come with every step, because any wrapper can make this one the last.
        info = self._info()
        if self.render_mode == "human":
            self._show()
        return (
            engine.observations[0] if self._present is None else self._observation(),
            outputs["rewards"].item(),
            outputs["terminated"].item(),
            outputs["truncated"].item(),
            info,
        )

    def _play_on(self) -> None:
        """Takes an ending back if a wrapper of the original's may have, and otherwise raises."""
        simulation = self._simulation
        simulation.expect_ready("step")
        if self._original(0).plays_on():
            flags = {"agents.playing": 1, "agents.leaving": 0, "agents.terminated": 0}
            worlds.assign(simulation, 0, flags)
        simulation.expect_all_playing("call reset")

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are legal now, as sb3-contrib asks for them."""
        return self._simulation.action_masks()[0]

    def bot_actions(self) -> Any:
        """The action that the scripted bot would take."""
        return self._simulation.bot_actions()[0]

    def _start(self) -> tuple[Array, Info]:
        self._show()
        return self._observation(), self._info()  # Minari wants the keys that a step gives

    def _observation(self) -> Any:
        return row_of(self._row_space, self._observations(), 0)

    def _info(self) -> Info:
        simulation = self._simulation
        info, game = simulation.engine.totals(0), simulation.game
        if game.has_action_mask:
            info["action_mask"] = self.action_masks().view(np.int8)
        if game.takes_turns:
            info["acting"] = simulation.engine.outputs["acting"].item()
        return info


class OceanVectorEnv(Rows, VectorEnv):
    """A batch of worlds, with one row for each learning agent."""

    def __init__(
        self,
        game: Any,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        copy: bool = True,
        num_threads: int = 1,
        final_state: bool | None = None,
        **arguments: Any,
    ) -> None:
        mode, copy = _clean_mode(autoreset_mode), Argument("copy", bool).clean(copy)
        if num_envs is None:
            raise TypeError("num_envs must be a whole number, not None")
        final_state = Argument("final_state", bool, optional=True).clean(final_state)
        plan = Plan(_AUTORESET[mode], num_envs, num_threads, copy, final_state=final_state)
        self._open(game, plan, render_mode, arguments)
        self.metadata["autoreset_mode"] = mode
        self.num_envs = self._simulation.num_rows
        self.single_observation_space = self._row_space
        self.single_action_space = self.game.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def autoreset_mode(self) -> AutoresetMode:
        ours = self._simulation.plan.autoreset
        return next(mode for mode in AutoresetMode if _AUTORESET[mode] is ours)

    @autoreset_mode.setter
    def autoreset_mode(self, mode: AutoresetMode | str) -> None:
        if _clean_mode(mode) is not self.autoreset_mode:
            self.configure(autoreset_mode=mode)  # which says why it cannot

    @property
    def copy(self) -> bool:
        """Whether results are new arrays, and not the buffers that the next step overwrites."""
        return self._simulation.plan.copy

    @copy.setter
    def copy(self, copy: bool) -> None:
        self._simulation.set_copy(Argument("copy", bool).clean(copy))

    @exclusive
    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Array, Info]:
        start = check_options(options, self.game, ["reset_mask"])
        try:
            self._reset(seed, start, (options or {}).get("reset_mask"))
        finally:
            self.closed = self._simulation.closed
        return self._start()

    step = steps.step

    @exclusive
    def step_async(self, actions: Any) -> None:
        """Starts a step on another thread and returns at once. The actions are copied."""
        if self._simulation.plan.autoreset is Autoreset.NEVER:
            self._expect_all_playing()
        self._simulation.step(actions, background=True)

    @exclusive
    def step_wait(self) -> tuple[Array, Array, Array, Array, Info]:
        """Waits for the step that ``step_async`` started, and returns what ``step`` would."""
        self._simulation.wait()
        return steps.results(self)

    def render(self) -> tuple[Any, ...] | None:
        frames = self._render_all()
        return None if self.render_mode is None else tuple(frames)

    def close_extras(self, **kwargs: Any) -> None:
        self._close()

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """As in ``SyncVectorEnv``: a method's result, or an attribute, for each row."""
        rows = range(self.num_envs)
        found = self._get(name, [0])[0] if self._is_originals(name) else getattr(self, name, None)
        if name.endswith("_wrapper_attr") or (callable(found) and not isinstance(found, type)):
            return tuple(self._call(name, rows, *args, **kwargs))
        return tuple(self._get(name, rows))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """As in ``SyncVectorEnv``, a list or a tuple has a value for each row. They must agree."""
        each = isinstance(values, list | tuple)
        if each and len(values) == self.num_envs and self._is_originals(name):
            return self._set_each(name, values, range(self.num_envs))
        if each:
            if len(values) != self.num_envs or not all(
                np.array_equal(value, values[0]) for value in values
            ):
                raise ValueError(
                    f"{name} applies to the whole batch: give one value, or the same for each of "
                    f"the {self.num_envs} rows. For a range, or for some worlds, call configure."
                )
            values = values[0]
        self._set(name, values, range(self.num_envs))

    @property
    def state_space(self) -> gymnasium.spaces.Box | None:
        """The space of one world's global state, in games that have one."""
        return self.game.state_space

    def state(self) -> Array:
        """The global state of each world, in games that have one."""
        return self._simulation.states()

    @exclusive
    def restore(self, snapshot: bytes) -> tuple[Array, Info]:
        """Goes back to a snapshot, and returns what ``reset`` would."""
        self._restore(snapshot)
        return self._start()

    def _expect_all_playing(self) -> None:
        self._simulation.expect_all_playing("call reset with options={'reset_mask': ended}")

    def _start(self) -> tuple[Array, Info]:
        self._show()
        return self._observations(), steps.turn_info(self)

    _resumed = _start

    def _last_seen(self) -> Array:
        """``final_obs`` through ``_present``. Dicts go in an array of objects, as in Gymnasium."""
        outputs = self._simulation.engine.outputs
        final, rows = outputs["final_obs"], outputs["ended"]
        assert self._present is not None
        if (shape := self._row_space.shape) is None:
            result = np.full(self.num_envs, None)
            result[rows] = self._by_row(final[rows])
        else:
            result = np.zeros((self.num_envs, *shape), self._row_space.dtype)
            result[rows] = self._present(final[rows])
        return result

    def _last_states(self) -> Array:
        """An array of objects, so that the rows of a world can share one state."""
        outputs, agents = self._simulation.engine.outputs, self.game.num_agents
        rows = outputs["ended"].nonzero()[0]
        ended, places = np.unique(rows // agents, return_inverse=True)
        states = np.fromiter(outputs["final_state"][ended], object, len(ended))
        result = np.full(self.num_envs, None)
        result[rows] = states[places]
        return result


def _clean_mode(mode: Any) -> AutoresetMode:
    for known in AutoresetMode:
        if mode is known or (isinstance(mode, str) and mode in (known.name, known.value)):
            return known
    names = ", ".join(known.name for known in AutoresetMode)
    raise ValueError(f"autoreset_mode must be an AutoresetMode ({names}), not {describe(mode)}")
