"""Plays Crafter at random and prints a line of JSON for each episode. Takes their number."""

import json
import sys

import crafter
import numpy as np

if __name__ == "__main__":
    env, rng = crafter.Env(seed=0), np.random.default_rng(0)
    for _ in range(int(sys.argv[1])):
        env.reset()
        length, done = 0, False
        while not done:
            _, _, done, info = env.step(rng.integers(env.action_space.n))
            length += 1
        unlocked = [name for name, times in info["achievements"].items() if times]
        print(json.dumps({"length": length, "unlocked": unlocked}), flush=True)
