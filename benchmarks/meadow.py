"""Meadow's speed and its evolution: `python -m benchmarks.meadow PART ...`.

`evolve` rewrites the genomes of the game's bot, which changes its trajectories.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.results import run_parts
from benchmarks.speed_page import markdown_table
from ocean_envs.cli import run_command
from ocean_envs.commands.timing import short_number
from ocean_envs.core.step.fields import flatten
from ocean_envs.files import write_whole
from ocean_envs.games.meadow import evolved
from ocean_envs.games.meadow.rules import PLANT_ENERGY, Kind

Rows = list[dict[str, Any]]
ID = "Ocean/Meadow-v0"
MEASURED = Path(__file__).with_name("measured") / "meadow"
CELLS_PER_CREATURE = 17
TRIAL_STEPS, TRIAL_WORLDS, LONG_RUN, SECONDS = 300, 8, 100_000, 120


def meadow(worlds: int = 1, seed: int = 0, **arguments: Any) -> Any:
    envs = gym.make_vec(ID, worlds, copy=False, **arguments).unwrapped
    envs.reset(seed=seed)
    return envs


def advance(envs: Any, steps: int) -> int:
    """Gives the steps that wild creatures took. The learner rests."""
    actions, counts, total = np.zeros(envs.num_envs, int), envs.arrays["creatures_count"], 0
    for _ in range(steps):
        total += sum(counts.tolist()) - envs.num_envs
        envs.step(actions)
    return total


def wild(envs: Any, kind: Kind, world: int = 0) -> np.ndarray:
    creatures = envs.arrays["creatures"][world, 1 : envs.arrays["creatures_count"][world]]
    return creatures[creatures["kind"] == kind]


def food_of(genomes: np.ndarray) -> float:
    """What a creature with one of these eats in its first steps in fresh worlds, in small plants.

    All start with the same energy, with no hunters, and with the pool full.
    """
    count, eaten = 200, []
    for seed in range(TRIAL_WORLDS):
        envs = meadow(seed=10_000 + seed, grazers=count, hunters=0, capacity=count)
        creatures = envs.arrays["creatures"].copy()
        creatures["genome"][0, 1:] = np.random.default_rng(seed).choice(genomes, count)
        creatures["energy"][0, 1:] = 1500
        envs.reset(seed=10_000 + seed, options={"state": flatten({"creatures": creatures})})
        totals = np.zeros(count)
        for _ in range(TRIAL_STEPS):
            advance(envs, 1)
            founders = (living := wild(envs, Kind.GRAZER))[living["generation"] == 0]
            totals[founders["id"]] = founders["eaten"]
        eaten.append(totals.mean() / PLANT_ENERGY)
    return float(np.mean(eaten))


def speed() -> Rows:
    rows = []
    for creatures in (1000, 10_000, 100_000, 1_000_000):
        side = round((CELLS_PER_CREATURE * creatures) ** 0.5)
        envs = meadow(width=side, height=side, founders="evolved")
        advance(envs, 200 if creatures < 10**6 else 60)
        steps, rates = max(10**6 // creatures, 3), []
        for _ in range(7):
            started = time.process_time()
            taken = advance(envs, steps)
            rates.append(taken / (time.process_time() - started))
        rows.append({"side": side, "creatures": taken // steps, "rate": float(np.median(rates))})
    return rows


def evolution() -> Rows:
    """The control gets the steps that evolution took, or stops when its grazers are gone."""
    rows, steps = [], 0
    control: dict[str, Any] = {"mutation": 0.0, "inheritance": False}
    for name, arguments in (("on", {}), ("off", control)):
        envs, taken, started = meadow(**arguments), 0, time.process_time()
        latest = founders = wild(envs, Kind.GRAZER)
        while taken < steps if steps else time.process_time() - started < SECONDS:
            advance(envs, 200)
            if len(living := wild(envs, Kind.GRAZER)) < 50:
                break
            latest, taken = living, taken + 200
        steps = taken
        row = {"evolution": name, "steps": taken, "generation": float(latest["generation"].mean())}
        food = {"founders": food_of(founders["genome"]), "descendants": food_of(latest["genome"])}
        rows.append(row | food)
    return rows


def survival() -> Rows:
    envs = meadow(10)
    advance(envs, LONG_RUN)
    return [{kind.name.lower(): len(wild(envs, kind, w)) for kind in Kind} for w in range(10)]


def evolve() -> None:
    """Of each kind, the genome with the most young in a long run's last world."""
    envs = meadow(width=192, height=192)
    advance(envs, LONG_RUN)
    best = [(living := wild(envs, kind))["genome"][living["young"].argmax()] for kind in Kind]
    write_whole(Path(evolved.__file__), as_module(best))


def as_module(genomes: Any) -> str:
    lines = [f'"""{evolved.__doc__}"""', "", "from typing import Any", ""]
    lines.append("GENOMES: list[dict[str, Any]] = [")
    for genome in genomes:
        traits = genome["traits"]
        lines += ["    {", *(f'        "{name}": {traits[name]},' for name in traits.dtype.names)]
        for layer in ("inner", "outer"):
            rows = [f"            {row}," for row in genome[layer].tolist()]
            lines += [f'        "{layer}": [', *rows, "        ],"]
        lines.append("    },")
    return "\n".join([*lines, "]", ""])


PARTS: dict[str, Callable[[], Rows | None]] = {
    each.__name__: each for each in (speed, evolution, survival, evolve)
}


def page(stored: dict[str, Any], docs: Path) -> str:
    speeds, (on, off), seeds = (stored[x]["rows"] for x in ("speed", "evolution", "survival"))
    rates = [
        [f"{x['side']:,}", f"{x['creatures']:,}", short_number(x["rate"]), f"{1e9 / x['rate']:.0f}"]
        for x in speeds
    ]
    food = [
        [
            x["evolution"],
            f"{x['steps']:,}",
            f"{x['founders']:.1f}",
            f"{x['descendants']:.1f}",
            f"{x['descendants'] / x['founders']:.1f}x",
        ]
        for x in (on, off)
    ]
    return (
        "One world of [Meadow](games/meadow.md) on one core, with its plants, births and deaths. "
        "Each creature runs its own network of 160 weights in every step.\n\n"
        + markdown_table([["side", "creatures", "creature-steps/s", "ns each"], *rates])
        + f"Grazers after {SECONDS} seconds from random genomes, beside their founders: the small "
        f"plants that each eats in {TRIAL_STEPS} steps, in the same {TRIAL_WORLDS} fresh worlds. "
        "With mutation and inheritance off, the run stops early if few grazers are left.\n\n"
        + markdown_table([["evolution", "steps", "founders", "descendants", "ratio"], *food])
        + f"With the defaults, both kinds were alive after {LONG_RUN:,} steps in "
        f"{sum(all(x.values()) for x in seeds)} seeds of {len(seeds)}."
    )


if __name__ == "__main__":
    run_command(lambda flags: run_parts(flags, __doc__, PARTS, MEASURED))
