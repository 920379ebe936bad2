"""The least that a feeder can pay: the rules as a linear programme, with perfect foresight."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.config import Argument, whole_number
from ocean_envs.core.extras import require
from ocean_envs.games.microgrid.rules import MicrogridRules


@dataclass(frozen=True)
class Plan:
    """For the rest of a billing period, and summed over the sites of the feeder."""

    #: ``[step, seat, 1]``, ready for ``step`` with ``control="power"``.
    actions: NDArray[np.float32]
    cost: float
    #: With idle batteries.
    idle_cost: float

    @property
    def saving(self) -> float:
        return self.idle_cost - self.cost


def best_plan(env: Any, world: int = 0, seconds: float = 60) -> Plan:
    """The best actions for every site of a world, from its present state on.

    It raises ``TimeoutError`` if the solver needs more than ``seconds``.
    """
    game = getattr(getattr(env, "unwrapped", None), "game", None)
    if getattr(game, "rules", None) is not MicrogridRules:
        raise TypeError(f"best_plan needs an environment of Microgrid, not {env}")
    arrays = env.unwrapped.arrays
    world = whole_number("world", world, 0, len(arrays["feeders"]) - 1)
    seconds = Argument("seconds", float, low=0).clean(seconds)
    if not arrays["agents"]["playing"][world].all():
        raise ValueError(f"world {world} has no episode running: reset it first")
    return plan_of(game, arrays, world, seconds)


def plan_of(game: Any, arrays: Any, world: int, seconds: float) -> Plan:
    feeder, sites, params = (arrays[name][world] for name in ("feeders", "sites", "params"))
    hours, rows = game.profiles.hours, slice(*feeder["start"] + [feeder["step"], game.length])
    series = [game.profiles.of_site(*each, rows) for each in zip(sites, params, strict=True)]
    load, solar, price, sell_price = np.stack(series, axis=-1)  # each [step, seat]
    net, most, peak_price = load - solar, params["max_power"], params["peak_price"][0]
    kept = 1 - params["self_discharge"] * hours / 24
    gained, spent = hours * params["charge_efficiency"], hours / params["discharge_efficiency"]
    most_bought, most_sold = np.maximum(most + net, 0), np.maximum(most - net, 0)

    lp = _Programme()
    charge = lp.variables(net.shape, high=most)
    discharge = lp.variables(net.shape, high=most, cost=hours * params["wear"])
    bought = lp.variables(net.shape, high=most_bought, cost=hours * price)
    sold = lp.variables(net.shape, high=most_sold, cost=-hours * sell_price)
    at_first = sites["charge"] * params["capacity"]
    first = lp.variables((1, len(sites)), low=at_first, high=at_first)
    stored = np.vstack([first, lp.variables(net.shape, high=params["capacity"])])
    rise = lp.variables((1,), cost=peak_price)

    lp.hold([(1, bought), (-1, sold), (-1, charge), (1, discharge)], net, net)
    lp.hold([(1, stored[1:]), (-kept, stored[:-1]), (-gained, charge), (spent, discharge)], 0, 0)
    drawn = [*((1, each) for each in bought.T), *((-1, each) for each in sold.T)]
    lp.hold([*drawn, (-1, rise)], -np.inf, feeder["peak"])
    # The rules never do both at once, and only at such prices would it pay.
    lp.only_one(bought, most_bought, sold, most_sold, where=sell_price > price)
    lp.only_one(charge, most, discharge, most, where=np.minimum(price, sell_price) < 0)
    values, cost = lp.solve(seconds)

    # Where both at once costs nothing, the one that stores the same costs no more.
    change = gained * values[charge] - spent * values[discharge]
    actions = np.clip(change / np.where(change > 0, gained, spent) / most, -1, 1)
    idle_cost = hours * (net * np.where(net > 0, price, sell_price)).sum()
    idle_cost += peak_price * (net.sum(axis=1) - feeder["idle_peak"]).max(initial=0)
    return Plan(actions[..., None].astype(np.float32), cost, float(idle_cost))


class _Programme:
    """Builds SciPy's matrices from arrays of variables, which are their numbers."""

    def __init__(self) -> None:
        self.columns = np.zeros((4, 0))  # the cost, low, high and wholeness of each variable
        self.limits = np.zeros((2, 0))
        self.entries: list[NDArray[Any]] = []

    def variables(
        self, shape: Any, cost: Any = 0, low: Any = 0, high: Any = np.inf, whole: bool = False
    ) -> NDArray[Any]:
        new = [np.broadcast_to(each, shape).ravel() for each in (cost, low, high, whole)]
        numbers = self.columns.shape[1] + np.arange(len(new[0]))
        self.columns = np.hstack([self.columns, new])
        return numbers.reshape(shape)

    def hold(self, terms: list[tuple[Any, NDArray[Any]]], low: Any, high: Any) -> None:
        """Keeps the sum of ``factor * variable`` from ``low`` to ``high``, entry by entry."""
        like = terms[0][1]
        rows = self.limits.shape[1] + np.arange(like.size).reshape(like.shape)
        for factor, variables in terms:
            self.entries.append(np.reshape(np.broadcast_arrays(factor, rows, variables), (3, -1)))
        new = [np.broadcast_to(each, like.shape).ravel() for each in (low, high)]
        self.limits = np.hstack([self.limits, new])

    def only_one(self, one: Any, most: Any, other: Any, other_most: Any, where: Any) -> None:
        if where.any():
            most, other_most = (np.broadcast_to(x, where.shape)[where] for x in (most, other_most))
            is_one = self.variables(most.shape, high=1, whole=True)
            self.hold([(1, one[where]), (-most, is_one)], -np.inf, 0)
            self.hold([(1, other[where]), (other_most, is_one)], -np.inf, other_most)

    def solve(self, seconds: float) -> tuple[NDArray[np.float64], float]:
        optimize, sparse = require("scipy.optimize", "data"), require("scipy.sparse", "data")
        cost, low, high, whole = self.columns
        factors, *places = np.hstack(self.entries)
        shape = self.limits.shape[1], len(cost)
        matrix = sparse.csr_matrix((factors, np.array(places, np.int32)), shape)
        result = optimize.milp(
            cost,
            integrality=whole,
            bounds=(low, high),
            constraints=optimize.LinearConstraint(matrix, *self.limits),
            options={"time_limit": seconds, "mip_rel_gap": 0},
        )
        if result.status == 1:
            raise TimeoutError(f"no plan was proved best in {seconds:g} s: give more seconds")
        if not result.success:
            raise ValueError(f"SciPy found no plan for these numbers: {result.message}")
        return result.x, float(result.fun)
