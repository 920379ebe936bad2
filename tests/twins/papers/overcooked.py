"""JaxMARL's Overcooked. Only its start is random, so whole episodes run side by side."""

import numpy as np

from ocean_envs.games.overcooked.ids import IDS
from ocean_envs.games.overcooked.rules import Thing

from .jaxmarl import JaxTwin

TOLERANCE = 0
OWN = "WWPPWW\nOA  AX\nW WW W\nWBWWOW"
FIRST = next(iter(IDS))
CASES = [(id, {"max_steps": 150}, 2) for id in IDS]
CASES += [(FIRST, {}, 1), (FIRST, {"layout": OWN, "random_reset": True, "max_steps": 45}, 12)]
STARTS = [(FIRST, {"random_reset": True})]
RARE = (
    "delivery", "needed plate", "spare plate", "collision", "swap", "both use one cell",
    "soup on a counter", "onion at a full pot", "plate at an unready pot", "pot starts full",
)  # fmt: skip
CODES = {Thing.NOTHING: 1, Thing.ONION: 3, Thing.PLATE: 5, Thing.SOUP: 9}
STEPS = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (0, 0), (0, 0)])


def features(envs):
    return envs.state()


class Twin(JaxTwin):
    def __init__(self, game_id, arguments):
        from jaxmarl.environments.overcooked import Overcooked, layouts

        given = IDS[game_id] | arguments
        name = given.pop("layout")
        layout = layouts.overcooked_layouts.get(name) or layouts.layout_grid_to_dict(name)
        self.env = Overcooked(layout, **given)

    def features(self, seed):
        return self.reset(seed)["obs"][0].ravel()

    def follow(self, envs):
        import jax

        self.reset(0)
        cooks, state = envs.arrays["cooks"][0], self.state
        places = np.stack(np.divmod(cooks["cell"], self.env.width)[::-1], axis=1)
        if not self.env.random_reset:
            assert np.array_equal(places, state.agent_pos)
        grid, pots = np.array(state.maze_map), np.array(state.pot_pos).T + 4
        grid[tuple(np.array(state.agent_pos).T[::-1] + 4)] = 1, 0, 0
        grid[tuple(places.T[::-1] + 4)] = 10, 0, 0
        grid[pots[1], pots[0], 2] = envs.arrays["pots"][0]
        self.state = state.replace(
            agent_pos=places.astype(np.uint32),
            agent_dir_idx=cooks["facing"].copy(),
            agent_dir=STEPS[cooks["facing"]].astype(np.int8),
            agent_inv=np.int32([CODES[thing] for thing in cooks["holds"]]),
            maze_map=grid,
        )
        self.state = jax.tree.map(jax.numpy.asarray, self.state)
        return self.results(self.env.get_obs(self.state))

    def step(self, actions, envs, before, counts):
        state = self.state
        places, held = np.array(state.agent_pos, int), np.array(state.agent_inv)
        faced, wanted = places + np.array(state.agent_dir), places + STEPS[actions]
        things = np.array(state.maze_map)[faced[:, 1] + 4, faced[:, 0] + 4]
        results = self.play(actions)
        uses, took = actions == 5, (held == 1) & (np.array(self.state.agent_inv) == 5)
        at_pot = uses & (things[:, 0] == 8)
        happened = {
            "delivery": results["rewards"],
            "needed plate": took & (results["shaped"] > 0),
            "spare plate": took & (results["shaped"] == 0),
            "collision": (wanted[0] == wanted[1]).all(),
            "swap": (wanted == places[::-1]).all(),
            "both use one cell": uses.all() and (faced[0] == faced[1]).all(),
            "soup on a counter": uses & (things[:, 0] == 9),
            "onion at a full pot": at_pot & (held == 3) & (things[:, 2] <= 20),
            "plate at an unready pot": at_pot & (held == 5) & (things[:, 2] > 0),
            "pot starts full": before["pots"] == 20,
        }
        counts.update(name for name, flags in happened.items() if np.any(flags))
        return results

    def results(self, obs, rewards=0.0, done=False, info=None):
        shaped = self.rows(info["shaped_reward"]) if info else 0.0
        return {"obs": self.rows(obs), "rewards": rewards, "truncated": done, "shaped": shaped}
