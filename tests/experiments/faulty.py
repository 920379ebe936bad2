"""A game and some jobs that go wrong on request, for testing sweeps."""

import json
import os
import signal
import time
from pathlib import Path

import gymnasium as gym

from tests.examples.toys import Toy, vector_entry_point

FAULTS = ["none", "raise", "die"]


def go_wrong(fault):
    if fault == "raise":
        raise RuntimeError("a bug in the game")
    if fault == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "hang":
        time.sleep(600)
    return os.getpid()


class Faulty(Toy):
    def __init__(self, fault="none", interrupt=None, visits=None):
        super().__init__()
        if visits:
            import ray

            Path(visits, f"{ray.get_runtime_context().get_node_id()}-{os.getpid()}").touch()
        if interrupt:  # as a terminal's Ctrl-C does, it reaches the worker and the sweep
            os.kill(os.getpid(), signal.SIGINT)
            os.kill(interrupt, signal.SIGINT)
        go_wrong(fault)


gym.register("Toys/Faulty-v0", Faulty, vector_entry_point=vector_entry_point(Faulty))


def sweep_flags(folder, space):
    """A sweep whose trials take a moment each."""
    (folder / "space.json").write_text(json.dumps(space))
    flags = "tests.experiments.faulty:Toys/Faulty-v0 --seconds 0.01 --eval-envs 4 --sampler random"
    flags += " --set num_envs=4 --set rollout_steps=4 --set hidden=[4]"
    return [*flags.split(), "--space", str(folder / "space.json"), "--dir", str(folder)]
