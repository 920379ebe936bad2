"""A batch as a Stable-Baselines3 ``VecEnv``."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from ocean_envs.adapters.rows import Rows
from ocean_envs.adapters.steps import sb3_results, sb3_step
from ocean_envs.adapters.view import check_options
from ocean_envs.core.batch import Autoreset
from ocean_envs.runtime.calls import IN_FLIGHT, exclusive
from ocean_envs.runtime.plan import Plan

Array = NDArray[Any]
SMALLEST_IMAGE = 36  # pixels a side, for the convolutions of MultiInputPolicy


def in_floats(space: Any, smallest_image: int = 0) -> Any:
    """VecNormalize leaves a box of integers as it is, and PPO then stores its floats as bytes."""
    if isinstance(space, gymnasium.spaces.Dict):
        if any(part.shape is None for part in space.values()):
            raise ValueError(
                "Stable-Baselines3 takes no text, and no Dict within a Dict: use flatten=True"
            )
        parts = [(key, in_floats(part, SMALLEST_IMAGE)) for key, part in space.items()]
        return gymnasium.spaces.Dict(parts)
    if not isinstance(space, gymnasium.spaces.Box) or space.dtype.kind == "f":
        return space
    if is_image_space(space) and sorted(space.shape)[1] >= smallest_image:
        return space
    return gymnasium.spaces.Box(space.low.astype(np.float32), space.high.astype(np.float32))


def _same(one: Any, other: Any) -> bool:
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return np.array_equal(one, other)
    return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)


def _cast(space: Any, observations: Any) -> Any:
    if isinstance(space, gymnasium.spaces.Dict):
        return {key: _cast(part, observations[key]) for key, part in space.items()}
    return observations.astype(space.dtype, order="C", copy=False)


class OceanVecEnv(Rows, VecEnv):
    """Steps every row in one call, and reports episodes as ``Monitor`` does.

    Every array that it returns is new, because SB3 keeps them and changes them in place.
    Observations are floats, unless they are images.
    """

    num_envs: int
    reset_infos: list[dict[str, Any]]

    def __init__(
        self,
        game: Any,
        num_envs: int = 1,
        render_mode: str | None = None,
        num_threads: int = 1,
        **arguments: Any,
    ) -> None:
        self._open(game, Plan(Autoreset.SAME_STEP, num_envs, num_threads), render_mode, arguments)
        metadata = self.metadata
        rows = self._simulation.num_rows
        VecEnv.__init__(self, rows, in_floats(self._row_space), self.game.action_space)
        self.metadata = metadata
        self._started = time.time()

    @exclusive
    def reset(self) -> Array:
        options = self._options
        self._reset_options()
        starts = [check_options(each or None, self.game) for each in options]
        if not all(_same(start, starts[0]) for start in starts):
            raise ValueError("a state, like any option, must be the same in every row's options")
        if self._simulation.calls.phase == IN_FLIGHT:  # SB3's reset cancels a step
            self._simulation.wait()
        # `seed(s)` stores s, s + 1, ... for the rows, and world w takes s + w.
        self._reset(self._seeds[: self._simulation.num_worlds], starts[0])
        self._reset_seeds()
        return self._start()

    step = sb3_step

    @exclusive
    def step_async(self, actions: Any) -> None:
        self._simulation.step(actions, background=True)

    @exclusive
    def step_wait(self) -> Any:
        self._simulation.wait()
        return sb3_results(self)

    def close(self) -> None:
        self._close()

    def get_images(self) -> list[Any]:
        return self._render_all()

    def render(self, mode: str | None = None) -> Any:
        if self.render_mode in ("human", "ansi") and mode in (None, self.render_mode):
            return self._render_one()
        return super().render(mode)

    @exclusive
    def restore(self, snapshot: bytes) -> Array:
        """Goes back to a snapshot, and returns what ``reset`` would."""
        self._restore(snapshot)
        return self._start()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._get(attr_name, self._rows(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._set(attr_name, value, self._rows(indices))

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        return self._call(method_name, self._rows(indices), *args, **kwargs)

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: Any = None
    ) -> list[bool]:
        # SB3 asks this to learn whether the infos carry `episode`, and they do.
        return [wrapper_class is Monitor] * len(self._rows(indices))

    def _rows(self, indices: VecEnvIndices) -> Sequence[int]:
        rows = range(self._simulation.num_rows)
        return rows if indices is None else [rows[i] for i in self._get_indices(indices)]

    def _start(self) -> Array:
        self.reset_infos = self._with_masks([{} for _ in range(self.num_envs)])
        self._show()
        return self._shown(self._simulation.engine.observations)

    _resumed = _start

    def _shown(self, written: Array) -> Any:
        batch = written if self._present is None else self._present(written)
        return _cast(self.observation_space, batch)

    def _with_masks(self, infos: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if self.game.has_action_mask:
            masks = self._simulation.engine.outputs["action_mask"].copy()
            for info, mask in zip(infos, masks, strict=True):
                info["action_mask"] = mask
        if self.game.takes_turns:
            acting = self._simulation.engine.outputs["acting"].tolist()
            for info, flag in zip(infos, acting, strict=True):
                info["acting"] = flag
        return infos

    def _add_masks(self, infos: list[dict[str, Any]], ended: Array) -> None:
        self._with_masks(infos)
        for row in ended.nonzero()[0].tolist() if self.game.has_action_mask else ():
            self.reset_infos[row] = {"action_mask": infos[row]["action_mask"]}
