"""One world as a Gymnasium ``Env`` of tuples, which is how lbforaging and rware offer theirs."""

from __future__ import annotations

import copy
import enum
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from ocean_envs.adapters import made_wrappers
from ocean_envs.adapters.observations import presenter, row_of, shown_space, views
from ocean_envs.adapters.single import Single
from ocean_envs.runtime.actions import own_action, padded_actions
from ocean_envs.runtime.calls import exclusive

Info = dict[str, Any]
Each = tuple[Any, ...]


class OceanTupleEnv(Single, gymnasium.Env[Each, Any]):
    """Every agent has an entry in the observations, actions and rewards. The ending is shared."""

    def __init__(self, game: Any, render_mode: str | None = None, **arguments: Any) -> None:
        self._open_world(game, render_mode, arguments, natural=True)
        own, flatten = self.game, self._simulation.plan.flatten
        together = own.rows_end_together or self._imitation.ends_together
        if not together or own.rules_give_masks or own.takes_turns:
            self._close()
            raise ValueError(
                f"tuples need agents with one ending, no turns and no masks, unlike "
                f"{own.title}'s: use ocean_envs.parallel_env"
            )
        seen, actions = zip(*map(own.spaces_of, range(own.num_agents)), strict=True)
        shown = (shown_space(space, flatten, self._form) for space in seen)
        self.observation_space = spaces.Tuple(map(copy.deepcopy, shown))
        self.action_space = spaces.Tuple(map(copy.deepcopy, actions))

    @property
    def n_agents(self) -> int:
        return self.game.num_agents

    def seed(self, seed: int | None = None) -> None:
        """Seeds the episodes that follow."""
        self.np_random = gymnasium.utils.seeding.np_random(seed)[0]

    @exclusive
    def step(self, actions: Any) -> tuple[Each, Any, bool, bool, Info]:
        simulation = self._simulation
        simulation.expect_all_playing("call reset")
        simulation.step(self._as_rows(actions))
        outputs = simulation.engine.outputs
        terminated, truncated = (bool(outputs[name].any()) for name in ("terminated", "truncated"))
        observations, info = self._start()
        return observations, outputs["rewards"].tolist(), terminated, truncated, info

    def bot_actions(self) -> Each:
        """The action that the scripted bot would take for each agent."""
        actions = self._simulation.bot_actions()
        return tuple(own_action(self.game, actions, seat) for seat in range(len(actions)))

    def state(self) -> Any:
        """The global state, in games that have one."""
        return self._simulation.states()[0]

    def _as_rows(self, actions: Any) -> Any:
        """The originals also take their enums, and an array that holds one choice."""
        game = self.game
        if not isinstance(actions, list | tuple) or len(actions) != game.num_agents:
            return actions
        actions = [each.value if isinstance(each, enum.Enum) else each for each in actions]
        if not game.action_space.shape:
            actions = [x.item() if type(x) is np.ndarray and x.size == 1 else x for x in actions]
        return padded_actions(game, dict(enumerate(actions))) if game.seat_spaces else actions

    def _tell_wrappers(self) -> None:
        super()._tell_wrappers()
        made_wrappers.skip_step_check(self)  # it would warn that the reward is a list

    def _start(self) -> tuple[Each, Info]:
        self._show()
        written = self._simulation.engine.observations
        if self.game.seat_spaces is None:
            return tuple(self._by_row(written)), {}
        return tuple(self._seen(seat, written) for seat in range(len(written))), {}

    def _seen(self, seat: int, written: Any) -> Any:
        """A role's observation, without the padding."""
        own, row = self.game.spaces_of(seat)[0], written[seat : seat + 1]
        present = presenter(own, self._simulation.plan.flatten, None)
        shown: Any = self.observation_space
        return row_of(shown[seat], present(row) if present else views(own, row), 0)
