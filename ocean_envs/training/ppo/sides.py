"""The players of a group's rows: a script, a fixed network, or a policy that learns."""

from typing import Any

import numpy as np

from ocean_envs.core.spaces import random_actions
from ocean_envs.evaluation.envs import final_observations
from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.selfplay.critics import KNOWLEDGE, critic_config
from ocean_envs.training.selfplay.seating import Fit, bot_actions, take
from ocean_envs.training.settings.config import Config

from .actors import Actor, Moves
from .records import Record
from .stage import Stage

_ALL = slice(None)


class Side:
    """Some rows of a stage. All sides ``begin`` a move before any has to ``finish`` it."""

    def __init__(self, stage: Stage, rows: np.ndarray) -> None:
        self.stage, self.rows = stage, rows
        gaps = np.unique(np.diff(rows))
        #: The same as a slice where there is one, which spares a copy.
        self.place: Any = rows
        if len(gaps) <= 1:
            self.place = slice(rows[0], rows[-1] + 1, gaps[0] if len(gaps) else 1)

    def begin(self) -> None:
        pass

    def finish(self) -> None:
        raise NotImplementedError

    def stepped(self, rewards: np.ndarray, result: tuple[Any, ...], ended: Any) -> None:
        """``ended`` is None if no episode did."""


class Scripted(Side):
    def __init__(self, stage: Stage, rows: np.ndarray, name: str) -> None:
        super().__init__(stage, rows)
        self.name = name
        if name == "bot" and not stage.envs.unwrapped.has_bot:
            raise ValueError(f"the lineup asks for a bot, and {stage.game.title} has none")

    def finish(self) -> None:
        stage, place = self.stage, self.place
        if self.name == "bot":
            stage.actions[place] = bot_actions(stage.envs, place)
            return
        mask = stage.episodes.info.get("action_mask")
        stage.actions[place] = random_actions(
            stage.game.action_space,
            len(self.rows),
            stage.rng,
            None if mask is None else mask[place],
        )


class Networked(Side):
    """Only the rows that are to move reach the network, or change their memory."""

    def __init__(self, stage: Stage, rows: np.ndarray, config: Config, policy: Policy) -> None:
        super().__init__(stage, rows)
        self.policy = policy
        self.fit = Fit(policy, stage.envs, np.unique(rows % stage.game.num_agents).tolist())
        self.masked = policy.discrete and "action_mask" in stage.episodes.info
        self.example = self._prepared(take(stage.episodes.obs, rows[:1]))[0]
        self.actor = Actor(config, policy, self.example, len(rows), self.masked)
        self.memory = np.zeros((len(rows), policy.memory_size), np.float32)
        self.fresh = np.ones(len(rows), bool)  # it has not moved yet in this episode
        #: If set, it plays only these of its rows.
        self.chosen: np.ndarray | None = None

    def _prepared(self, obs: Any) -> np.ndarray:
        return self.policy.encoder.prepare(self.fit.observations(obs))

    def begin(self) -> None:
        info, moving = self.stage.episodes.info, self.chosen
        if self.stage.acting is not None:
            acting = self.stage.acting[self.place]
            moving = acting if moving is None else moving & acting
        #: Those to move: among its own rows, and among the stage's.
        self.own: Any = _ALL if moving is None else moving.nonzero()[0]
        self.movers = self.place if moving is None else self.rows[self.own]
        self.count = len(self.rows) if moving is None else int(np.count_nonzero(moving))
        if not self.count:
            return
        self.seen = take(self.stage.episodes.obs, self.movers)
        self.obs, self.mask = self._prepared(self.seen), None
        if self.masked:
            self.mask = self.fit.mask(take(info["action_mask"], self.movers)) != 0
        remembers = self.policy.memory_size
        first, memory = (self.fresh[self.own], self.memory[self.own]) if remembers else (0, 0)
        self.actor.begin(self.obs, self.mask, first, memory, self.stage.rng)

    def finish(self) -> None:
        if self.count:
            self._play(self.actor.finish())

    def _play(self, moves: Moves) -> None:
        self.fit.put(self.policy.for_game(moves.actions), self.stage.actions, self.movers)
        self.fresh[self.own] = False
        if self.policy.memory_size:
            self.memory[self.own] = moves.memory

    def stepped(self, rewards: np.ndarray, result: tuple[Any, ...], ended: Any) -> None:
        if ended is not None:
            self.fresh |= ended[self.place]


class Learning(Networked):
    """It writes its moves to some columns of a record."""

    def keep(self, record: Record, start: int) -> None:
        self.record = record
        self.columns = np.arange(start, start + len(self.rows))
        self.span = slice(start, start + len(self.rows))
        self.lengths = record.lengths[self.span]
        self.moves, self.reward = 0, 0.0
        self.critic = None
        if central := record.central:
            blank, config = central.host["obs"][0, 0], critic_config(record.config)
            self.critic = Actor(config, central.policy, blank, len(self.rows), False)
            self.known = KNOWLEDGE[config.critic](self.stage, self.rows, self.policy.observations)
        if record.lessons is not None and not self.stage.envs.unwrapped.has_bot:
            raise ValueError(f"imitation needs a bot, and {self.stage.game.title} has none")

    @property
    def full(self) -> bool:
        return self.lengths.max() == self.record.shape[0]

    def begin(self) -> None:
        super().begin()
        if self.critic and self.count:
            self.whole = self.known.now(self.own, self.fit.observations(self.seen), self.fresh)
            self.critic.begin(self.whole, None, 0, 0, None)

    def _play(self, moves: Moves) -> None:
        record, host, own = self.record, self.record.host, self.own
        in_step = own is _ALL  # as they are in every step, or in none
        at = (self.lengths[0], self.span) if in_step else (self.lengths[own], self.columns[own])
        host["obs"][at], host["actions"][at] = self.obs, moves.actions
        host["log_probs"][at], record.first[at] = moves.log_probs, self.fresh[own]
        host["values"][at] = self.critic.finish().values if self.critic else moves.values
        if record.central:
            record.central.host["obs"][at] = self.whole
        if record.taught and record.lessons is not None:
            lessons = self.fit.cut(bot_actions(self.stage.envs, self.movers))
            record.lessons[at] = self.policy.from_game(lessons)
        if self.masked:
            host["masks"][at] = self.mask
        if self.policy.memory_size:
            record.last_memory[at[1]] = self.memory[own]
        self.lengths[own] += 1
        self.moves += self.count
        super()._play(moves)

    def stepped(self, rewards: np.ndarray, result: tuple[Any, ...], ended: Any) -> None:
        """A reward or an ending counts for the row's last move, if this episode has had one."""
        record, (_, earned, terminated, truncated, info) = self.record, result
        self.reward += float(earned[self.place].sum())
        if self.own is _ALL:
            record.rewards[self.lengths[0] - 1, self.span] = rewards[self.place]
        else:
            paid = ((rewards[self.place] != 0) & ~self.fresh).nonzero()[0]
            record.rewards[self._last(paid)] += rewards[self.rows[paid]]
        if ended is not None and len(own := (ended[self.place] & ~self.fresh).nonzero()[0]):
            rows, last = self.rows[own], self._last(own)
            record.terminated[last], record.truncated[last] = terminated[rows], truncated[rows]
            if len(cut := own[~terminated[rows]]):
                record.final_values[self._last(cut)] = self._final_values(cut, info)
        super().stepped(rewards, result, ended)

    def _last(self, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.lengths[own] - 1, self.columns[own]

    def _final_values(self, own: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        rows = self.rows[own]
        seen = final_observations(self.stage.envs, info, rows)
        if self.critic:
            whole = self.known.at_the_end(own, self.fit.observations(seen), info)
            self.critic.begin(whole, None, 0, 0, None)
            return self.critic.finish().values
        self.actor.begin(self._prepared(seen), True, False, self.memory[own], None)
        return self.actor.finish().values
