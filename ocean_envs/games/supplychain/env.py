"""SupplyChain: its sizes, spaces and keys. The rules are in rules.pyx and the looks in looks.py."""

from __future__ import annotations

import functools
import math
from collections.abc import Set
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core.config import arguments
from ocean_envs.core.game import Arrays, Game, expect
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.periods import Period
from ocean_envs.core.scene import Scene
from ocean_envs.core.spaces import state_box
from ocean_envs.games.supplychain.arguments import MOST_ORDER, USUAL_LEAD, SupplyChainConfig
from ocean_envs.games.supplychain.looks import draw
from ocean_envs.games.supplychain.network import Network, chain_of
from ocean_envs.games.supplychain.rules import (
    MOST_OWED,
    MOST_POINTS,
    MOST_UNITS,
    PARAMS,
    SEEN_OF_A_POINT,
    SEEN_OF_THE_SEASON,
    TERMS,
    Demand,
    SupplyChainRules,
)

ARGUMENTS = {argument.name: argument for argument in arguments(SupplyChainConfig)}
if lacking := sorted(set(PARAMS.names or ()) - set(ARGUMENTS)):
    raise ImportError(f"Params.{lacking[0]} needs an argument of that name in arguments.py")
TERM_ARGUMENTS = {name: ARGUMENTS[name] for name in TERMS.names or ()}
# The arguments that only some kinds of demand read.
READ_BY = {
    "demand_mean": {Demand.POISSON, Demand.NORMAL, Demand.SEASONAL},
    "demand_std": {Demand.NORMAL},
    "season_amplitude": {Demand.SEASONAL},
    "season_length": {Demand.SEASONAL},
    "demand_scale": {Demand.HISTORY},
}
ROUND_ORDERS = [lead * 10**zeros for zeros in range(1, 5) for lead in (2, 5, 10)]
KEY_AMOUNTS = {**{str(n): n for n in range(1, 10)}, "q": 10, "w": 12, "e": 15, "t": 20}
PASS_ON = Key("space", "as asked")


class SupplyChain(Game[SupplyChainConfig]):
    """Keep stock points supplied at the least cost. By default, one shop with lost sales.

    The points form a chain or a tree. The top one buys from a source that never runs out, and the
    shops at the bottom meet random demand. In a period every point orders, suppliers ship what
    they can and owe the rest, and the shops sell. A shipment arrives ``lead_time`` periods later,
    before that period's demand.

    The reward is minus the period's cost: of the stock that is left, of demand that went unmet,
    and of ordering. One agent runs the whole network, or each point has its own, which sees that
    point alone, as in the beer game. The score is minus the network's total cost.
    """

    title = "SupplyChain"
    config_class = SupplyChainConfig
    rules = SupplyChainRules
    agent_name = "manager"
    max_seats = MOST_POINTS
    rows_end_together = True
    fps = 4

    @classmethod
    def natural_agents(cls, config: SupplyChainConfig) -> int:
        return len(_network(config.network, 1))

    @classmethod
    def bots_needed(cls, config: SupplyChainConfig, num_agents: int) -> int:
        points = len(_network(config.network, 1))
        return max(points - num_agents, 0) if num_agents > 1 else 0

    def setup(self) -> None:
        config = self.config
        self.network = _network(config.network, self.num_seats)
        if self.num_seats not in (1, len(self.network)):
            raise ValueError(
                f"the network has {len(self.network)} points, so it takes one agent, or a seat for "
                f"each point, not num_agents={self.num_agents} and num_bots={self.num_bots}"
            )
        kind = config.demand or ("poisson" if config.data is None else "history")
        self.demand = Demand[kind.upper()]
        self._refuse_unread()
        self.history = self._history()
        self.max_lead_time = self._max_lead_time()
        self.max_order = config.max_order or self._enough_to_order()
        self.limits = {name: (each.low, each.high) for name, each in TERM_ARGUMENTS.items()}
        self.limits["lead_time"] = (0, self.max_lead_time)

        points = len(self.network) if self.num_seats == 1 else 1
        self.observation_space = self._space_of(points)
        if config.orders == "continuous":
            self.action_space = spaces.Box(-1, 1, (points,), np.float32)
        elif points > 1:
            self.action_space = spaces.MultiDiscrete([self.max_order + 1] * points)
        else:
            self.action_space = spaces.Discrete(self.max_order + 1)

        unit = max(self.max_order // (max(KEY_AMOUNTS.values()) * self.network.shops), 1)
        self.key_amounts = {f"order {n * unit}": n * unit for n in KEY_AMOUNTS.values()}
        amounts = map(Key, KEY_AMOUNTS, self.key_amounts)
        self.keys = Keys([*amounts, Key("0 x", "nothing"), PASS_ON], "turns")

    def _refuse_unread(self) -> None:
        """A value that the rules would never read is a mistake."""
        changed = {name for name, each in ARGUMENTS.items() if each.ranged and self._is_set(name)}
        for place in self.network.places:
            changed |= place.terms.keys()
            if place.tier and (names := sorted(place.terms.keys() & READ_BY.keys())):
                raise ValueError(f"network: {place.name} is no shop, so it has no {names[0]}")
        for name in sorted(changed & READ_BY.keys()):
            if self.demand not in READ_BY[name]:
                kinds = " or ".join(f'"{kind.name.lower()}"' for kind in sorted(READ_BY[name]))
                raise ValueError(f'{name} needs demand={kinds}, not "{self.demand.name.lower()}"')
        for name in ("upstream_holding", "backlog_cost"):
            if name in changed and len(self.network) == 1:
                raise ValueError(f"{name} needs a network of more than one point")

    def _is_set(self, name: str) -> bool:
        return getattr(self.config, name) != ARGUMENTS[name].default

    def _highest(self, name: str, point: int = 0) -> float:
        value = self.network.places[point].terms.get(name, getattr(self.config, name))
        return ARGUMENTS[name].limits(value)[1]

    def _history(self) -> list[NDArray[np.float64]]:
        """Each shop's column."""
        if self.config.data is None:
            return [np.zeros(1)]
        series, shops = self.config.data.series, self.network.names[: self.network.shops]
        names = series.numbered("demand")
        if len(names) != len(shops):
            raise ValueError(
                f"data has the columns {', '.join(names)}, but needs one for each shop of the "
                f"network: {', '.join(shops)}"
            )
        for name in names:
            values = series[name]
            wrong = {f"must be from 0 to {MOST_UNITS:,}": (values < 0) | (values > MOST_UNITS)}
            if self.config.orders == "whole":
                wrong['has a fraction, which needs orders="continuous"'] = values % 1 != 0
            for problem, rows in wrong.items():
                if rows.any():
                    row = rows.argmax()
                    raise ValueError(f"data: {name} {problem}, and is {values[row]} in row {row}")
        self.period = Period.of(series, self.config.start, self.config.end)
        self.time_limit = len(self.period.rows)
        return [series[name][self.period.rows] for name in names]

    def _max_lead_time(self) -> int:
        longest = int(max(self._highest("lead_time", i) for i in range(len(self.network))))
        room = self.config.max_lead_time or max(longest, USUAL_LEAD)
        if longest > room:
            raise ValueError(f"a lead_time of {longest} is above max_lead_time, which is {room}")
        return room

    def _enough_to_order(self) -> int:
        """Twice the shops' highest mean, and three deviations above it, as a round number."""
        total = 0.0
        for shop in range(self.network.shops):
            mean = self._highest("demand_mean", shop)
            if self.demand == Demand.SEASONAL:
                mean *= 1 + self._highest("season_amplitude")
            deviation = math.sqrt(mean)
            if self.demand == Demand.NORMAL:
                deviation = self._highest("demand_std", shop)
            elif self.period:  # from all rows, so that every period has the same actions
                series = self.period.series
                scaled = series[series.numbered("demand")[shop]] * self._highest("demand_scale")
                mean, deviation = scaled.mean(), scaled.std()
            total += max(2 * mean, mean + 3 * deviation)
        if total > MOST_ORDER:
            raise ValueError(
                f"this demand_mean or data needs orders of {total:,.0f}, above the limit of "
                f"{MOST_ORDER:,}: count in larger units, or give max_order"
            )
        enough = min(size for size in ROUND_ORDERS if size >= total)
        if self.config.orders == "continuous" and enough > ROUND_ORDERS[0]:
            # No space would show it, so it must not change with the demand.
            raise ValueError(
                f"continuous orders are shares of max_order, and this demand needs more than the "
                f"usual {ROUND_ORDERS[0]}: give max_order, such as {enough}"
            )
        return enough

    def _space_of(self, points: int) -> spaces.Box:
        values = points * (SEEN_OF_A_POINT + self.max_lead_time - 1)
        return state_box(np.float32, (values, [(0, MOST_OWED)]), (SEEN_OF_THE_SEASON, [(-1, 1)]))

    def make_state_space(self) -> spaces.Box:
        return self._space_of(len(self.network))

    def fixed_values(self) -> dict[str, float] | None:
        """What every world's ``params`` hold, or ``None`` if episodes draw anything."""
        values = {name: getattr(self.config, name) for name in PARAMS.names or ()}
        own = [value for place in self.network.places for value in place.terms.values()]
        if any(isinstance(value, tuple) for value in [*values.values(), *own]):
            return None
        return {name: ARGUMENTS[name].limits(value)[0] for name, value in values.items()}

    def agent_names(self) -> list[str]:
        if self.num_seats == 1:
            return super().agent_names()
        return [f"{self.network.names[seat]}_{seat}" for seat in range(self.num_agents)]

    def seat_teams(self) -> list[int]:
        return [0] * self.num_agents

    def scene(self, arrays: Arrays, world: int, seat: int) -> Scene:
        own = {name: array[world] for name, array in arrays.items()}
        return draw(self.network, own, self.max_order, seat if self.num_seats > 1 else None)

    def key_action(self, arrays: Arrays, world: int, seat: int, held: frozenset[str]) -> Any:
        """A key's amount is for one shop, so a supplier orders it for each shop below."""
        amount = max((self.key_amounts.get(label, 0) for label in held), default=0)
        points = range(len(self.network)) if self.num_seats == 1 else [seat]
        orders = np.array([amount * len(self.network.shops_under(i)) for i in points], float)
        if PASS_ON.label in held:
            orders = arrays["points"]["asked"][world, points]
        space, orders = self.action_space, np.minimum(orders, self.max_order)
        if self.config.orders == "continuous":
            orders = 2 * orders / self.max_order - 1
        return orders.astype(space.dtype).reshape(space.shape)[()]

    def complete_start(self, fields: dict[str, NDArray[Any]], given: Set[str]) -> None:
        """The points' terms were made of ``params`` already, so a change there would be lost."""
        for name in sorted(given):
            expect(not name.startswith("params."), f"a point's values in terms, not in {name}")

    def check_state(self, arrays: Arrays) -> None:
        lead_times = arrays["terms"]["lead_time"]
        expect(lead_times % 1 == 0, "whole numbers in terms.lead_time")
        beyond = np.arange(self.max_lead_time) + 1 >= lead_times[..., None]
        expect(arrays["transit"][beyond] == 0, "nothing in transit for a whole lead time or more")
        episodes = arrays["episodes"]
        expect(episodes["unserved"] <= episodes["demanded"], "no more unserved than demanded")


@functools.lru_cache(maxsize=64)
def _network(text: str | None, seats: int) -> Network:
    return Network(chain_of(seats) if text is None else text, TERM_ARGUMENTS)
