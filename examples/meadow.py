"""Lets a meadow evolve, and plots its populations, the drift of its traits and a family tree.

python examples/meadow.py --steps 20000 --out meadow.png
"""

import argparse
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ocean_envs.files import replacing

KINDS = ("grazers", "hunters")
SAMPLES, RELATIVES = 400, 60


def watch(steps: int, seed: int) -> tuple[dict[str, Any], np.ndarray, np.ndarray]:
    """Gives samples over time, every birth by its id, and the wild creatures of the last step."""
    envs: Any = gym.make_vec("Ocean/Meadow-v0", 1, history=2000 + 20 * steps).unwrapped
    envs.reset(seed=seed)
    arrays, samples = envs.arrays, []  # views of the live state
    names = [x for x in arrays["births"]["traits"].dtype.names if x != "hue"]
    for step in range(steps):
        envs.step([0])
        wild = arrays["creatures"][0, 1 : arrays["creatures_count"][0]]  # the first is the seat's
        if step % max(steps // SAMPLES, 1) == 0:
            sample: dict[str, Any] = {"step": step}
            for kind, title in enumerate(KINDS):
                traits = wild["genome"]["traits"][wild["kind"] == kind]
                sample[title] = len(traits)
                sample |= {
                    f"{title}' {x}": traits[x].mean() if len(traits) else np.nan for x in names
                }
            samples.append(sample)
    series = {name: [sample[name] for sample in samples] for name in samples[0]}
    return series, arrays["births"][0], wild


def branches(births: np.ndarray, living: np.ndarray, now: int) -> list[Any]:
    """Lines from some living creatures back to their founders, which join at shared ancestors."""
    lines = []
    for one in living[:: len(living) // RELATIVES + 1]["id"]:
        lines.append([one])
        while births["parent"][lines[-1][-1]] >= 0:
            lines[-1].append(births["parent"][lines[-1][-1]])
    rows: dict[int, int] = {}
    segments = []
    for row, line in enumerate(sorted(line[::-1] for line in lines)):
        own = next((one for one in line if one not in rows), line[-1])
        parent, born = births["parent"][own], births["step"][own]
        segments.append([(born, rows.get(parent, row)), (born, row), (now, row)])
        rows |= {one: row for one in line if one not in rows}
    return segments


def main(flags: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default="meadow.png", help="a PNG")
    args = parser.parse_args(flags)
    if args.steps < 1:
        parser.error("--steps must be 1 or more")
    series, births, wild = watch(args.steps, args.seed)
    figure = Figure(figsize=(9, 8), layout="constrained")
    numbers, traits, tree = figure.subplots(3, sharex=True)
    for name in list(series)[1:]:
        style = "--" if name.startswith("hunters'") else "-"
        (numbers if name in KINDS else traits).plot(series["step"], series[name], style, label=name)
    grazers = wild[wild["kind"] == 0]
    tree.add_collection(LineCollection(branches(births, grazers, args.steps), linewidths=0.8))
    tree.autoscale()
    numbers.set(ylabel="creatures")
    traits.set(ylabel="mean trait, of 255")
    tree.set(xlabel="step", ylabel="ancestry of some living grazers", yticks=[])
    for axes in (numbers, traits):
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    with replacing(Path(args.out)) as draft:
        figure.savefig(draft, format="png", dpi=90)
    print(f"Wrote {args.out}")


if __name__ == "__main__":
    main()
