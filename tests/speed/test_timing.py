import itertools
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest

from ocean_envs import registry
from ocean_envs.commands import timing
from ocean_envs.commands.timing import Settings, Workload
from tests import toy
from tests.support import GAME_IDS

QUICK = Settings(rounds=1, seconds=0.01)


@pytest.fixture
def spend(monkeypatch):
    """Stops the wall clock, and returns a function that moves it on."""
    spent = []
    monkeypatch.setitem(timing.CLOCKS, "wall", lambda: sum(spent))
    return spent.append


class Scripted:
    def __init__(self, name, samples, log):
        self.name, self.samples, self.log = name, iter(samples), log

    def sample(self, seconds, clock):
        self.log.append(self.name)
        return next(self.samples)


def test_a_rate_counts_rows_and_leaves_rewinding_off_the_clock(spend):
    seen = []

    def step(action):
        seen.append(action)
        spend(2**-13)

    def rewind():
        seen.append("rewind")
        spend(100)

    workload = Workload(step, list(range(7)), rows=10, rewind=rewind)
    assert [workload.sample(0.005, "wall") for _ in range(2)] == [10 * 2**13] * 2
    assert len(seen) > 80
    assert seen == list(itertools.islice(itertools.cycle(["rewind", *range(7)]), len(seen)))


def test_gauges_take_turns_and_one_bad_round_does_not_move_a_figure():
    log = []
    gauges = [Scripted("a", [10, 11, 0.1, 9, 10], log), Scripted("b", [4] * 5, log)]
    noisy, steady = timing.measure(gauges, Settings(rounds=5))
    assert log == ["a", "b"] * 5
    assert (noisy.value, noisy.spread) == (10, pytest.approx(0.1))
    assert (steady.value, steady.spread) == (4, 0)


@pytest.mark.parametrize(
    "space", [gym.spaces.Discrete(3, start=-1), gym.spaces.Box(-1, 1, (4,), np.float32)]
)
def test_random_actions_cover_their_space(space):
    actions = timing.random_actions(space, 50)
    batched = gym.vector.utils.batch_space(space, 50)
    assert all(step in batched for step in actions[:20])
    assert np.min(actions) < -0.99 and np.max(actions) > 0.99


def test_the_legal_policy_is_uniform_over_the_mask():
    mask = np.tile(np.array([1, 0, 1, 1], np.int8), (6000, 1))
    counts = np.bincount(timing.legal_policy()({"action_mask": mask}))
    assert counts[1] == 0
    assert counts[[0, 2, 3]] == pytest.approx(2000, rel=0.1)


@pytest.mark.parametrize("game", [*map(registry.find, [*GAME_IDS, toy.ID])], ids=lambda g: g.name)
def test_timed_actions_are_legal_on_every_pass(game):
    agents = 2 if game.load().takes_turns else 1
    with closing(gym.make_vec(game.id, 64, num_agents=agents, copy=False)) as envs:
        workload = timing.random_play(envs, QUICK)
        masked = envs.unwrapped.game.has_action_mask
        assert workload.play == ("random legal" if masked else "random")
        for _ in range(2):
            info = workload.rewind()[1] if masked else {}
            for actions in workload.actions[:200]:
                assert actions in envs.action_space
                if masked:
                    mask = info["action_mask"]
                    assert (mask[np.arange(64), actions] | ~mask.any(axis=1)).all()
                info = workload.step(actions)[-1]


def test_a_replay_repeats_the_play_that_it_recorded():
    with closing(gym.make_vec("Ocean/Snake-v0", 8, num_agents=4)) as envs:
        envs.reset(seed=0)
        workload = timing.replay(envs, lambda _: envs.unwrapped.bot_actions(), {}, 50, "bot")
        end = envs.unwrapped.snapshot()
        workload.rewind()
        assert envs.unwrapped.snapshot() != end
        for actions in workload.actions:
            workload.step(actions)
        assert envs.unwrapped.snapshot() == end


def test_warming_up_spreads_time_limits_over_the_steps():
    with closing(gym.make_vec("Ocean/Snake-v0", 64, max_episode_steps=64)) as envs:
        bots = envs.unwrapped.bot_actions
        timing.warm_up(envs, lambda _: bots(), envs.reset(seed=0)[1], seconds=1000)
        truncations = [envs.step(bots())[3].sum() for _ in range(65)]
    assert sum(truncations) > 50
    assert max(truncations) <= 4


@pytest.mark.parametrize(
    ("value", "text"),
    [(12_345_678, "12.3M"), (999_900, "1M"), (456_000, "456k"), (100, "100"), (0.0833, "0.0833")],
)
def test_short_numbers(value, text):
    assert timing.short_number(value) == text
