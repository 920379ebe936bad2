"""A snapshot opens by name into rules whose arrays have changed since it was taken."""

import subprocess
import sys
from dataclasses import dataclass
from enum import IntEnum

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import ocean_envs
from ocean_envs.core.batch import Batch
from ocean_envs.core.config import Config, Range, arg
from ocean_envs.core.game import Game
from ocean_envs.runtime import snapshot
from tests.support import SNAPSHOTS

ID = "Test/Edited-v0"
POINT = np.dtype([("x", "i2"), ("y", "i2")])
FIRST = {"ants": (np.dtype([("at", POINT), ("load", "f4")]), {}), "tiles": (np.uint8, {})}


class Rules(Batch):
    """Its arrays are whatever the game's class lists just now."""

    def allocate(self, game):
        self.arrays = {
            name: self.per_seat(name, dtype, **declared)
            for name, (dtype, declared) in game.layout.items()
        }

    def spawn(self, world, seat):
        pass

    def step_world(self, world):
        pass

    def observe(self, world, seat, out):
        pass


class Edited(Game):
    title = "Edited"
    rules = Rules
    max_seats = 2
    layout = FIRST

    def setup(self):
        self.observation_space = spaces.Box(0, 1, (1,), np.float32)
        self.action_space = spaces.Discrete(2)


ocean_envs.register(ID, Edited, max_episode_steps=9)


@pytest.fixture
def reopen(monkeypatch):
    """Takes a snapshot, and gives a function that restores it after an edit of the game."""
    envs = gym.make_vec(ID, 2)
    envs.reset(seed=0)
    state = envs._simulation.batch.arrays
    state["ants"][:, 0] = [((1, 2), 0.5), ((300, -4), 2.0)]
    state["tiles"][:, 0] = [1, 3]
    saved = envs.snapshot()

    def reopened(layout=None, **members):
        for name, value in ({"layout": FIRST | (layout or {})} | members).items():
            monkeypatch.setattr(Edited, name, value)
        Edited.layout = {name: each for name, each in Edited.layout.items() if each}
        edited = gym.make_vec(ID, 2)
        edited.reset(seed=1)
        before = edited.snapshot()
        try:
            edited.restore(saved)
        except ValueError:
            assert edited.snapshot() == before
            raise
        assert edited.arrays["rng"].tolist() == envs.arrays["rng"].tolist()
        return {
            name: array[:, 0].tolist() for name, array in edited.arrays.items() if array.ndim > 1
        }

    return reopened


def test_fields_may_move_widen_and_be_added(reopen):
    at = np.dtype([("z", "i1"), ("y", "f8"), ("x", "i8")])
    ant = np.dtype([("load", "f8"), ("age", "i4"), ("at", at)], align=True)
    state = reopen({"ants": (ant, {"default": {"age": 7}}), "nests": (np.int32, {"default": -1})})
    assert state["ants"] == [(0.5, 7, (0, 2, 1)), (2.0, 7, (0, -4, 300))]
    assert (state["tiles"], state["nests"]) == ([1, 3], [-1, -1])


def test_a_new_parameter_takes_its_arguments_default(reopen):
    @dataclass(frozen=True)
    class Arguments(Config):
        wind: Range = arg(2.5, "")

    state = reopen({"params": (np.dtype([("wind", "f8")]), {})}, config_class=Arguments)
    assert state["params"] == [(2.5,), (2.5,)]


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ({"tiles": None}, "holds .'tiles'., which the rules lack"),
        ({"ants": (np.dtype([("at", POINT)]), {})}, "ants.load"),
        ({"tiles": (np.dtype((np.uint8, 2)), {})}, r"tiles has the shape \(2, 1\)"),
        ({"tiles": (bool, {})}, "tiles does not fit in bool"),
        (
            {"ants": (np.dtype([("at", [("x", "i1"), ("y", "i1")]), ("load", "f4")]), {})},
            "ants.at.x does not fit in int8",
        ),
        ({"ants": (np.dtype([("at", POINT), ("load", "i4")]), {})}, "ants.load does not fit"),
    ],
)
def test_nothing_saved_is_lost_in_silence(reopen, layout, cause):
    with pytest.raises(ValueError, match=cause):
        reopen(layout)


def test_migrate_renames_and_recodes(reopen):
    def migrate(self, fields, version):
        fields["cells"] = fields.pop("tiles") + 10 * version

    state = reopen({"tiles": None, "cells": (np.uint8, {})}, migrate=migrate)
    assert state["cells"] == [11, 13]


def test_a_higher_state_version_migrates_once_and_is_refused_by_older_rules(reopen, monkeypatch):
    older = gym.make_vec(ID, 2)

    def migrate(self, fields, version):
        fields["tiles"] += 1

    assert reopen(state_version=2, migrate=migrate)["tiles"] == [2, 4]
    newer = gym.make_vec(ID, 2)
    newer.reset()
    saved = newer.snapshot()
    newer.restore(saved)
    assert newer.snapshot() == saved
    monkeypatch.undo()
    with pytest.raises(ValueError, match="state_version 2"):
        older.restore(saved)


def test_a_migration_that_fails_says_so(reopen):
    with pytest.raises(ValueError, match=r"migrate failed: KeyError\('cells'\)"):
        reopen(state_version=2, migrate=lambda self, fields, version: fields["cells"])


@pytest.mark.parametrize(
    ("name", "fine", "too_tight", "field"),
    [
        ("tiles", (1, 3), (0, 2), "tiles"),
        ("tiles", {1, 3}, {1, 2, 4}, "tiles"),
        ("tiles", IntEnum("Tile", "A B C"), IntEnum("Tile", "A B"), "tiles"),
        ("ants", {"at": (-4, 300)}, {"at": (0, 300)}, "ants.at.y"),
        ("ants", {"at.y": (-4, 2)}, {"at.x": (-4, 2)}, "ants.at.x"),
    ],
)
def test_bounds_check_a_snapshot(reopen, name, fine, too_tight, field):
    assert reopen({name: (FIRST[name][0], {"bounds": fine})})["tiles"] == [1, 3]
    with pytest.raises(ValueError, match=f"{field} within its limits"):
        reopen({name: (FIRST[name][0], {"bounds": too_tight})})


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        ({"bounds": {"lode": (0, 1)}}, "no field 'lode'. Did you mean 'load'"),
        ({"default": {"at.z": 0}}, "no field 'at.z'"),
        ({"bounds": {"load": 5}}, "bounds of ants.load must be"),
    ],
)
def test_a_wrong_declaration_fails_when_the_game_is_made(reopen, declared, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        reopen({"ants": (FIRST["ants"][0], declared)})


@pytest.mark.parametrize(
    "entry",
    [
        ["x", [-1], [["", "|u1"]]],
        ["x", [1], [["", "|O8"]]],
        ["x", [2**70], [["", "|u1"]]],
        ["x"],
        3,
    ],
)
def test_a_forged_list_of_arrays_is_refused(entry):
    with pytest.raises(ValueError, match="damaged"):
        snapshot.decode({"arrays": [entry]}, memoryview(bytes(8)))


def test_a_game_with_no_bot_says_so_and_plays_on():
    with pytest.raises(ValueError, match="no bot, so num_bots must be 0"):
        gym.make_vec(ID, num_bots=1)
    envs = gym.make_vec(ID)
    envs.reset()
    with pytest.raises(NotImplementedError, match="Edited has no bot"):
        envs.bot_actions()
    envs.step([0])
    assert not envs.has_bot and envs.arrays["agents"]["steps"].item() == 1


def test_stored_pickles_open_in_a_process_that_has_imported_nothing():
    code = (
        "import lzma, pickle, sys\n"
        "pickle.loads(pickle.load(lzma.open(sys.argv[1]))['single'][0]).step(0)"
    )
    subprocess.run([sys.executable, "-c", code, SNAPSHOTS / "Snake-v0.pickles.xz"], check=True)
