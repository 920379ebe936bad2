"""Copies of the first release's examples still run, and their runs open, play alike and resume."""

import inspect

import numpy as np
import pytest
import torch

from benchmarks import released
from benchmarks.goals import GOALS
from examples import enjoy, ppo
from ocean_envs import training

SMALL = {"num_envs": 12, "total_steps": 400, "threads": 1, "device": "cpu", "eval_envs": 12}


@pytest.fixture(scope="module")
def old():
    try:
        return released.example("ppo")
    except FileNotFoundError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize(
    ("name", "changes"), [*((goal.name, {}) for goal in GOALS), ("drone", {"recurrent": "gru"})]
)
def test_a_released_run_opens_plays_alike_and_resumes(old, name, changes, tmp_path):
    theirs = old.train(old.make_config(settings=name, **SMALL, **changes, run_dir=str(tmp_path)))
    path = old.SETTINGS / f"{name}.json"
    config = training.make_config(settings=path, **SMALL, **changes, run_dir=str(tmp_path))
    assert vars(theirs.config).items() <= vars(config).items()
    policy = training.load_policy(tmp_path, greedy=True)
    assert policy.config == training.override(config, device="cpu")

    player = old.Player(theirs.policy, 12, greedy=True)
    episodes = old.Episodes(old.evaluation_envs(theirs.config), (0,))
    for _ in range(30):
        seen = episodes.obs, episodes.info, episodes.first
        actions = player(*seen)
        assert np.allclose(policy(*seen), actions, atol=1e-5)
        episodes.advance(episodes.envs.step(actions), old.defaultdict(float))

    taken = int(theirs.optimizer.state_dict()["state"][0]["step"])
    for train in (ppo.train, training.train):
        more = train(
            training.override(config, total_steps=theirs.steps + 1, run_dir=None), resume=tmp_path
        )
        assert more.steps > theirs.steps and more.history[0] == theirs.history[0]
        assert more.optimizer.state_dict()["state"][0]["step"] > taken
        moved = more.policy.head.weight - theirs.policy.head.weight
        assert 0 < torch.linalg.vector_norm(moved) < 0.01


@pytest.mark.parametrize("module", [ppo, enjoy])
def test_every_released_name_is_there_and_takes_the_same_arguments(old, module):
    earlier = released.example(module.__name__.rpartition(".")[2])

    def compare(theirs, ours, name):
        before, now = (list(inspect.signature(each).parameters) for each in (theirs, ours))
        assert now[: len(before)] == before, name

    for name, value in vars(earlier).items():
        if getattr(value, "__module__", None) == earlier.__name__:
            compare(value, getattr(module, name), name)
            for member, method in vars(value).items() if inspect.isclass(value) else ():
                if inspect.isfunction(method) and not member.startswith("_"):
                    compare(method, getattr(getattr(module, name), member), f"{name}.{member}")
        elif name.isupper() and name != "TYPE_CHECKING":
            assert hasattr(module, name), name


def test_the_reference_is_short():
    assert len(inspect.getsource(ppo).splitlines()) <= 300
