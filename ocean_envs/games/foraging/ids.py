"""The ids of Foraging: all of the lbforaging package, and a few more from papers."""

from __future__ import annotations

import itertools

# The side of the field, players, food, sight (None for all of the field), and force_coop.
_TASKS = [
    (8, 2, 2, None, True),
    *itertools.product(range(5, 20), range(2, 10), range(1, 5), (None, 2), (False, True)),
    (10, 3, 5, None, False),
    (15, 3, 5, None, False),
    (15, 4, 5, None, False),
    (11, 3, 2, 4, True),
    (20, 5, 3, 7, True),
    (25, 8, 5, 8, True),
    (30, 7, 4, 7, True),
]

IDS = {
    f"Ocean/Foraging{f'-{sight}s' if sight else ''}-{side}x{side}-{players}p-{food}f"
    f"{'-coop' * coop}-v3": {
        "field_size": side,
        "num_players": players,
        "max_num_food": food,
        "sight": sight,
        "force_coop": coop,
    }
    for side, players, food, sight, coop in _TASKS
}
