"""What the two twins with Gymnasium's API share."""

import time

import numpy as np


class GymTwin:
    """A subclass sets `env`."""

    def reset(self, seed):
        return {"obs": self.rows(self.env.reset(seed=seed)[0])}

    def play(self, actions):
        action = tuple(actions) if len(actions) > 1 else actions[0]
        obs, reward, terminated, truncated, self.info = self.env.step(action)
        results = {"obs": self.rows(obs), "rewards": float(reward)}
        return results | {"terminated": bool(terminated), "truncated": bool(truncated)}

    def rows(self, obs):
        return np.array(obs)[None]

    def rate(self, seconds):
        """Random steps in a second, with their resets."""
        env, count = self.env, 0
        env.reset(seed=0)
        actions = [env.action_space.sample() for _ in range(256)]
        started = time.process_time()
        while time.process_time() - started < seconds:
            for action in actions[: 1 + count]:
                if any(env.step(action)[2:4]):
                    env.reset()
            count += min(1 + count, 256)
        return count / (time.process_time() - started)
