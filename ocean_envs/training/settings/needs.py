"""What each setting needs of the game and of the other settings, to have any effect."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import torch
from gymnasium import spaces

from ocean_envs.evaluation.envs import ocean_game, one_world

from .config import Config

#: The settings of Ocean's own encoders.
FIRST_LAYER = (
    "num_tiles", "tile_features", "tile_pairs", "tile_tables", "scalars", "sparse", "conv",
    "pixel_pool",
)  # fmt: skip
MOST_TILE_CODES = 32  # integer observations with no more values than this count as tiles
NARROWEST_HALVED = 64  # a CPU gains from bfloat16 only where a layer is this wide on both sides


def is_image(space: Any) -> bool:
    return len(space.shape) == 3 and bool((space.high == 255).all())


def unused(config: Config, names: Iterable[str]) -> dict[str, str]:
    """Those of these settings that would change nothing in this run, with what each needs."""
    names, layers = list(names), list(pairwise(config.hidden))
    needs: dict[str, tuple[Any, str]] = {
        "league_every": (config.league, "a league"),
        "league_size": (config.league, "a league"),
        "residual": (any(a == b for a, b in layers), "two equal widths in a row in hidden"),
        "activation": (config.hidden, "a width in hidden"),
        "async_step": (config.groups != 1, "at least two groups"),
    }
    if {"log_std", "precision", "opening", *FIRST_LAYER}.intersection(names):
        with one_world(config) as envs:
            needs |= _of_the_game(config, envs, layers)
    return {name: needs[name][1] for name in names if name in needs and not needs[name][0]}


def _of_the_game(config: Config, envs: Any, layers: list[Any]) -> dict[str, tuple[Any, str]]:
    seen = envs.single_observation_space
    box, code = isinstance(seen, spaces.Box), isinstance(seen, spaces.Discrete)
    image = box and is_image(seen)
    whole = box and seen.dtype.kind in "iu" and seen.low.min() >= 0
    size, tiles = math.prod(seen.shape or ()), config.num_tiles
    if tiles is None:
        asked = config.tile_features or config.tile_tables or config.tile_pairs
        tiles = size if whole and (asked or seen.high.max() < MOST_TILE_CODES) else 0
    flat = not (image or config.sparse)
    tile_codes = code or (box and flat and tiles), "observations that are tile codes"
    needs = {
        "num_tiles": (box and flat, "observations that are a Box and no image"),
        "tile_features": tile_codes,
        "tile_tables": tile_codes,
        "tile_pairs": (whole and flat, "a board of tile codes"),
        "scalars": (flat and not code and tiles < size, "observations that are not tile codes"),
        "sparse": (box and seen.low.itemsize == 1, "observations of bytes or bits"),
        "conv": (image and not config.sparse, "observations that are images, and no sparse"),
        "pixel_pool": (image, "observations that are images"),
    }
    halves = config.encoder or needs["conv"][0] or config.recurrent == "gru"
    halves = halves or any(min(pair) >= NARROWEST_HALVED for pair in layers)
    halves = halves or config.device not in ("cpu", None if torch.cuda.is_available() else "auto")
    if config.encoder:
        needs = dict.fromkeys(needs, (False, f"Ocean's own encoder, not {config.encoder}"))
    turns = ocean_game(config.env_id) and envs.unwrapped.game.takes_turns
    return needs | {
        "log_std": (isinstance(envs.single_action_space, spaces.Box), "continuous actions"),
        "opening": (turns, "a game with turns"),
        "precision": (
            halves or config.precision != "bfloat16",
            f"a GPU, or two widths of {NARROWEST_HALVED} or more in a row in hidden, for bfloat16",
        ),
    }
