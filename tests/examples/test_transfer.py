"""A policy that is trained on a port scores the same in the original."""

import sys

import pytest

from examples import transfer
from ocean_envs import training


@pytest.mark.parametrize(
    ("name", "steps", "settings", "least"),
    [
        ("minigrid-empty-random-5x5", 300_000, {}, 0.8),
        ("minigrid-empty-5x5", 300_000, {"env_args": {"obs_type": "dict"}}, 0.8),
        ("foraging-8x8-2p-2f", 1_500_000, {}, 0.6),
        ("simple_speaker_listener", 1_500_000, {}, -50),
        ("simple_spread", 500_000, {"env_args": {"continuous_actions": True}}, -75),
        ("pendulum", 400_000, {}, -500),
    ],
)
def test_what_is_learned_here_holds_there(name, steps, settings, least):
    if name.startswith("simple_") and sys.version_info < (3, 11):
        pytest.skip("mpe2 needs Python 3.11")
    run = training.train(name, total_steps=steps, threads=1, device="cpu", **settings)
    found = transfer.transfer(run, 40)
    gap, reach = found["difference"]
    assert found["original"][0] > least and abs(gap) <= 1.5 * reach + 1e-6


def test_the_command_prints_both_returns(tmp_path, capsys):
    training.train("rware-tiny-2ag", total_steps=1, threads=1, run_dir=tmp_path)
    transfer.main([str(tmp_path), "--episodes", "2"])
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines] == ["Ocean", "original", "difference"]


def test_a_game_with_no_original_is_refused():
    with pytest.raises(ValueError, match="is not a port"):
        transfer.transfer(training.train("maze", total_steps=1, threads=1), 2)
