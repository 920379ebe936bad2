"""POPGym: its arguments and spaces. The rules are in rules.pyx, and the scenes in looks.py."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from ocean_envs.core.config import Config, arg, check_choices
from ocean_envs.core.game import Arrays, Game, expect, expect_within
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.scene import Scene
from ocean_envs.core.spaces import choices_of
from ocean_envs.games.popgym import looks
from ocean_envs.games.popgym.rules import LIMITS, PopgymRules, Task

KINDS = {"colors": 2, "suits": 4, "ranks": 13}
#: The arguments of each task. The others must keep their defaults.
TAKES = {
    "repeat_previous": ("num_decks", "k"),
    "repeat_first": ("num_decks",),
    "autoencode": ("num_decks",),
    "count_recall": ("num_decks", "deck_type"),
    "higher_lower": ("num_decks",),
    "concentration": ("num_decks", "deck_type"),
    "battleship": ("board_size",),
    "minesweeper": ("board_size", "num_mines"),
    "bandit": ("num_bandits", "max_episode_length"),
    "cart_positions": ("max_episode_length", "noise_sigma"),
    "cart_velocities": ("max_episode_length",),
    "pendulum": ("max_episode_length", "noise_sigma"),
}


@dataclass(frozen=True)
class PopgymConfig(Config):
    task: Literal[
        "repeat_previous", "repeat_first", "autoencode", "count_recall", "higher_lower",
        "concentration", "battleship", "minesweeper", "bandit", "cart_positions",
        "cart_velocities", "pendulum",
    ] = arg("repeat_previous", "the task, which the id sets")  # fmt: skip
    obs_type: Literal["original", "flat"] = arg("original", "flat is one-hot, with the last action")
    num_decks: int = arg(1, "of 52 cards", low=1, high=63)
    k: int = arg(4, "repeat_previous: how far back, the card in view being 1", low=1)
    deck_type: Literal["colors", "suits", "ranks"] = arg(
        "colors", "count_recall, concentration: what tells cards apart"
    )
    board_size: int = arg(8, "battleship, minesweeper: cells along a side", low=3, high=64)
    num_mines: int = arg(10, "minesweeper", low=1)
    num_bandits: int = arg(10, "bandit: arms", low=1, high=1000)
    max_episode_length: int = arg(200, "bandit, carts, pendulum: it scales the rewards", low=1)
    noise_sigma: float = arg(0.0, "cart_positions, pendulum: of observations", low=0, high=100)

    @property
    def size(self) -> int:
        """The cards, cells or arms."""
        if "num_decks" in TAKES[self.task]:
            return 52 * self.num_decks
        return self.board_size**2 if "board_size" in TAKES[self.task] else self.num_bandits

    @property
    def kinds(self) -> int:
        if "deck_type" in TAKES[self.task]:
            return KINDS[self.deck_type]
        return 13 if self.task == "higher_lower" else 4 if "num_decks" in TAKES[self.task] else 2

    @property
    def length(self) -> int:
        """The most steps in an episode."""
        if "max_episode_length" in TAKES[self.task]:
            return self.max_episode_length
        return {
            "autoencode": 2 * self.size - 1,
            "concentration": 2 * self.size,
            "battleship": self.size,
            "minesweeper": self.size - self.num_mines,
        }.get(self.task, self.size - 1)

    def check(self) -> None:
        for each in fields(self)[2:]:
            if each.name not in TAKES[self.task] and getattr(self, each.name) != each.default:
                raise ValueError(f'the task "{self.task}" has no use for {each.name}')
        if self.task == "repeat_previous" and self.k >= self.size:
            raise ValueError(f"k must be less than the {self.size} cards, not {self.k}")
        if self.task == "count_recall" and self.size // self.kinds > 255:
            raise ValueError(f"num_decks={self.num_decks} has over 255 cards of a kind to count")
        if self.task == "battleship" and self.board_size < 6:
            raise ValueError(f"the ships need a board_size of 6 or more, not {self.board_size}")
        if self.task == "minesweeper" and self.length < 3:
            raise ValueError(f"num_mines must leave three safe cells, unlike {self.num_mines}")


check_choices(PopgymConfig, task=Task)


class Popgym(Game[PopgymConfig]):
    """POPGym's tests of memory: cards to recall, hidden boards, and control with half the state.

    No task can be solved from one observation. Each pays from -1 to 1 in an episode, and the score
    is that return. The page of the manual has each task's rules.
    """

    title = "POPGym"
    config_class = PopgymConfig
    rules = PopgymRules
    ported_bounds = True
    fps = 20

    def setup(self) -> None:
        config, task = self.config, Task[self.config.task.upper()]
        #: The choices of each part of an observation, where it has one or two.
        self.seen_kinds = {
            Task.AUTOENCODE: [2, config.kinds],
            Task.COUNT_RECALL: [config.kinds] * 2,
            Task.CONCENTRATION: [],
            Task.MINESWEEPER: [min(config.num_mines + 1, 10)],
        }.get(task, [config.kinds] * (task <= Task.BANDIT))
        self.action_space = {
            Task.COUNT_RECALL: spaces.Discrete(config.size // config.kinds + 1),
            Task.HIGHER_LOWER: spaces.Discrete(2),
            Task.CONCENTRATION: spaces.Discrete(config.size),
            Task.BATTLESHIP: spaces.MultiDiscrete([config.board_size] * 2),
            Task.MINESWEEPER: spaces.MultiDiscrete([config.board_size] * 2),
            Task.BANDIT: spaces.Discrete(config.size),
            Task.PENDULUM: spaces.Box(-2, 2, (1,), np.float32),
        }.get(task, spaces.Discrete(config.kinds))
        self.num_choices = max(choices_of(self.action_space), default=0)
        self.observation_space = self._seen(task)
        if config.obs_type == "flat":
            both: Any = spaces.flatten_space(spaces.Tuple([self._seen(task), self.action_space]))
            self.observation_space = spaces.Box(*np.float32([both.low, both.high]))  # type: ignore
        self.task, self.time_limit = task, config.length if task > Task.HIGHER_LOWER else None
        turning = [Key("left a", "left"), Key("right d", "right")]
        few = not self.action_space.shape and self.num_choices < 10
        digits = [Key(str(n + 1), f"choice {n + 1}", n) for n in range(self.num_choices * few)]
        self.keys = (
            Keys(turning, "held") if task > Task.BANDIT else Keys(digits, "turns", pointing=True)
        )

    def _seen(self, task: Task) -> spaces.Space[Any]:
        if task == Task.CONCENTRATION:
            return spaces.MultiDiscrete([self.config.kinds + 1] * self.config.size)
        if self.seen_kinds:
            kinds = self.seen_kinds
            return spaces.MultiDiscrete(kinds) if len(kinds) > 1 else spaces.Discrete(kinds[0])
        highest = {Task.PENDULUM: (0.5, 0.5), Task.CART_POSITIONS: LIMITS}.get(task, [np.inf] * 2)
        return spaces.Box(*np.outer((-2, 2), highest).astype(np.float32))

    def check_state(self, arrays: Arrays) -> None:
        state, config = arrays["state"], self.config
        playing = arrays["agents"]["playing"][:, 0] != 0
        expect(~playing | (state["clock"] < config.length), "a step left on the clock")
        expect(state["clock"] == arrays["agents"]["steps"][:, 0], "the clock at the agent's steps")
        expect(state["last"][:, len(choices_of(self.action_space)) or 1 :] == 0, "no such action")
        if self.task == Task.CONCENTRATION:
            expect_within(state["seen"], state["pending"][:, None] - 1, config.size - 1, "seen")
        else:
            expect_within(state["seen"], 0, np.array([*self.seen_kinds, 1, 1][:2]) - 1, "seen")
        if self.task == Task.MINESWEEPER:
            expect(arrays["hidden"].sum(axis=1) == config.num_mines, "num_mines mines")
        if self.task in (Task.CART_POSITIONS, Task.CART_VELOCITIES):
            expect_within(arrays["reals"][playing, :4], -100, 100, "a standing pole")

    def scene(self, arrays: Arrays, world: int, seat: int) -> Scene:
        return looks.scene(self, {name: array[world] for name, array in arrays.items()})

    def cell_action(self, arrays: Arrays, world: int, seat: int, x: int, y: int) -> Any:
        return looks.action_at(self, x, y)

    def key_action(self, arrays: Arrays, world: int, seat: int, held: frozenset[str]) -> Any:
        way = ("right" in held) - ("left" in held)
        if self.task == Task.PENDULUM:
            return np.array([-2 * way], np.float32)
        return int(way > 0 if way else arrays["agents"]["steps"][world, seat] % 2)
