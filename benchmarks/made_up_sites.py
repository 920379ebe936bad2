"""A year of a made-up home, office and factory, as a meter would log them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.series import Series, read_series

Rows = NDArray[Any]

DAYS, AN_HOUR = 364, 12  # everything is made by five minutes, and coarser rows are means of those
TIME = np.datetime64("2024-01-01T00:00") + 5 * np.arange(DAYS * 24 * AN_HOUR)  # from a Monday
DAY, HOUR = np.divmod(np.arange(len(TIME)) / AN_HOUR, 24)
WORKDAY, SUMMER = DAY % 7 < 5, -np.cos(2 * np.pi * (DAY + 10) / 365)
BATTERIES = {
    "home": {"capacity": 10, "max_power": 5},
    "office": {"capacity": 150, "max_power": 60},
    "factory": {"capacity": 3000, "max_power": 1500},
}


def site(kind: str, minutes: int, seed: int) -> dict[str, Any]:
    """Microgrid's arguments for a site. The seed draws its habits as well as its weather."""
    made = {"home": _home, "office": _office, "factory": _factory}[kind]
    load, panels, price = made(rng := np.random.default_rng(seed))
    columns = {"load": load, "solar": panels * _sun(rng), "price": price}
    return {"data": _logged(columns, minutes // 5)} | BATTERIES[kind]


def _logged(columns: dict[str, Rows], merged: int) -> Series:
    means = {name: values.reshape(-1, merged).mean(1) for name, values in columns.items()}
    return read_series(means | {"time": TIME[::merged]})


def _home(rng: np.random.Generator) -> tuple[Rows, float, Rows]:
    """A low load with kettles and ovens on top, and a tariff of three fixed prices."""
    awake = _bump(rng.uniform(6.5, 8), 1) + 2 * _bump(rng.uniform(18, 20), 2)
    awake += ~WORKDAY * _bump(13, 3)
    load = (0.25 + 0.4 * awake) * (1 - 0.2 * SUMMER) * np.exp(0.25 * _drift(rng, 2))
    load += 2 * _runs(rng, 0.3 * awake, minutes=5) + 2.5 * _runs(rng, 0.06 * awake, minutes=45)
    price = np.select([HOUR < 6, (HOUR >= 17) & (HOUR < 21)], [0.16, 0.42], 0.28)
    return load, rng.uniform(3, 6), price


def _office(rng: np.random.Generator) -> tuple[Rows, float, Rows]:
    """Working hours, cooling on summer afternoons, and a day and a night price."""
    is_open = WORKDAY & (np.abs(HOUR - rng.uniform(12, 13.5)) < 5)
    cooling = np.maximum(SUMMER + 0.4 * _drift(rng, 72), 0) * _bump(15, 3)
    load = (25 + is_open * (55 + 30 * cooling + 15 * _bump(9, 1))) * np.exp(0.08 * _drift(rng, 0.5))
    return load, rng.uniform(40, 100), np.where((HOUR >= 7) & (HOUR < 20), 0.27, 0.17)


def _factory(rng: np.random.Generator) -> tuple[Rows, float, Rows]:
    """Two shifts, a furnace that fires in batches, and the hourly prices of a market."""
    shifts = WORKDAY & (HOUR >= 6) & (HOUR < 22)
    load = (600 + rng.uniform(1200, 1800) * shifts) * np.exp(0.06 * _drift(rng, 1))
    load += 700 * np.minimum(_runs(rng, 0.15 * shifts, minutes=40), 1)
    rush = (0.06 * _bump(8, 1.5) + 0.1 * _bump(19, 2)) * np.exp(0.4 * _drift(rng, 24))
    price = 0.12 + rush * (0.5 + 0.5 * WORKDAY) - 0.02 * (1 + SUMMER) * _bump(13, 2)
    price = np.maximum(price + 0.02 * _drift(rng, 12), 0.06)
    return load, rng.uniform(500, 1200), price[::AN_HOUR].repeat(AN_HOUR)


def _sun(rng: np.random.Generator) -> Rows:
    """As a share of the panels' power, under weather that lasts days and clouds that pass."""
    height = np.cos(np.pi * np.clip((HOUR - 12.5) / (12 + 4 * SUMMER), -0.5, 0.5))
    clearness = np.clip(0.65 + 0.25 * _drift(rng, 36) + 0.12 * _drift(rng, 0.3), 0.1, 1)
    return (0.65 + 0.3 * SUMMER) * height * clearness


def _bump(hour: float, width: float) -> Rows:
    return np.exp(-0.5 * ((HOUR - hour) / width) ** 2)


def _drift(rng: np.random.Generator, hours: float) -> Rows:
    """Noise of variance 1 that takes about so long to change."""
    weights = np.exp(-np.arange(5 * hours * AN_HOUR) / (hours * AN_HOUR))
    noise = rng.normal(size=len(TIME) + len(weights) - 1)
    return np.convolve(noise, weights / np.linalg.norm(weights), "valid")


def _runs(rng: np.random.Generator, starts_an_hour: Rows, minutes: int) -> Rows:
    """How many machines are running, if each runs for so long."""
    starts = rng.random(len(TIME)) < starts_an_hour / AN_HOUR
    return np.convolve(starts, np.ones(minutes // 5))[: len(TIME)]
