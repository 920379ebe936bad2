"""Microgrid's rule and a trained run beside the best possible bill, with a plot of the dispatch.

    python examples/dispatch.py runs/a --plot week.png

Each plays every whole billing period of every site in the run's held-out data, with the same
forecasts.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from ocean_envs.cli import run_command
from ocean_envs.core.extras import require
from ocean_envs.files import check_writable, replacing
from ocean_envs.games.microgrid.planner import best_plan

ID = "Ocean/Microgrid-v0"
COLORS = {"rule": "tab:brown", "policy": "tab:green", "bound": "black"}


@dataclass(frozen=True)
class Record:
    """How one player did in each world."""

    cost: np.ndarray
    saving: np.ndarray
    sites: np.ndarray  # [step, world]: the first site, after each step


class Periods:
    """A world for each billing period and each site."""

    def __init__(self, seed: int = 0, **arguments: Any) -> None:
        arguments |= {"max_episode_steps": -1}
        agents = arguments.get("num_agents") or 1
        self.game = game = gym.make_vec(ID, agents, **arguments).unwrapped.game  # type: ignore[attr-defined]
        profiles, periods = len(game.profiles.columns), len(game.profiles.series) // game.length
        period, first = np.indices((periods, profiles)).reshape(2, -1)
        self.seed, self.state = seed, {"feeders.start": period * game.length}
        self.state["sites.profile"] = (first[:, None] + np.arange(game.num_seats)) % profiles
        self.envs: Any = gym.make_vec(ID, len(first) * agents, **arguments).unwrapped
        self.arguments = arguments

    def reset(self) -> Any:
        return self.envs.reset(seed=self.seed, options={"state": self.state})

    def play(self, policy: Any) -> Record:
        observations, info = self.reset()
        sites, arrays = [], self.envs.arrays
        for step in range(self.game.length):
            first = np.full(self.envs.num_envs, step == 0)
            observations, *_, info = self.envs.step(policy(observations, info, first))
            sites.append(arrays["sites"][:, 0].copy())
        return Record(arrays["cost"].sum(1), arrays["agents"]["score"].sum(1), np.array(sites))

    def play_bound(self) -> Record:
        """Replays each world's plan, and checks that it costs what the programme says."""
        if self.game.num_bots:
            raise ValueError("a plan moves every site, so num_bots must be 0")
        exact = Periods(self.seed, **self.arguments | {"control": "power"})
        exact.reset()
        plans = [best_plan(exact.envs, world) for world in range(len(self.state["feeders.start"]))]
        actions = iter(np.concatenate([plan.actions for plan in plans], axis=1))
        record = exact.play(lambda *_: next(actions))
        promised = np.array([plan.cost for plan in plans])
        self.replay_error = float(np.abs(record.cost - promised).max())
        if self.replay_error > 1e-4 * max(np.abs(promised).max(), record.saving.max(), 1):
            raise ValueError(f"planner.py and the rules differ, by {self.replay_error:g} in a bill")
        return record

    def compare(self, policy: Any = None) -> dict[str, Record]:
        records = {"rule": self.play(lambda *_: self.envs.bot_actions())}
        records |= {} if policy is None else {"policy": self.play(policy)}
        return records | {"bound": self.play_bound()}


def summary(records: dict[str, Record]) -> dict[str, dict[str, float]]:
    """Each player's mean bill and saving, and its share of all that the bound saves."""
    most = float(records["bound"].saving.mean())
    means = {name: (each.cost.mean(), each.saving.mean()) for name, each in records.items()}
    means = {"idle": (means["bound"][0] + most, 0.0)} | means
    return {
        name: {"bill": float(bill), "saving": float(saving), "share": float(saving) / (most or 1)}
        for name, (bill, saving) in means.items()
    }


def show(figures: dict[str, dict[str, float]]) -> None:
    print(f"{'':8}{'bill':>10}{'saving':>10}{'of the bound':>14}")
    for name, each in figures.items():
        print("{:8}{bill:10.2f}{saving:10.2f}{share:14.1%}".format(name, **each))


def plot(periods: Periods, records: dict[str, Record], path: Path) -> None:
    """The period in which the policy, or else the rule, gets its median share of the bound."""
    name = "policy" if "policy" in records else "rule"
    shares = records[name].saving / np.maximum(records["bound"].saving, 1e-9)
    world, game = np.argsort(shares)[len(shares) // 2], periods.game
    start, sites = periods.state["feeders.start"][world], records[name].sites[:, world]
    params, rows = periods.envs.arrays["params"][world, 0], slice(start, start + game.length)
    load, solar, price, _ = game.profiles.of_site(sites[0], params, rows)
    edges = game.profiles.time[start] + np.arange(game.length + 1) * game.profiles.series.step
    grid = load - solar + sites["power"]

    figure = require("matplotlib.figure", "train").Figure((11, 6.5), layout="constrained")
    power, charge, prices = figure.subplots(3, sharex=True, height_ratios=(3, 1.4, 0.8))
    power.stairs(solar, edges, fill=True, color="gold", alpha=0.5, label="solar")
    power.stairs(sites["power"], edges, fill=True, color="tab:green", alpha=0.5, label="charging")
    power.stairs(load, edges, color="tab:orange", label="load")
    power.stairs(grid, edges, color="tab:blue", linewidth=1.5, label="from the grid")
    power.axhline(grid.max(), color="tab:red", linestyle="--", linewidth=1, label="peak")
    power.axhline((load - solar).max(), color="grey", linestyle=":", label="peak if idle")
    for player, record in records.items():
        levels = 100 * np.append(params["initial_charge"], record.sites["charge"][:, world])
        label = f"{player}: saves {record.saving[world]:.2f}"
        charge.plot(edges, levels, color=COLORS[player], linewidth=1.2, label=label)
    prices.stairs(price, edges, baseline=None, color="tab:purple")
    for axes, label in zip(figure.axes, ("kW", "charge, %", "price of a kWh"), strict=True):
        axes.set(ylabel=label, xlim=edges[[0, -1]])
        axes.grid(alpha=0.25)
    for axes in (power, charge):
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    power.set_title(f"The {name}'s median billing period, at site {sites[0]['profile'] + 1}")
    with replacing(path) as draft:
        figure.savefig(draft, format="png", dpi=90)


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", nargs="?", help="of `ocean train microgrid`")
    parser.add_argument("--data", metavar="FILE", help="by default the run's own, or generated")
    parser.add_argument("--start", metavar="DATE", help="either date replaces both of the run's")
    parser.add_argument("--end", metavar="DATE")
    parser.add_argument("--plot", type=Path, metavar="FILE.png")
    args = parser.parse_args(flags)
    if args.plot:
        check_writable(args.plot, ".png")
    policy, arguments = None, {}
    if args.run:
        from ocean_envs.training import load_policy

        policy = load_policy(args.run, greedy=True)
        if policy.config.env_id != ID:
            raise ValueError(f"{args.run} is a run of {policy.config.env_id}, not of {ID}")
        arguments = policy.config.env_args | policy.config.eval_args
    if args.data or args.start or args.end:
        arguments |= {"start": args.start, "end": args.end}
    periods = Periods(**arguments | ({"data": args.data} if args.data else {}))
    records = periods.compare(policy)
    print(f"Means of {len(records['bound'].cost):,} billing periods")
    show(summary(records))
    if args.plot:
        plot(periods, records, args.plot)


if __name__ == "__main__":
    run_command(main)
