"""Size limits, in a process whose memory the system caps, and Ctrl-C in long calls."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import gymnasium as gym
import pytest

import ocean_envs
from ocean_envs import registry
from tests.support import GAME_IDS

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and POSIX signals")

CAPPED = """
import resource, sys
import gymnasium as gym
from ocean_envs import registry
from ocean_envs.core.config import arguments
from ocean_envs.core.limits import MAX_SEATS

id = sys.argv[1]
game = registry.find(id).load()
gym.make_vec(id, 2).reset()
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 300 * 2**20,) * 2)
"""
# Whatever allocated before the limit was checked would die of the cap instead.
REFUSED = """
largest = {a.name: a.high for a in arguments(game.config_class) if a.kind is int}
largest = {k: v for k, v in largest.items() if k not in game.fixed}  # each would be compiled
cases = [{}, {"num_agents": game.max_seats}, {"num_bots": game.max_seats - 1}, largest]
for case in [*cases, *({name: value} for name, value in largest.items())]:
    for rows in (case.get("num_agents", 1), MAX_SEATS // 4):
        try:
            gym.make_vec(id, rows, **case).close()
        except ValueError as error:
            print(str(error).partition(" was raised")[0])
"""
EXHAUSTED = """
try:
    gym.make_vec(id, MAX_SEATS // 4)
except MemoryError:
    envs = gym.make_vec(id, 64)
    envs.reset()
    envs.step(envs.bot_actions())
    print("alive")
"""


def run_capped(game_id, script, limit_gib):
    environment = os.environ | {"OCEAN_MEMORY_LIMIT_GIB": str(limit_gib)}
    command = [sys.executable, "-c", CAPPED + script, game_id]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


@linux_only
@pytest.mark.parametrize("game_id", GAME_IDS)
def test_the_largest_sizes_are_refused_under_a_memory_cap(game_id):
    assert "over the limit of 0.1 GiB" in run_capped(game_id, REFUSED, 0.1)


@linux_only
@pytest.mark.parametrize("game_id", GAME_IDS)
def test_running_out_of_memory_within_the_limit_is_survived(game_id):
    assert run_capped(game_id, EXHAUSTED, 10_000) == "alive\n"


@pytest.mark.parametrize("game_id", GAME_IDS)
def test_the_manual_states_the_most_seats_and_one_more_is_refused(game_id):
    game = registry.find(game_id).load()
    manual = Path(__file__).parents[1].joinpath("docs", "api.md").read_text(encoding="utf-8")
    assert f"| {game.title} | {game.max_seats:,} |" in manual
    with pytest.raises(ValueError, match=f"seats at most {game.max_seats:,}"):
        ocean_envs.parallel_env(game_id, num_agents=game.max_seats + 1)


def interrupted(call):
    """Presses Ctrl-C a moment into a call that would last much longer."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's & ignores it
    timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            timer.start()
            call()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, earlier)
    return caught.traceback[-1].name


@linux_only
def test_ctrl_c_stops_a_long_reset_and_the_next_one_mends_it():
    envs = gym.make_vec("Ocean/Maze-v0", 40_000, size=63, loops=0.5)
    assert interrupted(envs.reset).endswith("heed_ctrl_c")
    assert not envs.arrays["agents"]["playing"].all()
    with pytest.raises(gym.error.ResetNeeded):
        envs.step(envs.action_space.sample())
    envs.configure(size=5)
    envs.reset()
    envs.step(envs.bot_actions())


@linux_only
def test_ctrl_c_stops_the_reset_of_a_few_large_worlds():
    envs = gym.make_vec("Ocean/Survival-v0", 200, size=1024)
    assert interrupted(envs.reset).endswith("heed_ctrl_c")


@linux_only
def test_ctrl_c_stops_the_bot_and_changes_nothing():
    envs = gym.make_vec("Ocean/2048-v0", 300_000)
    envs.reset()
    before = envs.snapshot()
    assert interrupted(envs.bot_actions).endswith("heed_ctrl_c")
    assert envs.snapshot() == before
