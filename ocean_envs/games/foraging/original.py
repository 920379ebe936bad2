"""The arguments and attributes of lbforaging's ForagingEnv."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.config import describe
from ocean_envs.core.imitation import Fields, Fixed, Imitation, Part, Setting, numbers, read_only
from ocean_envs.games.foraging.rules import MOVES, Action

LEVELS = [f"{end}_{kind}_level" for end in ("min", "max") for kind in ("player", "food")]


class Player(Part):
    __slots__ = ()
    name = "Player"

    @property
    def position(self) -> tuple[int, ...]:
        return tuple(self._get("players", "row", "col"))

    @position.setter
    def position(self, place: Any) -> None:
        row, col = numbers("position", place, 2)
        self._set("players", row=row, col=col)

    @property
    def level(self) -> int:
        return self._get("players", "level")[0]

    @level.setter
    def level(self, level: int) -> None:
        self._set("players", level=level)

    @property
    def score(self) -> float:
        return self._get("agents", "episode_return")[0]


class Original(Imitation):
    package = "lbforaging"
    renamed = {"players": "num_players"}  # noqa: RUF012
    absent = "action_set viewer"
    limit = "max_steps"

    current_step = Fields("episodes.steps")
    _food_spawned = Fields("episodes.total_food")
    _max_episode_steps = Setting("max_steps")
    force_coop = Setting("force_coop")
    penalty = Setting("penalty")
    sight = Fixed(lambda game: game.sight)
    field_size = Fixed(lambda game: (game.rows, game.cols))
    rows = Fixed(lambda game: game.rows)
    cols = Fixed(lambda game: game.cols)
    n_agents = Fixed(lambda game: game.num_seats)

    @classmethod
    def translate(cls, given: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
        given = super().translate(given, own)
        for name in LEVELS:
            if isinstance(levels := given.get(name), list | tuple | np.ndarray):
                if len(np.unique(levels)) != 1:
                    raise ValueError(f"Ocean has one {name} for all, not {describe(levels)}")
                given[name] = levels[0]
        size = own.get("field_size")
        resized = np.any(np.array(given.get("field_size", size), object) != size)
        if (resized or given.get("field_width")) and own.get("sight") is None:
            given.setdefault("sight", size)  # an id's sight is as large as its own field
        return given

    @property
    def players(self) -> tuple[Player, ...]:
        return tuple(Player(self._world, seat) for seat in range(self._world.game.num_seats))

    @property
    def field(self) -> NDArray[np.int32]:
        """The level of the food in each cell."""
        field = np.zeros(self.field_size, np.int32)
        for row, col, level in self._world.arrays["food"].tolist():
            field[row, col] += level
        return read_only(field)

    @field.setter
    def field(self, levels: Any) -> None:
        most = self._world.game.config.max_num_food
        field = numbers("field", levels, self.rows * self.cols).reshape(self.field_size)
        rows, cols = field.nonzero()
        if len(rows) > most:
            raise ValueError(f"field has {len(rows)} pieces of food, and max_num_food is {most}")
        food = np.pad([rows, cols, field[rows, cols]], [(0, 0), (0, most - len(rows))])
        self._world.assign(dict(zip(("food.row", "food.col", "food.level"), food, strict=True)))

    @property
    def game_over(self) -> bool:
        return bool(self._world.arrays["agents"]["terminated"].any())

    def get_valid_actions(self) -> list[tuple[Any, ...]]:
        """Each joint action in which everyone's has a chance to work."""
        from lbforaging.foraging.environment import Action as Theirs

        ground = np.pad(self.field, 1, constant_values=-1)
        choices = []
        for row, col in (player.position for player in self.players):
            beside = {move: ground[row + 1 + y, col + 1 + x] for move, (y, x) in MOVES.items()}
            free = [move for move, level in beside.items() if level == 0]
            loads = [Action.LOAD] * bool(max(beside.values()) > 0)
            choices.append([Theirs(action) for action in (Action.NONE, *free, *loads)])
        return list(itertools.product(*choices))
