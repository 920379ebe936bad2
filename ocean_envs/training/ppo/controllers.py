"""What chooses the actions of a group's rows: a script, a fixed network or a policy that learns."""

from typing import Any

import numpy as np

from ocean_envs.evaluation.players import attached
from ocean_envs.training.networks.observations import take
from ocean_envs.training.networks.padding import Padding
from ocean_envs.training.networks.policy import Policy

from .actors import Moves, make_actor, stored_type
from .buffer import RolloutBuffer
from .groups import Group

_ALL = slice(None)


def bot_actions(envs: Any, rows: Any) -> np.ndarray:
    """The bot's actions in the rows at this index. It spends no search on the others."""
    asked = np.zeros(envs.num_envs, bool)
    asked[rows] = True
    return envs.unwrapped.bot_actions(asked)[rows]


class Controller:
    """Plays some rows of a group. All controllers ``begin`` a move before any must ``finish``."""

    def __init__(self, group: Group, rows: np.ndarray) -> None:
        self.group, self.rows = group, rows
        gaps = np.unique(np.diff(rows))
        #: The same as a slice where there is one, which spares a copy.
        self.place: Any = rows
        if len(gaps) <= 1:
            self.place = slice(int(rows[0]), int(rows[-1]) + 1, int(gaps[0]) if len(gaps) else 1)

    def open_rollout(self) -> None:
        """Called on one thread, after any update."""

    def begin(self) -> None:
        pass

    def finish(self) -> None:
        """Puts its rows' actions into the group's."""

    def observe(self, rewards: np.ndarray, result: tuple[Any, ...]) -> None:
        """``rewards`` are those to learn from, and ``result`` the step's own."""


class Scripted(Controller):
    def __init__(self, group: Group, rows: np.ndarray, name: str) -> None:
        super().__init__(group, rows)
        self.name = name
        if name == "bot" and not group.envs.unwrapped.has_bot:
            raise ValueError(f"the settings ask for a bot, and {group.game.title} has none")

    def finish(self) -> None:
        if self.name == "bot":
            self.group.actions[self.place] = bot_actions(self.group.envs, self.place)
        else:
            self.group.play_at_random(self.rows)


class Exported(Controller):
    """An ONNX file, which plays greedily or not as it says itself."""

    def __init__(self, group: Group, rows: np.ndarray, policy: Any) -> None:
        super().__init__(group, rows)
        own = np.isin(np.arange(group.envs.num_envs), rows)
        self.player = attached(policy, group.envs, int(group.rng.integers(2**63)), own)

    def finish(self) -> None:
        now = self.group.episodes
        self.group.actions[self.place] = self.player(now.obs, now.info, now.first)[self.place]


class Networked(Controller):
    """Only the rows that are to move reach the network, or change their memory."""

    def __init__(self, group: Group, rows: np.ndarray, policy: Policy) -> None:
        super().__init__(group, rows)
        self.policy, self.remembers = policy, bool(policy.memory_size)
        self.padding = Padding(policy, group.envs, np.unique(rows % group.seats).tolist())
        # Ocean's games give a mask always or never. Others may begin to at any step.
        self.masked = policy.discrete and ("action_mask" in group.episodes.info or not group.game)
        example = policy.encoder._prepare(self._seen(rows[:1]))[0]
        self.example = np.asarray(example, stored_type(policy, example))
        self.actor = make_actor(policy, self.example, len(rows), self.masked)
        self.memory = np.zeros((len(rows), policy.memory_size), np.float32)
        self.fresh = np.ones(len(rows), bool)  # it has not moved yet in this episode
        #: If set, it plays only these of its rows.
        self.chosen: np.ndarray | None = None

    def _seen(self, rows: Any) -> Any:
        return self.padding.cut_observations(take(self.group.episodes.obs, rows))

    def begin(self) -> None:
        group, moving = self.group, self.chosen
        if group.acting is not None:
            moving = (
                group.acting[self.place] if moving is None else moving & group.acting[self.place]
            )
        #: Those to move: among its own rows, and among the group's.
        self.own: Any = _ALL if moving is None else moving.nonzero()[0]
        self.movers = self.place if moving is None else self.rows[self.own]
        self.count = len(self.rows) if moving is None else int(np.count_nonzero(moving))
        if not self.count:
            return
        seen, mask = self._seen(self.movers), None
        if self.masked and (legal := group.episodes.info.get("action_mask")) is not None:
            mask = np.ascontiguousarray(self.padding.cut_mask(take(legal, self.movers)) != 0)
        prepared = self._note(seen, self.policy.encoder._prepare(seen), mask)
        first, memory = (
            (self.fresh[self.own], self.memory[self.own]) if self.remembers else (None,) * 2
        )
        self.actor.begin(prepared, mask, first, memory, group.rng)

    def _note(self, seen: Any, prepared: np.ndarray, mask: Any) -> np.ndarray:
        return prepared

    def finish(self) -> None:
        if self.count:
            self._play(self.actor.finish())

    def _play(self, moves: Moves) -> None:
        actions = self.policy.distribution.to_game(moves.actions)
        self.padding.put(actions, self.group.actions, self.movers)
        self.fresh[self.own] = False
        if self.remembers:
            self.memory[self.own] = moves.memory

    def observe(self, rewards: np.ndarray, result: tuple[Any, ...]) -> None:
        self.fresh |= self.group.episodes.first[self.place]


class Learning(Networked):
    """Writes its moves to some columns of a buffer.

    ``privileged`` gives the inputs of a critic that knows more, which then supplies the values.
    """

    privileged: Any = None

    def write_to(self, buffer: RolloutBuffer, critics: RolloutBuffer | None, start: int) -> None:
        self.buffer, self.tables, self.critics = buffer, buffer.tables, critics
        self.span = slice(start, start + len(self.rows))
        self.columns, self.lengths = start + np.arange(len(self.rows)), buffer.lengths[self.span]
        self.moves, self.reward, self.critic = 0, 0.0, self.actor
        if critics:
            blank = critics.tables["prepared"][0, 0]
            self.critic = make_actor(critics.policy, blank, len(self.rows), False)
        if "lessons" in self.tables and not self.group.envs.unwrapped.has_bot:
            raise ValueError(f"imitation needs a bot, and {self.group.game.title} has none")

    def open_rollout(self) -> None:
        self.actor.stale = self.critic.stale = True
        #: Without turns, the line of the tables at which all its rows are.
        self.step = 0
        #: Episodes that were cut off: where each last move is, and what its value needs.
        self._cut: list[tuple[Any, ...]] = []
        if not self.buffer.turns:
            self.buffer.first_memory[self.span] = self.memory

    @property
    def full(self) -> bool:
        return (self.lengths.max() if self.buffer.turns else self.step) == self.buffer.shape[0]

    def _note(self, seen: Any, prepared: np.ndarray, mask: Any) -> np.ndarray:
        tables, own, buffer = self.tables, self.own, self.buffer
        if buffer.turns:
            self.at: Any = self.lengths[own], self.columns[own]
            buffer.last_memory[self.at[1]] = self.memory[own]
        else:
            self.at = self.step, self.span
            # Under NEXT_STEP, the step after an ending only resets. It is no transition.
            np.logical_not(self.group.episodes.over[self.place], out=tables["valid"][self.at])
        at = self.at
        tables["prepared"][at], tables["first"][at] = prepared, self.fresh[own]
        if self.masked:
            tables["masks"][at] = True if mask is None else mask
        if "obs" in tables:
            tables["obs"][at] = self.policy.encoder._packing.pack(seen)
        if self.critics:
            table = self.critics.tables["prepared"]
            inputs = self.privileged.now(own, seen, self.fresh, None if buffer.turns else table[at])
            if buffer.turns:
                table[at] = inputs
            self.critic.begin(inputs, None, None, None, None)
        return prepared if buffer.turns else tables["prepared"][at]

    def _play(self, moves: Moves) -> None:
        tables, at = self.tables, self.at
        tables["actions"][at], tables["log_probs"][at] = moves.actions, moves.log_probs
        tables["values"][at] = self.critic.finish().values if self.critics else moves.values
        if self.buffer.imitating:
            lessons = self.padding.cut_actions(bot_actions(self.group.envs, self.movers))
            tables["lessons"][at] = self.policy.distribution.from_game(lessons)
        if self.buffer.turns:
            self.lengths[self.own] += 1
        self.step, self.moves = self.step + 1, self.moves + self.count
        super()._play(moves)

    def observe(self, rewards: np.ndarray, result: tuple[Any, ...]) -> None:
        """A reward or an ending counts for the row's last move, if this episode has had one."""
        tables, place, (_, earned, terminated, truncated, _) = self.tables, self.place, result
        terminated, truncated = terminated[place], truncated[place]
        self.reward += float(np.add.reduce(earned[place]))
        if self.buffer.turns:
            moved = ~self.fresh
            paid = ((rewards[place] != 0) & moved).nonzero()[0]
            tables["rewards"][self._last(paid)] += rewards[self.rows[paid]]
            terminated, truncated = terminated & moved, truncated & moved
            last = self._last(own := (terminated | truncated).nonzero()[0])
            tables["terminated"][last], tables["truncated"][last] = terminated[own], truncated[own]
        else:
            tables["rewards"][self.at] = rewards[place]
            tables["terminated"][self.at], tables["truncated"][self.at] = terminated, truncated
        if "final_obs" in tables and len(own := (terminated | truncated).nonzero()[0]):
            tables["final_obs"][self._last(own)] = self.policy.encoder._packing.pack(
                self._final(own)
            )
        if len(own := truncated.nonzero()[0]):
            seen = self._final(own)
            if self.critics:
                inputs = self.privileged.at_the_end(own, seen)
            else:
                inputs = self.policy.encoder._prepare(seen)
            self._cut.append((*self._last(own), inputs, self.memory[own]))
        super().observe(rewards, result)

    def _last(self, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        steps = self.lengths[own] if self.buffer.turns else np.full(len(own), self.step)
        return steps - 1, self.columns[own]

    def _final(self, own: np.ndarray) -> Any:
        return self.padding.cut_observations(self.group.final_observations(self.rows[own]))

    def close_rollout(self) -> None:
        """Fills in the values that follow the rollout's last moves, and each cut-off episode's."""
        if not self.buffer.turns:
            seen = self._seen(self.place)
            prepared = self._note(seen, self.policy.encoder._prepare(seen), None)
            if not self.critics:
                self._value(prepared, self.fresh, self.memory.copy())
            self.tables["values"][self.at] = self.critic.finish().values
        if self._cut:
            steps, columns, inputs, memory = map(np.concatenate, zip(*self._cut, strict=True))
            for start in range(0, len(steps), len(self.rows)):
                part = slice(start, start + len(self.rows))
                self._value(inputs[part], np.zeros(len(steps[part]), bool), memory[part])
                self.tables["final_values"][steps[part], columns[part]] = (
                    self.critic.finish().values
                )

    def _value(self, inputs: np.ndarray, first: np.ndarray, memory: np.ndarray) -> None:
        if self.critic.policy.memory_size:
            return self.critic.begin(inputs, None, first, memory, None)
        self.critic.begin(inputs, None, None, None, None)
