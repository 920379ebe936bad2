"""Promises that hold for every game in the registry."""

import pytest

from ocean_envs import registry
from ocean_envs.testing import check_game

IDS = [entry.id for entry in registry.games() if entry.id.startswith("Ocean/")]


@pytest.mark.parametrize("game_id", IDS)
def test_it_conforms(game_id):
    assert len(check_game(game_id)) == 11
