"""JaxMARL's SMAX. Its sums are in float32 and battles are chaotic, so each step starts from ours.

Its random draws are replaced by ours, which travel in the place of its key.
"""

from unittest import mock

import numpy as np

from ocean_envs.core.rng import random_bits, scramble
from ocean_envs.games.smax.ids import IDS
from ocean_envs.games.smax.rules import MOST_UNITS, TICKS

from .jaxmarl import JaxTwin

TOLERANCE = 2e-4
NAMED = "Ocean/SMAX-{}-v0".format
CASES = [(NAMED(name), {}, 3) for name in ("3m", "2s3z")]
CASES += [(NAMED("smacv2_5_units"), {"attack_mode": "random"}, 4), (NAMED("3s_vs_5z"), {}, 1)]
CASES += [(NAMED("3m"), {"see_enemy_actions": False, "use_self_play_reward": True}, 4)]
CASES += [(NAMED("3m"), {"enemy_shoots": False, "max_steps": 30, "map_height": 8}, 3)]
CASES += [(NAMED("3m"), {"max_steps": 4}, 1)]
CASES += [(NAMED("3m"), {"walls_cause_death": False, "map_width": 10, "map_height": 8}, 2)]
CASES += [(id, {}, 0) for id in IDS]
STARTS = [(NAMED("smacv2_5_units"), {}), (NAMED("2s3z"), {})]
RARE = ("won", "lost", "out of time", "killed by the edge", "shot out of range", "pushed", "chased")


def features(envs):
    return envs.state()


class Twin(JaxTwin):
    def __init__(self, game_id, arguments):
        import jax
        from jaxmarl.environments.smax import HeuristicEnemySMAX, map_name_to_scenario

        scenario = map_name_to_scenario(game_id.split("-")[1])
        self.env, lent = (HeuristicEnemySMAX(scenario=scenario, **arguments) for _ in "ab")
        self.allies, self.units = scenario.num_allies, len(scenario.unit_types)

        def step(*given):
            draws = {"split": self.split, "uniform": self.uniform, "choice": self.choice}
            with mock.patch.multiple(jax.random, **draws):
                return lent.step_env(*given)

        self.lent_step = jax.jit(step)

    # A key is [splits so far, the unit, whether it is the second of a split, our draws...].

    def split(self, key, num=None):
        import jax.numpy as jnp

        if num is None:
            return key.at[0].add(1).at[2].set(0), key.at[0].add(1).at[2].set(1)
        return jnp.stack([key.at[1].set(unit) for unit in range(num)])

    def draw(self, key, occasion, first_unit=0):
        index = occasion * self.units + first_unit + key[1]
        return key[3:][index.astype(int)]

    def uniform(self, key, minval, maxval):
        return minval + (maxval - minval) * self.draw(key, key[0] - 2)  # a split a tick, after one

    def choice(self, key, options, p):
        """The same among those that are possible, which are equally likely."""
        possible = (p > 0).cumsum()
        share = self.draw(key, TICKS + key[2], self.allies)
        return options[(possible > (share * possible[-1]).astype(int)).argmax()]

    def features(self, seed):
        return self.reset(seed)["state"]

    def follow(self, envs):
        self.reset(0)
        units = envs.arrays["units"][0]
        if not self.env.smacv2_unit_type_generation:
            assert np.array_equal(units["kind"], self.state.state.unit_types)
        self.take(units)
        state = self.env.get_world_state(self.state)
        return self.results(self.env.get_obs(self.state) | {"world_state": state})

    def take(self, units):
        """All but what the scripted enemy remembers, which is its own throughout."""
        import jax.numpy as jnp

        fields = {
            "unit_positions": np.stack([units["x"], units["y"]], axis=1),
            "unit_health": units["health"],
            "unit_alive": units["health"] > 0,
            "unit_types": units["kind"].astype(np.uint8),
            "unit_weapon_cooldowns": units["cooldown"],
        }
        inner = self.state.state.replace(**{k: jnp.array(v) for k, v in fields.items()})
        self.state = self.state.replace(state=inner)

    def step(self, actions, envs, before, counts):
        self.take(units := before["units"][0])
        luck = random_bits([int(before["rng"][0])])
        draws = [
            (scramble((luck + occasion * MOST_UNITS + unit) % 2**64) >> 40) / 2**24
            for occasion, unit in np.ndindex(TICKS + 2, self.units)
        ]
        mask = self.results({})["mask"]
        results = self.stepped(self.lent_step, np.float32([0, 0, 0, *draws]), actions)
        state = self.state.state
        alive, places = np.array(state.unit_alive), np.array(state.unit_positions)
        stood = np.array(state.prev_movement_actions).any(axis=1) == 0
        moved = (places != np.stack([units["x"], units["y"]], axis=1)).any(axis=1)
        edge = ((places <= 0) | (places >= (self.env.map_width, self.env.map_height))).any(axis=1)
        happened = {
            "won": not alive[self.allies :].any(),
            "lost": not alive[: self.allies].any(),
            "out of time": results["truncated"],
            "killed by the edge": edge & ~alive & (units["health"] > 0),
            "shot out of range": (actions > 4) & (mask[np.arange(self.allies), actions] == 0),
            "pushed": stood & moved,
            "chased": (~stood & alive)[self.allies :].any() and results["obs"][:, :-10].any(),
        }
        counts.update(name for name, flags in happened.items() if np.any(flags))
        return results

    def results(self, obs, rewards=0.0, done=False, info=None):
        results = {"mask": self.rows(self.env.get_avail_actions(self.state))}
        if obs:
            alive = np.array(self.state.state.unit_alive)
            dead = not (alive[: self.allies].any() and alive[self.allies :].any())
            late = int(self.state.state.step) > self.env.max_steps
            assert done == (dead or late)
            results |= {"obs": self.rows(obs), "state": np.array(obs["world_state"])}
            results |= {"rewards": rewards, "terminated": dead, "truncated": late}
        return results
