"""The compiled passes, sampling, loss and optimiser, each against PyTorch."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiDiscrete
from torch import nn

from ocean_envs.training import Config, kernels
from ocean_envs.training.kernels import cpu
from ocean_envs.training.networks import compiled
from ocean_envs.training.networks.optimizer import Optimizer
from ocean_envs.training.networks.player import Player
from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.ppo.clipped_loss import ClippedLoss

pytestmark = pytest.mark.skipif(not compiled.ROUTINES, reason="the kernels need gcc or clang")

SIZE, STEPS, ROWS = 300, 5, 29  # samples in all, and in a batch, whose last block is partial
SCALARS, TILES = Box(-3, 3, (7,)), Box(0, 4, (70,), np.uint8)
MANY_SCALARS = Box(-3, 3, (150,))
#: An observation space, the share of its values that are unusual, and settings.
NETWORKS = {
    "scalars": (SCALARS, 1, {"hidden": (20, 33), "activation": "relu"}),
    "raw scalars": (SCALARS, 1, {"hidden": (9,), "scalars": "raw"}),
    "many scalars": (MANY_SCALARS, 1, {}),
    "mostly usual scalars": (MANY_SCALARS, 0.05, {}),
    "mostly usual raw scalars": (MANY_SCALARS, 0.05, {"scalars": "raw"}),
    "tiles": (TILES, 0.3, {"hidden": (130, 130, 48), "residual": True}),
    "learned table": (TILES, 0.3, {"tile_features": 3}),
    "sparse": (TILES, 0.3, {"sparse": True, "hidden": (40, 40), "residual": True}),
    "mixed bytes": (TILES, 0.3, {"num_tiles": 50}),
    "mixed floats": (Box(0, 4, (70,)), 0.3, {"num_tiles": 50, "tile_features": 2}),
    "memory": (TILES, 0.3, {"recurrent": "mingru", "hidden": (40, 40), "residual": True}),
    "memory at the head": (SCALARS, 1, {"recurrent": "mingru", "hidden": (22,)}),
    "fixed tables": (TILES, 0.3, {"tile_tables": ((0, 1, 2, 1, 0), (-1, 0, 0, 1, 3, 9))}),
    "unknown encoder": (Discrete(300), 1, {"recurrent": "mingru"}),
}
ACTIONS = {"one part": Discrete(5), "parts": MultiDiscrete([3, 1, 4]), "controls": Box(-1, 1, (3,))}


class Case:
    """A policy, samples for it, and a batch of them."""

    def __init__(self, name, actions=ACTIONS["one part"], space=None, **settings):
        own_space, unusual, own = NETWORKS[name]
        space = space or own_space
        usual = {"hidden": (24, 17), "activation": "tanh", "precision": "float32"}
        torch.manual_seed(0)
        self.policy = policy = Policy(Config(**usual | own | settings), space, actions)
        policy.use_kernels, rng = True, np.random.default_rng(0)
        for parameter in policy.parameters():
            parameter.data += 0.1 * torch.randn_like(parameter)
        if policy.encoder.scalars:
            policy.encoder.moments.variance[::3] = 0.01  # so that some are clamped
        if isinstance(space, Discrete):
            space = Box(0, space.n - 1, (1,), np.int64)
        values = rng.uniform(space.low, space.high + 0.9, (SIZE + 1, *space.shape))
        values = np.where(rng.random(values.shape) < unusual, values, values[0])[1:]
        self.obs = policy.encoder._prepare(np.minimum(values, space.high).astype(space.dtype))
        self.inputs = self.obs
        if policy.encoder.scalars:
            self.inputs = self.obs.astype(np.float32)
        if not compiled.knows_encoder(policy):
            self.inputs = self.encoded(self.obs).detach().numpy()
        self.samples, self.first = rng.permutation(SIZE)[: STEPS * ROWS], rng.random(SIZE) < 0.2
        self.memory = torch.randn(ROWS, policy.memory_size).numpy() if policy.min_gru else None
        self.batch = self.inputs, self.samples, self.first, self.memory
        self.gradient = torch.full((policy.size,), 7.0)
        self.network = compiled.CompiledNetwork(policy, self.gradient, STEPS)
        self.out = np.empty((len(self.samples), policy.head.out_features), np.float32)

    def encoded(self, obs):
        return self.policy.encoder._encode(torch.tensor(obs), torch.float32)

    def in_torch(self, count=None):
        """The first layer's outputs, the features, the outputs and the last memory."""
        policy, samples = self.policy, self.samples[:count]
        x = encoded = self.encoded(self.obs[samples])
        x, memory = policy.activation(x.clone()), None
        for place, layer in enumerate([*policy.layers, policy.head]):
            inputs = x
            if policy.min_gru and place == policy.memory_place:
                first = torch.tensor(self.first[samples])
                memory = policy.min_gru(x, torch.tensor(self.memory), first)
                inputs = torch.cat([x, memory], 1)
            if layer is not policy.head:
                y = policy.activation(layer(inputs))
                x = x + y if policy.config.residual and x.shape == y.shape else y
        return encoded, inputs, policy.head(inputs), memory

    def assert_gradient(self, loss, tolerance=2e-4):
        named = dict(self.policy.named_parameters())
        theirs = torch.autograd.grad(loss, [*named.values()], allow_unused=True, retain_graph=True)
        pieces = self.gradient.split([each.numel() for each in named.values()])
        for name, ours, expected in zip(named, pieces, theirs, strict=True):
            unknown = name.startswith("encoder") and not compiled.knows_encoder(self.policy)
            if unknown or name == "log_std":
                assert (ours == 7).all(), name
            else:
                assert_close(ours, expected.ravel(), tolerance)


@pytest.fixture(params=[0, -1], ids=["narrowest", "widest"])
def either_listing(request, monkeypatch):
    """AVX-512 has its own way to list the bytes that differ."""
    monkeypatch.setattr(compiled, "ROUTINES", [compiled.ROUTINES[request.param]])


def assert_close(ours, expected, tolerance=2e-4):
    ours, expected = torch.as_tensor(ours), expected.detach()
    assert ours.shape == expected.shape
    assert (ours - expected).abs().max() <= tolerance * expected.abs().max()


def check_both_passes(case, with_features, tolerance=2e-4):
    encoded, features, out, _ = case.in_torch()
    to_out, to_features = torch.randn_like(out), torch.randn_like(features) * with_features
    loss = (out * to_out).sum() + (features * to_features).sum()
    ours = np.empty(features.shape, np.float32) if with_features else None
    known = compiled.knows_encoder(case.policy)
    to_inputs = None if known else np.empty(encoded.shape, np.float32)
    for _ in range(2):  # nothing is left over from the first time
        case.network.forward(*case.batch, case.out, ours)
        given = to_features.numpy() if with_features else None
        case.network.backward(to_out.numpy(), given, to_inputs)
    assert_close(case.out, out, tolerance)
    case.assert_gradient(loss, tolerance)
    if with_features:
        assert_close(ours, features, tolerance)
    if not known:
        assert_close(to_inputs, torch.autograd.grad(loss, encoded)[0], tolerance)


@pytest.mark.parametrize("with_features", [False, True])
@pytest.mark.parametrize("name", NETWORKS)
def test_both_passes_equal_autograd(name, with_features):
    check_both_passes(Case(name), with_features)


@pytest.mark.parametrize("name", ["tiles", "sparse"])
@pytest.mark.parametrize("width", [1, 9, 235])
@pytest.mark.parametrize("places", [1, 15, 16, 17, 63, 64, 65, 80, 121, 200, 333])
@pytest.mark.usefixtures("either_listing")
def test_skipping_usual_bytes_equals_the_full_product(places, width, name):
    check_both_passes(Case(name, space=Box(0, 2, (places,), np.uint8), hidden=(width,)), False)


@pytest.mark.parametrize("routine", compiled.ROUTINES)
@pytest.mark.parametrize("name", ["tiles", "memory"])
def test_each_routine_of_this_processor_does(name, routine, monkeypatch):
    monkeypatch.setattr(compiled, "ROUTINES", [routine])
    if routine == "bfloat16":
        check_both_passes(Case(name, precision="bfloat16"), True, 0.03)
    else:
        check_both_passes(Case(name), True)


@pytest.mark.parametrize("name", NETWORKS)
def test_acting_is_one_step_with_the_latest_weights(name):
    case = Case(name)
    rows, out = case.samples[:ROWS], case.out[:ROWS]
    case.network.act(case.inputs[rows], case.first[rows], copy.copy(case.memory), out, False)
    for each in [*case.policy.layers.parameters(), case.policy.head.weight]:
        each.data *= 0.9
    _, _, expected, memory = case.in_torch(ROWS)
    case.network.act(case.inputs[rows], case.first[rows], case.memory, out, True)
    assert_close(out, expected)
    if memory is not None:
        assert_close(case.memory, memory)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_player_is_alike_with_the_kernels_and_without_as_its_weights_change(name):
    case = Case(name, ACTIONS["controls"], precision="auto")
    policy, obs = case.policy, case.obs.reshape(SIZE, *case.policy.observation_space.shape)
    ours, plain = Player(policy, greedy=True), Player(policy, greedy=True)
    for change in (
        lambda: None,
        lambda: policy.head.bias.data.mul_(2),
        lambda: policy.double().float(),
    ):
        change()
        policy.layers.apply(lambda layer: [each.data.mul_(0.9) for each in layer.parameters()])
        policy.use_kernels = False
        expected = torch.tensor(plain(obs, {}, case.first))
        policy.use_kernels = True
        assert_close(ours(obs, {}, case.first), expected)
        assert torch.allclose(ours.memory, plain.memory, atol=1e-4)
    assert copy.deepcopy(ours).greedy


def test_threads_may_share_a_player_that_has_no_memory():
    case = Case("tiles", ACTIONS["controls"])
    player, sizes = Player(case.policy, greedy=True), [*range(40, SIZE, 10)] * 4
    with ThreadPoolExecutor(4) as pool:
        played = list(pool.map(lambda n: player(case.obs[:n], {}, case.first[:n]), sizes))
    expected = player(case.obs, {}, case.first)
    assert all(np.allclose(each, expected[: len(each)], atol=1e-4) for each in played)


@pytest.mark.parametrize("rows", [1, SIZE])
@pytest.mark.parametrize("name", ["tiles", "learned table", "fixed tables", "mixed bytes"])
@pytest.mark.usefixtures("either_listing")
def test_a_player_refuses_a_code_with_no_row(name, rows):
    case = Case(name)
    case.obs[:, 1] = 5
    with pytest.raises(ValueError, match="outside its space"):
        Player(case.policy)(case.obs[:rows], {}, case.first[:rows])


def distribution(policy):
    """The choices and ``log_std``, as the kernels take them."""
    if policy.choices:
        return np.array(policy.choices, np.intc), None
    return None, policy.log_std.detach().numpy().ravel()


def log_probs_and_entropies(policy, out, masks, actions):
    if not policy.choices:
        normal = torch.distributions.Normal(out[:, :-1], policy.log_std.exp().ravel())
        return normal.log_prob(actions).sum(1), normal.entropy().sum(1)
    logits = out[:, :-1] if masks is None else out[:, :-1].masked_fill(~masks, -1e9)
    parts = [torch.distributions.Categorical(logits=x) for x in logits.split(policy.choices, 1)]
    chosen = actions.reshape(len(out), -1).T
    log_probs = sum(part.log_prob(each) for part, each in zip(parts, chosen, strict=True))
    return log_probs, sum(part.entropy() for part in parts)


def drawn(policy, out, masked):
    """Masks, actions and their log-probabilities."""
    size, parts, masks = len(out), len(policy.choices), None
    if masked:
        masks = torch.rand(size, sum(policy.choices)) < 0.5
        masks[:, np.cumsum(policy.choices) - 1] = True
    noise = torch.rand(size, parts) if parts else torch.randn(size, out.shape[1] - 1)
    actions, log_probs = noise.long() if parts else noise.clone(), torch.empty(size)
    arrays = [None if each is None else each.numpy() for each in (out, masks, noise)]
    kernels.draw(*arrays, *distribution(policy), actions.numpy(), log_probs.numpy())
    return masks, actions, log_probs


KINDS = [(name, masked) for name in ACTIONS for masked in (False, True)][:-1]


@pytest.mark.parametrize(("actions", "masked"), KINDS)
def test_actions_are_drawn_as_often_as_their_probabilities_say(actions, masked):
    policy = Case("scalars", ACTIONS[actions]).policy
    out = torch.randn(20_000, policy.head.out_features)
    masks, chosen, log_probs = drawn(policy, out, masked)
    expected, entropies = log_probs_and_entropies(policy, out, masks, chosen)
    assert_close(log_probs, expected)
    assert -log_probs.mean().item() == pytest.approx(entropies.mean().item(), abs=0.03)


def clipped_loss(policy, masked):
    out = torch.randn(SIZE, policy.head.out_features) / 3
    masks, actions, log_probs = drawn(policy, out, masked)
    columns = {"actions": actions, "log_probs": log_probs, "valid": torch.rand(SIZE) < 0.8}
    columns |= {"advantages": torch.randn(SIZE), "targets": torch.randn(SIZE)}
    columns |= {"masks": masks} if masked else {}
    arrays = {name: column.numpy() for name, column in columns.items()}
    return columns, ClippedLoss(arrays, *distribution(policy), 0.2, 0.7, 0.1)


@pytest.mark.parametrize("imitating", [False, True])
@pytest.mark.parametrize(("actions", "masked"), KINDS)
@pytest.mark.parametrize("name", ["mostly usual scalars", "memory"])
def test_the_clipped_loss_equals_autograd(name, actions, masked, imitating):
    case = Case(name, ACTIONS[actions])
    columns, ours = clipped_loss(case.policy, masked)
    batch, out = {key: each[case.samples] for key, each in columns.items()}, case.in_torch()[2]
    new, entropy = log_probs_and_entropies(case.policy, out, batch.get("masks"), batch["actions"])
    ratio, gains = (new - batch["log_probs"]).exp(), batch["advantages"]
    clipped = -torch.minimum(ratio * gains, ratio.clamp(0.8, 1.2) * gains)
    kl, errors = (ratio - 1 - ratio.log()) * (not imitating), (out[:, -1] - batch["targets"]) ** 2
    sums = torch.stack([ratio**0, -new if imitating else clipped, errors, entropy, kl])
    sums = sums @ batch["valid"].float()
    loss = sums[1] + 0.7 * sums[2] - 0.1 * sums[3]

    ours.imitating = imitating
    case.network.gradient(*case.batch, ours)
    case.assert_gradient(loss)
    assert ours.take_sums() == pytest.approx(sums.tolist(), rel=1e-3)
    ours.slopes(case.samples, out.detach().numpy(), case.out)
    assert_close(case.out, torch.autograd.grad(loss, out, retain_graph=True)[0])
    if actions == "controls":
        assert_close(ours.to_log_std, torch.autograd.grad(loss, case.policy.log_std)[0].ravel())
    assert ours.take_sums() == pytest.approx(sums.tolist(), rel=1e-3)
    assert ours.take_sums() == (0, 0, 0, 0, 0)


@pytest.mark.parametrize("name", ["tiles", "mostly usual scalars", "memory"])
def test_a_thread_with_no_samples_has_no_gradient(name):
    case = Case(name)
    memory = None if case.memory is None else case.memory[:0]
    loss = clipped_loss(case.policy, False)[1]
    case.network.gradient(case.inputs, case.samples[:0], case.first, memory, loss)
    assert not case.gradient.any()


@pytest.mark.parametrize(
    ("place", "spoil", "message"),
    [
        (0, lambda inputs: inputs[:, 1:].copy(), "inputs must be uint8 of the shape"),
        (0, lambda inputs: inputs.astype(np.float32), "inputs must be uint8"),
        (0, np.asfortranarray, "contiguous"),
        (0, lambda inputs: inputs + 5, "outside its space"),
        (1, lambda samples: samples + SIZE, "there is no sample"),
        (1, lambda samples: -samples, "there is no sample"),
        (1, lambda samples: samples.astype(np.int32), "samples must be int64"),
        (2, lambda first: first[1:], "first must be"),
        (3, lambda memory: None, "memory must be an array"),
        (3, lambda memory: memory[1:], "steps of 28 rows"),
        (3, lambda memory: memory[:1], "steps of 1 rows"),
        (4, lambda out: out[1:], "out must be"),
        (5, lambda features: np.zeros((STEPS * ROWS, 3), np.float32), "features must be"),
    ],
)
def test_wrong_arrays_are_refused(place, spoil, message):
    case = Case("memory")
    arguments = [*case.batch, case.out, None]
    arguments[place] = spoil(arguments[place])
    with pytest.raises(ValueError, match=message):
        case.network.forward(*arguments)
    with pytest.raises(ValueError, match="must follow forward"):
        case.network.backward(case.out, None, None)
    check_both_passes(case, False)


@pytest.mark.parametrize("code", [-1, 5, 256, np.nan])
def test_a_bad_code_among_floats_is_refused(code):
    case = Case("mixed floats")
    case.inputs[case.samples[40], 3] = code
    with pytest.raises(ValueError, match="outside its space"):
        case.network.forward(*case.batch, case.out, None)


def test_a_loss_that_does_not_fit_is_refused():
    case = Case("scalars")
    other = clipped_loss(Case("scalars", ACTIONS["parts"]).policy, False)[1]
    with pytest.raises(ValueError, match="the loss has 300 samples of 8 outputs"):
        case.network.gradient(*case.batch, other)
    columns, loss = clipped_loss(case.policy, False)
    columns["actions"][:] = 5
    case.network.gradient(*case.batch, loss)
    with pytest.raises(ValueError, match="action that is outside its space"):
        loss.take_sums()


def test_a_subclass_of_an_encoder_is_not_known():
    policy = Case("scalars").policy
    policy.encoder.__class__ = type("Theirs", (type(policy.encoder),), {})
    assert compiled.can_compile(policy) and not compiled.knows_encoder(policy)


@pytest.mark.parametrize("muon", [False, True])
def test_descents_take_any_parameter_as_the_optimiser_does(muon):
    ours = Case("tiles", optimizer="muon" if muon else "adam", weight_decay=0.1).policy
    shapes = [(), (5,), (0, 3), (6, 3, 2, 2), (40, 9)]
    ours.extra = nn.ParameterList([*map(torch.randn, shapes), torch.randn(7, 4).T])
    theirs = copy.deepcopy(ours)
    optimizers = [Optimizer(each, nn.Identity()) for each in (ours, theirs)]
    for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        one.grad = torch.randn_like(one)
        other.grad = one.grad / 2
    descents = compiled.descents(optimizers[0], ours)
    for _ in range(2):
        optimizers[1].descend(0.1)
        for descent in descents:
            descent.step(0.1, 0.5)
    for one, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        assert torch.allclose(one, other, atol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_a_parameter_of_another_type_is_refused_unless_it_is_frozen(dtype):
    policy, theirs = Case("scalars").policy, nn.Linear(2, 2, dtype=dtype)
    with pytest.raises(ValueError, match="weight must be float32"):
        Optimizer(policy, theirs)
    assert len(Optimizer(policy, theirs.requires_grad_(False)).parameters) == 6


@pytest.mark.parametrize("shape", [(0, 3), (50, 1), (33, 401)])
def test_sums(shape):
    values, centre = torch.randn(shape), torch.randn(shape[1])
    gaps = (values - centre).double()
    sums = cpu.column_sums(values.numpy(), centre.numpy())
    assert np.allclose(sums, torch.stack([gaps.sum(0), gaps.square().sum(0)]), atol=1e-4)
    assert kernels.length(values.numpy().ravel()) == pytest.approx(values.norm().item(), rel=1e-5)
