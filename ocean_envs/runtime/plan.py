"""What a batch is made with besides its game, and the checks of those arguments."""

from __future__ import annotations

import dataclasses
from typing import Any

from ocean_envs.core.batch import Autoreset
from ocean_envs.core.config import whole_number
from ocean_envs.core.game import Game
from ocean_envs.core.limits import MAX_SEATS, MAX_THREADS

LONGEST_EPISODE = 2**63 - 1
#: In a larger world some episode ends in most steps, and its state would cost more than they do.
FINAL_STATE_ROWS = range(2, 65)


@dataclasses.dataclass(frozen=True)
class Plan:
    """What an adapter decides about its batch."""

    autoreset: Autoreset = Autoreset.NEVER
    #: ``None`` is one world.
    num_envs: int | None = None
    num_threads: int = 1
    #: Whether each call writes its observations to a new array.
    copy: bool = True
    #: Whether ``num_agents`` defaults to the game's natural number.
    natural: bool = False
    #: Whether observations go out as flat vectors.
    flatten: bool = False
    #: Whether ended episodes come with their world's state. ``None`` goes by the number of rows.
    final_state: bool | None = False
    #: The time limit that ``gym.make`` was asked for, which its wrapper keeps.
    outer_limit: int = -1

    def count_worlds(self, game: Game[Any]) -> int:
        rows = game.num_agents if self.num_envs is None else self.num_envs
        worlds, left_over = divmod(whole_number("num_envs", rows, 1, MAX_SEATS), game.num_agents)
        if left_over:
            raise ValueError(
                f"num_envs ({rows}) must be a multiple of num_agents ({game.num_agents})"
            )
        if worlds * game.num_seats > MAX_SEATS:
            raise ValueError(f"a batch holds at most {MAX_SEATS:,} agents and bots in all")
        return worlds

    def keeps_final_states(self, game: Game[Any]) -> bool:
        if self.final_state is None:
            return self.autoreset is Autoreset.SAME_STEP and game.num_agents in FINAL_STATE_ROWS
        if self.final_state and self.autoreset is not Autoreset.SAME_STEP:
            raise ValueError("final_state needs SAME_STEP. Otherwise state() gives the last state")
        return self.final_state

    def count_threads(self) -> int:
        return whole_number("num_threads", self.num_threads, 1, MAX_THREADS)


def clean_time_limit(steps: Any) -> int:
    steps = whole_number("max_episode_steps", steps, -1, LONGEST_EPISODE)
    if steps == 0:
        raise ValueError("max_episode_steps must be positive, or -1 for no limit, not 0")
    return steps
