"""Each way to work out an update makes the one that plain PyTorch and the paper's formula make."""

import functools
from dataclasses import replace

import pytest
import torch
from torch.distributions import Categorical, Normal

from ocean_envs import training
from ocean_envs.training.networks import compiled
from tests.examples.toys import MODES, TAXI, toy, weights
from tests.kinds import DEPOT
from tests.training.loops import loop_of

SMALL = {"num_envs": 24, "rollout_steps": 12, "minibatch_size": 100, "epochs": 2, "threads": 1}
SMALL |= {"device": "cpu", "precision": "float32", "total_steps": 10**6, "activation": "tanh"}
SMALL |= {"hidden": (64, 64), "optimizer": "adam", "value_coef": 0.5}
SHORT = {"max_episode_steps": 7}
PIXELS = {"obs_type": "pixels"}
WHOLE = {"minibatch_size": 1000}  # fixed shapes split the places of a buffer, and not its moves


def config_of(env_id, arguments, **settings):
    return training.Config(env_id, arguments | settings.pop("env_args", {}), **SMALL | settings)


def game(name, **settings):
    return config_of(f"Ocean/{name}-v0", SHORT, **settings)


CASES = {
    "scalars": game("Pong", hidden=(20, 33), weight_decay=1),
    "raw scalars, relu": game("Tag", scalars="raw", activation="relu"),
    "one layer": game("CartPole", hidden=(9,), max_grad_norm=100),
    "controls": game("Drone", optimizer="muon", hidden=(48, 48, 48), residual=True),
    "masks": game("2048", optimizer="muon", hidden=(130, 130, 40), residual=True),
    "learned table": game("Snake", tile_features=2, optimizer="muon", hidden=(16, 16)),
    "fixed tables": game("Maze", tile_tables=[[0, 1, -1, 2, 0, 1, 3], [1, 0, 0, 1, 2, 0, 0]]),
    "pairs": game("2048", tile_pairs=4, tile_features=3, optimizer="muon"),
    "bits": game("Survival", sparse=True, optimizer="muon", hidden=(24, 24), weight_decay=0.5),
    "tiles and scalars": game("Survival", env_args={"obs_type": "codes"}, num_tiles=70),
    "plain pixels": game("Pong", env_args=PIXELS, sparse=True, pixel_pool=4),
    "convolutions": game("Pong", env_args=PIXELS, pixel_pool=2, optimizer="muon"),
    "mingru": game("Maze", recurrent="mingru", hidden=(40, 40), residual=True, optimizer="muon"),
    "mingru, one layer": game("Drone", recurrent="mingru", hidden=(20,)),
    "mingru, long": game("CartPole", recurrent="mingru", rollout_steps=70, minibatch_size=500),
    "gru": game("Drone", recurrent="gru", optimizer="muon"),
    "next step": game("2048", env_args={"autoreset_mode": MODES[0]}),
    "next step, memory": game("Drone", env_args={"autoreset_mode": MODES[0]}, recurrent="mingru"),
    "terminations": toy("Masked", **SMALL, env_args={"ending": "both"}),
    "turns": game("ConnectFour", env_args={"num_agents": 2}, recurrent="mingru"),
    "board bits": game("Go", env_args={"num_agents": 2, "board_size": 5}, sparse=True, **WHOLE),
    "parts": config_of(DEPOT, {"max_episode_steps": 3}),
    "tuples": config_of("Blackjack-v1", {}),
    "many codes": config_of(TAXI, {}),
}


class Paper(training.PPO):
    """The loss with none of Ocean's code."""

    def loss(self, batch, outputs):
        if self.policy.discrete:
            parts = [Categorical(logits=x) for x in outputs.logits.split(self.policy.choices, 1)]
            chosen = zip(parts, batch.actions.view(len(batch.actions), -1).T, strict=True)
            log_probs = sum(part.log_prob(actions) for part, actions in chosen)
            entropy = sum(part.entropy() for part in parts).mean()
        else:
            normal = Normal(outputs.logits, self.policy.log_std.exp().T)
            log_probs, entropy = (
                normal.log_prob(batch.actions).sum(1),
                normal.entropy().sum(1).mean(),
            )
        ratio, config = (log_probs - batch.log_probs).exp(), self.config
        clipped = ratio.clamp(1 - config.clip, 1 + config.clip)
        policy_loss = -torch.min(ratio * batch.advantages, clipped * batch.advantages).mean()
        value_loss, kl = (outputs.values - batch.targets).square().mean(), ratio - 1 - ratio.log()
        self.log(policy_loss=policy_loss, value_loss=value_loss, entropy=entropy, kl=kl)
        return policy_loss + config.value_coef * value_loss - config.entropy_coef * entropy


class Inherited(training.PPO):
    def loss(self, batch, outputs):
        return 3 * super().loss(batch, outputs) / 3


ENGINES = {
    "kernels": {},
    "three threads": {"threads": 3},
    "a subclass": {"algorithm": Inherited, "threads": 2},
    "the paper's loss between the kernels": {"algorithm": Paper},
    "as on a GPU": {"use_kernels": False},
}


def trained(config, algorithm=None, rounds=2, **how):
    def decisive(learner):
        learner.policy.head.weight.data *= 30  # so that a wrong input or memory would show

    loop = loop_of(training.override(config, algorithm=algorithm), prepare=decisive, **how)
    loop.start = weights(loop.run)
    for seed in range(rounds):
        loop.collect()
        torch.manual_seed(seed)
        loop.measures = loop.learn(0.003)
    loop.pool.close()
    return loop


@functools.cache
def reference(name):
    return trained(CASES[name], Paper, use_kernels=False)


def distance(ours, plain):
    """How far the two ended apart, as a share of how far they moved."""
    end = weights(plain.run)
    return float((weights(ours.run) - end).norm() / (end - plain.start).norm())


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", CASES)
def test_the_same_seed_gives_the_same_updates(name, engine):
    ours, plain = trained(CASES[name], **ENGINES[engine]), reference(name)
    assert distance(ours, plain) < 0.002
    assert ours.measures == pytest.approx(plain.measures, rel=0.01, abs=1e-4)
    for key, value in plain.run.policy.state_dict().items():
        if "moments" in key:
            assert torch.allclose(ours.run.policy.state_dict()[key], value, 1e-3, 1e-5), key
    assert torch.allclose(*(each.run.return_moments.variance for each in (ours, plain)), 1e-3)


@pytest.mark.parametrize("routine", compiled.ROUTINES)
@pytest.mark.parametrize("name", ["masks", "mingru"])
def test_each_matrix_routine_of_this_processor_agrees(name, routine, monkeypatch):
    monkeypatch.setattr(compiled, "ROUTINES", [routine])
    assert distance(trained(CASES[name]), reference(name)) < 0.002


@pytest.mark.parametrize("use_kernels", [True, False])
@pytest.mark.parametrize("name", ["masks", "controls", "mingru"])
def test_bfloat16_changes_the_update_only_a_little(name, use_kernels):
    config = training.override(CASES[name], epochs=1, optimizer="adam")
    plain = trained(config, Paper, rounds=1, use_kernels=False)
    ours = loop_of(training.override(config, precision="bfloat16"), use_kernels)
    ours.run.policy.head.weight.data *= 30
    ours.collect()
    for key, table in plain.buffers["policy"].tables.items():  # or one draw would part their games
        if key in ours.buffers["policy"].tables:
            ours.buffers["policy"].tables[key][:] = table
    torch.manual_seed(0)
    ours.learn(0.003)
    assert 1e-4 < distance(ours, plain) < 0.15


def test_the_comparison_notices_a_wrong_loss():
    assert (
        distance(trained(training.override(CASES["scalars"], clip=0.02)), reference("scalars"))
        > 0.02
    )


@pytest.mark.skipif(not compiled.ROUTINES, reason="this compiler has no portable vectors")
def test_the_kernels_take_all_but_a_few_kinds_of_network():
    engines = {name: loop_of(CASES[name]).updates["policy"][0].gradient for name in CASES}
    wholly = {name: getattr(each, "whole", None) for name, each in engines.items()}
    others = {"convolutions": False, "many codes": False, "gru": None}
    assert {name: whole for name, whole in wholly.items() if not whole} == others


def doubled(name, of, in_place):
    """An algorithm that changes something which PPO's own loss reads."""

    def change(holder):
        column = getattr(holder, name)
        column.mul_(2) if in_place else setattr(holder, name, 2 * column)

    def rewards(self, rollout):
        change(rollout)
        return rollout.rewards

    def loss(self, batch, outputs):
        if of == "config":
            self.config = replace(self.policy.config, entropy_coef=5)
        else:
            change({"batch": batch, "outputs": outputs}[of])
        return training.PPO.loss(self, batch, outputs)

    members = {"rewards": rewards} if of == "rollout" else {"loss": loss}
    return type(f"Doubled_{name}_{of}_{in_place}", (training.PPO,), members)


@pytest.mark.parametrize(
    "change",
    [
        ("targets", "batch", True),
        ("log_probs", "batch", False),
        ("log_probs", "rollout", True),
        ("logits", "outputs", True),
        ("values", "outputs", False),
        ("", "config", False),
    ],
)
def test_the_compiled_loss_gives_way_to_any_change_of_what_it_reads(change):
    config, kind = CASES["terminations"], doubled(*change)
    plain = trained(config, kind, use_kernels=False)
    assert (
        distance(trained(config, kind), plain) < 0.002 < distance(reference("terminations"), plain)
    )


@pytest.mark.parametrize("name", ["controls", "masks", "next step, memory", "turns"])
def test_super_loss_is_the_compiled_one(name, monkeypatch):
    monkeypatch.setattr(training.Outputs, "log_prob", None)  # which the formula needs
    assert trained(CASES[name], Inherited, rounds=1).measures["value_loss"] > 0


def test_a_subclass_may_weigh_the_compiled_loss_and_add_to_it():
    class Weighing(training.PPO):
        def loss(self, batch, outputs):
            loss = 0.3 * super().loss(batch, outputs)
            loss += outputs.entropy().mean() + outputs.values.mean() + outputs.features.mean()
            return loss

    for name in ("controls", "masks", "next step, memory"):
        plain = trained(CASES[name], Weighing, use_kernels=False)
        assert distance(trained(CASES[name], Weighing, threads=2), plain) < 0.002
