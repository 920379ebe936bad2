"""One world of a game as a PettingZoo ``ParallelEnv`` and ``AECEnv``."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray
from pettingzoo import AECEnv, ParallelEnv

from ocean_envs.adapters.view import View, check_options
from ocean_envs.core.config import describe, suggest
from ocean_envs.core.game import expect
from ocean_envs.runtime import snapshot as snapshot_format
from ocean_envs.runtime.actions import as_actions, check_values
from ocean_envs.runtime.calls import NEW, READY, exclusive
from ocean_envs.runtime.engine import info_of, named_results, take_named_actions
from ocean_envs.runtime.plan import Plan
from ocean_envs.runtime.saving import take_snapshot
from ocean_envs.runtime.seeds import clean_seed

ByAgent = dict[str, Any]
Step = tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]


class _World(View):
    """What the two APIs share: named agents in one world, who leave when their episodes end."""

    state_space: spaces.Box  # in games that have one

    def _open_world(self, game: Any, render_mode: Any, arguments: dict[str, Any]) -> None:
        if "max_cycles" in arguments:
            if "max_episode_steps" in arguments:
                raise TypeError("max_cycles is another name for max_episode_steps: give one")
            arguments["max_episode_steps"] = arguments.pop("max_cycles")
        self._open(game, Plan(natural=True), render_mode, arguments)
        self.metadata |= {"name": self._simulation.entry.id, "is_parallelizable": True}
        self.possible_agents = self.game.agent_names()
        self.agents: list[str] = []
        self._seats = {name: seat for seat, name in enumerate(self.possible_agents)}
        # The agents still playing, as name to seat. Wrappers are free to change `agents`.
        self._playing: dict[str, int] = {}
        self._action_spaces: ByAgent = {}
        if self.game.state_space is not None:
            self.state_space = self.game.state_space
        self._observation_space = self.game.observation_space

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
        return dict.fromkeys(self.possible_agents, self._observation_space)

    @functools.cached_property
    def action_spaces(self) -> ByAgent:
        return {agent: self.action_space(agent) for agent in self.possible_agents}

    def observation_space(self, agent: str) -> spaces.Box:
        self._seat(agent)
        return self._observation_space

    def action_space(self, agent: str) -> spaces.Space[Any]:
        # One for each agent, because each can be seeded. Made late, because there can be 65,536.
        if agent not in self._action_spaces:
            self._seat(agent)
            space = self.game.action_space
            self._action_spaces[agent] = (
                spaces.Box(space.low, space.high)
                if isinstance(space, spaces.Box)
                else spaces.Discrete(space.n)
            )
        return self._action_spaces[agent]

    def state(self) -> NDArray[Any]:
        with self._simulation.reading("state") as arrays:
            return self.game.state(arrays)[0]

    def render(self) -> Any:
        return self._render_one(self._followed())

    def close(self) -> None:
        self._close()

    def bot_actions(self) -> ByAgent:
        """The action that the scripted bot would take for each playing agent."""
        actions = self._simulation.bot_actions()
        return {name: actions[seat] for name, seat in self._playing.items()}

    def _seat(self, agent: Any) -> int:
        if not isinstance(agent, str) or agent not in self._seats:
            hint = suggest(str(agent), self.possible_agents[:20])
            raise ValueError(f"there is no agent {describe(agent)}. {hint}")
        return self._seats[agent]

    def _followed(self) -> int:
        return next(iter(self._playing.values()), 0)

    def _reset_world(self, seed: Any, options: Any) -> None:
        if not (isinstance(options, Mapping) and list(options) == ["options"]):
            check_options(options)  # PettingZoo's own tests pass that one to every game
        self._reset(None if seed is None else clean_seed(seed))

    def _begin(self) -> tuple[ByAgent, ByAgent]:
        """The observations and infos after a reset or a restore."""
        playing = self.arrays["agents"]["playing"][0]
        self._playing = {name: seat for name, seat in self._seats.items() if playing[seat]}
        self.agents = list(self._playing)
        self._show(self._followed())
        engine = self._simulation.engine
        return (
            {name: engine.observations[seat] for name, seat in self._playing.items()},
            {name: info_of(engine, seat, False) for name, seat in self._playing.items()},
        )

    def _expect_agents(self) -> None:
        self._simulation.expect_ready("step")
        if not self.agents:
            raise ResetNeeded("every agent's episode has ended: call reset")

    def _step_all(self, actions: Any) -> Step:
        simulation = self._simulation
        if take_named_actions(simulation.engine, actions, self._playing):
            simulation.advance()
        else:
            simulation.step(self._by_row(actions))
        results = named_results(simulation.engine, self._playing)
        if self.render_mode == "human":
            self._show(self._followed())
        return results

    def _by_row(self, actions: Any) -> NDArray[Any]:
        chosen = as_actions(self._in_order(actions), self.game.action_space, (len(self._playing),))
        every = np.zeros((self._simulation.num_rows, *chosen.shape[1:]), chosen.dtype)
        every[list(self._playing.values())] = chosen
        return every

    def _in_order(self, actions: Any) -> list[Any]:
        """The playing agents' actions. Those for agents that have ended are ignored."""
        if not isinstance(actions, Mapping):
            raise TypeError(f"actions must be a dict by agent name, not {describe(actions)}")
        try:
            chosen = [actions[name] for name in self._playing]
        except KeyError as error:
            missing = error.args[0]
        else:
            missing = None
        if missing is not None or len(actions) != len(self._playing):
            for name in actions:
                self._seat(name)
        if missing is not None:
            raise ValueError(f"there is no action for {missing}")
        return chosen


class OceanParallelEnv(_World, ParallelEnv):
    """All agents act in one call."""

    def __init__(self, game: Any, render_mode: str | None = None, **arguments: Any) -> None:
        self._open_world(game, render_mode, arguments)

    @exclusive
    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        self._reset_world(seed, options)
        return self._begin()

    @exclusive
    def step(self, actions: Mapping[str, Any]) -> Step:
        if not self._playing and isinstance(actions, Mapping) and not actions:
            self._simulation.expect_ready("step")
            # SuperSuit's black_death and RLlib can learn that the game is over only like this.
            return {}, {}, {}, {}, {}
        self._expect_agents()
        results = self._step_all(actions)
        self.agents = list(self._playing)
        return results

    @exclusive
    def restore(self, snapshot: bytes) -> tuple[ByAgent, ByAgent]:
        """Goes back to a snapshot, and returns what ``reset`` would."""
        self._restore(snapshot)
        return self._begin()


class OceanAECEnv(_World, AECEnv):
    """Agents choose in turn, and the world steps when the last has chosen."""

    agent_selection: str
    _cumulative_rewards: dict[str, float]
    _order: list[str]  # who chooses in this cycle
    _chosen: ByAgent  # their actions so far
    _ended: list[str]  # who has yet to take a last turn, the next at the end
    _rewarded: bool  # whether `rewards` holds those of a step

    def __init__(self, game: Any, render_mode: str | None = None, **arguments: Any) -> None:
        self._open_world(game, render_mode, arguments)

    @exclusive
    def reset(self, seed: int | None = None, options: Any = None) -> None:
        self._reset_world(seed, options)
        self._begin_cycle({}, {}, {})

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        self._simulation.expect_ready("agent_iter")
        return super().agent_iter(max_iter)

    def observe(self, agent: str) -> NDArray[Any]:
        with self._simulation.reading("observe"):
            return self._simulation.engine.observations[self._seat(agent)].copy()

    @exclusive
    def step(self, action: Any) -> None:
        if not self.agents and action is None:
            self._simulation.expect_ready("step")
            warnings.warn("every agent's episode has ended: call reset", stacklevel=2)
            return
        self._expect_agents()
        agent = self.agent_selection
        if agent not in self._playing:
            if action is not None:
                raise ValueError(f"the episode of {agent} has ended, so its action must be None")
            self._forget(agent)
        else:
            self._chosen[agent] = self._clean(action)
            self._cumulative_rewards[agent] = 0.0
        if self._rewarded:
            self.rewards, self._rewarded = dict.fromkeys(self.agents, 0.0), False
        if self._playing and len(self._chosen) == len(self._playing):
            _, self.rewards, self.terminations, self.truncations, self.infos = self._step_all(
                self._chosen
            )
            self._cumulative_rewards, self._rewarded = dict(self.rewards), True
            self._chosen = {}
            self._order = list(self._playing)
            self._ended = [name for name in reversed(self.agents) if name not in self._playing]
        self._select()

    def snapshot(self) -> bytes:
        """The whole state, with the choices made so far in this cycle."""
        self._simulation.expect_ready("snapshot")
        turn = {
            "chosen": {name: action.tolist() for name, action in self._chosen.items()},
            "ended": {
                name: [self.terminations[name], self.truncations[name]] for name in self._ended
            },
            "rewards": self._cumulative_rewards,
        }
        return take_snapshot(self._simulation, self._time_limit(), turn)

    @exclusive
    def restore(self, snapshot: bytes) -> None:
        """Goes back to a snapshot."""
        self._simulation.calls.expect("restore", NEW, READY)
        turn = snapshot_format.split(snapshot)[0].get("extra")
        chosen, ended, rewards = {}, {}, {}
        try:
            if turn is not None:
                chosen = {name: self._clean(action) for name, action in turn["chosen"].items()}
                ended = {name: (bool(a), bool(b)) for name, (a, b) in turn["ended"].items()}
                rewards = {name: float(reward) for name, reward in turn["rewards"].items()}
        except (TypeError, ValueError, KeyError, AttributeError, OverflowError):
            expect(False, "the turn of an environment like this one")
        self._restore(snapshot)
        self._begin_cycle(chosen, ended, rewards)

    def _clean(self, action: Any) -> NDArray[Any]:
        space = self.game.action_space
        array = as_actions(action, space, ())
        check_values(array, space)
        if isinstance(space, spaces.Box):
            return np.clip(array, space.low, space.high).astype(np.float32)
        return array.astype(np.int64)

    def _begin_cycle(self, chosen: ByAgent, ended: ByAgent, rewards: ByAgent) -> None:
        _, self.infos = self._begin()
        self._order = list(self._playing)
        self._chosen = {}
        for name in self._order[:-1]:
            if name not in chosen:
                break
            self._chosen[name] = chosen[name]
        self._ended = [name for name in ended if name in self._seats and name not in self._playing]
        for name in self._ended:
            self.infos[name] = info_of(self._simulation.engine, self._seats[name], True)
        self.agents = [name for name in self.possible_agents if name in self.infos]
        flags = dict.fromkeys(self.agents, (False, False)) | {n: ended[n] for n in self._ended}
        self.terminations = {name: flags[name][0] for name in self.agents}
        self.truncations = {name: flags[name][1] for name in self.agents}
        self.rewards, self._rewarded = dict.fromkeys(self.agents, 0.0), False
        self._cumulative_rewards = {name: rewards.get(name, 0.0) for name in self.agents}
        self._select()

    def _forget(self, agent: str) -> None:
        self._ended.pop()
        self.agents.remove(agent)
        for table in (
            self.rewards,
            self._cumulative_rewards,
            self.terminations,
            self.truncations,
            self.infos,
        ):
            del table[agent]

    def _select(self) -> None:
        """Agents that have ended take their last turn first."""
        if self._ended:
            self.agent_selection = self._ended[-1]
        elif self._playing:
            self.agent_selection = self._order[len(self._chosen)]
