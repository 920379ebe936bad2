"""The network for board games: its planes, its symmetries, and that it learns and exports."""

import gymnasium as gym
import numpy as np
import pytest
import torch

from ocean_envs import policies, training
from ocean_envs.core.spaces import random_actions
from ocean_envs.evaluation.matches import play_pair
from ocean_envs.training import BoardNetwork
from ocean_envs.training.networks import chains

BOARD = {"encoder": BoardNetwork, "hidden": [], "channels": 8, "depth": 2, "symmetric": True}
BRIEF = {"num_envs": 32, "rollout_steps": 8, "minibatch_size": 64, "total_steps": 600, "threads": 1}
GAMES = {
    "connectfour": {"in_a_row": 4},
    "go": {"liberties": 3, "env_args": {"board_size": 5, "bot_playouts": 0}},
}


def drawn(text):
    cells = np.array([list(line) for line in text.split()])
    return np.stack([cells == "x", cells == "o"], -1)[None].astype(np.uint8)


def positions(game, moves, rows=40, **arguments):
    envs, rng = gym.make_vec(game, rows, num_agents=2, **arguments), np.random.default_rng(0)
    obs, info = envs.reset(seed=0)
    for _ in range(moves):
        actions = random_actions(envs.single_action_space, rows, rng, info["action_mask"])
        obs, *_, info = envs.step(actions)
    return obs, info


@pytest.fixture(scope="module", params=GAMES)
def run(request):
    return training.train(request.param, settings="default", **BOARD | BRIEF | GAMES[request.param])


def test_a_liberty_counts_once_for_its_whole_chain():
    counts = chains.liberties(drawn("xxx. x.xo oxo."))
    assert counts[0].tolist() == [[2, 2, 2, 0], [2, 0, 2, 2], [0, 1, 1, 0]]


def test_lines_count_at_their_empty_cells_until_they_are_blocked():
    network = BoardNetwork(gym.spaces.Box(0, 1, (2, 6, 2), np.int8), 13, in_a_row=4)
    planes = network._prepare(drawn("...... .xxx.o"))[0, 1, :, 3:].T
    # Lines with at least one piece, two and three, for x and then for o.
    assert planes[::2].tolist() == [[1, 0, 0, 0, 1, 0]] * 3 and not planes[1::2].any()


@pytest.mark.parametrize(
    ("game", "moves", "keywords"),
    [("Ocean/ConnectFour-v0", 15, {"in_a_row": 4}), ("Ocean/Go-v0", 90, {"liberties": 16})],
)
def test_training_sees_what_an_export_does(game, moves, keywords):
    obs, info = positions(game, moves)
    space = gym.spaces.Box(0, 1, obs.shape[1:], obs.dtype)
    network = BoardNetwork(space, info["action_mask"].shape[1] + 1, **keywords)
    torch.nn.init.normal_(network.to_logit)
    trained = network._encode(torch.tensor(network._prepare(obs)), torch.float32)
    assert trained.std() > 0.1 and torch.allclose(trained, network(torch.tensor(obs)), atol=1e-5)


def test_training_keeps_the_symmetries(run):
    arguments = {k: v for k, v in run.config.env_args.items() if k == "board_size"}
    obs = torch.tensor(positions(run.config.env_id, 11, **arguments)[0])
    images = [lambda x: x.flip(2)]
    images += [lambda x: x.rot90(1, (1, 2)), lambda x: x.transpose(1, 2)] * bool(arguments)
    shape = (5, 5) if arguments else (1, 7)

    def of(boards):
        out = run.policy(boards)
        return out.logits[:, : np.prod(shape)].unflatten(1, shape), out.values

    logits, values = of(obs)
    for image in images:
        turned, same = of(image(obs))
        assert (turned - image(logits)).abs().max() < (turned - logits).abs().max() / 100
        assert torch.allclose(same, values, atol=1e-3)


def test_the_weights_play_on_another_board_and_export(tmp_path):
    training.train("go", settings="default", **BOARD | BRIEF | GAMES["go"], run_dir=str(tmp_path))
    wider = training.load(tmp_path, env_args={"board_size": 6})
    exported = policies.load(training.export(wider, tmp_path / "go.onnx"), greedy=True)
    obs, info = positions("Ocean/Go-v0", 30, board_size=6)
    first, acting = np.ones(len(obs), bool), info["acting"]
    ours = training.load_policy(wider, greedy=True)(obs, info, first)[acting]
    assert len(set(ours)) > 5 and (exported(obs, info, first)[acting] == ours).all()


def test_it_learns_to_take_and_block_lines_in_a_few_games():
    settings = BOARD | {"in_a_row": 4, "num_envs": 128, "rollout_steps": 8, "minibatch_size": 256}
    settings |= {"env_args": {"bot_depth": 2}, "total_steps": 50_000, "learning_rate": 0.03}
    run = training.train("connectfour", settings="default", **settings, threads=1)
    policy = training.load_policy(run, greedy=True)
    assert play_pair("connectfour", {"bot_depth": 2}, policy, "bot").score > 0.3


@pytest.mark.parametrize(
    ("game", "changes", "message"),
    [
        ("cartpole", {}, "needs a board"),
        ("connectfour", {"hidden": [64]}, r"needs hidden=\[\]"),
        ("connectfour", {"channels": 12}, "channels must be from 8 to 1024, in steps of 8"),
        ("connectfour", {"depth": 0}, "depth must be"),
        ("connectfour", {"in_a_row": 8}, "in_a_row must be from 2 to 7"),
        ("go", {"liberties": -1}, "liberties must be"),
    ],
)
def test_what_it_cannot_read_is_refused(game, changes, message):
    with pytest.raises(ValueError, match=message):
        training.train(game, settings="default", **BOARD | BRIEF | changes)
