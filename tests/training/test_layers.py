"""Layers, encoders and the optimiser, each against its plain formula."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete

from ocean_envs.training import Config, Run
from ocean_envs.training.networks import layers
from ocean_envs.training.networks.encoders import make_encoder
from ocean_envs.training.networks.layers import Moments
from ocean_envs.training.networks.optimizer import orthogonalised


def assert_alike(ours, plain, inputs):
    grad = torch.randn_like(plain)
    assert torch.allclose(ours, plain, atol=1e-3)
    pairs = zip(*(torch.autograd.grad(out, inputs, grad) for out in (ours, plain)), strict=True)
    assert all(torch.allclose(*pair, atol=2e-3) for pair in pairs)


def test_the_scan_is_the_papers_recurrence():
    torch.manual_seed(0)
    cell, first = layers.MinGRU(6, 5), torch.rand(28) < 0.2
    x, memory = torch.randn(28, 6, requires_grad=True), torch.randn(4, 5, requires_grad=True)
    h, states = memory, []
    for inputs, begins in zip(x.split(4), first.split(4), strict=True):
        gate, candidate = cell.layer(inputs).chunk(2, 1)
        h = (1 - gate.sigmoid()) * h * ~begins[:, None] + gate.sigmoid() * candidate
        states.append(h)
    assert_alike(cell(x, memory, first), torch.cat(states), [x, memory, *cell.parameters()])


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("frozen", [False, True])
def test_one_dnn_is_a_linear_layer(frozen, monkeypatch):
    monkeypatch.setattr(layers, "_processor", lambda: {"cpu_name": "AMD"})
    layer, x = torch.nn.Linear(260, 270), torch.randn(260, 257).T.requires_grad_()
    layer.weight.requires_grad_(not frozen)
    inputs = [each for each in (x, *layer.parameters()) if each.requires_grad]
    assert_alike(layers.linear(layer, x), layer(x), inputs)


@pytest.mark.parametrize("shape", [(2, 11, 14), (11, 14, 3)])
@pytest.mark.parametrize("pool", [1, 2, 3])
def test_pooling_keeps_each_blocks_brightest(shape, pool):
    encoder = make_encoder(Config(pixel_pool=pool, conv=()), Box(0, 255, shape, np.uint8), 64)
    images = np.random.default_rng(0).integers(-300, 256, (5, *shape)).clip(0).astype(np.uint8)
    planes = torch.tensor(images if shape[0] == 2 else images.transpose(0, 3, 1, 2)).float()
    expected = torch.nn.functional.max_pool2d(planes, pool)
    assert np.array_equal(encoder._prepare(images), expected)
    assert torch.equal(encoder._traced(torch.tensor(images)), expected)


@pytest.mark.parametrize("shape", [(40, 12), (12, 40)])
def test_muon_evens_out_singular_values_and_keeps_their_vectors(shape):
    torch.manual_seed(0)
    u, _, v = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    result = orthogonalised(u * torch.logspace(-1.5, 0, 12) @ v, halved=False)
    inner = u.T @ result @ v.T
    assert torch.allclose(inner, inner.diag().diag(), atol=1e-4)
    assert inner.diag().min() > 0.65 and inner.diag().max() < 1.25


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_weight_decay_shrinks_the_hidden_matrices_alone(optimizer):
    config = Config("Ocean/CartPole-v0", optimizer=optimizer, weight_decay=0.5, hidden=(8, 8))
    run = Run(config, gym.make_vec(config.env_id))
    before = {name: each.detach().clone() for name, each in run.policy.named_parameters()}
    for parameter in run.policy.parameters():
        parameter.grad = torch.zeros_like(parameter)
    run.optimizer.descend(0.2)
    for name, parameter in run.policy.named_parameters():
        hidden = name in ("encoder.scalar_layer.weight", "layers.0.weight")
        assert torch.allclose(parameter, before[name] * (0.9 if hidden else 1)), name


def test_pairs_are_of_neighbours_along_lines_and_then_down_columns():
    encoder = make_encoder(Config(tile_pairs=3), Box(0, 17, (6,), np.uint8), 64)
    pairs = encoder._prepare(np.array([[1, 2, 3, 0, 15, 17]], np.uint8))
    assert pairs.tolist() == [[0x12, 0x23, 0x0F, 0xFF, 0x10, 0x2F, 0x3F]]


@pytest.mark.parametrize("codes", [5, 300, 70_000])
def test_a_choice_picks_its_row_of_the_first_layer(codes):
    encoder, picks = make_encoder(Config(), Discrete(codes), 4), torch.randint(codes, (20,))
    assert_alike(encoder(picks), encoder.one_hot_weight[picks], [encoder.one_hot_weight])


@pytest.mark.parametrize("codes", [5, 200])
def test_fixed_tables_are_channels_of_a_linear_layer(codes):
    tables = torch.randint(-3, 4, (2, codes + 1))
    config, space = Config(tile_tables=tables.tolist()), Box(0, codes - 1, (6,), np.uint8)
    encoder, obs = make_encoder(config, space, 4), torch.randint(codes, (20, 6))
    assert list(encoder.state_dict()) == ["tile_layer.weight", "tile_layer.bias"]
    plain = encoder.tile_layer(torch.cat([table[obs] for table in tables], 1).float())
    assert_alike(encoder(obs), plain, [*encoder.parameters()])


def test_moments_match_those_of_all_the_batches():
    torch.manual_seed(0)
    batches, moments = torch.randn(4, 50, 2) + torch.randn(4, 1, 2), Moments([9, 9], [9, 9])
    for batch in batches:
        moments.add(batch.mean(0), batch.var(0, correction=0))
    assert torch.allclose(moments.mean, batches.mean((0, 1)), atol=1e-5)
    assert torch.allclose(moments.variance, batches.var((0, 1), correction=0), atol=1e-5)
