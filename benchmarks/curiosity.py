"""PPO with and without examples/curiosity.py, on equal steps: `python -m benchmarks.curiosity`.

In MountainCarContinuous every push costs, and only the hilltop pays.
"""

import argparse

from ocean_envs import training
from ocean_envs.cli import run_command

GAME, EPISODES = "Ocean/MountainCarContinuous-v0", 256
ALGORITHMS = {"PPO": None, "with curiosity": "examples.curiosity:Curious"}


def result(algorithm: str | None, seed: int, steps: int) -> dict[str, float]:
    run = training.train(
        GAME, settings="default", algorithm=algorithm, seed=seed, total_steps=steps, threads=1
    )
    return training.evaluate(run.config, run, eval_envs=EPISODES)


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.curiosity", description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--steps", type=int, default=2_000_000, help="of training, for each run")
    args = parser.parse_args(flags)
    print("| algorithm | episodes that reach the top | episode return |\n|---|---|---|")
    for title, algorithm in ALGORITHMS.items():
        results = [result(algorithm, seed, args.steps) for seed in args.seeds]
        shares = ", ".join(f"{each['score']:.0%}" for each in results)
        returns = ", ".join(f"{each['episode_return']:.1f}" for each in results)
        print(f"| {title} | {shares} | {returns} |", flush=True)


if __name__ == "__main__":
    run_command(main)
