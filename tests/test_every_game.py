"""Promises that hold for every game in the registry."""

import gc
import gzip
import lzma
import pickle
import re
import sys
import weakref
from pathlib import Path

import gymnasium as gym
import pytest

from ocean_envs import registry
from ocean_envs.runtime import snapshot
from ocean_envs.testing import check_game
from scripts.update_docs import current_page
from tests import stored
from tests.support import GAME_IDS, SNAPSHOTS, play_on

pytestmark = pytest.mark.parametrize("game_id", GAME_IDS)


def test_it_conforms(game_id):
    game = gym.make_vec(game_id).game
    further = game.takes_turns + (game.max_seats > 1) + bool(game.game_file)
    envs = gym.make_vec(game_id, 32)
    further += envs._simulation.threads.layout.has_columns
    assert len(check_game(game_id)) == 12 + further


def test_its_page_lists_its_arguments(game_id):
    path, text = current_page(registry.find(game_id))
    assert path.read_text(encoding="utf-8") == text, "run python scripts/update_docs.py"


def test_stored_snapshots_open_and_play_on_as_they_did(game_id):
    paths = list(SNAPSHOTS.glob(f"{game_id.removeprefix('Ocean/')}.*.gz"))
    assert paths, "run python scripts/add_snapshots.py"
    for path in paths:
        data = gzip.decompress(path.read_bytes())
        header, _ = snapshot.split(data)
        envs = gym.make_vec(game_id, header["num_envs"], num_agents=header["num_agents"])
        envs.restore(data)
        assert play_on(envs, 200) == path.name.split(".")[-2]


def test_stored_pickles_of_every_api_play_on_as_they_did(game_id):
    path = SNAPSHOTS / f"{game_id.removeprefix('Ocean/')}.pickles.xz"
    for kind, (data, digest) in pickle.loads(lzma.decompress(path.read_bytes())).items():
        assert stored.play(kind, pickle.loads(data), 100) == digest, kind


def test_a_batch_past_the_memory_limit_is_refused(game_id, monkeypatch):
    monkeypatch.setenv("OCEAN_MEMORY_LIMIT_GIB", "0.01")
    with pytest.raises(ValueError, match=r"over the limit of 0\.01 GiB"):
        gym.make_vec(game_id, 1_000_000)


def test_rules_that_ask_for_an_inlined_loop_get_it(game_id):
    envs = gym.make_vec(game_id)
    batch = envs._simulation.batch
    if envs.game.game_file:  # with the binary of the build, and none from the cache
        assert type(batch).__module__.startswith("ocean_envs.games.")
        assert batch._inlined != envs.game.takes_turns  # the core has the loop for turns
        return
    source = Path(sys.modules[type(batch).__module__].__file__).with_name("rules.pyx")
    assert batch._inlined == bool(re.search(r"(inlined|rules)\.pxi", source.read_text("utf-8")))


def test_closing_frees_the_state_at_once(game_id):
    envs = gym.make_vec(game_id, 2, num_threads=2)
    envs.reset()
    envs.step(envs.bot_actions())
    memory = [weakref.ref(array) for array in envs._simulation.batch._state.values()]
    gc.disable()
    try:
        envs.close()
        assert [array() for array in memory] == [None] * len(memory)
    finally:
        gc.enable()
