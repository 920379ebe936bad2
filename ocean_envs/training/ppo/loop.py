"""The one loop: every group plays a rollout, and each policy learns from its own moves."""

import time
from collections import defaultdict
from typing import Any

import numpy as np

from .algorithm import PPO
from .buffer import RolloutBuffer
from .controllers import Controller, Learning
from .graphs import finish_all
from .groups import Group
from .learner import Learner
from .parallel import Ranks, ThreadPool, torch_threads
from .update import Update


class Collector:
    """A group with the controllers of its rows. ``learning`` has those that learn, by name.

    With ``teams``, a number for each row, a row learns from the sum of its team's rewards.
    """

    def __init__(
        self, group: Group, learning: dict[str, Learning], others: list[Controller], teams: Any
    ) -> None:
        self.group, self.learning, self.teams = group, learning, teams
        self.controllers = [*others, *learning.values()]
        learns = np.zeros(group.envs.num_envs, bool)
        for each in learning.values():
            learns[each.rows] = True
        self.counted: Any = True if learns.all() else learns  # the rows that reports are about

    def collect(self) -> float:
        """Plays until some row's column is full. Gives the share of the time that the game took."""
        group, controllers, learning = self.group, self.controllers, [*self.learning.values()]
        began, simulating = time.perf_counter(), 0.0
        for _ in range(learning[0].buffer.shape[0] * (group.seats if group.turns else 1)):
            for each in controllers:
                each.begin()
            for each in controllers:
                each.finish()
            before = time.perf_counter()
            result = group.step()
            simulating += time.perf_counter() - before
            group.advance(result, self.counted)
            rewards = result[1]
            if self.teams is not None:
                rewards = np.bincount(self.teams, rewards)[self.teams]
            for each in controllers:
                each.observe(rewards, result)
            if group.turns and any(each.full for each in learning):
                break
        for each in learning:
            each.close_rollout()
        return simulating / (time.perf_counter() - began)


class Loop:
    def __init__(
        self,
        learners: dict[str, Learner],
        collectors: list[Collector],
        pool: ThreadPool,
        ranks: Ranks,
    ) -> None:
        self.learners, self.collectors, self.pool, self.ranks = learners, collectors, pool, ranks
        #: Of each policy by name: its own update, and that of any critic.
        self.updates: dict[str, list[Update]] = {}
        for name, learner in learners.items():
            writers = [each.learning[name] for each in collectors]
            starts = np.cumsum([0, *(len(each.rows) for each in writers)]).tolist()
            one, rows, critics = writers[0], starts[-1], None
            buffer = RolloutBuffer(
                learner.algorithm, one.example, rows, one.masked, one.group.turns
            )
            self.updates[name] = [Update(buffer, learner.optimizer, pool, ranks)]
            if critic := learner.critic:
                blank = np.zeros(critic.observation_space.shape, np.float32)
                critics = RolloutBuffer(PPO(critic), blank, rows, False, buffer.turns)
                self.updates[name].append(Update(critics, learner.critic_optimizer, pool, ranks))
            for writer, start in zip(writers, starts, strict=False):
                writer.write_to(buffer, critics, start)
        #: Rewards and moves, of each policy by name, since whoever reports them last cleared them.
        self.rewards: dict[str, float] = defaultdict(float)
        self.moves: dict[str, int] = defaultdict(int)
        #: Of the last rollout: the moves of all processes, and the game's share of the time.
        self.steps, self.simulating = 0, 0.0

    def collect(self, imitating: bool = False) -> None:
        for update, *_ in self.updates.values():
            update.buffer.begin_again()
            update.buffer.imitating = imitating
        for collector in self.collectors:
            for controller in collector.controllers:
                controller.open_rollout()
        finish_all(update.policy.device)
        shares, moves = self.pool.map(Collector.collect, self.collectors), 0
        self.simulating = sum(shares) / len(shares)
        for collector in self.collectors:
            for name, each in collector.learning.items():
                self.rewards[name] += each.reward
                self.moves[name] += each.moves
                moves += each.moves
                each.reward = each.moves = 0
        self.steps = max(int(self.ranks.sums(moves)[0]), 1)  # so that any budget runs out

    def learn(self, rate: float) -> dict[str, float]:
        """Gives what was logged. With several policies, a name begins with its policy's."""
        measures: dict[str, float] = {}
        for name, (update, *of_critic) in self.updates.items():
            with torch_threads(self.pool.size if update.config.algorithm else 1):
                rollout = update.buffer.finish(self.learners[name].return_moments, self.ranks)
            own = update(rollout, rate)
            for each in of_critic:
                values = each(each.buffer.learn_values_of(update.buffer), rate)
                own |= {key: values[key] for key in values.keys() & {"value_loss"}}
            if len(self.updates) > 1:
                own["return_per_1000"] = 1000 * self.rewards[name] / max(self.moves[name], 1)
                own = {f"{name}/{key}": value for key, value in own.items()}
            measures |= own
        return measures | {"learning_rate": rate}
