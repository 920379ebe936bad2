"""The highway-env package. Only its start is random, so whole episodes run side by side."""

import gymnasium as gym
import numpy as np

from ocean_envs.games.highway.ids import IDS
from ocean_envs.games.highway.rules import Driver

from .gymnasium import GymTwin

TOLERANCE = 1e-5
HIGHWAY, FAST, MERGE = IDS
TEAM = {
    "controlled_vehicles": 3,
    "vehicles_count": 10,
    "observation": {"type": "MultiAgentObservation", "observation_config": {"type": "Kinematics"}},
    "action": {"type": "MultiAgentAction", "action_config": {"type": "DiscreteMetaAction"}},
}
OTHER = {
    "observation": {"type": "Kinematics", "vehicles_count": 9, "see_behind": True},
    **{"vehicles_density": 2.5, "policy_frequency": 2, "duration": 8, "normalize_reward": False},
    **{"reward_speed_range": [22, 28], "vehicles_count": 15, "initial_lane_id": 0},
}
RAW = {"observation": {"type": "Kinematics", "normalize": False, "absolute": True}}
CASES = [(HIGHWAY, {}, 3), (FAST, {}, 9), (MERGE, {}, 9), (MERGE, {"config": RAW}, 3)]
CASES += [(FAST, {"config": TEAM}, 3), (HIGHWAY, {"config": OTHER}, 6)]
STARTS = [(FAST, {}), (MERGE, {})]
RARE = (
    "crash",
    "traffic changes lane",
    "agent changes lane",
    "on the slip road",
    "end of the road",
)
RARE += ("out of time",)


def described(x, y, speed, eagerness):
    return np.hstack([x[..., :1], np.diff(x), y, speed, eagerness[..., 1:]])


def features(envs):
    cars = envs.arrays["cars"]
    cars = cars[:, cars["driver"][0] != Driver.NOBODY]
    return described(cars["x"], cars["y"], cars["speed"], cars["eagerness"])


class Twin(GymTwin):
    def __init__(self, game_id, arguments):
        import highway_env  # noqa: F401

        self.env = gym.make(game_id[6:], disable_env_checker=True, **arguments).unwrapped

    def rows(self, obs):
        return np.array(obs) if isinstance(obs, tuple) else obs[None]

    def features(self, seed):
        self.reset(seed)
        cars = self.env.road.vehicles
        rows = [(*car.position, car.speed, getattr(car, "DELTA", 0)) for car in cars]
        return described(*np.transpose(rows))

    def follow(self, envs):
        self.reset(0)
        network = self.env.road.network
        for theirs, car in zip(self.env.road.vehicles, envs.arrays["cars"][0], strict=False):
            assert (theirs in self.env.controlled_vehicles) == (car["driver"] == Driver.SEATED)
            theirs.position, theirs.speed = np.array([car["x"], car["y"]]), float(car["speed"])
            theirs.lane_index = network.get_closest_lane_index(theirs.position, 0)
            theirs.lane, theirs.target_lane_index = (
                network.get_lane(theirs.lane_index),
                theirs.lane_index,
            )
            if car["driver"] == Driver.TRAFFIC:
                theirs.target_speed, theirs.DELTA = float(car["target_speed"]), car["eagerness"]
                theirs.timer = np.sum(theirs.position) * np.pi % 1
        return {"obs": self.rows(self.env.observation_type.observe())}

    def step(self, actions, envs, before, counts):
        cars = self.env.road.vehicles
        lanes = [car.lane_index for car in cars]
        results = self.play(actions)
        ours = envs.arrays["cars"][0, : len(cars)]
        places = np.stack([ours["x"], ours["y"]], axis=1)
        np.testing.assert_allclose(places, [car.position for car in cars], atol=1e-4)
        changed = [car.lane_index[2] != old[2] for car, old in zip(cars, lanes, strict=True)]
        seated = ours["driver"] == Driver.SEATED
        happened = {
            "crash": self.env.vehicle.crashed,
            "traffic crashes": ours["crashed"][~seated].sum() > 1,
            "traffic changes lane": changed & ~seated,
            "agent changes lane": changed & seated,
            "on the slip road": ("b", "c", 2) in lanes,
            "end of the road": results["terminated"] and not self.env.vehicle.crashed,
            "out of time": results["truncated"],
        }
        counts.update(name for name, flags in happened.items() if np.any(flags))
        if len(actions) > 1:  # it has the first car's reward and ending alone
            cars = self.env.controlled_vehicles
            results["terminated"] = any(car.crashed for car in cars)
            results["rewards"] = [
                self.reward_of(index, action) for index, action in enumerate(actions)
            ]
        return results

    def reward_of(self, index, action):
        cars = self.env.controlled_vehicles
        self.env.controlled_vehicles = [cars[index]]
        reward, self.env.controlled_vehicles = self.env._reward(action), cars
        return reward
