"""`train` and examples/ppo.py get the same weights and data, and must make the same updates."""

import copy
from dataclasses import fields
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import torch

from examples import ppo
from ocean_envs import training
from tests.examples.toys import MODES
from tests.kinds import DEPOT

SHARED = {"num_envs": 24, "rollout_steps": 12, "minibatch_size": 96, "epochs": 3, "hidden": (20, 9)}
SHARED |= {"learning_rate": 0.003, "gamma": 0.9, "gae_lambda": 0.8, "clip": 0.02}
SHARED |= {"value_coef": 0.7, "entropy_coef": 0.05, "max_grad_norm": 0.5}
#: What ppo.py has no setting for.
PLAIN = {"optimizer": "adam", "activation": "tanh", "residual": False, "weight_decay": 0}
PLAIN |= {"precision": "float32", "threads": 1, "device": "cpu", "report_seconds": 0}
TOLERANCE = 5e-4
SHORT, NEXT_STEP = {"max_episode_steps": 7}, {"autoreset_mode": MODES[0]}
CASES = {
    "discrete": ("Ocean/CartPole-v0", {}, {}),
    "truncating": ("Ocean/Tag-v0", SHORT | {"num_agents": 3, "distance_reward": 1}, {}),
    "masked": ("Ocean/2048-v0", SHORT, {}),
    "several parts": (DEPOT, {"max_episode_steps": 3}, {}),
    "continuous": ("Ocean/Pendulum-v1", SHORT, {"log_std": -2.5}),  # so that none is clipped
    # One minibatch, since `train` shuffles the steps that only reset along with the samples.
    "next step": ("Ocean/2048-v0", SHORT | NEXT_STEP, {"minibatch_size": 1000}),
    "turns": ("Ocean/ConnectFour-v0", {"num_agents": 2}, {}),
    "turns, truncating": ("Ocean/ConnectFour-v0", {"num_agents": 2, "max_episode_steps": 11}, {}),
    "turns, next step": ("Ocean/ConnectFour-v0", {"num_agents": 2} | NEXT_STEP, {}),
}


def in_plain_names(policy):
    """A policy's weights and moments, as ppo.py's agent holds them."""
    state = copy.deepcopy(policy.state_dict())
    if "encoder.one_hot_weight" in state:
        state["encoder.scalar_layer.weight"] = state["encoder.one_hot_weight"].T
    if "log_std" in state:
        state["log_std"] = state["log_std"][:, 0]
    names = {"encoder.scalar_layer": "layers.0", "layers.0": "layers.1", "head": "layers.2"}
    names |= {"encoder.moments": "inputs", "": ""}
    return {
        f"{names[owner]}.{name}".lstrip("."): value
        for (owner, _, name), value in ((key.rpartition("."), state[key]) for key in state)
        if owner in names
    }


def record(monkeypatch, config):
    """Trains for two updates. Gives the first weights, the game's start, and each update."""
    kept = SimpleNamespace(steps=[], updates=[])
    kind = type(gym.make_vec(config.env_id))
    init, reset, step = training.Policy.__init__, kind.reset, kind.step

    def note_weights(policy, *arguments, **keywords):
        init(policy, *arguments, **keywords)
        policy.head.weight.data[:-1] *= 30  # so that a wrong input would show
        kept.weights = in_plain_names(policy)

    def note_reset(envs, **keywords):
        result = reset(envs, **keywords)
        if envs.num_envs == config.num_envs:  # others play the matches that rate it
            kept.envs, kept.start = envs, copy.deepcopy(result)
        return result

    def note_step(envs, actions):
        result = step(envs, actions)
        if envs is kept.envs:
            kept.steps.append(copy.deepcopy((actions, result)))
        return result

    def note_update(run):
        kept.updates.append((kept.steps, in_plain_names(run.policy), run.history[-1]))
        kept.steps = []
        return len(kept.updates) == 2

    monkeypatch.setattr(training.Policy, "__init__", note_weights)
    monkeypatch.setattr(kind, "reset", note_reset)
    monkeypatch.setattr(kind, "step", note_step)
    training.train(config, progress=note_update)
    return kept


def distances(monkeypatch, name):
    """After each update: how far apart the two are, as a share of how far they have moved."""
    env_id, arguments, settings = CASES[name]
    config = training.Config(env_id, arguments, total_steps=1000, **SHARED | PLAIN | settings)
    monkeypatch.setattr(torch, "randperm", shuffled)
    kept = record(monkeypatch, config)

    envs, agent = kept.envs, ppo.Agent(kept.envs, config.hidden)
    assert not agent.load_state_dict(kept.weights, strict=False).unexpected_keys
    agent.layers[0].bias.requires_grad_(
        not agent.codes
    )  # each place has a code, so ours needs none
    plain = ppo.Config(**{each.name: getattr(config, each.name) for each in fields(ppo.Config)})
    monkeypatch.setattr(envs, "reset", lambda: kept.start)
    rollout = ppo.Rollout(envs, agent, plain)
    optimizer = torch.optim.Adam(agent.parameters(), eps=1e-5)

    for steps, weights, report in kept.updates:
        for actions, result in steps:
            drawn = torch.tensor(actions).reshape(config.num_envs, -1)
            drawn = drawn if agent.choices else drawn / torch.tensor(agent.space.high)
            assert agent.choices or drawn.abs().max() < 1
            monkeypatch.setattr(ppo.Independent, "sample", lambda _, drawn=drawn: drawn)
            monkeypatch.setattr(envs, "step", lambda _, result=result: result)
            rollout.step()
        optimizer.param_groups[0]["lr"] = report["learning_rate"]
        ppo.update(agent, optimizer, samples_up_to_now(rollout), plain)

        ours = agent.state_dict()
        for key in (key for key in weights if key.startswith("inputs")):
            assert torch.allclose(ours[key], weights[key], rtol=1e-3, atol=1e-5), key
        keys = [key for key in weights if not key.startswith("inputs")]
        apart, moved = (
            torch.cat([(weights[key] - other[key]).flatten() for key in keys]).norm()
            for other in (ours, kept.weights)
        )
        yield float(apart / moved)


def shuffled(count, device=None):
    return torch.from_numpy(np.random.default_rng(count).permutation(count))


def samples_up_to_now(rollout):
    """With no turns, `train` ends a rollout on a value, where ppo.py makes the next move early."""
    if "acting" in rollout.info:
        assert rollout.moves.max() == rollout.config.rollout_steps + 1
        return rollout.samples()
    values = rollout.agent.act(rollout.obs, rollout.info)["values"]
    rollout.tables["values"][rollout.moves, np.arange(len(values))] = values
    rollout.moves += 1
    samples = rollout.samples()
    rollout.moves[:] = 0
    return samples


@pytest.mark.parametrize("name", CASES)
def test_the_same_data_gives_the_same_updates(name, monkeypatch):
    first, second = distances(monkeypatch, name)
    assert max(first, second) < TOLERANCE


@pytest.mark.parametrize(
    "mistake", [{"clip": 10}, {"value_coef": 0.5}, {"entropy_coef": 0}, {"gae_lambda": 1}]
)
def test_the_comparison_notices_a_wrong_loss(mistake, monkeypatch):
    monkeypatch.setattr(ppo.Config, "__post_init__", lambda config: vars(config).update(mistake))
    assert max(distances(monkeypatch, "discrete")) > 4 * TOLERANCE
