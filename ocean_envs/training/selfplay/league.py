"""A run's past versions, and how well each does against the present one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.settings.config import Config

LEAST_CHANCE = 0.05  # a version that never wins is drawn as if it won this often
REMEMBERED_GAMES = 200  # the weight of a version's record, against its latest games


@dataclass(eq=False)
class Version:
    steps: int
    #: Of each policy, by its name.
    weights: dict[str, dict[str, Tensor]]
    #: The share of its recent games that it won, with a draw as half.
    wins: float = 0.5

    def note(self, points: float, games: float) -> None:
        self.wins += (points - games * self.wins) / (games + REMEMBERED_GAMES)


class League:
    def __init__(self) -> None:
        self.versions: list[Version] = []
        self.updates = 0  # since the last version joined

    def advance(self, config: Config, steps: int, policies: dict[str, Policy]) -> None:
        """Counts an update, and adds the present when it is due. The weakest make room."""
        self.updates += 1
        if self.versions and self.updates < config.league_every:
            return
        while len(self.versions) >= config.league_size:
            self.versions.remove(min(self.versions, key=lambda version: version.wins))
        weights = {
            name: {key: value.to("cpu", copy=True) for key, value in policy.state_dict().items()}
            for name, policy in policies.items()
        }
        self.versions.append(Version(steps, weights))
        self.updates = 0

    def chances(self) -> np.ndarray:
        odds = np.maximum([version.wins for version in self.versions], LEAST_CHANCE) ** 2
        return odds / odds.sum()

    def draw(self, rng: np.random.Generator) -> Version:
        return self.versions[rng.choice(len(self.versions), p=self.chances())]

    def state_dict(self) -> dict[str, Any]:
        return {"updates": self.updates, "versions": [vars(each) for each in self.versions]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.updates = state["updates"]
        self.versions = [Version(**each) for each in state["versions"]]
