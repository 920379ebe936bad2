"""The ids of Highway, which are highway-env's."""

from typing import Any

IDS: dict[str, dict[str, Any]] = {
    "Ocean/highway-v0": {},
    "Ocean/highway-fast-v0": {
        "simulation_frequency": 5,
        "lanes_count": 3,
        "vehicles_count": 20,
        "duration": 30,
        "ego_spacing": 1.5,
        "traffic_collides": False,
    },
    "Ocean/merge-v0": {"course": "merge", "high_speed_reward": 0.2, "lane_change_reward": -0.05},
}
