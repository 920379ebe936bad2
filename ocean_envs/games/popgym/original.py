"""The arguments, attributes and observations of POPGym's environments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces

from ocean_envs.core.config import Argument
from ocean_envs.core.imitation import Fixed, Form, Imitation

MINEFIELDS = {"easy": (4, 2), "medium": (6, 6), "hard": (8, 10)}
_BLIND = ("concentration", "battleship", "minesweeper", "bandit")


class Original(Imitation):
    package = "popgym"
    renamed = {"episode_length": "max_episode_length"}  # noqa: RUF012
    fixed = {"ship_sizes": [2, 3, 3, 4], "error_clamp": 0.5}  # noqa: RUF012
    absent = "deck value_deck query_deck guesses hidden_grid bandits num_steps counts"

    max_episode_length = Fixed(lambda game: game.config.length)
    obs_requires_prev_action = Fixed(lambda game: game.config.task in _BLIND)

    @classmethod
    def translate(cls, given: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
        given = super().translate(given, own)
        if "difficulty" in given:
            level = Argument("difficulty", str, choices=tuple(MINEFIELDS)).clean(
                given.pop("difficulty")
            )
            return dict(zip(("board_size", "num_mines"), MINEFIELDS[level], strict=True)) | given
        return given

    @classmethod
    def form(cls, game: Any) -> Form | None:
        if (game.config.task, game.config.obs_type) != ("autoencode", "original"):
            return None
        return Form(
            spaces.Tuple(map(spaces.Discrete, game.seen_kinds)), lambda batch: tuple(batch.T)
        )
