"""Fast multi-agent reinforcement-learning environments in readable Cython.

Importing this package registers its games with Gymnasium and PettingZoo.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ocean_envs.adapters import vec_normalize
from ocean_envs.core.extras import require
from ocean_envs.registry import (
    check_compiled,
    find,
    register,
    register_family,
    register_file,
    register_run_loader,
)

if TYPE_CHECKING:
    from ocean_envs.adapters.pettingzoo import OceanAECEnv, OceanParallelEnv
    from ocean_envs.adapters.sb3 import OceanVecEnv

__all__ = ["aec_env", "parallel_env", "register", "register_family", "register_file", "sb3_vec_env"]

check_compiled("ocean_envs.core", "ocean_envs.runtime")
vec_normalize.extend_when_imported()

register_run_loader("ocean_envs.training:load_policy")
register("Ocean/Snake-v0", "ocean_envs.games.snake.env:Snake", max_episode_steps=1000)
register("Ocean/Maze-v0", "ocean_envs.games.maze.env:Maze", max_episode_steps=2000)
register("Ocean/2048-v0", "ocean_envs.games.game2048.env:Game2048", max_episode_steps=-1)
register_family("ocean_envs.games.cartpole.env:CartPole")
register("Ocean/Drone-v0", "ocean_envs.games.drone.env:Drone", max_episode_steps=500)
register("Ocean/Pong-v0", "ocean_envs.games.pong.env:Pong", max_episode_steps=10_000)
register("Ocean/Tag-v0", "ocean_envs.games.tag.env:Tag", max_episode_steps=100)
register("Ocean/Survival-v0", "ocean_envs.games.survival.env:Survival", max_episode_steps=10_000)
register(
    "Ocean/SupplyChain-v0", "ocean_envs.games.supplychain.env:SupplyChain", max_episode_steps=200
)
register(
    "Ocean/ConnectFour-v0", "ocean_envs.games.connectfour.env:ConnectFour", max_episode_steps=-1
)
register("Ocean/Go-v0", "ocean_envs.games.go.env:Go", max_episode_steps=5000)
register("Ocean/Microgrid-v0", "ocean_envs.games.microgrid.env:Microgrid", max_episode_steps=-1)
register("Ocean/Lander-v0", "ocean_envs.games.lander.env:Lander", max_episode_steps=600)
register("Ocean/Meadow-v0", "ocean_envs.games.meadow.env:Meadow", max_episode_steps=-1)
register_family("ocean_envs.games.rooms.env:Rooms")
register_family("ocean_envs.games.foraging.env:Foraging")
register_family("ocean_envs.games.warehouse.env:Warehouse")
register_family("ocean_envs.games.particles.env:Particles")
register("Ocean/Pendulum-v1", "ocean_envs.games.pendulum.env:Pendulum", max_episode_steps=200)
register(
    "Ocean/Acrobot-v1",
    "ocean_envs.games.acrobot.env:Acrobot",
    max_episode_steps=500,
    reward_threshold=-100,
)
register_family("ocean_envs.games.mountaincar.env:MountainCar")
register_family("ocean_envs.games.overcooked.env:Overcooked")
register_family("ocean_envs.games.smax.env:Smax")
register_family("ocean_envs.games.hanabi.env:Hanabi")
register_family("ocean_envs.games.popgym.env:Popgym")
register_family("ocean_envs.games.highway.env:Highway")


def parallel_env(id: str, **arguments: Any) -> OceanParallelEnv:
    """One world of a game as a PettingZoo ``ParallelEnv``."""
    from ocean_envs.adapters.pettingzoo import OceanParallelEnv

    return OceanParallelEnv(find(id), **arguments)


def aec_env(id: str, **arguments: Any) -> OceanAECEnv:
    """One world of a game as a PettingZoo ``AECEnv``."""
    from ocean_envs.adapters.pettingzoo import OceanAECEnv

    return OceanAECEnv(find(id), **arguments)


def sb3_vec_env(id: str, num_envs: int = 1, **arguments: Any) -> OceanVecEnv:
    """A batch of ``num_envs`` rows as a Stable-Baselines3 ``VecEnv``."""
    require("stable_baselines3", "sb3")
    from ocean_envs.adapters.sb3 import OceanVecEnv

    return OceanVecEnv(find(id), num_envs, **arguments)
