"""One world whose learners have names, which both of PettingZoo's APIs build on."""

from __future__ import annotations

import copy
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from ocean_envs.adapters.observations import own_mask, presenter, row_of, shown_space, views
from ocean_envs.adapters.steps import agent_info
from ocean_envs.adapters.view import View, check_options
from ocean_envs.core.config import describe, suggest
from ocean_envs.core.spaces import as_actions
from ocean_envs.runtime.actions import clean_action, own_action, padded_actions
from ocean_envs.runtime.plan import Plan
from ocean_envs.runtime.seeds import clean_seed

ByAgent = dict[str, Any]


class NamedAgents(View):
    """What the two APIs share: named agents in one world, who leave when their episodes end."""

    def _open_world(self, game: Any, render_mode: Any, arguments: dict[str, Any]) -> None:
        self._open(game, Plan(natural=True, copy=False), render_mode, arguments)
        self.metadata |= {"name": self._simulation.entry.id, "is_parallelizable": True}
        self.possible_agents = self.game.agent_names()
        self.agents: list[str] = []
        self._seats = {name: seat for seat, name in enumerate(self.possible_agents)}
        # The agents still playing, as name to seat. Wrappers are free to change `agents`.
        self._playing: dict[str, int] = {}
        self._action_spaces: ByAgent = {}

    def _choose_presenter(self) -> None:
        super()._choose_presenter()
        game = self.game
        #: Whether a row of the batch is not yet what its agent is given.
        self._converts = self._present is not None or game.seat_spaces is not None
        self._converts |= game.has_action_mask and bool(game.action_space.shape)
        self._converts |= game.observation_space.shape == ()
        self._roles: dict[int, Any] = {}  # by seat, or 0 for all

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_roles": {}}

    @functools.cached_property
    def state_space(self) -> spaces.Box:
        if self.game.state_space is None:
            raise AttributeError(f"{self.game.title} has no global state, so it has no state_space")
        return self.game.state_space

    @property
    def max_cycles(self) -> int:
        """The time limit."""
        return self._simulation.time_limit

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:
        self._simulation.time_limit = steps

    max_episode_steps = max_cycles

    @functools.cached_property
    def observation_spaces(self) -> ByAgent:
        return {agent: self.observation_space(agent) for agent in self.possible_agents}

    @functools.cached_property
    def action_spaces(self) -> ByAgent:
        return {agent: self.action_space(agent) for agent in self.possible_agents}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self._role(self._seat(agent))[0]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        # One for each agent, because each can be seeded. Made late, because there can be 65,536.
        if agent not in self._action_spaces:
            space = copy.copy(self.game.spaces_of(self._seat(agent))[1])
            vars(space).update(_np_random=None)
            self._action_spaces[agent] = space
        return self._action_spaces[agent]

    def _role(self, seat: int) -> tuple[Any, Any, Any]:
        """A seat's space as the API gives it, that of its array alone, and what makes the array."""
        role = seat if self.game.seat_spaces is not None else 0
        if role not in self._roles:
            own, flatten = self.game.spaces_of(seat)[0], self._simulation.plan.flatten
            present = presenter(own, flatten, self._form) or functools.partial(views, own)
            space = shown_space(own, flatten, self._form)
            self._roles[role] = self._whole_space(space, seat), space, present
        return self._roles[role]

    def _whole_space(self, space: Any, seat: int) -> Any:
        return space

    def _observation(self, seat: int) -> Any:
        _, space, present = self._role(seat)
        written = self._simulation.engine.observations[seat : seat + 1]
        return row_of(space, present(written.copy()), 0)

    def _convert(self, observations: ByAgent, infos: ByAgent) -> None:
        """Gives each agent the observation and the mask of its own spaces."""
        for name, info in infos.items():
            seat = self._seats[name]
            observations[name] = self._observation(seat)
            if "action_mask" in info:
                own = self.game.spaces_of(seat)[1]
                info["action_mask"] = own_mask(own, self.game.action_space, info["action_mask"])

    def _acting(self) -> list[str]:
        """Those whose actions count in the next step."""
        if not self.game.takes_turns:
            return list(self._playing)
        acting = self._simulation.engine.outputs["acting"]
        return [name for name, seat in self._playing.items() if acting[seat]]

    def state(self) -> NDArray[Any]:
        return self._simulation.states()[0]

    def render(self) -> Any:
        return self._render_one(self._followed())

    def close(self) -> None:
        self._close()

    def bot_actions(self) -> ByAgent:
        """The action that the scripted bot would take for each playing agent."""
        actions = self._simulation.bot_actions()
        return {name: own_action(self.game, actions, seat) for name, seat in self._playing.items()}

    def _seat(self, agent: Any) -> int:
        if not isinstance(agent, str) or agent not in self._seats:
            hint = suggest(str(agent), self.possible_agents[:20])
            raise ValueError(f"there is no agent {describe(agent)}. {hint}")
        return self._seats[agent]

    def _followed(self) -> int:
        return next(iter(self._playing.values()), 0)

    def _reset_world(self, seed: Any, options: Any) -> None:
        # PettingZoo's own tests pass an option called "options" to every game.
        theirs = isinstance(options, Mapping) and list(options) == ["options"]
        start = {} if theirs else check_options(options, self.game)
        self._reset(None if seed is None else clean_seed(seed), start)

    def _begin(self) -> tuple[ByAgent, ByAgent]:
        """The observations and infos after a reset or a restore."""
        playing = self.arrays["agents"]["playing"][0]
        self._playing = {name: seat for name, seat in self._seats.items() if playing[seat]}
        self.agents = list(self._playing)
        self._show(self._followed())
        written = self._simulation.engine.observations.copy()
        observations = {name: written[seat] for name, seat in self._playing.items()}
        infos = {name: agent_info(self, seat, False) for name, seat in self._playing.items()}
        if self._converts:
            self._convert(observations, infos)
        return observations, infos

    def _expect_agents(self) -> None:
        self._simulation.expect_ready("step")
        if not self.agents:
            raise ResetNeeded("every agent's episode has ended: call reset")

    def _as_rows(self, actions: Any) -> NDArray[Any]:
        """Actions for agents that have ended, or that wait for their turn, are ignored."""
        if not isinstance(actions, Mapping):
            raise TypeError(f"actions must be a dict by agent name, not {describe(actions)}")
        space, names = self.game.action_space, self._acting()
        missing = [name for name in names if name not in actions]
        if missing or len(actions) != len(names):
            for name in actions:
                self._seat(name)
        if missing:
            raise ValueError(f"there is no action for {missing[0]}")
        seats = [self._seats[name] for name in names]
        if self.game.seat_spaces is None and names:
            chosen = as_actions([actions[name] for name in names], space, (len(names),))
            every = np.zeros((self._simulation.num_rows, *space.shape), chosen.dtype)
            every[seats] = chosen
            return every
        return padded_actions(self.game, {self._seats[name]: actions[name] for name in names})

    def _clean(self, agent: str, action: Any) -> NDArray[Any]:
        return clean_action(self.game.spaces_of(self._seat(agent))[1], action)
