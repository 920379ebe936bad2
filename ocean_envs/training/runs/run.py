"""A run: its learners and counts, saved and restored."""

import copy
from dataclasses import asdict, replace
from typing import Any

import gymnasium as gym
import torch

from ocean_envs.evaluation.envs import game_of, one_world
from ocean_envs.registry import pinned
from ocean_envs.training.networks.padding import spaces_for
from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.ppo.layout import choose_device
from ocean_envs.training.ppo.learner import Learner
from ocean_envs.training.selfplay.critics import make_critic
from ocean_envs.training.selfplay.league import League
from ocean_envs.training.selfplay.seating import SHARED, learners
from ocean_envs.training.settings.config import Config, plain
from ocean_envs.training.settings.keywords import keywords_of, same_name
from ocean_envs.training.settings.overrides import override

from .checkpoints import PathLike, read_checkpoint, write_checkpoint
from .data import with_data_read

_VALUES = ("steps", "seconds", "history", "frozen", "skips_waiting", "sources")


class Run:
    """All that a checkpoint holds. ``policy`` and what goes with it are the first learner's."""

    def __init__(self, config: Config, envs: gym.vector.VectorEnv) -> None:
        self.config = with_data_read(replace(config, env_id=pinned(config.env_id)))
        self.learners = _learners(self.config, envs)
        first = next(iter(self.learners.values()))
        self.policy, self.algorithm, self.optimizer = first.policy, first.algorithm, first.optimizer
        self.return_moments = first.return_moments
        self.league = League()
        #: By their paths, the checkpoints of other runs that play in this one.
        self.frozen: dict[str, dict[str, Any]] = {}
        #: Whether it was trained on the rows that were to move, and not on those that waited.
        self.skips_waiting = False
        #: By their names, digests of the user's classes and rules when it last trained.
        self.sources: dict[str, str] = {}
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


def save(run: Run, path: PathLike) -> None:
    state = {name: getattr(run, name) for name in _VALUES}
    state |= {"config": plain(asdict(run.config)), "league": run.league.state_dict()}
    state["learners"] = {
        name: {key: module.state_dict() for key, module in learner.modules.items()}
        for name, learner in run.learners.items()
    }
    write_checkpoint(state, path)


def restore(run: Run, state: dict[str, Any]) -> Run:
    """A checkpoint with one policy gives it to each of the run's.

    Another optimiser or algorithm than the checkpoint's begins afresh.
    """
    saved, first, afresh = state["learners"], next(iter(state["learners"])), set()
    if state["config"].optimizer != run.config.optimizer:
        afresh = {"optimizer", "critic_optimizer"}
    if not same_name(state["config"].algorithm, run.config.algorithm):
        afresh |= {"algorithm", "optimizer"}
    if len(saved) > 1 and saved.keys() != run.learners.keys():
        theirs, ours = ", ".join(saved), ", ".join(run.learners)
        raise ValueError(f"the checkpoint has the policies {theirs}, and these settings {ours}")
    try:
        for name, learner in run.learners.items():
            own = saved.get(name, saved[first])
            for key, module in learner.modules.items():
                if key in own.keys() - afresh:
                    module.load_state_dict(copy.deepcopy(own[key]))
    except (RuntimeError, ValueError) as error:
        reason, classes = " ".join(str(error).split()), (run.config.encoder, run.config.algorithm)
        edited = "".join(f". Has {each} changed since?" for each in classes if each)
        raise ValueError(
            f"the checkpoint does not fit this game or network: {reason}{edited}"
        ) from None
    for name in _VALUES:
        setattr(run, name, copy.copy(state[name]))
    run.league.load_state_dict(state["league"])
    for version in run.league.versions:
        weights = version.weights
        version.weights = {name: weights.get(name, weights[first]) for name in run.learners}
    return run


def load(path: PathLike, **overrides: Any) -> Run:
    """Opens a run of any release. ``overrides`` change its settings."""
    return from_checkpoint(read_checkpoint(path), **overrides)


def load_to_play(path: PathLike, **overrides: Any) -> Run:
    return from_checkpoint(playable(read_checkpoint(path)), **overrides)


def playable(saved: dict[str, Any]) -> dict[str, Any]:
    """Only the policies, so that a run still plays once its algorithm has been edited."""
    config, known = saved["config"], keywords_of(vars(saved["config"]))
    kept = {name: value for name, value in config.algorithm_args.items() if name in known}
    learners = {name: {"policy": own["policy"]} for name, own in saved["learners"].items()}
    return saved | {"config": replace(config, algorithm_args=kept), "learners": learners}


def from_checkpoint(saved: dict[str, Any], **overrides: Any) -> Run:
    config = override(saved["config"], **{"device": "auto", **overrides})
    with one_world(config) as envs, torch.random.fork_rng(devices=[]):
        return restore(Run(config, envs), saved)
