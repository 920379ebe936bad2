"""The Python half of a game of two sides that move in turn. duel.pxd has the rest."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeVar

from numpy.typing import NDArray

from ocean_envs.core.config import Config, arg
from ocean_envs.core.game import Arrays, Game

#: For the array of ``Duel`` structs, which must be called "duel".
DUEL_BOUNDS = (0, 1)


@dataclass(frozen=True)
class DuelConfig(Config):
    side: Literal["auto", "first", "second", "random"] = arg(
        "auto", "that of seat 0; auto is random against the bot, and else first"
    )
    win_reward: float = arg(1.0, "for winning")
    loss_reward: float = arg(-1.0, "for losing")
    draw_reward: float = arg(0.0, "for a draw")
    illegal_reward: float = arg(-1.0, "for an illegal move, which ends the game")


ConfigT = TypeVar("ConfigT", bound=DuelConfig)


class DuelGame(Game[ConfigT]):
    """Two seats, of which the bot takes the second if there is one learner."""

    agent_name = "player"
    max_seats = 2
    has_action_mask = takes_turns = rows_end_together = True
    #: What a frame calls the first side and the second.
    side_names: ClassVar[tuple[str, str]]

    def __init__(self, config: ConfigT, num_agents: int, num_bots: int) -> None:
        if num_agents + num_bots < 2:
            raise ValueError(
                f"{self.title} has two seats, so with num_agents=1, num_bots must be 1"
            )
        usual = -1 if num_bots else 0
        #: The seat that has the first side, or -1 to draw it for each game.
        self.first_seat = {"auto": usual, "first": 0, "second": 1, "random": -1}[config.side]
        super().__init__(config, num_agents, num_bots)

    @classmethod
    def natural_agents(cls, config: ConfigT) -> int:
        return 2

    @classmethod
    def bots_needed(cls, config: ConfigT, num_agents: int) -> int:
        return 2 - num_agents

    def complete_start(self, fields: dict[str, NDArray[Any]], given: Set[str]) -> None:
        """A lone learner whose side is left open is the one to move."""
        if self.num_bots and self.config.side == "auto" and "duel.first_seat" not in given:
            fields["duel.first_seat"][...] = fields["duel.turn"]

    def status(self, arrays: Arrays, world: int, seat: int) -> str:
        """Who is to move, or how the game ended."""
        duel, agent = arrays["duel"][world], arrays["agents"][world, seat]
        side = seat ^ int(duel["first_seat"])
        if not agent["terminated"]:
            return f"playing {self.side_names[side]}   {self.side_names[duel['turn']]} to move"
        if not agent["score"]:
            return "a draw"
        return f"{self.side_names[side if agent['score'] > 0 else 1 - side]} wins"
