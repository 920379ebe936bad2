"""A run, and its checkpoint."""

import copy
import io
import os
import zipfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch
from torch.torch_version import TorchVersion

from ocean_envs.core.series import stood_in
from ocean_envs.evaluation.envs import game_of, make_envs, seats
from ocean_envs.files import CHECKPOINT_NAME, replacing
from ocean_envs.training.networks.padding import spaces_for
from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.ppo.layout import choose_device
from ocean_envs.training.ppo.learner import Learner
from ocean_envs.training.selfplay.critics import make_critic
from ocean_envs.training.selfplay.league import League
from ocean_envs.training.selfplay.seating import SHARED, learners
from ocean_envs.training.settings.config import SETTINGS, Config, plain
from ocean_envs.training.settings.files import override

from .data import with_data, with_data_read, without_data
from .foreign_code import refuse_foreign_code
from .migrations import with_earlier_defaults

CHECKPOINT_VERSION = 3
SAVED_MODULES = ("policy", "return_moments", "optimizer")
SAVED_VALUES = ("steps", "seconds", "history")
_SINCE_FORMAT_3 = ("learners", "league", "frozen", "skips_waiting")

PathLike = str | os.PathLike[str]


class Run:
    """All that a checkpoint holds. ``policy`` and what goes with it are the first learner's."""

    def __init__(self, config: Config, envs: gym.vector.VectorEnv) -> None:
        self.config = with_data_read(config)
        self.learners = _learners(self.config, envs)
        first = next(iter(self.learners.values()))
        self.policy, self.algorithm, self.optimizer = first.policy, first.algorithm, first.optimizer
        self.return_moments = first.return_moments
        self.league = League()
        #: By their paths, the checkpoints of other runs that play in this one.
        self.frozen: dict[str, dict[str, Any]] = {}
        #: Whether it was trained on the rows that were to move, and not on those that waited.
        self.skips_waiting = False
        #: How random play and the bot did, if a display has measured that. It is not saved.
        self.baselines: dict[str, dict[str, Any]] | None = None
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
        return sum(each.policy.size for each in self.learners.values())

    def is_finite(self) -> bool:
        modules = [each for learner in self.learners.values() for each in learner.modules.items()]
        return all(each.is_finite() for name, each in modules if name.endswith("optimizer"))

    def advance_league(self) -> None:
        policies = {name: learner.policy for name, learner in self.learners.items()}
        self.league.advance(self.config, self.steps, policies)


def _learners(config: Config, envs: Any) -> dict[str, Learner]:
    device, game = choose_device(config.device), game_of(envs)
    if config.multi_agent and game is None:
        raise ValueError(f"{config.multi_agent[0]} needs a game built on Ocean")
    made = {}
    for name, own in (learners(config, game) if game else {SHARED: [0]}).items():
        batch = envs.single_observation_space, envs.single_action_space
        observations, actions = spaces_for(envs, own) if config.by_seat else batch
        policy = Policy(config, observations, actions)
        made[name] = Learner(policy, make_critic(config, envs, observations), device)
    return made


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
    if TorchVersion(torch.__version__) < "2.10":
        raise ImportError(
            f"under PyTorch {torch.__version__} a checkpoint can run code as it opens "
            "(CVE-2026-24747). Upgrade to PyTorch 2.10 or later"
        )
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
    refuse_foreign_code(state, path)
    return with_data(state, path)


def as_config(state: dict[str, Any]) -> dict[str, Any]:
    """A stored checkpoint with its settings as a Config, which leaves out any that it lacks."""
    settings = {name: value for name, value in state["config"].items() if name in SETTINGS}
    if state["version"] == 1:  # it took any true value for a switch, even the text "false"
        switches = {"anneal", "async_step", "eval_greedy"} & settings.keys()
        settings |= {name: bool(settings[name]) for name in switches}
    return state | {"config": Config(**with_earlier_defaults(settings))}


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
    one_world = make_envs(config.env_id, _rows_for_spaces(config), stood_in(config.env_args))
    with closing(one_world) as envs, torch.random.fork_rng(devices=[]):
        return restore(Run(config, envs), saved)


def _rows_for_spaces(config: Config) -> int:
    return config.num_envs if config.env_args.get("num_agents") == "all" else seats(config.env_args)
