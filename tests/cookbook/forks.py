"""Forks a game as a user would, and applies the cookbook's recipes to it."""

import importlib
import re
import subprocess
import sys
from pathlib import Path

import gymnasium as gym

from ocean_envs import registry
from ocean_envs.cli import main

COOKBOOK = Path(__file__).parents[2] / "docs/cookbook"
# The package's own setup.py, but for -O0, which compiles several times as fast.
QUICK_SETUP = """
import runpy, setuptools

def quick_setup(setup=setuptools.setup, **arguments):
    for module in arguments["ext_modules"]:
        module.extra_compile_args = [*module.extra_compile_args, "-O0"]
    setup(**arguments)

setuptools.setup = quick_setup
runpy.run_path("setup.py")
"""
_loaded = set()


def edited_fork(name, folder):
    """The id of a fork with all of the game's recipes. For snake, its package is `mysnake`."""
    project = fork(name, folder)
    source, recipes = project / "src" / project.name, recipes_of(name)
    assert recipes, f"the cookbook has no recipe for {name}"
    for title, diffs in recipes.items():
        edited(source, {title: diffs})  # each must also apply alone
    for path, text in edited(source, recipes).items():
        path.write_text(text, "utf-8")
    return load(build(project))


def fork(name, folder, package=None):
    """The project folder that `ocean new` makes."""
    project = Path(folder, package or f"my{registry.find(name).listed_name}")
    assert main(["new", str(project), "--from", name]) == 0
    return project


def build(project):
    """Compiles a project in place, with the bounds checks that it has by default."""
    result = subprocess.run(
        [sys.executable, "-c", QUICK_SETUP, "-q", "build_ext", "--inplace"],
        cwd=project,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-6000:]
    return project


def load(project):
    """Imports a project's package, and returns its game's id."""
    sys.path.insert(0, str(project / "src"))
    try:
        id = importlib.import_module(project.name).ID
    finally:
        sys.path.remove(str(project / "src"))
    _loaded.add(project.name)
    return id


def forget_loaded():
    """Takes them out of the registries, because other tests go through every game there."""
    for id in [id for id in registry._games if id.partition("/")[0] in _loaded]:
        del registry._games[id], gym.registry[id]
    _loaded.clear()


def recipes_of(name):
    """The diff blocks of each of a game's recipes, by title."""
    game_folder = registry.find(name).source.split(".")[2]
    page = (COOKBOOK / f"{game_folder}.md").read_text("utf-8")
    return {
        section.partition("\n")[0]: re.findall(r"^```diff\n(.*?)\n```$", section, re.S | re.M)
        for section in re.split(r"^## ", page, flags=re.M)[1:]
    }


def edited(source, recipes):
    """The new text of each file in `source` that the recipes change."""
    texts = {}
    for title, diffs in recipes.items():
        assert diffs, f"{title} has no diff"
        for diff in diffs:
            header, _, body = diff.partition("\n")
            assert header.startswith("--- "), f"a diff of {title} does not begin with its file"
            path = source / header.removeprefix("--- ")
            text = "\n" + (texts.get(path) or path.read_text("utf-8"))
            for hunk in re.split(r"\n@@\n", body):
                old, new = _sides(hunk)
                found = len(re.findall(f"(?={re.escape(old)})", text))
                assert found == 1, f"{title}: {path.name} has these lines {found} times:{old}"
                text = text.replace(old, new)
            texts[path] = text[1:]
    return texts


def _sides(hunk):
    """The whole lines before and after. An empty line is context."""
    lines = [line or " " for line in hunk.split("\n")]
    assert all(line[0] in " -+" for line in lines), f"a line lacks its mark in:\n{hunk}"
    return (
        "\n" + "".join(f"{line[1:]}\n" for line in lines if line[0] in marks)
        for marks in (" -", " +")
    )
