"""The arguments and attributes of JaxMARL's Overcooked."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ocean_envs.core.imitation import Fixed, Imitation, Setting

_LETTERS = {
    "wall": "W",
    "goal": "X",
    "plate_pile": "B",
    "onion_pile": "O",
    "pot": "P",
    "agent": "A",
}


class Original(Imitation):
    limit = "max_steps"

    max_steps = Setting("max_steps")
    height = Fixed(lambda game: game.kitchen.shape[0])
    width = Fixed(lambda game: game.kitchen.shape[1])
    obs_shape = Fixed(lambda game: game.observation_space.shape)
    num_actions = Fixed(lambda game: int(game.action_space.n))

    @classmethod
    def translate(cls, given: dict[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
        given = super().translate(given, own)
        if isinstance(layout := given.get("layout"), Mapping):
            try:
                cells = np.full((layout["height"], layout["width"]), ".")
                for name, letter in _LETTERS.items():
                    cells.flat[np.asarray(layout[f"{name}_idx"], int)] = letter
            except (LookupError, TypeError) as error:
                raise ValueError(f"layout is not one of JaxMARL's: {error!r}") from None
            given["layout"] = "\n".join(map("".join, cells))
        return given
