"""An open world of gathering, crafting and monsters, after Crafter (Hafner, 2021)."""

from ocean_envs.games.survival import rules  # noqa: F401 (creatures.pxi fills tables.SPECIES)
from ocean_envs.games.survival.score import ACHIEVEMENT_NAMES, crafter_score

__all__ = ["ACHIEVEMENT_NAMES", "crafter_score"]
