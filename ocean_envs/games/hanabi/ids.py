"""The ids of Hanabi. Full and Small are named as in the Hanabi Learning Environment."""

from typing import Any

IDS: dict[str, dict[str, Any]] = {
    "Ocean/Hanabi-Full-v0": {},
    **{f"Ocean/Hanabi-Full-{players}p-v0": {"num_players": players} for players in (3, 4, 5)},
    "Ocean/Hanabi-Small-v0": {
        "colors": 2,
        "hand_size": 2,
        "max_information_tokens": 3,
        "max_life_tokens": 1,
    },
}
