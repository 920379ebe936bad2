"""SupplyChain's arguments."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from ocean_envs.core.config import Config, IntRange, Range, arg, check_choices
from ocean_envs.core.series import Data
from ocean_envs.games.supplychain.rules import MOST_LEAD, MOST_UNITS, Demand, RewardType, Unmet

MOST_ORDER = 100_000
USUAL_LEAD = 8  # observations have room for this, so that `configure` can change the lead time

# The limits of each kind of number. A world draws it once, for all its seats.
UNITS: dict[str, Any] = {"low": 0, "high": MOST_UNITS, "shared": True}
COST: dict[str, Any] = UNITS | {"high": 1_000_000}
MEAN: dict[str, Any] = UNITS | {"high": 10_000}
SHARE: dict[str, Any] = UNITS | {"high": 1}


class History(Data):
    columns = ("demand",)


@dataclass(frozen=True)
class SupplyChainConfig(Config):
    network: str | None = arg(
        None, '"single", "beer", "tree" or links; None is a chain with a point for each seat'
    )
    lead_time: IntRange = arg(
        2, "periods from shipping to arrival", low=0, high=MOST_LEAD, shared=True
    )
    demand: Literal["poisson", "normal", "seasonal", "history"] | None = arg(
        None, 'None is "history" with `data`, and else "poisson"'
    )
    demand_mean: Range = arg(5.0, "of a shop in a period", **MEAN)
    demand_std: Range = arg(1.0, "the standard deviation of normal demand", **MEAN)
    season_amplitude: Range = arg(0.5, "the share by which a seasonal mean swings", **SHARE)
    season_length: Range = arg(
        52.0, "periods in a cycle of seasonal demand", low=2, high=10_000, shared=True
    )
    data: History | None = arg(None, "your history: a column `demand`, or one for each shop")
    random_start: bool = arg(True, "whether the history starts at a random row, or at its first")
    demand_scale: Range = arg(1.0, "multiplies the history", low=0, high=100, shared=True)
    unmet: Literal["lost", "backordered"] = arg(
        "lost", "what becomes of demand that a shop cannot meet", shared=True
    )
    holding_cost: Range = arg(1.0, "for a unit left in a shop after a period", **COST)
    upstream_holding: Range = arg(0.5, "multiplies that for each tier above the shops", **SHARE)
    shortage_cost: Range = arg(4.0, "for a unit lost, or backordered for a period", **COST)
    backlog_cost: Range = arg(0.0, "for a unit owed to another point for a period", **COST)
    order_cost: Range = arg(0.0, "for placing an order of any size", **COST)
    unit_cost: Range = arg(0.0, "for each unit ordered", **COST)
    capacity: IntRange = arg(MOST_UNITS, "the most that a point keeps after a period", **UNITS)
    overflow_cost: Range = arg(5.0, "for each unit beyond that, which is written off", **COST)
    throughput: IntRange = arg(MOST_UNITS, "the most shipped to a point in a period", **UNITS)
    initial_stock: IntRange = arg(10, "of each point, with nothing on the road", **UNITS)
    reward_type: Literal["global", "individual"] = arg(
        "global", "whether each of several agents pays for all points or its own", shared=True
    )
    orders: Literal["whole", "continuous"] = arg("whole", "whether goods come in whole units")
    max_order: int | None = arg(
        None, "the largest order; None is 20, or more for more demand", low=1, high=MOST_ORDER
    )
    max_lead_time: int | None = arg(
        None,
        f"what observations have room for; None is {USUAL_LEAD}, or the longest if that is more",
        low=1,
        high=MOST_LEAD,
    )
    start: str | None = arg(None, "use the data from this date on; with no dates, from this row")
    end: str | None = arg(None, "use the data before this date or row")

    def check(self) -> None:
        if self.data is None and (self.start, self.end) != (None, None):
            raise ValueError("start and end need data")
        if self.demand == "history" and self.data is None:
            raise ValueError('demand="history" needs data')
        if not self.random_start and self.data is None:
            raise ValueError("random_start=False needs data")
        if self.demand not in (None, "history") and self.data is not None:
            raise ValueError(f'data is the history of demand, so demand cannot be "{self.demand}"')


check_choices(SupplyChainConfig, demand=Demand, unmet=Unmet, reward_type=RewardType)
