"""PPO for Ocean's games and any Gymnasium id: train, evaluate, load and export a policy."""

import os

from ocean_envs.cli import run_command
from ocean_envs.core.extras import require
from ocean_envs.runtime.freshness import check_build, expect_compiled

os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # idle threads that spin long starve busy cores
for _module in ("torch", "pydantic", "json5", "filelock"):
    require(_module, "train")
expect_compiled(__name__)
check_build(__name__)

from ocean_envs.evaluation.envs import Episodes, final_observations
from ocean_envs.evaluation.scores import compare, evaluate

from .command import train_from_flags
from .hosting import suite_trainer
from .networks.layers import Moments
from .networks.policy import Policy
from .runs.onnx_export import export
from .runs.reports import CLOCKS
from .runs.run import Run, TrainedPolicy, load, load_policy
from .runs.session import Session, open_session
from .settings.config import Config, Task
from .settings.files import config_from, make_config, override
from .settings.flags import parse_flags
from .trainer import train

__all__ = [
    "CLOCKS", "Config", "Episodes", "Moments", "Policy", "Run", "Session", "Task", "TrainedPolicy",
    "compare", "config_from", "evaluate", "export", "final_observations", "load", "load_policy",
    "make_config", "open_session", "override", "parse_flags", "run_command", "suite_trainer",
    "train", "train_from_flags",
]  # fmt: skip
