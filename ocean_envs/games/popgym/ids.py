"""The ids of POPGym: each task, with what its easy, medium and hard levels give it."""

from typing import Any

_POLE = {"max_episode_length": (200, 400, 600)}
_NOISE = {"noise_sigma": (0.1, 0.2, 0.3)}
_TASKS: dict[str, tuple[str, dict[str, tuple[Any, Any, Any]]]] = {
    "RepeatPrevious": ("repeat_previous", {"num_decks": (1, 2, 3), "k": (4, 32, 64)}),
    "RepeatFirst": ("repeat_first", {"num_decks": (1, 8, 16)}),
    "Autoencode": ("autoencode", {"num_decks": (1, 2, 3)}),
    "CountRecall": (
        "count_recall",
        {"num_decks": (1, 2, 4), "deck_type": ("colors", "suits", "ranks")},
    ),
    "HigherLower": ("higher_lower", {"num_decks": (1, 2, 3)}),
    "Concentration": (
        "concentration",
        {"num_decks": (1, 2, 1), "deck_type": ("colors", "colors", "ranks")},
    ),
    "Battleship": ("battleship", {"board_size": (8, 10, 12)}),
    "MineSweeper": ("minesweeper", {"board_size": (4, 6, 8), "num_mines": (2, 6, 10)}),
    "MultiarmedBandit": (
        "bandit",
        {"num_bandits": (10, 20, 30), "max_episode_length": (200, 400, 600)},
    ),
    "PositionOnlyCartPole": ("cart_positions", _POLE),
    "NoisyPositionOnlyCartPole": ("cart_positions", _NOISE),
    "VelocityOnlyCartpole": ("cart_velocities", _POLE),
    "PositionOnlyPendulum": ("pendulum", {"max_episode_length": (200, 150, 100)}),
    "NoisyPositionOnlyPendulum": ("pendulum", _NOISE),
}

IDS = {
    f"Ocean/popgym-{name}{level}-v0": {"task": task} | {k: v[index] for k, v in given.items()}
    for name, (task, given) in _TASKS.items()
    for index, level in enumerate(("Easy", "Medium", "Hard"))
}
