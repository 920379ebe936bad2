"""What has a recurrent Drone policy worked out about the craft that it flies?

    ocean train --settings drone-wide --run-dir runs/wide
    python examples/system_identification.py runs/wide

Fits a linear map from the policy's memory to things that it is never told, and another from one
observation. Both are judged on flights that the fit did not see. A plot follows one such flight.
"""

import argparse
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from ocean_envs import training
from ocean_envs.cli import run_command
from ocean_envs.core.extras import require
from ocean_envs.files import check_writable, replacing

DT, STEPS = 0.02, 500
ALONE = {"num_agents": 1, "num_bots": 0, "max_episode_steps": -1, "copy": True}
SETTLED = 50  # steps. Before them, no estimate can be good


def hidden(arrays: Any) -> dict[str, np.ndarray]:
    """Mass and size as such leave no trace in a flight. These ratios do."""
    craft, params = arrays["drones"]["craft"].ravel(), arrays["params"].ravel()
    thrust = craft["max_thrusts"].sum(1)
    return {
        "delay, ms": 1000 * DT * params["action_delay"],
        "motor lag, ms": 1000 * params["motor_lag"],
        "log of torque over inertia": np.log(thrust * craft["arm_length"] / craft["inertia"]),
        "weight over thrust": 9.81 * craft["mass"] / thrust,
    }


class Flights(NamedTuple):
    """Each array is by step and flight."""

    inputs: dict[str, np.ndarray]
    truths: dict[str, np.ndarray]


def fly(run: training.Run, count: int, seed: int) -> Flights:
    """As the run is evaluated, but alone. Flights that end early are left out."""
    policy: Any = training.load_policy(run)
    arguments: dict[str, Any] = run.config.env_args | run.config.eval_args | ALONE
    seen, memories, truths, whole = [], [], [], np.ones(count, bool)
    envs: Any = gym.make_vec(run.config.env_id, count, **arguments)
    with closing(envs):
        policy.attach(envs)
        (obs, info), first = envs.reset(seed=seed), np.ones(count, bool)
        for _ in range(STEPS):
            actions = policy(obs, info, first)
            seen.append(obs)
            memories.append(policy.memory.numpy().copy())
            truths.append(hidden(envs.unwrapped.arrays))
            obs, _, first, _, info = envs.step(actions)
            whole &= ~first
    if not whole.any():
        raise ValueError("every flight crashed: train the policy for longer")
    inputs = {"memory": np.array(memories)[:, whole], "one observation": np.array(seen)[:, whole]}
    return Flights(inputs, {k: np.array([now[k][whole] for now in truths]) for k in truths[0]})


def estimates(known: Flights, fresh: Flights, source: str) -> dict[str, np.ndarray]:
    """Least squares on every fifth step of the ``known`` flights, applied to the ``fresh`` ones."""
    x = known.inputs[source][SETTLED::5]
    x = x.reshape(-1, x.shape[-1]).astype(float)
    y = np.stack([truth[SETTLED::5].ravel() for truth in known.truths.values()], 1)
    weights = np.linalg.lstsq(x - x.mean(0), y - y.mean(0), rcond=None)[0]
    guesses = (fresh.inputs[source] - x.mean(0)) @ weights + y.mean(0)
    return dict(zip(known.truths, np.moveaxis(guesses, -1, 0), strict=True))


def explained(guess: np.ndarray, truth: np.ndarray) -> float:
    """R squared: 1 is exact, and 0 no better than the mean. NaN if the truth never varies."""
    guess, truth = guess[SETTLED:], truth[SETTLED:]
    return 1 - np.mean((guess - truth) ** 2) / truth.var() if np.ptp(truth) else np.nan


def probe(run: training.Run, count: int) -> tuple[Flights, dict[str, dict[str, np.ndarray]]]:
    """Fresh flights, and the estimates for them from each source."""
    if not run.policy.memory_size or not run.config.env_id.endswith("Drone-v0"):
        raise ValueError("the probe needs a run of Drone with --recurrent mingru or gru")
    known, fresh = fly(run, count, 0), fly(run, count, count)
    return fresh, {source: estimates(known, fresh, source) for source in known.inputs}


def plot(fresh: Flights, guesses: dict[str, dict[str, np.ndarray]], path: Path) -> None:
    """The flight whose weight changes most, so not one that is picked for its estimates."""
    flight = np.ptp(fresh.truths["weight over thrust"], axis=0).argmax()
    figure = require("matplotlib.figure", "train").Figure((9, 5), layout="constrained")
    seconds = DT * np.arange(STEPS)
    panels = figure.subplots(2, 2, sharex=True)
    for axes, (name, truth) in zip(panels.flat, fresh.truths.items(), strict=True):
        for source, color in (("one observation", "0.7"), ("memory", "C0")):
            axes.plot(seconds, guesses[source][name][:, flight], color, label=f"from {source}")
        axes.plot(seconds, truth[:, flight], "k--", label="true")
        margin = 0.15 * np.ptp(truth) or 1
        axes.set(title=name, ylim=(truth.min() - margin, truth.max() + margin))
    figure.supxlabel("seconds into the flight")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    with replacing(path) as draft:
        figure.savefig(draft, format="png")


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("run", help="its folder")
    parser.add_argument("--flights", type=int, default=1000, help="to fit, and as many to judge")
    parser.add_argument("--out", type=Path, default=Path("probe.png"))
    args = parser.parse_args(flags)
    if not 2 <= args.flights <= 10_000:
        parser.error("--flights must be from 2 to 10,000")
    path = check_writable(args.out, ".png")
    fresh, guesses = probe(training.load(args.run, device="cpu"), args.flights)
    print(f"{'R squared, from':28}" + "".join(f"{source:>17}" for source in guesses))
    for name, truth in fresh.truths.items():
        shares = (explained(each[name], truth) for each in guesses.values())
        print(f"{name:28}" + "".join(f"{share:17.2f}" for share in shares))
    plot(fresh, guesses, path)
    print(f"Saved {path}")


if __name__ == "__main__":
    run_command(main)
