"""The trainer's algorithm, on games whose right answers are known."""

import numpy as np
import pytest
import torch

from examples import enjoy, ppo
from tests.examples.toys import MODES, toy, weights

either_mode = pytest.mark.parametrize("mode", MODES)


def collected(config, rollouts=1):
    parts = 2 if config.async_step else 1
    rows = config.num_envs // parts
    envs = [ppo.make_envs(config.env_id, rows, config.env_args) for _ in range(parts)]
    torch.manual_seed(0)
    run = ppo.Run(config, envs[0])
    rollout = ppo.Rollout(config, run.policy, [ppo.Episodes(e, (i,)) for i, e in enumerate(envs)])
    for _ in range(rollouts):
        rollout.collect()
    return run, rollout


def test_advantages_match_a_worked_example():
    # Three rows with the same rewards and values. After the second step one goes on, one
    # terminates and one is truncated. With gamma 0.5 the errors r + v' / 2 - v are -1, 1 and 2,
    # or -1, -2 and 2 with termination. With lambda 0.5 each takes a quarter of the next advantage.
    def rows(*column):
        return torch.tensor(column).float()[:, None].expand(3, 3)

    terminated, truncated = torch.zeros(2, 3, 3, dtype=torch.bool)
    terminated[1, 1] = truncated[1, 2] = True
    result = ppo.advantages(
        rows(1, 2, 3), rows(4, 4, 6), rows(4, 6, 10), terminated, truncated, 0.5, 0.5
    )
    assert result.T.tolist() == [[-0.625, 1.5, 2], [-1.5, -2, 2], [-0.75, 1, 2]]


@either_mode
@pytest.mark.parametrize("async_step", [False, True])
@pytest.mark.parametrize("ending", ["terminated", "truncated", "both"])
@pytest.mark.parametrize("recurrent", ["none", "gru"])
def test_only_truncation_bootstraps_from_the_final_observation(mode, async_step, ending, recurrent):
    arguments = {"autoreset_mode": mode, "ending": ending}
    config = toy(
        "Clock", scalars="raw", env_args=arguments, async_step=async_step, recurrent=recurrent
    )
    run, rollout = collected(ppo.override(config, gamma=0.5, gae_lambda=1.0, rollout_steps=11))
    episode, first = torch.arange(4.0)[:, None], torch.zeros(4, dtype=torch.bool)
    values = run.policy(episode, torch.zeros(1, run.policy.memory_size), first)[1].tolist()
    assert abs(values[3] - values[0]) > 1e-3 < abs(values[3])
    last = 1 + 0.5 * values[3] * (ending == "truncated")
    samples = rollout.samples(1.0)
    for time, target in enumerate([1.5 + last / 4, 1 + last / 2, last]):
        chosen = samples["valid"] & (samples["obs"][:, 0] == time)
        assert samples["targets"][chosen][:48].tolist() == pytest.approx([target] * 48, abs=1e-5)


@either_mode
@pytest.mark.parametrize("async_step", [False, True])
def test_a_rollout_keeps_its_own_copy_of_live_buffers(mode, async_step):
    config = toy("Clock", env_args={"autoreset_mode": mode}, async_step=async_step)
    data = collected(config, rollouts=2)[1].data
    times = np.arange(8, 16) % (3 if mode == MODES[1] else 4)
    expected = {"rewards": times < 3, "terminated": times == 2, "valid": times < 3}
    for name, column in (expected | {"obs": times, "first": times == 0}).items():
        assert (data[name][:-1].reshape(8, 16).numpy() == column[:, None]).all(), name


@pytest.mark.parametrize("recurrent", ["none", "gru"])
def test_the_step_that_only_resets_has_no_effect_on_learning(recurrent):
    def learned(spoil):
        config = toy("Clock", env_args={"autoreset_mode": MODES[0]}, recurrent=recurrent)
        run, rollout = collected(config)
        rollout.data["rewards"][:-1][rollout.data["obs"][:-1, :, 0] == spoil] = 50
        ppo.learn(run, rollout, rollout.samples(1.0))
        return weights(run)

    assert torch.equal(learned(spoil=3), learned(spoil=None))
    assert not torch.equal(learned(spoil=2), learned(spoil=None))


@either_mode
@pytest.mark.parametrize("async_step", [False, True])
@pytest.mark.parametrize(
    ("name", "recurrent"), [("Masked", "none"), ("Aim", "gru"), ("Clock", "gru")]
)
def test_learning_replays_the_policy_that_acted(mode, async_step, name, recurrent):
    config = toy(name, env_args={"autoreset_mode": mode}, async_step=async_step)
    run, rollout = collected(ppo.override(config, recurrent=recurrent, learning_rate=1e-12))
    run.policy.head.weight.data *= 100  # so that a wrong input or memory would show
    for _ in range(2):
        rollout.collect()
        assert ppo.learn(run, rollout, rollout.samples(1.0))["kl"] < 1e-6


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Toy", {}),
        ("Toy", {"env_args": {"autoreset_mode": MODES[0]}, "async_step": True}),
        ("Toy", {"tile_tables": [[-1, 0, 1], [0, 1, 0]], "activation": "tanh"}),
        ("Masked", {}),
        ("Numbered", {}),
        ("Aim", {"total_steps": 6400, "learning_rate": 0.01, "gamma": 0.0}),
        ("Mixed", {"num_tiles": 1}),
        ("Mixed", {"num_tiles": 1, "tile_tables": [[-1, 0, 1]]}),
        ("Picture", {"conv": [[4, 2, 2]], "learning_rate": 0.01}),
        ("Photo", {"conv": [[4, 1, 1]], "pixel_pool": 2, "learning_rate": 0.01}),
        ("Recall", {"recurrent": "gru", "total_steps": 5120}),
    ],
)
def test_it_learns_with_each_kind_of_input_action_and_memory(name, settings):
    config = toy(name, **settings)
    assert enjoy.evaluate(config, ppo.train(config).policy)["episode_return"] > 2.7
    assert enjoy.evaluate(config, "random")["episode_return"] < 2


def test_it_learns_gymnasiums_cartpole_with_no_settings():
    config = ppo.make_config("CartPole-v1", total_steps=250_000, threads=1, eval_steps=1)
    assert enjoy.evaluate(config, ppo.train(config).policy)["episode_return"] > 300


def test_actions_are_drawn_with_the_odds_that_learning_assumes():
    policy = collected(toy("Toy"))[0].policy
    outputs = torch.tensor([0.2, 0.5, 0.3]).log()[:, None].expand(3, 40_000)
    for legal, odds in [([1, 1, 1], [0.2, 0.5, 0.3]), ([1, 0, 1], [0.4, 0, 0.6])]:
        mask = torch.tensor(legal).bool().expand(40_000, 3)
        actions = policy.sample(outputs, mask)
        assert (actions.bincount() / 40_000).tolist() == pytest.approx(odds, rel=0.04)
        reference = torch.distributions.Categorical(torch.tensor(odds))
        log_probs, entropy = policy.judge(outputs, mask, actions)
        assert torch.allclose(log_probs, reference.log_prob(actions))
        assert torch.allclose(entropy, reference.entropy(), atol=1e-4)


def test_continuous_actions_are_gaussian():
    policy = collected(toy("Aim", log_std=-1.0))[0].policy
    outputs = torch.tensor([[0.5], [-0.25]]).expand(2, 10_000)
    reference = torch.distributions.Normal(outputs[:, 0], np.exp(-1))
    actions = policy.sample(outputs, None)
    assert torch.allclose(actions.std(0), reference.stddev, rtol=0.03)
    log_probs, entropy = policy.judge(outputs, None, actions)
    assert torch.allclose(log_probs, reference.log_prob(actions).sum(1), atol=1e-5)
    assert torch.allclose(entropy, reference.entropy().sum())


def test_the_clipped_loss_has_the_gradient_of_the_papers_formula():
    torch.manual_seed(0)
    ratio, gain = (0.5 + torch.rand(500)).requires_grad_(), torch.randn(500)
    paper = -torch.min(ratio * gain, ratio.clamp(0.8, 1.2) * gain).mean()
    ours = ppo.clipped_loss(ratio, gain, 0.2)
    assert torch.allclose(*(torch.autograd.grad(loss, ratio)[0] for loss in (ours, paper)))


@pytest.mark.parametrize("codes", [5, 300, 70_000])
def test_summing_rows_equals_a_linear_layer_on_one_hot_codes(codes):
    torch.manual_seed(0)
    picks, grad = torch.randint(codes - 1, (20, 3), dtype=torch.int32), torch.randn(20, 4)
    weight = torch.randn(codes, 4, requires_grad=True)
    ours, plain = ppo.SumOfRows.apply(picks, weight), weight[picks].sum(1)
    assert torch.allclose(ours, plain, atol=1e-5)
    gradients = [torch.autograd.grad(out, weight, grad)[0] for out in (ours, plain)]
    assert torch.allclose(*gradients, atol=1e-5)


def test_moments_match_those_of_all_the_batches():
    torch.manual_seed(0)
    batches, moments = torch.randn(4, 50, 2) + torch.randn(4, 1, 2), ppo.Moments([9, 9], [9, 9])
    for batch in batches:
        moments.update(batch)
    assert torch.allclose(moments.mean, batches.mean((0, 1)), atol=1e-5)
    assert torch.allclose(moments.variance, batches.var((0, 1), correction=0), atol=1e-5)


@either_mode
def test_evaluation_uses_its_own_arguments_and_finishes_first_episodes(mode):
    config = toy("Clock", env_args={"autoreset_mode": mode}, eval_args={"length": 5, "pay": 2})
    assert enjoy.evaluate(config, "random") == {
        "return": 6, "finished": 1, "episodes": 64, "episode_return": 10, "episode_length": 5,
    }  # fmt: skip
    cut_short = enjoy.evaluate(ppo.override(config, eval_limit=4), "random")
    assert cut_short == {"return": 6, "finished": 0, "episodes": 0}


def test_a_seed_fixes_the_run():
    first, again, other = (ppo.train(toy("Toy", total_steps=256, seed=s)) for s in (1, 1, 2))
    assert torch.equal(weights(first), weights(again))
    assert not torch.equal(weights(first), weights(other))


def test_the_callback_can_stop_a_run():
    run = ppo.train(toy("Clock", report_seconds=0), lambda run: len(run.history) == 3)
    assert [row["steps"] for row in run.history] == [128, 256, 384]
    assert [row["learning_rate"] for row in run.history] == pytest.approx([0.03, 0.0285, 0.027])
    assert {(row["episode_return"], row["return_per_1000"]) for row in run.history} == {(3, 1000)}


def test_the_learning_rate_falls_over_a_time_budget():
    run = ppo.train(toy("Toy", seconds=0.3, total_steps=None, report_seconds=0))
    began = [0] + [row["seconds"] for row in run.history[:-1]]
    assert began[-1] < 0.3 <= run.seconds
    rates = [row["learning_rate"] for row in run.history]
    assert rates == pytest.approx([0.03 * (1 - seconds / 0.3) for seconds in began])


def test_divergence_is_reported_and_not_saved(tmp_path):
    with pytest.raises(FloatingPointError, match="diverged"):
        ppo.train(toy("Toy", env_args={"pay": float("nan")}, run_dir=str(tmp_path)))
    assert not (tmp_path / "checkpoint.pt").exists()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("name", ["Masked", "Recall"])
def test_it_learns_on_cuda(name):
    config = toy(name, device="cuda", recurrent="gru", total_steps=6400)
    assert enjoy.evaluate(config, ppo.train(config).policy)["episode_return"] > 2.7
