"""Names that examples/ppo.py once defined itself. It offers them still, for its importers."""

from ocean_envs.cli import run_command
from ocean_envs.evaluation.envs import (
    EVALUATION_WORLDS,
    TRAINING_WORLDS,
    episode_means,
    evaluation_envs,
    find_spec,
    make_envs,
)
from ocean_envs.evaluation.scores import check_evaluation
from ocean_envs.signals import deferred_signals as deferred_ctrl_c

from .networks.encoders import MOST_TILE_CODES, FlatEncoder, PixelEncoder, centre_and_reach
from .networks.layers import SumOfRows
from .networks.policy import Player
from .ppo.parallel import threads
from .runs.display import say
from .runs.reports import PROGRESS, draw_curve, report
from .runs.run import (
    CHECKPOINT_NAME,
    CHECKPOINT_VERSION,
    SAVED_MODULES,
    SAVED_VALUES,
    Run,
    load,
    read_checkpoint,
    restore,
    save,
)
from .runs.session import CHECKPOINT_SECONDS
from .settings.config import plain
from .settings.files import override
from .settings.flags import game_flags, literal

__all__ = [
    "CHECKPOINT_NAME", "CHECKPOINT_SECONDS", "CHECKPOINT_VERSION", "EVALUATION_WORLDS",
    "MOST_TILE_CODES", "PROGRESS", "SAVED_MODULES", "SAVED_VALUES", "TRAINING_WORLDS",
    "FlatEncoder", "PixelEncoder", "Player", "SumOfRows", "centre_and_reach", "check_evaluation",
    "deferred_ctrl_c", "draw_curve", "episode_means", "evaluation_envs", "find_spec", "game_flags",
    "literal", "load", "make_envs", "override", "plain", "print_progress", "read_checkpoint",
    "report", "restore", "run_command", "save", "threads",
]  # fmt: skip


def print_progress(run: Run) -> None:
    row = run.history[-1]
    line = "{seconds:4.0f} s {steps:>11,} steps {steps_per_second:>9,.0f}/s".format(**row)
    line += "  sim {simulation:3.0%} infer {inference:3.0%} learn {learning:3.0%}".format(**row)
    say(line, *(f" {text} {row[k]:.2f}" for k, text in PROGRESS.items() if k in row))
