"""Structured spaces, roles and turns, from training to export."""

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest

from ocean_envs import policies, training
from tests.kinds import DEPOT, LAMPS, NIM, SIGNAL
from tests.training.test_sides import PUSH

QUICK = {"num_envs": 48, "rollout_steps": 8, "minibatch_size": 128, "learning_rate": 0.01}
QUICK |= {"total_steps": 12_000, "threads": 1, "eval_steps": 10, "eval_greedy": True}
QUICK |= {"optimizer": "adam", "epochs": 2, "hidden": (64, 64), "value_coef": 0.5}
QUICK |= {"gamma": 0.99, "gae_lambda": 0.95, "entropy_coef": 0.01}


def inputs_of(obs, path=""):
    if not isinstance(obs, dict):
        return {path or "obs": np.ascontiguousarray(obs)}
    inner = (inputs_of(part, f"{path}_{key}".lstrip("_")) for key, part in obs.items())
    return {name: value for each in inner for name, value in each.items()}


@pytest.mark.parametrize(
    ("id", "arguments", "least"),
    [
        (DEPOT, {"num_agents": 2, "max_episode_steps": 4}, 9.5),
        (DEPOT, {"flatten": True}, 9.5),
        (LAMPS, {}, 9.5),
        (SIGNAL, {"num_agents": 2}, 9),
        (SIGNAL, {"actions": "parts"}, 9),
    ],
)
def test_each_kind_is_learned_and_exported(id, arguments, least, tmp_path):
    run = training.train(id, env_args=arguments, **QUICK)
    assert training.evaluate(run.config, run)["return"] > least
    assert training.evaluate(run.config, "random")["return"] < 6.5

    model = onnxruntime.InferenceSession(training.export(run, tmp_path / "policy.onnx"))
    policy, envs = training.load_policy(run), gym.make_vec(id, 6, **arguments)
    (obs, info), loaded = envs.reset(seed=0), policies.load(tmp_path / "policy.onnx")
    for _ in range(15):
        (action,) = model.run(None, inputs_of(obs) | {"action_mask": info["action_mask"]})
        np.testing.assert_array_equal(action, policy(obs, info, np.zeros(6, bool)))
        np.testing.assert_array_equal(action, loaded(obs, info, np.zeros(6, bool)))
        obs, *_, info = envs.step(action)


def test_all_seats_of_a_game_with_turns_learn_to_take_the_last_sticks():
    run = training.train(NIM, env_args={"num_agents": 3}, **QUICK | {"total_steps": 40_000})
    obs = np.uint8([[sticks, 2] for sticks in (2, 3)])
    info = {"action_mask": np.ones((2, 3))}
    assert (training.load_policy(run)(obs, info, np.ones(2, bool)) + 1 >= [2, 3]).all()


@pytest.mark.parametrize("masks", [True, False])
def test_an_exported_memory_stands_still_while_its_row_waits(masks, tmp_path):
    game, arguments = (NIM, {"num_agents": 3}) if masks else (PUSH, {"num_agents": 2})
    run = training.train(game, env_args=arguments, **QUICK | {"total_steps": 1}, recurrent="mingru")
    model = onnxruntime.InferenceSession(training.export(run, tmp_path / "policy.onnx"))
    names = [each.name for each in model.get_inputs()]
    assert names == ["obs", "action_mask" if masks else "acting", "memory"]
    policy, loaded = training.load_policy(run), policies.load(tmp_path / "policy.onnx")
    envs = gym.make_vec(game, 6, autoreset_mode="SameStep", **arguments)
    (obs, info), first = envs.reset(seed=0), np.ones(6, bool)
    memory = np.zeros((6, run.policy.memory_size), np.float32)
    for _ in range(20):
        given = info | {"obs": obs, "memory": memory}
        action, after = model.run(None, {name: given[name] for name in names})
        policy(obs, info, first)
        np.testing.assert_allclose(after, policy.memory, atol=1e-5)
        loaded(obs, info, first)
        np.testing.assert_allclose(after, loaded._memory[0], atol=1e-5)
        assert ((after == memory).all(1) == ~info["acting"]).all()
        obs, _, terminated, truncated, info = envs.step(action)
        memory = after * ~(first := terminated | truncated)[:, None]
