"""The arguments and attributes of JaxMARL's HeuristicEnemySMAX."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ocean_envs.core.config import describe, whole_number
from ocean_envs.core.imitation import Fixed, Imitation, read_only
from ocean_envs.games.smax.rules import MOST_UNITS, TICKS, UNITS

_GENERATED = ("smacv2_position_generation", "smacv2_unit_type_generation")


def _column(index: int) -> Fixed:
    return Fixed(read_only([row[index] for row in UNITS.values()], np.float32))


class Original(Imitation):
    fixed = {  # noqa: RUF012
        "observation_type": "unit_list",
        "action_type": "discrete",
        "world_steps_per_env_step": TICKS,
        "time_per_step": 1 / 16,
    }
    limit = "max_steps"

    num_allies = Fixed(lambda game: game.num_seats)
    num_enemies = Fixed(lambda game: len(game.config.enemies))
    unit_type_names = Fixed(tuple(row[0] for row in UNITS.values()))
    unit_type_velocities, unit_type_attacks, unit_type_attack_ranges = map(_column, (1, 2, 3))
    unit_type_sight_ranges, unit_type_radiuses, unit_type_health = map(_column, (4, 5, 6))
    unit_type_weapon_cooldowns = _column(7)

    @classmethod
    def translate(cls, given: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
        given = super().translate(given, own)
        sides: dict[str, Any] = {
            side: "m" * whole_number(f"num_{side}", given.pop(f"num_{side}"), 1, MOST_UNITS // 2)
            for side in ("allies", "enemies")
            if f"num_{side}" in given
        }
        if (scenario := given.pop("scenario", None)) is None:
            return sides | given
        try:
            letters = "".join([*UNITS][kind] for kind in np.asarray(scenario.unit_types))
            sides = {name: getattr(scenario, name) for name in _GENERATED}
            count = scenario.num_allies
        except (AttributeError, LookupError, TypeError):
            raise ValueError(
                f"scenario must be JaxMARL's, not {describe(scenario)}. Each name has an id"
            ) from None
        return sides | {"allies": letters[:count], "enemies": letters[count:]} | given
