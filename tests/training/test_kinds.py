"""Structured spaces, roles and turns, from training to export."""

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest

from ocean_envs import training
from tests.kinds import DEPOT, LAMPS, NIM, SIGNAL

QUICK = {"num_envs": 48, "rollout_steps": 8, "minibatch_size": 128, "learning_rate": 0.01}
QUICK |= {"total_steps": 12_000, "threads": 1, "eval_steps": 10, "eval_greedy": True}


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
    obs, info = envs.reset(seed=0)
    for _ in range(15):
        (action,) = model.run(None, inputs_of(obs) | {"action_mask": info["action_mask"]})
        np.testing.assert_array_equal(action, policy(obs, info, np.zeros(6, bool)))
        obs, *_, info = envs.step(action)


def test_all_seats_of_a_game_with_turns_learn_to_take_the_last_sticks():
    run = training.train(NIM, env_args={"num_agents": 3}, **QUICK | {"total_steps": 40_000})
    obs = np.uint8([[sticks, 2] for sticks in (2, 3)])
    info = {"action_mask": np.ones((2, 3))}
    assert (training.load_policy(run)(obs, info, np.ones(2, bool)) + 1 >= [2, 3]).all()


def test_a_row_that_waits_has_no_choice():
    run = training.train(DEPOT, **QUICK | {"total_steps": 1})
    legal = run.policy.legal([[0] * 7, [0, 1, 0, 0, 0, 0, 1]])
    assert legal.astype(int).tolist() == [[1, 0, 0, 0, 1, 0, 0], [0, 1, 0, 0, 0, 0, 1]]
