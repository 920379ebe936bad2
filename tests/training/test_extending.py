"""A user's own encoder, loss and reward."""

import subprocess
import sys
import textwrap
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn
from torch.utils._pytree import tree_leaves

from ocean_envs import registry, training
from ocean_envs.core.spaces import leaves
from ocean_envs.experiments.groups import gather
from ocean_envs.training import PPO, Encoder, evaluate, load, load_policy, train
from ocean_envs.training.networks.observations import Packing
from tests.command_line import ocean
from tests.examples.toys import MODES, toy, weights
from tests.kinds import DEPOT
from tests.training.loops import finished, loop_of
from tests.training.test_sides import FOUR, RELAY, TINY

pytestmark = pytest.mark.usefixtures("surroundings")


class Plain(Encoder):
    """It reads any space, and changes what it is given."""

    def __init__(self, space, width, dropout=0.0):
        super().__init__(space, width)
        inputs = sum(int(np.prod(leaf.shape)) for leaf, _ in leaves(space))
        self.layers = nn.Sequential(nn.Linear(inputs, width), nn.Dropout(dropout))
        self.fixed = nn.Parameter(torch.ones(width), requires_grad=False)

    def forward(self, obs):
        parts = [part.float().reshape(len(part), -1).sub_(1) for part in tree_leaves(obs)]
        return (self.layers(torch.cat(parts, 1).clamp(-5, 5)) * self.fixed).tanh()


class Predicting(PPO):
    """It holds a module that learns, one that does not, and a buffer."""

    def __init__(self, policy, bonus=0.01):
        super().__init__(policy)
        self.bonus, self.guess = bonus, nn.Linear(policy.feature_size, 4)
        self.target = policy.new_encoder(4).requires_grad_(False)
        self.register_buffer("rollouts", torch.zeros(()))

    def rewards(self, rollout):
        self.rollouts += 1
        rollout.rewards += self.bonus
        return rollout.rewards

    def loss(self, batch, outputs):
        error = (self.guess(outputs.features) - self.target(batch.next_obs).tanh()).square()
        self.log(error=error)
        return super().loss(batch, outputs) + error.mean()


# ---- What they are shown


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("ending", ["terminated", "truncated"])
def test_an_algorithm_sees_each_transition_as_the_game_gave_it(mode, ending):
    seen = []

    class Watching(PPO):
        def rewards(self, rollout):
            rollout.twice = 2 * rollout.flatten().obs.view(8, 16, 1)
            assert rollout.obs.shape == (8, 16, 1) and rollout.actions.shape == (8, 16)
            return rollout.rewards

        def loss(self, batch, outputs):
            ended = getattr(batch, ending)
            seen.extend(
                torch.cat([batch.obs, batch.next_obs, batch.twice, ended[:, None]], 1).tolist()
            )
            assert batch.rewards.eq(1).all() and outputs.features.shape == (len(ended), 16)
            return super().loss(batch, outputs)

    arguments = {"autoreset_mode": mode, "ending": ending, "last": 50}
    train(toy("Clock", env_args=arguments, algorithm=Watching, total_steps=256))
    assert set(map(tuple, seen)) == {(0, 1, 0, 0), (1, 2, 2, 0), (2, 50, 4, 1)}


def test_with_turns_a_bonus_is_paid_once_and_the_next_observation_is_the_rows_own():
    pairs = set()

    class Bonus(PPO):
        def rewards(self, rollout):
            rollout.rewards += 100
            pairs.update(
                map(tuple, torch.cat([rollout.obs, rollout.next_obs], 2)[rollout.valid].tolist())
            )
            return rollout.rewards

    def unscaled(learner):
        learner.return_moments.count.fill_(1e12)

    settings = TINY | {"num_envs": 2, "rollout_steps": 1, "gamma": 0, "algorithm": Bonus}
    loop, targets = (
        loop_of(training.Config(RELAY, {"num_agents": 2}, **settings), prepare=unscaled),
        set(),
    )
    for _ in range(9):
        loop.collect()
        tables = finished(loop)
        targets |= set(tables["targets"][tables["valid"]].round().tolist())
    assert targets == {103, 98, 100, 102} and pairs == {(0, 2), (2, 4), (1, 3), (3, 4)}


@pytest.mark.parametrize(
    ("game", "settings"),
    [("2048", {}), ("snake", {}), ("survival", {}), ("pong", {"env_args": {"obs_type": "pixels"}})],
)
def test_observations_are_the_games_whatever_our_encoder_stores(game, settings):
    config = training.make_config(game, **TINY, **settings, algorithm=Predicting)
    loop = loop_of(config)
    first = loop.group.episodes.obs.copy()
    loop.collect()
    rollout = loop.buffers["policy"].finish(loop.run.return_moments, loop.ranks)
    assert rollout.obs.dtype == torch.uint8 and np.array_equal(rollout.obs[0], first)
    assert np.array_equal(rollout.next_obs[-1], loop.group.episodes.obs)
    assert torch.allclose(loop.run.policy(rollout.obs[0]).values, rollout.values[0], atol=0.05)


def test_parts_of_any_type_come_back_from_packing():
    inner = gym.spaces.Tuple([gym.spaces.Discrete(5), gym.spaces.Box(0, 1, (2, 3), np.float64)])
    space = gym.spaces.Dict(
        a=gym.spaces.MultiBinary(3), b=inner, c=gym.spaces.Box(0, 9, (), np.int16)
    )
    obs, packing = (
        gym.vector.utils.batch_space(
            space,
            4,
        ).sample(),
        Packing(space),
    )
    back = packing.unpack(torch.from_numpy(packing.pack(obs)))
    assert back["b"][1].dtype == torch.float32 and back["a"].dtype == torch.int8
    for ours, theirs in zip(tree_leaves(back), tree_leaves(obs), strict=True):
        assert ours.shape == theirs.shape and np.allclose(ours, theirs)


# ---- What they change


@pytest.mark.parametrize(
    "settings", [{}, {"recurrent": "mingru", "threads": 2}, {"recurrent": "gru"}]
)
def test_a_users_encoder_learns_and_acts_as_it_learns(settings):
    run = train(toy("Parts", encoder=Plain, report_seconds=0, total_steps=5120, **settings))
    assert (
        evaluate(run.config, run)["episode_return"] > 2.7 and run.policy.encoder.fixed.eq(1).all()
    )
    once = train(toy("Clock", encoder=Plain, epochs=1, minibatch_size=128, **settings))
    assert abs(once.history[-1]["kl"]) < 1e-5  # though it changes its input in place


@pytest.mark.parametrize("recurrent", ["none", "mingru"])
def test_gradients_reach_an_encoder_through_the_kernels_as_through_pytorch(recurrent):
    config = toy("Parts", encoder=Plain, algorithm=Predicting, recurrent=recurrent, hidden=(16, 8))
    results = []
    for use_kernels in (True, False):
        loop = loop_of(training.override(config, precision="float32"), use_kernels, threads=2)
        loop.collect()
        torch.manual_seed(0)
        loop.learn(0.01)
        results.append(torch.cat([weights(loop.run), loop.run.algorithm.guess.weight.ravel()]))
    assert torch.allclose(*results, atol=1e-4)


def test_dropout_is_off_in_play():
    run = train(toy("Aim", encoder=Plain, encoder_args={"dropout": 0.5}, total_steps=128))
    actions = load_policy(run)(np.ones((50, 1), np.uint8), {}, np.ones(50, bool))
    assert np.allclose(actions, actions[0]) and run.policy.encoder.layers[1].p == 0.5


def test_the_policy_learns_from_the_new_reward_and_reports_the_games():
    class Contrary(PPO):
        def rewards(self, rollout):
            return 10 - rollout.rewards

    run = train(toy("Toy", algorithm=Contrary))
    assert (
        evaluate(run.config, run)["episode_return"] == 0 <= run.history[-1]["episode_return"] < 0.5
    )


def test_a_loss_may_read_the_weights_themselves():
    class Shrinking(PPO):
        def loss(self, batch, outputs):
            return super().loss(batch, outputs) + 100 * self.policy.head.weight.square().sum()

    sizes = [
        train(toy("Toy", algorithm=each)).policy.head.weight.norm() for each in (Shrinking, None)
    ]
    assert sizes[0] < sizes[1] / 10


def test_what_an_algorithm_holds_is_optimised_saved_and_resumed():
    settings = {"algorithm": Predicting, "weight_decay": 0.5, "report_seconds": 0}
    short, run = (
        train(toy("Clock", **settings, total_steps=n, run_dir=str(n))) for n in (128, 2560)
    )
    assert run.history[-1]["error"] < run.history[0]["error"] / 5
    held = [each.algorithm.state_dict() for each in (short, run, load("2560"))]
    assert all(torch.equal(held[1][key], value) for key, value in held[2].items())
    assert torch.equal(*(each["target.scalar_layer.weight"] for each in held[:2]))
    assert run.algorithm.target.moments.mean == run.policy.encoder.moments.mean != 50
    more = train(resume="2560", total_steps=2560 + 128)
    assert more.algorithm.rollouts == 21
    assert more.optimizer.state[more.algorithm.guess.bias]["step"] > 21


class Remembering(PPO):
    def __init__(self, policy):
        super().__init__(policy)
        self.register_buffer("seen", torch.zeros(0))
        self.register_buffer("latest", None)

    def rewards(self, rollout):
        self.seen, self.latest = torch.cat([self.seen, torch.ones(1)]), rollout.rewards
        return rollout.rewards


def test_buffers_that_grow_are_resumed():
    train(toy("Clock", algorithm=Remembering, total_steps=256, run_dir="a"))
    assert load("a").algorithm.latest.shape == (8, 16)
    assert len(train(resume="a", total_steps=384).algorithm.seen) == 3


def test_a_run_plays_after_its_algorithm_has_changed(monkeypatch):
    train("cartpole", **TINY, algorithm=Predicting, run_dir="a")
    monkeypatch.setattr(Predicting, "__init__", lambda s, p, beta=0.01: PPO.__init__(s, p))
    assert evaluate("cartpole", "a", eval_envs=2, eval_steps=5, eval_limit=5)["return"] > 0
    assert ocean("evaluate a --steps 5 --num-envs 2 --max-episode-steps 5") == 0
    assert [*gather(["a"])] == [f"algorithm={__name__}:Predicting"]
    monkeypatch.setattr(Predicting, "__init__", lambda s, p, bonus=0.01: PPO.__init__(s, p))
    with pytest.raises(ValueError, match="Predicting changed since"):
        train(resume="a", total_steps=10_000)


def test_a_group_is_named_by_keywords_only_where_they_differ():
    for name, own in {"a": {}, "b": {"algorithm": Predicting}}.items():
        train("cartpole", **TINY, **own, run_dir=name)
    train("cartpole", **TINY, algorithm=Predicting, bonus=0.5, run_dir="c")
    assert [*gather(["a", "b"])] == ["ocean train", f"algorithm={__name__}:Predicting"]
    assert [*gather(["b", "c"])] == ["bonus=0.01", "bonus=0.5"]


# ---- Every game, mode and command


@pytest.mark.parametrize(
    "entry", [e for e in registry.games() if e.id.startswith("Ocean/")], ids=str
)
def test_both_run_on_every_game(entry):
    run = train(entry.id, **TINY | {"total_steps": 100}, encoder=Plain, algorithm=Predicting)
    assert np.isfinite(
        [run.history[-1]["error"], evaluate(run.config, run, eval_limit=10)["return"]]
    ).all()


@pytest.mark.parametrize(
    ("game", "settings"),
    [
        (FOUR, {"league": 0.5, "league_every": 1, "anchors": ["random"], "recurrent": "mingru"}),
        (
            "tag",
            {"policies": "role", "critic": "central", "team_reward": True, "anchors": ["random"]},
        ),
        ("drone", {"imitation": 150, "critic": "params"}),
        (DEPOT, {"policies": "seat"}),
    ],
)
def test_both_run_with_several_players(game, settings):
    train(game, **TINY, **settings, encoder=Plain, algorithm=Predicting, run_dir="a")
    run = train(resume="a", total_steps=600)
    assert all(learner.algorithm.rollouts > 3 for learner in run.learners.values())
    assert np.isfinite(evaluate(run.config, run, eval_limit=10)["return"])


def test_an_encoder_of_a_dict_is_exported():
    run = train(toy("Parts", encoder=Plain))
    model = onnxruntime.InferenceSession(training.export(run, "policy.onnx"))
    obs, info = gym.make_vec(run.config.env_id, 9).reset(seed=0)
    assert np.array_equal(model.run(None, obs)[0], load_policy(run)(obs, info, np.ones(9, bool)))


def test_an_encoder_that_cannot_be_exported_is_refused():
    kind = encoder(lambda self, obs: Plain.forward(self, obs if obs.sum() > 0 else obs + 1))
    with pytest.raises(ValueError, match="cannot be exported"):
        training.export(train(toy("Toy", encoder=kind)), "policy.onnx")


SCRIPT = """
    import torch
    from ocean_envs import training

    class Mine(training.Encoder):
        def __init__(self, space, width):
            super().__init__(space, width)
            self.layer = torch.nn.Linear(space.shape[0], width)

        def forward(self, obs):
            return self.layer(obs)

    class Keen(training.PPO):
        def rewards(self, rollout):
            return rollout.rewards + 1

    if __name__ == "__main__":
        training.train("pong", encoder=Mine, algorithm=Keen, total_steps=1, num_envs=8, run_dir="a")
"""


def test_a_scripts_own_classes_serve_every_command_in_another_process(monkeypatch, capsys):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my_script.py").write_text(textwrap.dedent(SCRIPT))
    subprocess.run([sys.executable, "my_script.py"], check=True, timeout=300)
    assert b"Linear(" not in Path("a/checkpoint.pt").read_bytes()
    Path("my_script.py").rename("elsewhere.txt")
    assert ocean("evaluate a") == 2 and "needs the file my_script.py" in capsys.readouterr().err
    Path("elsewhere.txt").rename("my_script.py")
    short = "--max-episode-steps 20"
    for line in (
        "train --resume a --total-steps 600",
        f"evaluate a --steps 5 --num-envs 4 {short}",
        "record a out.gif --steps 2",
        f"match pong a random --starts 2 {short}",
        "export a out.onnx",
    ):
        assert ocean(line) == 0, line
    del sys.modules["my_script"]


# ---- Mistakes


def encoder(forward=None, **members):
    return type("Mine", (Plain,), members | ({"forward": forward} if forward else {}))


def algorithm(**members):
    return type("Mine", (PPO,), members)


def late(self, batch, outputs):
    self.head = nn.Linear(1, 1)
    return PPO.loss(self, batch, outputs)


def lazy(self, policy):
    PPO.__init__(self, policy)
    self.head = nn.LazyLinear(1)


def logging(self, rollout):
    self.log(score=1)
    return rollout.rewards


MISTAKES = [
    (
        {"encoder": encoder(lambda _, obs: obs.float())},
        r"here \(3, 16\), not torch.float32 \(3, 1\)",
    ),
    ({"encoder": encoder(lambda _, obs: (obs, obs))}, r"shape \(rows, width\)"),
    (
        {"encoder": encoder(lambda self, obs: self.layers(obs))},
        r"3 rows of uint8 \(1,\), in line \d+: .*dtype",
    ),
    ({"encoder": type("Mine", (Encoder,), {})}, "needs a method forward"),
    (
        {"encoder": encoder(__init__=lambda self, a, b: nn.Module.__init__(self))},
        r"super\(\).__init__",
    ),
    ({"encoder": nn.Linear}, "subclass of training.Encoder"),
    ({"encoder": Predicting}, "subclass of training.Encoder"),
    ({"encoder": "os:system"}, "subclass of training.Encoder"),
    ({"encoder": "nowhere:Mine"}, "needs the file nowhere.py"),
    ({"algorithm": "ocean_envs.training:PO"}, "Did you mean 'PPO'"),
    ({"algorithm": algorithm(__init__=lambda self: None)}, r"as Mine\(policy\)"),
    ({"algorithm": algorithm(__init__=lazy)}, "lazy layer"),
    ({"algorithm": algorithm(rewards=lambda _, r: r.rewards[0])}, r"\(8, 16\), not \(16,\)"),
    ({"algorithm": algorithm(rewards=lambda _, r: None)}, r"Mine.rewards must give"),
    ({"algorithm": algorithm(rewards=lambda _, r: r.rewards / 0)}, "NaN or infinite"),
    ({"algorithm": algorithm(rewards=lambda _, r: r.reward)}, "Did you mean 'rewards'"),
    ({"algorithm": algorithm(reward=lambda _, r: r.rewards)}, "calls rewards, and never reward"),
    ({"algorithm": algorithm(rewards=logging)}, "logs 'score'"),
    ({"algorithm": algorithm(loss=lambda _, b, o: o.values)}, r"one number .* shape \(64,\)"),
    ({"algorithm": algorithm(loss=lambda _, b, o: o.values.mean().item())}, "has a gradient"),
    ({"algorithm": algorithm(loss=late)}, "make head.weight in __init__"),
]


@pytest.mark.parametrize(("settings", "message"), MISTAKES, ids=[each[1] for each in MISTAKES])
def test_a_mistake_says_what_to_change(settings, message):
    (kind,) = settings.values()
    if isinstance(kind, type) and kind.__name__ == "Mine":
        kind.__module__ = __name__
    with pytest.raises((ValueError, FloatingPointError, AttributeError), match=message):
        train(toy("Toy", **settings))


def test_the_command_names_the_users_line_that_failed(monkeypatch, capsys):
    monkeypatch.setattr(sys, "path", list(sys.path))
    source = textwrap.dedent(SCRIPT).replace("rollout.rewards + 1", "int(None)")
    Path("faulty.py").write_text(source)
    assert ocean("train cartpole --algorithm faulty:Keen --total-steps 1 --num-envs 8") == 2
    assert "ocean: faulty.py, line 15: int()" in capsys.readouterr().err
    del sys.modules["faulty"]
