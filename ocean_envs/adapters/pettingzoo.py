"""One world of a game as a PettingZoo ``ParallelEnv`` and ``AECEnv``."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from ocean_envs.adapters.agents import ByAgent, NamedAgents
from ocean_envs.adapters.steps import agent_info, parallel_step, step_agents
from ocean_envs.core.game import expect
from ocean_envs.runtime import snapshot as snapshot_format
from ocean_envs.runtime.calls import NEW, READY, exclusive
from ocean_envs.runtime.saving import take_snapshot


class OceanParallelEnv(NamedAgents, ParallelEnv):
    """All agents act in one call."""

    def __init__(self, game: Any, render_mode: str | None = None, **arguments: Any) -> None:
        self._open_world(game, render_mode, arguments)

    @exclusive
    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        self._reset_world(seed, options)
        return self._begin()

    step = parallel_step

    def _is_over(self, actions: Any) -> bool:
        """SuperSuit's black_death and RLlib can learn so only from a step with no actions."""
        if not self._playing and isinstance(actions, Mapping) and not actions:
            self._simulation.expect_ready("step")
            return True
        self._expect_agents()
        return False

    @exclusive
    def restore(self, snapshot: bytes) -> tuple[ByAgent, ByAgent]:
        """Goes back to a snapshot, and returns what ``reset`` would."""
        self._restore(snapshot)
        return self._begin()

    def _resumed(self) -> tuple[ByAgent, ByAgent]:
        return self._begin()


class OceanAECEnv(NamedAgents, AECEnv):
    """Those who are to act choose one after another, and the world steps after the last.

    In a game with turns and ``Discrete`` actions, an observation is a dict of ``observation`` and
    ``action_mask``, as in PettingZoo's own board games.
    """

    agent_selection: str
    _cumulative_rewards: dict[str, float]
    _order: list[str]  # who chooses in this cycle
    _chosen: ByAgent  # their actions so far
    _ended: list[str]  # who has yet to take a last turn, the next at the end
    _rewarded: bool  # whether `rewards` holds those of a step

    def __init__(self, game: Any, render_mode: str | None = None, **arguments: Any) -> None:
        self._open_world(game, render_mode, arguments)
        self.metadata["is_parallelizable"] = not self.game.takes_turns

    @exclusive
    def reset(self, seed: int | None = None, options: Any = None) -> None:
        self._reset_world(seed, options)
        self._resumed()

    def _resumed(self) -> None:
        self._begin_cycle({}, {}, {})

    @property
    def _observes_masks(self) -> bool:
        return self.game.takes_turns and isinstance(self.game.action_space, spaces.Discrete)

    def _whole_space(self, space: Any, seat: int) -> Any:
        if not self._observes_masks:
            return space
        mask = spaces.Box(0, 1, (self.game.spaces_of(seat)[1].n,), np.int8)
        return spaces.Dict({"observation": space, "action_mask": mask})

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        self._simulation.expect_ready("agent_iter")
        return super().agent_iter(max_iter)

    def observe(self, agent: str) -> Any:
        with self._simulation.reading("observe"):
            seat, engine = self._seat(agent), self._simulation.engine
            seen = self._observation(seat) if self._converts else engine.observations[seat].copy()
            if not self._observes_masks:
                return seen
            mask = engine.outputs["action_mask"][seat, : self.game.spaces_of(seat)[1].n]
            return {"observation": seen, "action_mask": mask * (agent == self.agent_selection)}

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
            self._chosen[agent] = self._clean(agent, action)
            self._cumulative_rewards[agent] = 0.0
        if self._rewarded:
            self.rewards, self._rewarded = dict.fromkeys(self.agents, 0.0), False
        if self._playing and len(self._chosen) == len(self._order):
            self._step_world(self._seats[agent])
        self._select()

    def _step_world(self, last_seat: int) -> None:
        _, self.rewards, self.terminations, self.truncations, self.infos = step_agents(
            self, self._chosen
        )
        earlier = self._cumulative_rewards
        self._cumulative_rewards = {name: earlier[name] + self.rewards[name] for name in earlier}
        self._rewarded, self._chosen, self._order = True, {}, self._next_order()
        ended = [name for name in self.agents if name not in self._playing]
        if self.game.takes_turns:  # they learn of it in turn too, from the next seat on
            ended.sort(key=lambda name: self._seats[name] <= last_seat)
        self._ended = ended[::-1]

    def _next_order(self) -> list[str]:
        """If no learner is to act, all choose an action that is ignored, so that time passes."""
        return self._acting() or list(self._playing)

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
                chosen = {
                    name: self._clean(name, action) for name, action in turn["chosen"].items()
                }
                ended = {name: (bool(a), bool(b)) for name, (a, b) in turn["ended"].items()}
                rewards = {name: float(reward) for name, reward in turn["rewards"].items()}
        except (TypeError, ValueError, KeyError, AttributeError, OverflowError):
            expect(False, "the turn of an environment like this one")
        self._restore(snapshot)
        self._begin_cycle(chosen, ended, rewards)

    def _begin_cycle(self, chosen: ByAgent, ended: ByAgent, rewards: ByAgent) -> None:
        _, self.infos = self._begin()
        self._order = self._next_order()
        self._chosen = {}
        for name in self._order[:-1]:
            if name not in chosen:
                break
            self._chosen[name] = chosen[name]
        self._ended = [name for name in ended if name in self._seats and name not in self._playing]
        for name in self._ended:
            self.infos[name] = agent_info(self, self._seats[name], True)
            if self._converts:
                self._convert({}, {name: self.infos[name]})
        self.agents = [name for name in self.possible_agents if name in self.infos]
        flags = dict.fromkeys(self.agents, (False, False)) | {n: ended[n] for n in self._ended}
        self.terminations = {name: flags[name][0] for name in self.agents}
        self.truncations = {name: flags[name][1] for name in self.agents}
        self.rewards, self._rewarded = dict.fromkeys(self.agents, 0.0), False
        self._cumulative_rewards = {name: rewards.get(name, 0.0) for name in self.agents}
        self.agent_selection = self.possible_agents[0]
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
