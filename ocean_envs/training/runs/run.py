"""A run, and its checkpoint."""

import copy
import io
import math
import os
import zipfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch

from ocean_envs.files import replacing

from ocean_envs.training.settings.config import SETTINGS, Config, plain
from .data import stood_in, with_data, with_data_read, without_data
from ocean_envs.evaluation.envs import make_envs, seats
from ocean_envs.training.selfplay.league import League
from ocean_envs.training.ppo.learners import make_learners
from ocean_envs.training.networks.policy import Player
from ocean_envs.training.selfplay.seating import SHARED
from ocean_envs.training.settings.files import override

CHECKPOINT_NAME, CHECKPOINT_VERSION = "checkpoint.pt", 3
SAVED_MODULES = ("policy", "return_moments", "optimizer")
SAVED_VALUES = ("steps", "seconds", "history")
_SINCE_FORMAT_3 = ("learners", "league", "frozen", "skips_waiting")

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
    """All that a checkpoint holds. ``policy`` and what goes with it are the first learner's."""

    def __init__(self, config: Config, envs: gym.vector.VectorEnv) -> None:
        self.config = with_data_read(config)
        self.learners = make_learners(config, envs, choose_device(config.device))
        first = next(iter(self.learners.values()))
        self.policy, self.optimizer = first.policy, first.optimizer
        self.return_moments = first.return_moments
        self.league = League()
        #: By their paths, the checkpoints of other runs that play in this one.
        self.frozen: dict[str, dict[str, Any]] = {}
        #: Whether it was trained on the rows that were to move, and not on those that waited.
        self.skips_waiting = False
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

    @property
    def size(self) -> int:
        """The parameters of all its policies."""
        return self.policy.size + sum(each.policy.size for each in [*self.learners.values()][1:])

    def is_finite(self) -> bool:
        pairs = [(each.policy, each.critic) for each in self.learners.values()]
        networks = {self.policy, *(each for pair in pairs for each in pair if each)}
        parameters = [each for network in networks for each in network.parameters()]
        return math.isfinite(torch.nn.utils.get_total_norm(parameters, 1))


def checkpoint_path(path: PathLike) -> Path:
    """Takes a checkpoint or its run's folder."""
    path = Path(path).expanduser()
    return path / CHECKPOINT_NAME if path.is_dir() else path


def save(run: Run, path: PathLike) -> None:
    state = {"version": CHECKPOINT_VERSION, "config": plain(asdict(run.config))}
    state |= {name: getattr(run, name).state_dict() for name in SAVED_MODULES}
    state |= {name: getattr(run, name) for name in SAVED_VALUES}
    state |= {"league": run.league.state_dict(), "frozen": run.frozen}
    state["skips_waiting"] = run.skips_waiting
    state["learners"] = {
        name: {key: module.state_dict() for key, module in learner.modules.items()}
        for name, learner in run.learners.items()
    }
    state, data = without_data(state, Path(path)), io.BytesIO()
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
    """Takes a checkpoint or its run's folder."""
    return as_config(_read(path))


def frozen_state(path: PathLike) -> dict[str, Any]:
    """As much of a checkpoint as playing needs."""
    state: dict[str, Any] = _read(path) | {"history": [], "league": League().state_dict()}
    learners = state["learners"].items()
    state["learners"] = {name: {"policy": modules["policy"]} for name, modules in learners}
    return {key: value for key, value in state.items() if key not in SAVED_MODULES[1:]}


def _read(path: PathLike) -> dict[str, Any]:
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
    if version < 3:
        state |= {"league": League().state_dict(), "frozen": {}, "skips_waiting": False}
        state["learners"] = {SHARED: {name: state.get(name) for name in SAVED_MODULES}}
    for name in {"config", *SAVED_MODULES, *SAVED_VALUES, *_SINCE_FORMAT_3} - state.keys():
        raise ValueError(f"{path} is not a whole checkpoint of format {version}: it has no {name}")
    return with_data(state, path)


def as_config(state: dict[str, Any]) -> dict[str, Any]:
    """A stored checkpoint with its settings as a Config, which leaves out any that it lacks."""
    settings = {name: value for name, value in state["config"].items() if name in SETTINGS}
    if state["version"] == 1:  # it took any true value for a switch, even the text "false"
        switches = {"anneal", "async_step", "eval_greedy"} & settings.keys()
        settings |= {name: bool(settings[name]) for name in switches}
    return state | {"config": Config(**settings)}


def restore(run: Run, state: dict[str, Any]) -> Run:
    """A checkpoint with one policy gives it to each of the run's."""
    same_optimizer = state["config"].optimizer == run.config.optimizer
    saved = dict(state.get("learners") or {SHARED: {}})
    first = next(iter(saved))
    saved[first] = saved[first] | {name: state[name] for name in SAVED_MODULES if name in state}
    if len(saved) > 1 and saved.keys() != run.learners.keys():
        theirs, ours = ", ".join(saved), ", ".join(run.learners)
        raise ValueError(f"the checkpoint has the policies {theirs}, and these settings {ours}")
    try:
        for name, learner in run.learners.items():
            own, modules = saved.get(name, saved[first]), learner.modules
            if learner is next(iter(run.learners.values())):  # a program may have replaced these
                modules |= {key: getattr(run, key) for key in SAVED_MODULES}
            for key in modules.keys() & own.keys():
                if same_optimizer or not key.endswith("optimizer"):
                    modules[key].load_state_dict(copy.deepcopy(own[key]))
    except RuntimeError as error:
        reason = " ".join(str(error).split())
        raise ValueError(f"the checkpoint does not fit this game or network: {reason}") from None
    for name in SAVED_VALUES:
        setattr(run, name, state[name])
    if "league" in state:
        run.league.load_state_dict(state["league"])
        for version in run.league.versions:
            weights = version.weights
            version.weights = {name: weights.get(name, weights[first]) for name in run.learners}
        run.frozen, run.skips_waiting = dict(state["frozen"]), state["skips_waiting"]
    return run


def load(path: PathLike, **overrides: Any) -> Run:
    """Opens a run of any release. ``overrides`` change its settings."""
    return from_checkpoint(read_checkpoint(path), **overrides)


def from_checkpoint(saved: dict[str, Any], **overrides: Any) -> Run:
    config = override(saved["config"], **{"device": "auto", **overrides})
    one_world = make_envs(config.env_id, _rows_for_spaces(config), stood_in(config).env_args)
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
        self.config, self.skips_waiting = run.config, run.skips_waiting


def load_policy(
    run: PathLike | Run, greedy: bool | None = None, device: str = "cpu"
) -> TrainedPolicy:
    """A run's policy, which takes and gives NumPy arrays of any number of rows.

    ``greedy`` takes the likeliest action, and by default follows the run's ``eval_greedy``. A
    :class:`Run` in place of a path stays on its own device.
    """
    from .lineups import Lineup  # which opens runs itself

    run = run if isinstance(run, Run) else load(run, device=device)
    return (Lineup if run.config.by_seat else TrainedPolicy)(run, greedy)
