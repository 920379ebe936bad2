"""Small trainers, made-up results, and workers that cost no process."""

import textwrap
from contextlib import nullcontext
from pathlib import Path

from ocean_envs.experiments import flags, workers
from ocean_envs.experiments.results import Outcome, Plan, Results
from ocean_envs.experiments.sweep_plan import CHANGEABLE, FIXED, SweepPlan
from ocean_envs.experiments.tasks import ScoredTask

EXAMPLES = Path(__file__).parents[2] / "examples"
HEAD = """
import os, signal, time
import numpy as np

def balance(obs, info, first):
    return (obs[:, 2] + obs[:, 3] > 0).astype(int)

def push_left(obs, info, first):
    return np.zeros(len(obs), int)

def spend(make_envs, budget, policy=None, rows=10):
    envs = make_envs(rows)
    envs.reset()
    while budget.spent < 1:
        envs.step(envs.action_space.sample())
        if policy:
            budget.report(policy)
"""
#: Its episodes are short, so that an evaluation takes no time.
POLE = ScoredTask(
    "pole",
    {"env_id": "Ocean/CartPole-v0", "env_args": {"max_episode_steps": 60}, "eval_envs": 8},
    steps=800,
    random=20.0,
    bot=60.0,
)


def trainer_file(folder, body, keywords="", name="mine.py"):
    start = f"{HEAD}\ndef train(make_envs, budget, seed{keywords}):\n"
    (folder / name).write_text(start + textwrap.indent(textwrap.dedent(body).strip(), "    "))
    return folder / name


class InThisProcess:
    def run(self, jobs):
        for key, job in jobs:
            yield key, workers.attempt(job)


def keep_in_this_process(monkeypatch):
    monkeypatch.setattr(flags, "workers_from_flags", lambda _: nullcontext(InThisProcess()))


def sweep_plan(space, tasks=()):
    return SweepPlan([*tasks], space, FIXED | CHANGEABLE, {"path": None}, None, [], {})


def made_up(folder, values, **plan):
    """Results with each task's values by seed, or outcomes, on a scale from 0 to 10."""
    folder.mkdir()
    tasks = {name: ScoredTask(name, POLE.task, 100, 0.0, 10.0) for name in values}
    seeds = list(range(1, max(map(len, values.values())) + 1))
    results = Results(folder, Plan(seeds=seeds, tasks=tasks, **plan))
    results.save_plan()
    for name, runs in values.items():
        for seed, run in enumerate(runs, 1):
            if not isinstance(run, Outcome):
                run = Outcome(run, 100, 2.0, [(50, 1.5, run / 2), (100, 2.0, run)])
            results.add(name, seed, run)
    return results
