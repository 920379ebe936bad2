"""Games written from the manual and by `ocean new` go on working. Never update those games."""

import runpy
from pathlib import Path
from string import Template

import gymnasium as gym

import ocean_envs
from ocean_envs.testing import check_game
from tests.cookbook import forks
from tests.support import play_on

KEPT = Path(__file__).with_name("released-games")
WORDS = {"name": "old_game", "title": "OldGame", "id": "old_game/OldGame-v0"}
# What the first release played.
DIGESTS = {
    "OldGame": "fb24b6024d20d488",
    "Dodge": "95d9c5da4cc73bc0",
    "TypedDodge": "95d9c5da4cc73bc0",
}


def write_project(project):
    """What its `ocean new` wrote, with its tutorial's games in a package within."""
    package = project / "src/old_game"
    (package / "dodge").mkdir(parents=True)
    for template in (KEPT / "new").iterdir():
        at_the_top = template.stem in ("setup.py", "pyproject.toml", "test_game.py")
        text = Template(template.read_text()).substitute(WORDS)
        (project if at_the_top else package).joinpath(template.stem).write_text(text)
    for path in (KEPT / "tutorial").iterdir():
        (package / "dodge" / path.stem).write_text(path.read_text())
    (package / "dodge/__init__.py").touch()
    (project / "README.md").touch()
    with (package / "rules.pyx").open("a") as rules:  # one compile fewer than in a file of its own
        rules.write((KEPT / "helpers.pxi.in").read_text())
    return project


def test_they_compile_conform_and_play_as_they_did(tmp_path, request):
    request.addfinalizer(forks.forget_loaded)
    project = forks.build(write_project(tmp_path / "old_game"))
    forks.load(project)
    tests = runpy.run_path(project / "test_game.py")
    for name in ("it_conforms_with_bots_and_ranges", "the_bot_collects_enough_coins_to_win"):
        tests[f"test_{name}"]()
    for source in ("env:Dodge", "typed:TypedDodge"):
        id = f"old_game/{source.partition(':')[2]}-v0"
        ocean_envs.register(id, f"old_game.dodge.{source}", max_episode_steps=200)
        check_game(id, steps=30, rock_chance=(0.1, 0.3))
    for name, digest in DIGESTS.items():
        envs = gym.make_vec(f"old_game/{name}-v0", 4)
        assert play_on(envs, 300, envs.reset(seed=0)[0].tobytes()) == digest
