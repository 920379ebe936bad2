"""The trained players that ship: each holds its score, and plays wherever the bot does."""

import json
import subprocess
import sys
from contextlib import closing

import pytest

from benchmarks import players as measuring
from ocean_envs import policies
from ocean_envs.evaluation.players import open_player
from ocean_envs.play.match import Match

pytestmark = pytest.mark.usefixtures("surroundings")
NAMES = [entry.name for entry in policies.shipped()]


@pytest.mark.parametrize("name", NAMES)
def test_a_player_holds_its_score(name):
    """Another processor may round a near tie the other way, so there is the score's own margin."""
    record = json.loads((measuring.MEASURED / f"{name}.json").read_text())
    assert record["digest"] == measuring.digest(name), "the figures are of another file"
    recorded, found = record["quick"], measuring.quick(name)
    assert found.keys() == recorded.keys()
    for side, (mean, _) in found.items():
        assert mean >= recorded[side]["least"] > recorded[side]["random"]


@pytest.mark.parametrize("name", NAMES)
def test_a_player_gets_the_arguments_that_it_needs_on_screen(name):
    player = open_player("trained", game=name)
    with closing(Match(name, player, {}, 0, None, 0)) as match:
        for _ in range(3):
            match.step()
        assert (player.owners(match.game) >= 0).all()


def test_playing_imports_no_torch():
    lines = [
        "import sys",
        "from ocean_envs import cli",
        "assert not cli.main('record snake a.gif --policy trained --steps 2'.split())",
        "assert not cli.main('evaluate snake --num-envs 8 --steps 5 --limit 5'.split())",
        "assert 'onnxruntime' in sys.modules and not {'torch', 'onnx'} & sys.modules.keys()",
    ]
    subprocess.run([sys.executable, "-c", "\n".join(lines)], check=True, capture_output=True)
