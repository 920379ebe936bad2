"""PPO for Ocean's games and any Gymnasium id: train, evaluate, load and export a policy."""

import os

from ocean_envs.core.extras import require
from ocean_envs.core.freshness import check_build, expect_compiled

os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # idle threads that spin long starve busy cores
for _module in ("torch", "pydantic", "json5", "filelock"):
    require(_module, "train")
expect_compiled(__name__)
check_build(__name__)

from .config import Config, Task
from .envs import Episodes, make_envs
from .evaluation import evaluate
from .layers import Moments
from .policy import Player, Policy
from .reports import CLOCKS
from .rollouts import final_observations
from .run import Run, load, load_policy, save
from .session import Session, open_session
from .settings import make_config, override
from .trainer import train
