"""The fast trainer as a whole: it learns, repeats, and spreads over threads and processes."""

import gc
import os
import socket
import subprocess
import sys
import threading
import weakref
from contextlib import contextmanager, nullcontext

import numpy as np
import pytest
import torch

from ocean_envs import training
from ocean_envs.training import Config, evaluate, load_policy, train
from ocean_envs.training.ppo import actors, graphs
from ocean_envs.training.ppo.layout import layout
from ocean_envs.training.ppo.parallel import Ranks, ThreadPool
from tests.examples.toys import MODES, toy, weights

TINY = {"num_envs": 12, "minibatch_size": 96, "rollout_steps": 8, "total_steps": 384}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Toy", {}),
        ("Toy", {"env_args": {"autoreset_mode": MODES[0]}, "async_step": True}),
        ("Toy", {"tile_features": 2, "optimizer": "muon", "hidden": (16, 16), "residual": True}),
        ("Toy", {"tile_tables": [[-1, 0, 1], [0, 1, 0]], "groups": 3, "threads": 2}),
        ("Masked", {"groups": 2, "threads": 2}),
        ("Numbered", {}),
        ("Aim", {"total_steps": 6400, "learning_rate": 0.01, "gamma": 0.0}),
        ("Mixed", {"num_tiles": 1}),
        ("Picture", {"conv": [[4, 2, 2]], "learning_rate": 0.01}),
        ("Photo", {"sparse": True, "pixel_pool": 2}),
        ("Parts", {}),
        ("Recall", {"recurrent": "gru", "total_steps": 5120}),
        ("Recall", {"recurrent": "mingru", "total_steps": 10240, "hidden": (32,)}),
    ],
)
def test_it_learns_with_each_kind_of_input_action_and_memory(name, settings):
    run = train(toy(name, **settings))
    assert evaluate(run.config, run)["episode_return"] > 2.7


def test_the_shipped_settings_learn_snake_from_its_tile_codes():
    run = train("snake", total_steps=2_000_000, num_envs=1024, minibatch_size=2048, threads=2)
    assert evaluate(run.config, run, eval_envs=256)["return"] > 10


@pytest.mark.parametrize("threads", [1, 2])
def test_a_seed_fixes_the_run(threads):
    first, again, other = (train("maze", **TINY, threads=threads, seed=s) for s in (1, 1, 2))
    assert torch.equal(weights(first), weights(again))
    assert not torch.equal(weights(first), weights(other))


def test_reports_count_every_group():
    run = train(toy("Clock", report_seconds=0, groups=3, threads=2, total_steps=384))
    assert [row["steps"] for row in run.history] == [128, 256, 384]
    assert sum(row["episodes"] for row in run.history) == 16 * 8
    assert {(row["episode_return"], row["return_per_1000"]) for row in run.history} == {(3, 1000)}


def test_divergence_is_reported_and_not_saved(tmp_path):
    with pytest.raises(FloatingPointError, match="diverged"):
        train(toy("Toy", env_args={"pay": float("nan")}, run_dir=tmp_path))
    assert not (tmp_path / "checkpoint.pt").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rollout_steps": 10**9}, "a rollout needs"),
        ({"hidden": [10**6]}, "hidden must be"),
        ({"hidden": [8192] * 64}, "the network, with its optimiser, needs"),
        ({"tile_pairs": 4}, "needs a board"),
        ({"groups": 13}, "13 groups"),
        ({"sparse": True}, "sparse needs"),
        ({"tile_features": 2}, "tile codes"),
        ({"device": "cuda:99"}, "CUDA device"),
        ({"env_args": {"num_agents": 2}, "num_envs": 7}, "multiple of num_agents"),
    ],
)
def test_what_cannot_run_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        train("pong", **TINY | settings)


def test_mps_is_accepted_and_used_only_where_there_is_one():
    config = toy("Toy", device="mps")
    if torch.backends.mps.is_available():
        assert train(config).policy.device.type == "mps"
    else:
        with pytest.raises(ValueError, match="no Apple GPU"):
            train(config)


def test_rows_are_shared_out_in_whole_worlds():
    config = Config("Ocean/Tag-v0", {"num_agents": 3}, num_envs=33, threads=16)
    threads, batches = layout(config, torch.device("cuda"), Ranks(1, 2))
    assert (threads, batches) == (2, [(9, {"num_agents": 3}), (6, {"num_agents": 3})])
    many = training.override(config, num_envs=3 * 2**15)
    threads, batches = layout(many, torch.device("cuda"), Ranks())
    assert (threads, batches) == (8, [(3 * 2**12, {"num_agents": 3, "num_threads": 2})] * 8)


@pytest.mark.parametrize(
    ("name", "settings", "threads", "groups"),
    [
        ("cartpole", {}, 1, 1),
        ("pong", {}, 1, 1),
        ("pong", {"threads": 2}, 2, 2),
        ("pong", {"hidden": (256, 256)}, 2, 2),
        ("microgrid", {}, 2, 1),
        ("snake", {}, 2, 2),
    ],
)
def test_a_second_core_is_taken_only_for_enough_work(name, settings, threads, groups, monkeypatch):
    monkeypatch.setattr("ocean_envs.training.ppo.layout.cores", lambda: 2)
    count, batches = layout(training.make_config(name, **settings), torch.device("cpu"), Ranks())
    assert (count, len(batches)) == (threads, groups)


def test_a_pool_raises_what_any_of_its_threads_did():
    pool = ThreadPool(3)
    assert pool.map(lambda x: 2 * x, range(50)) == list(range(0, 100, 2))
    with pytest.raises(ZeroDivisionError):
        pool.map(lambda x: 1 / (x - 30), range(50))
    pool.close()


# ---- Policies


def test_a_policy_takes_any_number_of_rows_and_keeps_its_memory():
    policy = load_policy(train("drone", **TINY, recurrent="mingru"), greedy=True)
    obs = np.random.default_rng(0).normal(size=(5, 20))
    begins, goes_on = np.ones(5, bool), np.zeros(5, bool)
    fresh = policy(obs, {}, begins)
    assert not np.array_equal(policy(obs, {}, goes_on), fresh)
    assert np.allclose(policy(obs[:2].tolist(), {}, [True, True]), fresh[:2], atol=1e-6)
    with pytest.raises(ValueError, match="remembers 2 rows"):
        policy(obs, {}, goes_on)
    with pytest.raises(ValueError, match=r"shape \(5, 20\), not \(5, 19\)"):
        policy(obs[:, 1:], {}, begins)


@pytest.mark.parametrize("code", [-1, 18, 300])
def test_a_policy_refuses_a_tile_that_its_game_cannot_show(code):
    policy = load_policy(train("2048", **TINY))
    with pytest.raises(ValueError, match="outside its space"):
        policy(np.full((2, 16), code), {}, np.ones(2, bool))


def test_evaluation_takes_any_function_and_the_games_arguments():
    small, large = (evaluate("Ocean/Maze-v0", "bot", size=size) for size in (5, 21))
    assert small["score"] == large["score"] == 1
    assert small["episode_length"] < 5 < 20 < large["episode_length"]
    pushing = evaluate("cartpole", lambda obs, info, first: np.ones(len(obs), int), num_envs=7)
    assert pushing["episodes"] == 7 and pushing["episode_length"] < 12
    task = training.Task("Ocean/Survival-v0", eval_envs=8, eval_steps=0)
    assert 0 < evaluate(task, "random")["crafter_score"] < 5


@pytest.mark.parametrize(
    ("game", "policy", "arguments", "message"),
    [
        ("maze", "bot", {"siez": 9}, "Did you mean 'size'"),
        ("maez", "bot", {}, "Did you mean 'maze'"),
        ("maze", "expert", {}, "there is no run 'expert'"),
        ("maze", 3, {}, "A player is"),
        ("CartPole-v1", "bot", {}, "has no bot"),
    ],
)
def test_evaluation_names_a_mistake(game, policy, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        evaluate(game, policy, **arguments)


# ---- CUDA graphs


class FakeCuda:
    """Captures as CUDA does: the work in a capture is noted and not done."""

    def __init__(self, monkeypatch, fails):
        self.done, self.noted, self.capturing, self.fails = [], [], False, fails
        monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: self)
        monkeypatch.setattr(torch.cuda, "graph", self.capture)
        monkeypatch.setattr(torch.cuda, "stream", nullcontext)
        monkeypatch.setattr(torch.cuda, "default_generators", [self])
        self.cuda, self.device_index, self.can_draw = self, 0, True

    def clone_state(self):
        return self.can_draw

    def graphsafe_set_state(self, state):
        self.can_draw = state

    @contextmanager
    def capture(self, graph, stream, capture_error_mode):
        self.capturing, self.can_draw = True, False
        try:
            yield
            self.can_draw = True  # which older releases of PyTorch miss after a failure
        finally:
            self.capturing = False

    def work(self):
        if self.capturing and self.fails:
            raise RuntimeError("operation not permitted when stream is capturing\nmore")
        self.noted.append("replayed") if self.capturing else self.done.append("direct")

    def replay(self):
        self.done += self.noted


def test_a_graph_takes_over_and_each_call_works_once(monkeypatch):
    cuda = FakeCuda(monkeypatch, fails=False)
    graphed = graphs.Graph(cuda)
    for _ in range(6):
        graphed.run(cuda.work)
    assert cuda.done == ["direct"] * 3 + ["replayed"] * 3


def test_a_failed_capture_warns_once_and_goes_on(monkeypatch):
    cuda = FakeCuda(monkeypatch, fails=True)
    graphed = graphs.Graph(cuda)
    with pytest.warns(UserWarning, match="no CUDA graph: operation not permitted") as caught:
        for _ in range(6):
            graphed.run(cuda.work)
    assert cuda.done == ["direct"] * 6 and len(caught) == 1 and cuda.can_draw


@pytest.mark.parametrize("settings", [{}, {"policies": "role", "critic": "central", "league": 0.5}])
def test_graphs_end_with_their_run_and_wait_for_no_collector(settings, monkeypatch):
    made, run = weakref.WeakSet(), graphs.Graph.run
    monkeypatch.setattr(training.Policy, "compiled", False)
    monkeypatch.setattr(graphs.Graph, "run", lambda *a: (made.add(a[0]), run(*a)))
    counts = []
    gc.disable()
    try:
        train(
            "tag",
            **TINY | {"num_envs": 48},
            **settings,
            progress=lambda _: counts.append(len(made)),
        )
        assert counts[-1] >= 2 and len(made) == 0
    finally:
        gc.enable()


def test_a_pools_threads_take_the_runs_own_gpu(monkeypatch):
    taken = {}
    monkeypatch.setattr(
        torch.cuda, "set_device", lambda d: taken.update({threading.get_ident(): d})
    )
    pool, both = ThreadPool(2, torch.device("cuda", 3)), threading.Barrier(2)
    workers = set(pool.map(lambda _: (both.wait(10), threading.get_ident())[1], range(2)))
    pool.close()
    assert taken == dict.fromkeys(workers - {threading.get_ident()}, torch.device("cuda", 3))


@pytest.mark.parametrize("name", ["2048", "drone", "maze", "survival", "pong-pixels"])
def test_what_a_graph_would_hold_never_asks_for_a_value(name, monkeypatch):
    """Reading a tensor's value, or making a shape from it, would stop a capture."""
    from torch.utils._python_dispatch import TorchDispatchMode

    seen = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            seen.add(op.__name__.partition(".")[0])
            return op(*args, **kwargs or {})

    def watched(graph, function, *arguments):
        with Watch():
            function(*arguments)

    monkeypatch.setattr(training.Policy, "compiled", False)
    monkeypatch.setattr(graphs.Graph, "run", watched)
    act = actors.TorchActor._act
    monkeypatch.setattr(
        actors.TorchActor, "_act", lambda *arguments: watched(None, act, *arguments)
    )
    train(settings=name, **TINY, threads=1, device="cpu")
    assert {"addmm", "_fused_adam_", "copy_", "index_select"} <= seen
    assert not seen & {
        "_local_scalar_dense",
        "nonzero",
        "masked_select",
        "rand",
        "randn",
        "lift_fresh",
    }


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.filterwarnings("error:training goes on more slowly")
@pytest.mark.parametrize("name", ["Masked", "Recall"])
def test_it_learns_on_cuda_with_graphs(name):
    settings = {"recurrent": "mingru", "optimizer": "muon", "hidden": (32,), "groups": 2}
    run = train(toy(name, device="cuda", total_steps=12800, **settings))
    assert evaluate(run.config, run)["episode_return"] > 2.7


# ---- Several processes

EACH_RANK = """
import os, sys, torch
from ocean_envs import cli, training
train = training.train
def noting(*arguments, **keywords):
    run = train(*arguments, **keywords)
    torch.save((run.policy.state_dict(), run.history), f"rank{os.environ['RANK']}.pt")
    return run
training.train = noting
sys.exit(cli.main(sys.argv[1:]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
def test_torchrun_spreads_a_run_over_two_processes(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (tmp_path / "each.py").write_text(EACH_RANK)
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    command += ["--master-addr", "127.0.0.1", "--master-port", str(port), "each.py"]
    command += ["train", "cartpole", "--total-steps=409600", "--device=cpu", "--report-seconds=0"]
    variables = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Saved checkpoint.pt") == 1

    (first, history), (second, theirs) = (torch.load(tmp_path / f"rank{n}.pt") for n in (0, 1))
    assert all(torch.equal(first[name], second[name]) for name in first)
    assert [row["episodes"] for row in history] == [row["episodes"] for row in theirs]
    assert {row["return_per_1000"] for row in history} == {1000}  # so both halves are counted
    (folder,) = (tmp_path / "runs").iterdir()
    run = training.load(folder)
    assert run.steps == 409_600 and evaluate(run.config, run)["episode_return"] > 200
