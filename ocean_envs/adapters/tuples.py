"""One world as a Gymnasium ``Env`` of tuples, which is how lbforaging and rware offer theirs."""

from __future__ import annotations

import copy
from typing import Any

import gymnasium
from gymnasium import spaces

from ocean_envs.adapters import made_wrappers
from ocean_envs.adapters.view import RENDER_MODES, View, check_options
from ocean_envs.runtime.calls import exclusive
from ocean_envs.runtime.plan import Plan
from ocean_envs.runtime.seeds import clean_seed

Info = dict[str, Any]
Each = tuple[Any, ...]


class OceanTupleEnv(View, gymnasium.Env[Each, Any]):
    """Every agent has an entry in the observations, actions and rewards. The ending is shared."""

    metadata = {"render_modes": list(RENDER_MODES)}  # noqa: RUF012

    def __init__(self, game: Any, render_mode: str | None = None, **arguments: Any) -> None:
        self._open(game, Plan(natural=True), render_mode, {"max_episode_steps": -1, **arguments})
        own = self.game
        if not own.rows_end_together or own.has_action_mask or own.seat_spaces is not None:
            self._close()
            raise ValueError(
                f"tuples need agents that are alike, with one ending and no masks, unlike "
                f"{own.title}'s: use ocean_envs.parallel_env"
            )
        self.observation_space, self.action_space = (
            spaces.Tuple(copy.deepcopy(space) for _ in range(own.num_agents))
            for space in (self._row_space, own.action_space)
        )

    @property
    def n_agents(self) -> int:
        return self.game.num_agents

    def seed(self, seed: int | None = None) -> None:
        """Seeds the episodes that follow."""
        self.np_random = gymnasium.utils.seeding.np_random(seed)[0]

    @exclusive
    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Each, Info]:
        self._reset(None if seed is None else clean_seed(seed), check_options(options, self.game))
        made_wrappers.skip_step_check(self)  # it would warn that the reward is a list
        return self._start()

    @exclusive
    def step(self, actions: Any) -> tuple[Each, Any, bool, bool, Info]:
        simulation = self._simulation
        simulation.expect_all_playing("call reset")
        simulation.step(actions)
        outputs = simulation.engine.outputs
        terminated, truncated = (bool(outputs[name].any()) for name in ("terminated", "truncated"))
        observations, info = self._start()
        return observations, outputs["rewards"].tolist(), terminated, truncated, info

    def render(self) -> Any:
        return self._render_one()

    def close(self) -> None:
        self._close()

    def bot_actions(self) -> Each:
        """The action that the scripted bot would take for each agent."""
        return tuple(self._simulation.bot_actions())

    def state(self) -> Any:
        """The global state, in games that have one."""
        return self._simulation.states()[0]

    @exclusive
    def restore(self, snapshot: bytes) -> tuple[Each, Info]:
        """Goes back to a snapshot, and returns what ``reset`` would."""
        self._restore(snapshot)
        return self._resumed()

    def _resumed(self) -> tuple[Each, Info]:
        made_wrappers.resume(self, int(self.arrays["agents"]["steps"][0, 0]))
        made_wrappers.skip_step_check(self)
        return self._start()

    def _time_limit(self) -> int | None:
        own = self._simulation.time_limit
        return made_wrappers.time_limit(self) if own == -1 else own

    def _start(self) -> tuple[Each, Info]:
        self._show()
        return tuple(self._by_row(self._simulation.engine.observations)), {}
