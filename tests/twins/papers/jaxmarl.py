"""What the two twins from JaxMARL share."""

import functools
import time

import numpy as np


class JaxTwin:
    """A subclass sets `env`, and has `results`."""

    def reset(self, seed):
        import jax

        self.key, key = jax.random.split(jax.random.PRNGKey(seed))
        obs, self.state = self.jitted("reset")(key)
        return self.results(obs)

    def play(self, actions):
        import jax

        self.key, key = jax.random.split(self.key)
        return self.stepped(self.jitted("step_env"), key, actions)

    def stepped(self, step, key, actions):
        by_name = dict(zip(self.env.agents, np.int32(actions), strict=True))
        obs, self.state, rewards, dones, info = step(key, self.state, by_name)
        return self.results(obs, self.rows(rewards), bool(dones["__all__"]), info)

    def rows(self, by_name):
        return np.array([by_name[name] for name in self.env.agents])

    @functools.cache  # noqa: B019
    def jitted(self, name):
        import jax

        return jax.jit(getattr(self.env, name))

    def rate(self, seconds):
        """Random steps of all agents in a second, compiled, at the best of three batch sizes."""
        return max(self.batched_rate(worlds, seconds / 3) for worlds in (64, 256, 1024))

    def batched_rate(self, worlds, seconds, steps=50):
        import jax

        env = self.env
        choices = env.action_space(env.agents[0]).n

        def step(carry, key):
            state, _ = carry
            actions = jax.random.randint(key, (len(env.agents), worlds), 0, choices)
            keys = jax.random.split(key, worlds)
            obs, state, *rest = jax.vmap(env.step)(keys, state, dict(zip(env.agents, actions)))  # noqa: B905
            return (state, obs), rest[0]

        keys = jax.random.split(jax.random.PRNGKey(0), steps)
        carry = jax.vmap(env.reset)(jax.random.split(keys[0], worlds))[::-1]
        run = jax.jit(lambda carry: jax.lax.scan(step, carry, keys))
        carry = jax.block_until_ready(run(run(carry)[0]))[0]
        count, started = 0, time.process_time()
        while time.process_time() - started < seconds:
            carry, count = jax.block_until_ready(run(carry))[0], count + 1
        return count * steps * worlds * len(env.agents) / (time.process_time() - started)
