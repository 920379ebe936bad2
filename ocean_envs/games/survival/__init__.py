"""An open world of gathering, crafting and monsters, after Crafter (Hafner, 2021)."""

from ocean_envs.games.survival.score import ACHIEVEMENT_NAMES, crafter_score

__all__ = ["ACHIEVEMENT_NAMES", "crafter_score"]
