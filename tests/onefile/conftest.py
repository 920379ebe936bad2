import textwrap

import gymnasium as gym
import pytest

import ocean_envs


@pytest.fixture
def game_file(own_registry, tmp_path):
    """Writes a file and registers it."""
    known = set(gym.registry)

    def register(text, name="game.py", **options):
        (tmp_path / name).write_text(textwrap.dedent(text), encoding="utf-8")
        return ocean_envs.register_file(tmp_path / name, **options)

    yield register
    for id in gym.registry.keys() - known:
        del gym.registry[id]
