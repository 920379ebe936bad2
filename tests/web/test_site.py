"""`ocean web`, with stand-ins for what it fetches. scripts/check_site.py plays the real thing."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ocean_envs import policies, registry
from ocean_envs.web import archives, bundles, cache, output, pages, toolchain, wasm
from tests.command_line import ocean
from tests.support import GAME_IDS

pytestmark = [
    pytest.mark.usefixtures("surroundings", "own_cache"),
    pytest.mark.skipif(sys.platform == "win32", reason="a site is built on Linux or macOS"),
]
TRAINED = policies.shipped()[0]
SLOW_SNAKE = '''
import ocean_envs
from ocean_envs.games.snake.env import Snake

class Slow(Snake):
    """A <b>slow</b>
    snake.

    More."""
    title = "</script>"

ocean_envs.register("slow/Slow-v0", Slow, max_episode_steps=9)
'''


@pytest.fixture
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "folder", lambda: tmp_path / "cache")


@pytest.fixture
def stand_ins(monkeypatch, tmp_path):
    """A toolchain that compiles nothing. Gives the commands that it was asked to run."""
    fetched, commands = tmp_path / "fetched", []
    names = "pyodide.mjs pyodide.asm.mjs pyodide.asm.wasm dist/ort.wasm.bundle.min.mjs"
    names += " dist/ort-wasm-simd-threaded.wasm lib/emscripten-1/LICENSE lib/python3.14/LICENSE.txt"
    names += " lib/emscripten-1/system/lib/libc/musl/COPYRIGHT pyodide-lock.json"
    archives.write_files(fetched, dict.fromkeys(names.split(), b"{}"))
    with zipfile.ZipFile(fetched / "python_stdlib.zip", "w") as library:
        library.writestr("a.dist-info/licenses/LICENSE", "the terms of a")

    def run(task, tool, *words, cwd=None):
        commands.append([tool, *map(str, words)])
        if "compileall" in words:
            for source in cwd.rglob("*.py"):
                shutil.copy(source, f"{source}c")
        elif "-sSIDE_MODULE=1" in words:
            Path(words[-1]).write_text(task)

    for name in ("environment", "headers", "npm_package"):
        monkeypatch.setattr(toolchain, name, lambda *_: fetched)
    monkeypatch.setattr(toolchain, "wheels", lambda: [fetched / "python_stdlib.zip"])
    monkeypatch.setattr(toolchain, "run", run)
    monkeypatch.setattr(toolchain, "run_python", run)
    return commands


def content(folder):
    files = filter(Path.is_file, Path(folder).rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def unpacked(files):
    return {name for each in files for name in zipfile.ZipFile(f"out/{each['url']}").namelist()}


def test_a_site_has_a_game_a_policy_and_a_users_game(
    stand_ins, own_registry, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    Path("slow.py").write_text(SLOW_SNAKE)
    Path("levels.txt").write_text("public"), Path("sales.csv").write_text("private")
    shutil.copy(policies.files(TRAINED.id)[0], "<i>Été #1.onnx")
    line = f"web out {TRAINED.name} '{tmp_path}/<i>Été #1.onnx' slow:slow --include levels.txt"
    assert ocean(line) == 0
    files, manifest = content("out"), json.loads(Path("out/manifest.json").read_text())
    shipped, run, own = manifest["games"]

    assert files.keys() == {*manifest["written"], "manifest.json"} >= {"index.html"}
    listed = [*manifest["pyodide"]["files"], *manifest["onnxruntime"]["files"]]
    for each in (*listed, *manifest["archives"], *run["archives"], *run["policies"]):
        assert len(files[each["url"]]) == each["bytes"]
    assert (shipped["name"], shipped["shipped"], shipped["run"]) == (TRAINED.name, True, "")
    assert (run["name"], run["shipped"], run["run"]) == ("i-ete-1", False, "<i>Été #1")
    assert files[run["policies"][0]["url"]] == policies.files(TRAINED.id)[0].read_bytes()
    assert (own["title"], own["summary"]) == ("</script>", "A <b>slow</b> snake.")
    assert (own["imports"], own["policies"]) == (["slow"], [])
    assert files[own["poster"]][8:12] == b"WEBP" and b"the terms of a" in files["licenses.txt"]

    rules = f"ocean_envs/games/snake/rules{toolchain.SUFFIX}"
    assert {"slow.pyc", "levels.txt", rules} <= unpacked(own["archives"])
    assert not {"sales.csv", "slow.py"} & unpacked(own["archives"])
    assert "levels.txt" not in unpacked(shipped["archives"])
    assert not [name for name in unpacked(manifest["archives"]) if "/training/" in name]
    assert not [name for name, data in files.items() if str(tmp_path).encode() in data]
    assert [tool for tool, *_ in stand_ins].count("node") == 1  # the user's game is tried

    stand_ins.clear()
    assert ocean(line) == 0 and content("out") == files and stand_ins == []


def test_with_no_names_there_is_every_game_and_every_trained_player(tmp_path):
    found = pages.pages_for([], tmp_path)
    assert {page.entry.source for page in found} == {entry.source for entry in registry.games()}
    assert {page.entry for page in found if page.models} == set(policies.shipped())
    assert len({page.name for page in found}) == len(found)


def test_a_game_that_is_named_twice_has_one_page_and_two_runs_of_one_name_have_two(tmp_path):
    for folder, game in (("a", "snake"), ("b", "pong")):
        archives.write_files(tmp_path, {f"{folder}/snake.onnx": policies.files(game)[0]})
    found = pages.pages_for(["snake", "Ocean/Snake-v0", "a/snake.onnx", "b/snake.onnx"], tmp_path)
    assert [page.name for page in found] == ["snake", "snake-2", "snake-3"]


def test_each_game_imports_only_what_its_page_loads(tmp_path):
    shared = bundles.shared()
    allowed = {}
    for page in pages.pages_for(GAME_IDS, tmp_path):
        own = [shared, *bundles.of_game(page)]
        files = [name.removesuffix(".py") for each in own for name in each.python]
        allowed[page.entry.id] = [
            name.replace("/", ".").removesuffix(".__init__") for name in files
        ]
        allowed[page.entry.id] += [module.name for each in own for module in each.modules]
    program = """
import json, sys
sys.modules["pettingzoo"] = None
import ocean_envs.web.driver.session
from ocean_envs.play.match import Match
seen = {"ocean_envs._cython"}
for id, allowed in json.load(sys.stdin).items():
    Match(id, None, {}, 0, None, 0).scene()
    ours = {each.__name__ for name, each in sys.modules.items() if name.startswith("ocean_envs.")}
    assert not (missing := {n for n in ours - seen - {*allowed} if "._cython_" not in n}), missing
    seen |= ours
assert not {"PIL", "Cython", "filelock", "scipy"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], input=json.dumps(allowed).encode(), check=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("web", "required: OUT"),
        ("web ''", "OUT must be"),
        ("web out snek", "Did you mean 'snake'"),
        ("web out runs/a", "runs/a"),
        ("web out a.onnx", "there is no file 'a.onnx'"),
        ("web out CartPole-v1", "not built on Ocean"),
        ("web out snake --include nothing", "there is no file 'nothing'"),
        ("web out snake --include mine/notes.txt", "a game of your own"),
        ("web mine snake", "holds files that are no site of `ocean web`, such as 'manifest.json'"),
        ("web mine/notes.txt snake", "is not a folder"),
        ("web mine/notes.txt/out snake", "is not a folder"),
        ("web out snake", "This needs micromamba"),
    ],
)
def test_a_slip_is_one_line_and_writes_nothing(line, message, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("MAMBA_EXE", raising=False)
    mine = {"notes.txt": b"mine", "manifest.json": b'{"name": "an app"}'}
    archives.write_files(Path("mine"), mine)
    assert ocean(line) == 2
    assert message in (said := capsys.readouterr().err) and said.count("\n") == 1
    assert content("mine") == mine and not Path("out").exists()


def test_a_tool_that_fails_is_quoted_and_tried_again(monkeypatch, tmp_path):
    (tool := tmp_path / "micromamba").write_text("#!/bin/sh\necho no network >&2\nexit 1")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    for _ in range(2):
        with pytest.raises(OSError, match="could not fetch Emscripten:\nno network"):
            toolchain.environment()


def test_a_new_site_replaces_the_old_and_keeps_what_was_added():
    out = Path("new folder/site")
    output.publish(out, {"index.html": b"1", "old/a.zip": b"1"}, {})
    (out / "CNAME").write_bytes(b"mine")
    output.publish(out, {"index.html": b"2"}, {})
    assert sorted(os.listdir(out)) == ["CNAME", "index.html", "manifest.json"]
    assert (out / "index.html").read_bytes() == b"2"


@pytest.mark.parametrize("name", ["index.html", "old.js", "new.js"])
def test_a_file_that_the_user_changed_is_not_lost(name):
    output.publish(out := Path("out"), {"index.html": b"1", "old.js": b"1"}, {})
    (out / name).write_bytes(b"mine")
    before = content(out)
    with pytest.raises(FileExistsError, match=name):
        output.publish(out, {"index.html": b"2", "new.js": b"2"}, {})
    assert content(out) == before


def test_a_manifest_cannot_have_a_file_outside_removed():
    listed = {"generator": "ocean web", "written": {"../mine": cache.digest(b"mine")}}
    archives.write_files(
        Path(), {"mine": b"mine", "out/manifest.json": json.dumps(listed).encode()}
    )
    with pytest.raises(FileExistsError):
        output.publish(Path("out"), {}, {})
    assert Path("mine").exists()


def test_an_interrupted_build_leaves_the_earlier_site(monkeypatch):
    def interrupted(draft, files):
        archives.write_files(draft, files)
        raise KeyboardInterrupt

    output.publish(Path("out"), {"index.html": b"1"}, {})
    before = content("out")
    monkeypatch.setattr(output, "write_files", interrupted)
    with pytest.raises(KeyboardInterrupt):
        output.publish(Path("out"), {"index.html": b"2"}, {})
    assert content("out") == before


def test_builds_at_the_same_time_make_a_thing_once():
    made = []
    with ThreadPoolExecutor(4) as pool:
        places = set(pool.map(lambda _: cache.cached("a", b"same", made.append), range(4)))
    assert [*places] == made


def test_an_edit_to_any_source_compiles_a_module_again(stand_ins, tmp_path):
    sources = {"__init__.py": b"", "rules.pyx": b'include "bot.pxi"', "bot.pxi": b"A = 1"}
    archives.write_files(tmp_path / "mine", sources)
    module = wasm.Module("mine.rules", tmp_path / "mine/rules.pyx", tmp_path / "mine")
    first = wasm.compiled({module})
    assert "-ffp-contract=off" in stand_ins[1] and wasm.compiled({module}) == first
    (tmp_path / "mine/bot.pxi").write_text("A = 2")
    assert wasm.compiled({module}) != first
