"""A run, and its checkpoint."""

import io
import os
import zipfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch

from ocean_envs.runtime.files import replacing

from .config import SETTINGS, Config, plain
from .envs import make_envs, seats
from .layers import Moments
from .optimizer import Optimizer
from .policy import Player, Policy
from .settings import override

CHECKPOINT_NAME, CHECKPOINT_VERSION = "checkpoint.pt", 2
SAVED_MODULES = ("policy", "return_moments", "optimizer")
SAVED_VALUES = ("steps", "seconds", "history")

PathLike = str | os.PathLike[str]


def choose_device(name: str) -> torch.device:
    """The device for a setting. Under ``torchrun``, each process takes its own GPU."""
    device = torch.device(name.replace("auto", "cuda" if torch.cuda.is_available() else "cpu"))
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise ValueError("device is 'mps', but PyTorch finds no Apple GPU")
    if device.type == "cuda":
        count = torch.cuda.device_count()
        index = int(os.environ.get("LOCAL_RANK", 0)) if device.index is None else device.index
        if not 0 <= index < count:
            found = f"only {count} CUDA devices" if count else "no CUDA device"
            raise ValueError(f"device is {name!r}, but PyTorch finds {found}")
        return torch.device("cuda", index)
    return device


class Run:
    """All that a checkpoint holds."""

    def __init__(self, config: Config, envs: gym.vector.VectorEnv) -> None:
        device = choose_device(config.device)
        self.config = config
        self.policy = Policy(config, envs.single_observation_space, envs.single_action_space)
        self.policy.to(device)
        self.return_moments = Moments(0.0, 1.0).to(device)
        self.optimizer = Optimizer(self.policy, config.optimizer == "muon", config.weight_decay)
        self.steps, self.seconds = 0, 0.0
        self.history: list[dict[str, Any]] = []  # one report about every report_seconds

    @property
    def spent(self) -> float:
        """The share of the budget that is used."""
        steps, seconds = self.config.budget
        return max(self.steps / steps, self.seconds / seconds)

    @property
    def learning_rate(self) -> float:
        return self.config.learning_rate * (1 - self.spent if self.config.anneal else 1)

    def is_finite(self) -> bool:
        sums = [parameter.detach().sum() for parameter in self.policy.parameters()]
        return bool(torch.stack(sums).isfinite().all())


def checkpoint_path(path: PathLike) -> Path:
    """Takes a checkpoint or its run's folder."""
    path = Path(path).expanduser()
    return path / CHECKPOINT_NAME if path.is_dir() else path


def save(run: Run, path: PathLike) -> None:
    state = {"version": CHECKPOINT_VERSION, "config": plain(asdict(run.config))}
    state |= {name: getattr(run, name).state_dict() for name in SAVED_MODULES}
    state |= {name: getattr(run, name) for name in SAVED_VALUES}
    data = io.BytesIO()
    torch.save(state, data)  # not to the file: it would hide the cause of a failed write
    with replacing(Path(path)) as draft:
        draft.write_bytes(data.getbuffer())


def _verified(file: Any) -> io.BytesIO:
    """A checkpoint is a zip file, but PyTorch skips its checksums and trusts its headers.

    So it gets a new archive, of only what passed them.
    """
    sound = io.BytesIO()
    with zipfile.ZipFile(file) as archive, zipfile.ZipFile(sound, "w") as copy:
        for entry in archive.infolist():
            copy.writestr(entry.filename, archive.read(entry))
    sound.seek(0)
    return sound


def read_checkpoint(path: PathLike) -> dict[str, Any]:
    """Takes a checkpoint or its run's folder. Settings that Config does not have are left out."""
    path = checkpoint_path(path)
    if not path.exists():
        raise FileNotFoundError(f"there is no checkpoint {str(path)!r}")
    with path.open("rb") as file:
        try:
            state = torch.load(_verified(file), map_location="cpu", weights_only=True)
            version = int(state["version"])
        except Exception as error:  # both readers have many ways to fail on a damaged file
            raise ValueError(f"{path} is damaged, or is not a checkpoint") from error
    if version > CHECKPOINT_VERSION:
        raise ValueError(f"{path} has format {version}; this Ocean reads {CHECKPOINT_VERSION}")
    for name in {"config", *SAVED_MODULES, *SAVED_VALUES} - state.keys():
        raise ValueError(f"{path} is not a whole checkpoint of format {version}: it has no {name}")
    settings = {name: value for name, value in state["config"].items() if name in SETTINGS}
    if version == 1:  # it took any true value for a switch, even the text "false"
        switches = {"anneal", "async_step", "eval_greedy"} & settings.keys()
        settings |= {name: bool(settings[name]) for name in switches}
    return state | {"config": Config(**settings)}


def restore(run: Run, state: dict[str, Any]) -> Run:
    same_optimizer = state["config"].optimizer == run.config.optimizer
    try:
        for name in SAVED_MODULES:
            if name != "optimizer" or same_optimizer:
                getattr(run, name).load_state_dict(state[name])
    except RuntimeError as error:
        reason = " ".join(str(error).split())
        raise ValueError(f"the checkpoint does not fit this game or network: {reason}") from None
    for name in SAVED_VALUES:
        setattr(run, name, state[name])
    return run


def load(path: PathLike, **overrides: Any) -> Run:
    """Opens a run of any release. ``overrides`` change its settings."""
    saved = read_checkpoint(path)
    config = override(saved["config"], **{"device": "auto", **overrides})
    one_world = make_envs(config.env_id, _rows_for_spaces(config), config.env_args)
    with closing(one_world) as envs, torch.random.fork_rng(devices=[]):
        return restore(Run(config, envs), saved)


def _rows_for_spaces(config: Config) -> int:
    return config.num_envs if config.env_args.get("num_agents") == "all" else seats(config.env_args)


class TrainedPolicy(Player):
    """A run's policy as a function ``(obs, info, first) -> actions``, with its ``config``."""

    def __init__(self, run: Run, greedy: bool | None = None) -> None:
        if greedy not in (None, True, False):
            raise TypeError(f"greedy must be True, False or None, not {greedy!r}")
        super().__init__(run.policy, greedy=run.config.eval_greedy if greedy is None else greedy)
        self.config = run.config


def load_policy(
    run: PathLike | Run, greedy: bool | None = None, device: str = "cpu"
) -> TrainedPolicy:
    """A run's policy, which takes and gives NumPy arrays of any number of rows.

    ``greedy`` takes the likeliest action, and by default follows the run's ``eval_greedy``. A
    :class:`Run` in place of a path stays on its own device.
    """
    return TrainedPolicy(run if isinstance(run, Run) else load(run, device=device), greedy)
