import time

import pytest

from examples import ppo
from tests.examples.toys import toy


def test_only_the_wall_clock_counts_waiting(monkeypatch):
    collect = ppo.Rollout.collect
    monkeypatch.setattr(ppo.Rollout, "collect", lambda self: (time.sleep(0.3), collect(self)))
    for clock, counts in (("wall", True), ("process", False)):
        config = toy("Toy", clock=clock, total_steps=1)
        ppo.train(config)  # pays for what PyTorch loads at first use
        assert (ppo.train(config).seconds >= 0.3) == counts


def test_an_unknown_clock_is_refused():
    with pytest.raises(ValueError, match="clock must be wall or process"):
        toy("Toy", clock="cpu")
