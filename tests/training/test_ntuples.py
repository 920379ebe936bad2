"""An encoder that is the whole network, an algorithm with its own steps, and n-tuples on both."""

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium.spaces import Box

from ocean_envs import training
from ocean_envs.training import TD, NTuples, evaluate, export, load, load_policy, train

pytestmark = pytest.mark.usefixtures("surroundings")

SMALL = {"tuples": [[0, 1, 2, 3], [4, 5, 6, 7], [0, 1, 4, 5], [1, 2, 5, 6]], "codes": 12}
TASK = {"env_args": {"obs_type": "afterstates"}, "num_envs": 256, **SMALL}


class Whole(training.Encoder):
    def __init__(self, space, width):
        super().__init__(space, width)
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(4, 32), torch.nn.Tanh(), torch.nn.Linear(32, width)
        )

    def forward(self, obs):
        return self.layers(obs)


def test_with_no_hidden_layers_the_encoder_is_the_network_and_learns_by_ppo():
    run = train("cartpole", encoder=Whole, hidden=[], total_steps=150_000, threads=1)
    obs = torch.randn(5, 4)
    outputs = run.policy(obs)
    assert torch.equal(
        torch.column_stack([outputs.logits, outputs.values]), run.policy.encoder(obs)
    )
    assert evaluate("cartpole", run, eval_envs=32, eval_steps=0)["episode_return"] > 100
    with pytest.raises(ValueError, match="activation needs a width in hidden"):
        train("cartpole", settings="default", encoder=Whole, hidden=[], activation="relu")


@pytest.mark.parametrize("shape", [(4, 4), (2, 3)])
def test_a_value_is_the_sum_of_the_tuples_weights_over_the_boards_images(shape):
    tuples, rng = [[0, 1, 4], [5, 2]], np.random.default_rng(0)
    network = NTuples(Box(0, 9, (2, *shape), np.uint8), 3, tuples, codes=6)
    weights = network.weights.normal_().numpy()
    tables = weights[: 6**3].reshape(6, 6, 6).T, weights[6**3 :].reshape(6, 6).T
    obs = rng.integers(0, 10, (20, 2, *shape), np.uint8)
    obs[:, 1] = 0  # illegal
    out = network(torch.tensor(obs))
    for board, value in zip(obs[:, 0].clip(max=5), out[:, -1], strict=True):
        images = [np.rot90(each, turn) for each in (board, board.T) for turn in range(4)]
        expected = sum(
            table[tuple(image.ravel()[cells])]
            for image in images
            for table, cells in zip(tables, tuples, strict=True)
            if image.shape == shape
        )
        assert value == pytest.approx(expected, abs=1e-4)
    assert (out[:, 0] > out[:, 1]).all()


def test_td_learns_2048_and_its_run_opens_resumes_and_exports(tmp_path):
    run = train("2048", **TASK, total_steps=200_000, run_dir=tmp_path / "run")
    assert isinstance(run.algorithm, TD) and run.history[-1]["value_loss"] > 0
    assert evaluate(run.config, run, eval_envs=32, eval_steps=0)["score"] > 5000  # random: 1,094
    assert torch.equal(load(tmp_path / "run").algorithm.drift, run.algorithm.drift)
    assert train(resume=tmp_path / "run", total_steps=run.steps + 1).steps > run.steps

    model = onnxruntime.InferenceSession(export(tmp_path / "run", tmp_path / "run.onnx"))
    policy, envs = (
        load_policy(tmp_path / "run"),
        gym.make_vec("Ocean/2048-v0", 8, **TASK["env_args"]),
    )
    obs, info = envs.reset(seed=0)
    for _ in range(50):
        (action,) = model.run(["action"], {"obs": obs, "action_mask": info["action_mask"]})
        with torch.no_grad():
            outputs = policy.policy(torch.tensor(obs))
        best = outputs.logits.amax(1)  # mirror images tie
        torch.testing.assert_close(outputs.logits[range(8), action], best)
        obs, _, _, _, info = envs.step(action)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tuples": [[0, 16]]}, "different cells from 0 to 15"),
        ({"tuples": [[1, 1]]}, "different cells"),
        ({"tuples": []}, "different cells"),
        ({"tuples": [list(range(16))]}, "the tuples' tables"),
        ({"codes": 1}, "codes must be 2 or more"),
        ({"hidden": [5]}, r"hidden=\[\]"),
        ({"hidden": [64]}, r"hidden=\[\]"),
        ({"learning_rate": 3}, "at most 1"),
        ({"recurrent": "mingru"}, "no memory"),
        ({"env_args": {"obs_type": "grid"}}, "a board of tile codes for each move"),
        ({"algorithm": None}, "no weights that a loss can train"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises((ValueError, MemoryError), match=message):
        train(settings="2048-afterstates", **SMALL | settings, total_steps=1)
