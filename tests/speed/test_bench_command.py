import json

import gymnasium as gym
import pytest

from ocean_envs import registry
from ocean_envs.cli import main


def bench(line):
    return main(["bench", *line.split()[:1], "--rounds=1", "--seconds=0.002", *line.split()[1:]])


def test_every_game_is_timed_beside_the_yardstick(capsys):
    assert bench("--num-envs=12 --json") == 0
    report = json.loads(capsys.readouterr().out)
    assert report["hardware"]["cores"] >= 1
    assert [result["id"] for result in report["results"]] == [g.id for g in registry.games()]
    for result in report["results"]:
        ratio = result["steps_per_second"] / result["yardstick_steps_per_second"]
        assert result["times_yardstick"] == pytest.approx(ratio)


def test_flags_reach_the_batch(capsys, monkeypatch):
    made, make_vec = {}, gym.make_vec

    def spy(game, *args, **keywords):
        made[game] = keywords
        return make_vec(game, *args, **keywords)

    monkeypatch.setattr(gym, "make_vec", spy)
    assert bench("snake --num-agents 100 --num-threads 2 --vision 2 --no-corpses --copy") == 0
    assert made["Ocean/Snake-v0"] == {
        "num_envs": 4000,
        "num_agents": 100,
        "num_threads": 2,
        "copy": True,
        "vision": 2,
        "corpses": False,
    }
    output = capsys.readouterr().out
    assert "Ocean/Snake-v0  random" in output and "vision=2" in output and "NumPy" in output


def test_the_report_has_the_seating_that_was_timed(capsys):
    assert bench("connectfour --num-envs 6 --json") == 0
    report = json.loads(capsys.readouterr().out)
    for told in (report["arguments"], *report["results"]):
        assert (told["num_envs"], told["num_agents"]) == (6, 2)


def test_a_game_that_cannot_seat_the_agents_is_skipped_with_its_reason(capsys):
    assert bench("--num-agents=1000000") == 0
    assert "Ocean/Snake-v0 was skipped: a world of Snake seats at most" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("snek", "'snake'"),
        ("snake --visoin 3", "--vision"),
        ("snake --vision 0", "vision must be"),
        ("snake --num-agents 1000000", "seats at most"),
        ("connectfour --num-envs 5", "multiple"),
        ("--num-envs=0", "num_envs must be"),
        ("--num-agents=0", "num_agents must be"),
        ("--num-threads=0", "num_threads must be"),
        ("--num-envs=5 --num-agents=2", "multiple"),
        ("--num-threads=2 --clock=cpu", "one thread"),
        ("snake --rounds 0", "rounds must be"),
        ("snake --seconds nan", "seconds must be"),
    ],
)
def test_bad_flags_are_refused(line, complaint, capsys):
    assert bench(line) == 2
    assert complaint in capsys.readouterr().err
