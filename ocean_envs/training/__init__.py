"""PPO for Ocean's games and any Gymnasium id: train, evaluate, load and export a policy."""

import os

from ocean_envs.core.extras import require
from ocean_envs.registry import check_compiled

os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # idle threads that spin long starve busy cores
for _module in ("torch", "pydantic", "json5", "filelock"):
    require(_module, "train")
check_compiled(__name__, f"{__name__}.kernels", f"{__name__}.ppo")

from ocean_envs.evaluation import cross_table, evaluate, matches, ratings

from .networks.boards import BoardNetwork
from .networks.encoder import Encoder
from .networks.policy import Outputs, Policy
from .ntuples import TD, NTuples
from .ppo.algorithm import PPO
from .ppo.samples import Batch, Rollout
from .runs.onnx_export import export, export_all
from .runs.players import TrainedPolicy, load_policy
from .runs.run import Run, load
from .settings.config import Config, Task
from .settings.files import make_config
from .settings.overrides import override
from .trainer import train

__all__ = [
    "PPO", "TD", "Batch", "BoardNetwork", "Config", "Encoder", "NTuples", "Outputs", "Policy",
    "Rollout", "Run", "Task", "TrainedPolicy", "cross_table", "evaluate", "export", "export_all",
    "load", "load_policy", "make_config", "matches", "override", "ratings", "train",
]  # fmt: skip
