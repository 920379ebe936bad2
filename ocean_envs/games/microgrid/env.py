"""Microgrid: its arguments, spaces and keys. The rules are in rules.pyx."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from ocean_envs.core.config import Config, Range, arg, check_choices
from ocean_envs.core.game import Arrays, Game
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.periods import Period
from ocean_envs.core.scene import Scene
from ocean_envs.games.microgrid.looks import View, draw
from ocean_envs.games.microgrid.planner import plan_of
from ocean_envs.games.microgrid.profiles import Readings, generated, profiles_of
from ocean_envs.games.microgrid.rules import (
    MicrogridRules,
    Mode,
    Reward,
    observation_space,
    state_space,
)

KEY_MODES = {"charge": Mode.RAISE, "discharge": Mode.SELL, "follow the load": Mode.COVER}


@dataclass(frozen=True)
class MicrogridConfig(Config):
    data: Readings | None = arg(None, "time, load, solar and price; None generates them")
    start: str | None = arg(None, "use the data from this date on, such as 2022-07-01")
    end: str | None = arg(None, "use the data before this date")
    days: int = arg(7, "in a billing period, which is an episode", low=1, high=366)
    horizon: int = arg(24, "steps in a forecast", low=1, high=1440)
    random_start: bool = arg(True, "draw the first row and site; else take the first", shared=True)
    reward: Literal["cost", "saving", "shaped"] = arg(
        "cost", "minus a step's cost, its saving against idle batteries, or that with early credit"
    )
    capacity: Range = arg(10.0, "of the battery, in kWh", low=0.001, high=1_000_000)
    max_power: Range = arg(5.0, "of the battery, in or out, in kW", low=0.001, high=1_000_000)
    charge_efficiency: Range = arg(0.95, "the share that is stored", low=0.1, high=1)
    discharge_efficiency: Range = arg(0.95, "the share that comes out", low=0.1, high=1)
    self_discharge: Range = arg(0.002, "the share of its charge that leaks in a day", low=0, high=1)
    wear: Range = arg(0.02, "the cost of each kWh that the battery gives", low=0, high=1_000_000)
    initial_charge: Range = arg(0.0, "as a share of the capacity", low=0, high=1)
    load_scale: Range = arg(1.0, "multiplies the data's load", low=0, high=1000)
    solar_scale: Range = arg(1.0, "multiplies the data's solar power", low=0, high=1000)
    price_scale: Range = arg(1.0, "multiplies the data's prices", low=0, high=1000, shared=True)
    sell_price: Range = arg(
        0.05,
        "of a kWh, if the data has no such column",
        low=-1_000_000,
        high=1_000_000,
        shared=True,
    )
    peak_price: Range = arg(
        2.5, "for each kW of the billing period's peak", low=0, high=1_000_000, shared=True
    )
    load_noise: Range = arg(0.2, "its forecast's relative standard error", low=0, high=1)
    solar_noise: Range = arg(0.2, "the same for solar power", low=0, high=1)
    price_noise: Range = arg(0.05, "the same for prices; 0 is a known tariff", low=0, high=1)
    control: Literal["power", "mode"] = arg(
        "power", "an action is the battery's power, or one of an inverter's modes"
    )


class Microgrid(Game[MicrogridConfig]):
    """Run a battery beside solar panels and a load, for the lowest electricity bill.

    In each step, an hour by default, a site charges its battery (up to 1) or discharges it (down
    to -1). The grid makes up the difference: the site buys at one price and sells at another. The
    battery loses energy and wears, and the highest power drawn in a billing period has a price
    too. A site measures the present step, and has noisy forecasts of those to come.

    Several sites share a feeder. Each pays for its own energy, and the peak is that of their sum.
    An episode is one billing period. The reward is minus a step's cost, and the score is the saving
    against idle batteries.
    """

    title = "Microgrid"
    config_class = MicrogridConfig
    rules = MicrogridRules
    agent_name = "site"
    max_seats = 1024
    rows_end_together = True
    fps = 4
    keys = Keys(
        [Key("up w", "charge"), Key("down s", "discharge"), Key("space", "follow the load")],
        mode="held",
    )

    @classmethod
    def natural_agents(cls, config: MicrogridConfig) -> int:
        return 3

    def setup(self) -> None:
        config = self.config
        series = generated() if config.data is None else config.data.series
        self.profiles = profiles = profiles_of(series, config.start, config.end, config.horizon)
        #: The steps in a billing period.
        self.length = config.days * profiles.steps_a_day
        if self.length > len(profiles.series):
            raise ValueError(
                f"days={config.days} needs {self.length:,} rows, and {series.source} has "
                f"{len(profiles.series):,} from start={config.start!r} to end={config.end!r}"
            )
        if profiles.has_sell_price and config.sell_price != MicrogridConfig.sell_price:
            raise ValueError("the data has a column sell_price, so leave that argument out")
        if config.data is not None:
            self.period = Period.of(series, config.start, config.end, self.length)
        self.observation_space = observation_space(profiles.columns.shape[1] * config.horizon)
        if config.control == "mode":
            self.action_space = spaces.Discrete(len(Mode))
        else:
            self.action_space = spaces.Box(-1, 1, (1,), np.float32)

    def settings_for_data(self) -> dict[str, Any]:
        hours = self.profiles.hours
        # Other seasons have more sun or less, and a few months are soon learned by heart.
        varied = {"load_scale": (0.8, 1.2), "solar_scale": (0.6, 1.4)}
        return {
            "env_args": {"control": "mode", "reward": "shaped", **varied},
            "eval_args": {"reward": "saving", **dict.fromkeys(varied, 1.0)},
            "eval_envs": 64,  # the bound takes a linear programme for each
            "eval_steps": self.length,
            "eval_limit": max(self.length, 10_000),
            "num_envs": 128,
            "rollout_steps": 96,
            "minibatch_size": 2048,
            "entropy_coef": 0.04,  # with less, it can give charging up before the critic values it
            # Whatever the rows' step, these look as many hours ahead.
            "gamma": round(0.98**hours, 6),
            "gae_lambda": round(0.7**hours, 6),
        }

    def bound(self, arrays: Arrays, world: int, steps: int, seconds: float) -> float | None:
        if self.num_bots or steps < self.length:  # a plan is for every battery and a whole period
            return None
        return plan_of(self, arrays, world, seconds).saving / self.num_seats

    def make_state_space(self) -> spaces.Box:
        return state_space(self.num_seats)

    def seat_teams(self) -> list[int]:
        return [0] * self.num_agents

    def key_action(self, arrays: Arrays, world: int, seat: int, held: frozenset[str]) -> Any:
        if self.config.control == "mode":
            return next((mode for label, mode in KEY_MODES.items() if label in held), Mode.IDLE)
        share = 0.5 * (("charge" in held) - ("discharge" in held))
        if "follow the load" in held:
            view = View(self.profiles, arrays, world, seat)
            share += (view.solar[view.now] - view.load[view.now]) / view.params["max_power"]
        return np.clip([share], -1, 1).astype(np.float32)

    def scene(self, arrays: Arrays, world: int, seat: int) -> Scene:
        return draw(View(self.profiles, arrays, world, seat), self.length)


check_choices(MicrogridConfig, reward=Reward)
