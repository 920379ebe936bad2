import importlib
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from ocean_envs import registry
from ocean_envs.games.survival.world import Thing
from ocean_envs.testing import check_game
from tests.cookbook import forks
from tests.games import test_survival as original
from tests.games.test_survival import INTERACT, LEFT, RIGHT, WAIT
from tests.support import play_on, scripted_actions, writable

WOLF = len(Thing)
alone_and_in_company = pytest.mark.parametrize("company", ["", "#############1"])

# Beside the stumps of docs/entities.md: 17 tiles and 10 things, all renumbered, a wider view, and
# two creatures that kill whatever is beside them, the others of their own pool included.
FURTHER = [
    """--- world.pxd
 cpdef enum Tile:
+    CLAY, ICE, MOSS, THORNS
@@
-    NOTHING, PLAYER, COW, ZOMBIE, SKELETON, ARROW, PLANT, RIPE_PLANT
+    NOTHING, BULL, RIPE_PLANT, OGRE, ZOMBIE, PLAYER, COW, SKELETON, ARROW, PLANT
@@
-    VIEW_WIDTH = 9
+    VIEW_WIDTH = 13""",
    """--- tables.py
 GROUNDS = {
+    Tile.THORNS: Ground(walkable=True, harm=1, replaces=Tile.GRASS, share=0.05),""",
    """--- art.py
 TILES: dict[int, s.Tile] = {
+    **{Tile(n): drawn(ink, ink, f"{ink * 8} " * 8) for n, ink in enumerate("bWfx")},""",
    """--- creatures.pxi
+cdef void rampage(World* world, Creature* brute) noexcept nogil:
+    wander(world, brute)
+    for side in range(4):
+        strike(world, beside(brute.at, side), 3)
+
+for kind in (BULL, OGRE):
+    SPECIES[kind] = Species(
+        behaviour=behaviour(rampage), hostile=kind == OGRE, at_start=0.05, arrives=0.1,
+        look=drawn("u", "Og", "..uuuu.. " * 8),
+    )
+
 cdef void move_cow(World* world, Creature* cow) noexcept nogil:""",
]


def modules_of(id):
    registry.find(id).load()  # the rules fill in the creatures that the art draws
    names = ("world", "art")
    package = id.partition("/")[0]
    return SimpleNamespace(id=id, **{n: importlib.import_module(f"{package}.{n}") for n in names})


@pytest.fixture(scope="module")
def cooked(tmp_path_factory):
    return modules_of(forks.edited_fork("survival", tmp_path_factory.mktemp("cooked")))


@pytest.fixture(scope="module")
def further(tmp_path_factory):
    project = forks.fork("survival", tmp_path_factory.mktemp("further"), "further")
    page = (forks.COOKBOOK.parent / "entities.md").read_text("utf-8")
    stumps = re.findall(r"^```diff\n(.*?)\n```$", page, re.S | re.M)
    edits = forks.edited(project / "src/further", {"stumps": stumps, "further": FURTHER})
    for path, text in edits.items():
        path.write_text(text, "utf-8")
    return modules_of(forks.load(forks.build(project)))


@pytest.fixture(params=["cooked", "further"])
def fork(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def draw(cooked):
    class Scene(original.Scene):
        id, tiles = cooked.id, original.TILES + "b"
        creatures = original.CREATURES | {"W": ("monsters", WOLF, (2, WOLF, 0))}

    return Scene


@alone_and_in_company
def test_a_wolf_runs_two_tiles_and_bites_for_three(draw, company):
    scene = draw(f"0....W# {company}").midnight()
    assert scene.play(WAIT) == 0 and scene.text.startswith("@..W..#")
    assert [scene.play(WAIT) for _ in range(6)] == [-0.3, 0, 0, 0, 0, -0.3]
    scene.play(INTERACT, INTERACT)
    assert scene.text.startswith("@.....#") and not scene.state["monsters_count"].any()


def test_a_wolf_takes_the_nearer_of_two_players(draw):
    scene = draw("0....W..1").midnight()
    scene.play(WAIT)
    assert (scene.text, scene.rewards) == ("@......W@", pytest.approx([0, -0.3]))


@alone_and_in_company
def test_a_bush_blocks_the_way_and_feeds_once(draw, company):
    scene = draw(f"0b {company}").set(food=3)
    scene.play(RIGHT)
    assert scene.text.startswith("@b")
    scene.play(INTERACT, RIGHT)
    assert scene.text.startswith(".@") and scene.player["food"] == 5


@alone_and_in_company
def test_vitals_start_at_ten_and_everything_stops_there(draw, company):
    scene = draw(f"T0~ {company}")
    assert scene.player[["health", "food", "drink", "energy"]].item() == (10, 10, 10, 10)
    scene.set(drink=9, wood=9).play(INTERACT, INTERACT, LEFT, INTERACT)
    assert (scene.player["drink"], scene.items) == (10, {"wood": 10})
    meter = scene.envs.game.scene(scene.envs.arrays, 0, 0).panel[0]
    assert (meter.label, meter.value, meter.maximum) == ("health", 10, 10)
    scene.set(drink=11)
    with pytest.raises(ValueError, match="damaged"):
        scene.envs.restore(scene.envs.snapshot())


@alone_and_in_company
@pytest.mark.parametrize(("text", "start"), [("W0", {}), ("b..0", {"food": 5})])
def test_the_bot_fights_wolves_and_eats_berries(draw, company, text, start):
    scene = draw(f"{text} {company}").midnight().set(**start)
    for _ in range(4):
        scene.play(scene.envs.bot_actions())
    assert not set(scene.text) & set("Wb") and scene.player["food"] >= 7


@pytest.mark.parametrize("seats", [1, 4])
def test_new_worlds_have_wolves_and_bushes(cooked, seats):
    envs = gym.make_vec(cooked.id, 20 * seats, num_agents=seats)
    envs.reset(seed=0)
    cells, tile = envs.arrays["cells"], cooked.world.Tile
    bushes, grass = ((cells["tile"] == kind).sum() for kind in (tile.BUSH, tile.GRASS))
    assert bushes / (bushes + grass) == pytest.approx(0.02, abs=0.003)
    assert (cells["thing"] == WOLF).sum() > 20
    scene = envs.game.scene(envs.arrays, 0, 0)
    drawn = [np.shape(shape.cells) for shape in scene.shapes if shape.tile.glyph == "Wo"]
    assert drawn == [((cells["thing"][0] == WOLF).sum(), 2)]
    assert scene.palette[tile.BUSH].glyph == "::"


def views(fork, envs, steps=120):
    """Plays, and gives each observation beside its world's clock, its player and its cells."""
    w = fork.world
    envs.reset(seed=0)
    stream = [0]
    for step in range(steps):
        obs = envs.step(scripted_actions(envs, stream))[0]
        if step % 10 == 0:
            for row, player in enumerate(envs.arrays["players"].ravel()):
                world = row // envs.game.num_agents
                left, top = player["at"]["x"] - w.VIEW_WIDTH // 2, player["at"]["y"] - 3
                cells = envs.arrays["cells"][world, top : top + 7, left : left + w.VIEW_WIDTH]
                yield obs[row], w.daylight(envs.arrays["clock"][world]), player, cells


def amounts(player):
    return [*player["inventory"], *player[["health", "food", "drink", "energy"]].item()]


@pytest.mark.parametrize("seats", [1, 4])
def test_the_bits_say_what_the_arrays_hold(fork, seats):
    w, tiles, things = fork.world, set(), set()
    envs = gym.make_vec(fork.id, 32, num_agents=seats, size=32, monster_rate=3)
    for obs, light, player, cells in views(fork, envs):
        bits = np.dstack(
            [np.eye(len(w.Tile))[cells["tile"]], np.eye(len(w.Thing))[cells["thing"], 1:]]
        )
        down, across = [(-1, 0), (0, 1), (1, 0), (0, -1)][player["facing"]]
        y, x = 3, w.VIEW_WIDTH // 2
        near = cells["tile"][y - 1 : y + 2, x - 1 : x + 2]
        parts = [
            bits,
            bits[y + down, x + across],
            np.arange(w.FULL) < np.array(amounts(player))[:, None],
            np.arange(4) == player["facing"],
            np.arange(w.FULL) < int(w.FULL * light + 0.5),
            [player["asleep"], w.Tile.TABLE in near, w.Tile.FURNACE in near],
        ]
        expected = np.concatenate(parts, axis=None)
        assert np.array_equal(obs, np.pad(expected, (0, len(obs) - len(expected))))
        tiles, things = tiles | {*cells["tile"].flat}, things | {*cells["thing"].flat}
    new = {"BUSH", "WOLF", "THORNS", "OGRE", "BULL"} & {*dir(w.Tile), *dir(w.Thing)}
    assert new and new <= {w.Tile(t).name for t in tiles} | {w.Thing(t).name for t in things}


@pytest.mark.parametrize("seats", [1, 4])
def test_the_pixels_show_what_the_arrays_hold(fork, seats):
    w, (pictures, counts) = fork.world, fork.art.pictures()
    assert len({picture.tobytes() for picture in counts[0]}) == w.FULL + 1
    assert len({picture.tobytes() for picture in pictures[:, 0, 0]}) == len(w.Tile)
    assert (pictures[0, 1:, 0] != pictures[0, 0, 0]).any(axis=(1, 2, 3)).all()
    envs = gym.make_vec(fork.id, 16, num_agents=seats, size=32, monster_rate=3, obs_type="pixels")
    for obs, light, player, cells in views(fork, envs):
        stamps = obs[:-1, :-1].reshape(-1, 7, w.VIEW_WIDTH, 7, 3).swapaxes(1, 2)
        brightness = 80 if player["asleep"] else int(80 + 175 * light)
        expected = pictures[cells["tile"], cells["thing"], 0].astype(int) * brightness >> 8
        one_pose = ~np.isin(cells["thing"], [w.Thing.PLAYER, w.Thing.ARROW])
        assert np.array_equal(stamps[:7][one_pose], expected[one_pose])
        assert np.array_equal(np.concatenate(stamps[7:])[:16], counts[range(16), amounts(player)])


@pytest.mark.parametrize("seats", [1, 6])
def test_every_step_gives_a_snapshot_that_resumes(fork, seats):
    crowded = {"size": 24, "monster_rate": 3, "cow_rate": 3, "num_agents": seats}
    envs, copy = (gym.make_vec(fork.id, 12, **crowded) for _ in range(2))
    envs.reset(seed=0)
    for _ in range(80):
        copy.restore(envs.snapshot())
        assert play_on(envs, 3) == play_on(copy, 3)


def test_it_conforms(fork):
    check_game(fork.id, steps=20, size=16, num_bots=1)


def test_a_felled_tree_grows_back_from_its_stump(further):
    w, envs = further.world, gym.make_vec(further.id, 1, monster_rate=0, cow_rate=0)
    envs.reset(seed=0)
    state = writable(envs)
    x, y = state["players"]["at"].item()
    ahead = state["cells"]["tile"][0, y + 1, x : x + 1]
    ahead[:] = w.Tile.TREE
    envs.step([INTERACT])
    for _ in range(100):
        assert (ahead, state["stumps_count"]) == (w.Tile.GRASS, 1)
        envs.step([WAIT])
    assert (ahead, state["stumps_count"]) == (w.Tile.TREE, 0)


def test_a_forgotten_look_fails_at_import(further, tmp_path):
    source = Path(further.art.__file__).parent
    with open(shutil.copytree(source, tmp_path / "further") / "art.py", "a") as art:
        art.write("del TILES[Tile.ICE]\n")
    command = [sys.executable, "-c", "import further.env"]
    error = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert error.endswith("ValueError: ICE needs a row in TILES in art.py\n")
