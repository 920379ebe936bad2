"""Threads and asynchronous steps: the same results, and misuse that cannot corrupt."""

import gc
import os
import pickle
import subprocess
import sys
import threading
import time

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import AlreadyPendingCallError, NoAsyncCallError

import ocean_envs

SNAKE = "Ocean/Snake-v0"


def batch(rows=64, **arguments):
    envs = gym.make_vec(SNAKE, rows, **arguments)
    envs._simulation.threads.min_share = 0  # split even the smallest step
    envs.reset(seed=0)
    return envs


def play(envs, steps=40):
    rng = np.random.default_rng(0)
    results = [envs.step(rng.integers(4, size=envs.num_envs)) for _ in range(steps)]
    return pickle.dumps(results), envs.snapshot()


def our_threads():
    gc.collect()
    return sum(thread.name == "ocean" for thread in threading.enumerate())


@pytest.mark.parametrize("num_threads", [2, 3, 7, 100])
@pytest.mark.parametrize("num_agents", [1, 20, 60])
@pytest.mark.parametrize("mode", ["NEXT_STEP", "SAME_STEP"])
def test_any_number_of_threads_gives_the_same_bytes(num_threads, num_agents, mode):
    arguments = {"num_agents": num_agents, "autoreset_mode": mode, "max_episode_steps": 15}
    assert play(batch(60, num_threads=num_threads, **arguments)) == play(batch(60, **arguments))


def test_other_threads_do_a_share_of_the_work_and_none_while_idle():
    envs = batch(4096, num_threads=2)
    actions = np.zeros(4096, int)

    def elsewhere(work):
        before = time.process_time() - time.thread_time()
        work()
        return time.process_time() - time.thread_time() - before

    assert elsewhere(lambda: [envs.step(actions) for _ in range(200)]) > 0
    time.sleep(0.2)
    assert elsewhere(lambda: time.sleep(0.3)) < 0.03


def test_async_copies_the_actions():
    envs, actions = batch(), np.ones(64, int)
    expected = batch().step(actions)[0]
    envs.step_async(actions)
    actions[:] = 99
    assert (envs.step_wait()[0] == expected).all()


def test_misuse_in_flight_raises_and_the_step_survives():
    envs, actions = batch(render_mode="ansi"), np.ones(64, int)
    snapshot = envs.snapshot()
    with pytest.raises(NoAsyncCallError):
        envs.step_wait()
    envs.step_async(actions)
    for call in (
        lambda: envs.step_async(actions),
        lambda: envs.step(actions),
        lambda: envs.restore(snapshot),
        lambda: envs.configure(food_reward=1),
        lambda: pickle.dumps(envs),
        envs.reset,
        envs.snapshot,
        envs.bot_actions,
        envs.render,
    ):
        with pytest.raises(AlreadyPendingCallError, match="call step_wait before"):
            call()
    assert (envs.step_wait()[0] == batch().step(actions)[0]).all()


@pytest.mark.parametrize("end", [lambda envs: envs.close(), lambda envs: None])
def test_closing_or_dropping_in_flight_ends_the_threads(end):
    before = our_threads()
    envs = batch(4096, num_threads=3)
    envs.step_async(np.zeros(4096, int))
    assert our_threads() == before + 3
    end(envs)
    del envs
    assert our_threads() == before


def test_two_python_threads_take_whole_steps_or_are_refused():
    envs, actions, done, errors = batch(2048, num_threads=2), np.ones(2048, int), [], set()

    def hammer():
        for _ in range(150):
            try:
                observations, rewards, *_ = envs.step(actions)
                done.append(observations.tobytes() + rewards.tobytes())
            except Exception as error:
                errors.add(str(error))

    threads = [threading.Thread(target=hammer) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert errors <= {"cannot use step: another thread is using this environment"}
    expected = batch(2048)
    whole = [b"".join(part.tobytes() for part in expected.step(actions)[:2]) for _ in done]
    assert sorted(whole) == sorted(done)
    assert envs.snapshot() == expected.snapshot()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_in_flight_leaves_both_processes_working():
    code = """
import os, gymnasium as gym, numpy as np, ocean_envs
def finish(envs):
    envs.step_wait()
    for _ in range(20):
        envs.step(actions)
    return envs.snapshot()
actions = np.ones(4096, int)
alone, threaded = (gym.make_vec("Ocean/Snake-v0", 4096, num_threads=n) for n in (1, 2))
for envs in (alone, threaded):
    envs.reset(seed=0)
    envs.step_async(actions)
child = os.fork()
assert finish(threaded) == finish(alone)
if child:
    assert os.waitpid(child, 0)[1] == 0
threaded.step_async(actions)  # and exit with a step in flight
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)


def test_sb3_steps_in_the_background():
    envs, other = (ocean_envs.sb3_vec_env(SNAKE, 8, num_threads=n) for n in (2, 1))
    for each in (envs, other):
        each.seed(0)
        each.reset()
    envs.step_async(np.ones(8, int))
    assert (envs.step_wait()[0] == other.step(np.ones(8, int))[0]).all()
