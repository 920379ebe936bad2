"""Ocean as others get it: from a wheel, and as the base of a package outside the checkout.

Each test is one long story, so that its builds happen once however the tests are shared out.
"""

import importlib.metadata
import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pytest

from ocean_envs import registry
from ocean_envs.training.runs.checkpoints import read_checkpoint
from tests.cookbook.forks import edited
from tests.scratch import Scratch

pytestmark = [pytest.mark.install, pytest.mark.skipif(os.name != "posix", reason="needs bash")]

ROOT = Path(__file__).parents[1]
TOOLS = ("pip", "setuptools", "Cython", "pytest", "pillow")
REBUILD = "python setup.py build_ext --inplace"


def test_a_wheel_from_the_sdist_runs_every_game_and_the_tutorial(tmp_path):
    scratch = Scratch(tmp_path)
    sdist, wheel = build_distributions(scratch)
    check_contents(sdist, wheel)
    install(scratch, wheel)
    check_every_game(scratch)
    check_the_installed_trainer(scratch, wheel)
    follow_the_tutorial(scratch)
    check_commands(scratch, "catcher", "catcher/Catcher-v0", shown=b"Catcher")
    check_a_game_built_against_another_ocean(scratch)
    check_a_fork(scratch)
    check_a_game_in_one_file(scratch)


def test_a_new_game_builds_against_the_checkout(tmp_path):
    scratch = Scratch(tmp_path)
    scratch.borrow("ocean-envs", *TOOLS)
    ocean = scratch.prefix / "bin/ocean"
    ocean.write_text('#!/bin/sh\nexec python -m ocean_envs "$@"\n')
    ocean.chmod(0o755)
    assert str(ROOT) in scratch.run("python -c 'import ocean_envs; print(ocean_envs.__file__)'")

    *steps, play = re.findall(r"^    (.*)", scratch.run("ocean new coin_race"), re.MULTILINE)
    assert "3 passed" in scratch.run("\n".join(steps))
    assert play == "ocean play coinrace"
    readme = (scratch.cwd / "README.md").read_text()
    assert all(step in readme for step in steps[1:])
    # From the folder above, where the project's own folder has the package's name.
    (example,) = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    scratch.run(f"(cd .. && python -W error::UserWarning -c {shlex.quote(example)})")
    check_commands(scratch, "coinrace", "coin_race/CoinRace-v0", shown=b"coins")
    check_training(scratch, "coin_race/CoinRace-v0")
    check_a_bad_index(scratch)


def build_distributions(scratch):
    # A copy, because an old .egg-info would add files to the sdist that a clean clone lacks.
    def left_out(folder, names):
        at_top = (".*", "*.egg-info", "build", "dist", "runs", "site") * (Path(folder) == ROOT)
        return shutil.ignore_patterns("__pycache__", *at_top)(folder, names)

    shutil.copytree(ROOT, scratch.cwd / "source", ignore=left_out)
    build = f"{shlex.quote(sys.executable)} -m build --no-isolation --outdir dist"
    scratch.run(f"{build} --sdist source && tar -xzf dist/*.tar.gz")
    (sdist,) = scratch.cwd.glob("dist/*.tar.gz")
    share_the_build(unpacked := scratch.cwd / sdist.name.removesuffix(".tar.gz"))
    assert "games/snake/rules.c -o" in scratch.run(f"{build} --wheel {unpacked.name}")
    (wheel,) = scratch.cwd.glob("dist/*.whl")
    return sdist, wheel


def share_the_build(project):
    """All but Snake. By its stamp, a module is still built if the sdist has other sources."""
    for made in ("build/rules", "build/cython"):
        if (ROOT / made).is_dir():
            shutil.copytree(ROOT / made, project / made, copy_function=shutil.copy)
    library = project / f"build/lib.{sysconfig.get_platform()}-{sys.implementation.cache_tag}"
    for binary in (ROOT / "ocean_envs").rglob(f"*{sysconfig.get_config_var('EXT_SUFFIX')}"):
        if binary.parent.name != "snake":
            (target := library / binary.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(binary, target)


def check_contents(sdist, wheel):
    def ours(*patterns):
        paths = (path for pattern in patterns for path in (ROOT / "ocean_envs").rglob(pattern))
        return {path.relative_to(ROOT).as_posix() for path in paths}

    with tarfile.open(sdist) as archive:
        in_sdist = {name.partition("/")[2] for name in archive.getnames()}
    with zipfile.ZipFile(wheel) as archive:
        in_wheel = set(archive.namelist())
    sources = ours("*.py", "*.pyx", "*.pxd", "*.pxi", "*.pyi", "*.h", "*.in", "*.json", "py.typed")
    sources |= ours("*.onnx", "*.js", "*.mjs", "*.html", "*.css", "*.svg", "*.txt")
    assert {"ocean_envs/core/batch.pxd", "ocean_envs/policies/snake.onnx"} <= sources
    assert sources - in_sdist == set()
    assert sources - in_wheel == set()
    assert [name for name in in_sdist if name.endswith((".so", ".c"))] == []
    binaries = {name.partition(".")[0] + ".pyx" for name in in_wheel if name.endswith(".so")}
    (shared,) = {name for name in binaries - ours("*.pyx") if "/_rules_" not in name}
    assert shared.startswith("ocean_envs/_cython_") and ours("*.pyx") <= binaries
    assert "ocean_envs/renderers/rgb.py" in in_wheel
    assert all(name.startswith(("ocean_envs/", "ocean_envs-")) for name in in_wheel)


def install(scratch, wheel):
    scratch.borrow("pip")
    scratch.run(f"python -m pip install --no-deps {shlex.quote(str(wheel))}")
    scratch.borrow(*next(importlib.metadata.distributions(path=[str(wheel)])).requires)


def check_every_game(scratch):
    output = scratch.run(f"python {shlex.quote(str(ROOT / 'scripts/check_games.py'))}")
    ids = [entry.id for entry in registry.games() if entry.id.startswith("Ocean/")]
    assert re.findall(r"(\S+) passes 1[1-4] checks", output) == ids


def check_the_installed_trainer(scratch, wheel):
    """With no checkout: the wheel's own settings, kernels and commands."""
    assert 'pip install ".[train]"' in scratch.run("ocean train maze", fails=True)
    for extra in ("train", "play"):
        scratch.borrow(
            *next(importlib.metadata.distributions(path=[str(wheel)])).requires, extra=extra
        )
    assert "num_levels=1000000" in scratch.run("ocean train maze --total-steps 1 --run-dir a")
    scratch.run("ocean record a a.mp4 --steps 2 && ocean export a a.onnx")
    scratch.run("ocean record snake a.png --policy trained --steps 2")


def follow_the_tutorial(scratch):
    scratch.borrow(*TOOLS)
    page = (ROOT / "docs/cython.md").read_text().partition("\n## Reference")[0]
    output = ""
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if language == "sh":
            output += scratch.run(block)
        elif language == "diff":
            for path, text in edited(scratch.cwd, {"the tutorial": [block[:-1]]}).items():
                path.write_text(text)
        else:
            (scratch.cwd / re.match(r"# (\S+\.pyx?)\n", block)[1]).write_text(block)
    assert re.findall(r"(\d+) passed", output) == ["1", "3"]
    assert "paddle = " in output and output.endswith("[[1 3]] [[3 3]]\n")


def check_a_fork(scratch):
    """From the wheel's sources, and installed as a wheel itself, so it has only what it ships."""
    made = scratch.run("cd .. && ocean new my_2048 --from 2048")
    *steps, play = re.findall(r"^    (.*)", made, re.MULTILINE)
    assert play == "ocean play my2048"
    scratch.run(steps[0])
    settings = scratch.cwd / "src/my_2048/settings/my2048.json"
    values = json.loads(settings.read_text())
    values["trainer"]["num_envs"] = 24
    settings.write_text(json.dumps(values))
    assert "1 passed" in scratch.run("\n".join(steps[1:]).replace("--editable", ""))
    scratch.run("rm -r src && ocean train my2048 --total-steps 1 --eval-limit 5 --run-dir a")
    config = read_checkpoint(scratch.cwd / "a")["config"]
    assert (config.env_id, config.num_envs) == ("my_2048/My2048-v0", 24)
    scratch.run("ocean new again --from my2048 && test -f again/src/again/settings/again.json")


def check_a_game_in_one_file(scratch):
    """It compiles against the wheel, both alone and as a package."""
    scratch.run("cd .. && ocean new moon --file --from lander")
    scratch.run("ocean record moon.py a.png --steps 2")
    assert len(list(scratch.prefix.glob("cache/binaries/*.so"))) == 1
    *steps, _ = re.findall(r"^    (.*)", scratch.run("ocean new cart --from cartpole"), re.M)
    assert "1 passed" in scratch.run("\n".join(steps))
    assert len(list(scratch.cwd.glob("src/cart/_rules_*.so"))) == 1


def check_commands(scratch, name, id, shown):
    assert re.search(rf"^{name} +{id} +(1|up to)", scratch.run("ocean list"), re.MULTILINE)
    assert shown.decode() in scratch.run(f"ocean watch {name} --terminal --steps 3 --fps 100")
    scratch.run(f"ocean record {name} out.gif --steps 3")
    assert (scratch.cwd / "out.gif").read_bytes().startswith(b"GIF89a")
    bench = scratch.run(f"ocean bench {name} --json --rounds 1 --seconds 0.02")
    assert json.loads(bench)["results"][0]["steps_per_second"] > 0
    scratch.converse(f"ocean play {name} --terminal", (shown, b"\x1b"), (b"\x1b[?1049l", b""))


def check_training(scratch, id):
    scratch.borrow(*importlib.metadata.requires("ocean-envs"), extra="train")
    flags = "--total-steps 100000 --threads 1 --eval-steps 200 --run-dir run --size 5"
    scratch.run(f"ocean train {id} {flags}")
    output = scratch.run("ocean evaluate run")
    returns = dict(re.findall(r"^(random play|trained policy) +([\d.]+)", output, re.MULTILINE))
    assert float(returns["trained policy"]) > 3 * float(returns["random play"])


def check_a_bad_index(scratch):
    rules = scratch.cwd / "src/coin_race/rules.pyx"
    right, wrong = "cdef Place coin = self.coins[world]", "cdef Place coin = self.coins[world + 1]"
    line = rules.read_text().partition(right)[0].count("\n") + 1
    rules.write_text(rules.read_text().replace(right, wrong))
    output = scratch.run("ocean bench coinrace", fails=True)
    assert f"before a change to {rules}. In {scratch.cwd}, run: {REBUILD}" in output

    output = scratch.run(f"OCEAN_ANNOTATE=1 {REBUILD}")
    assert "random_place" in Path(re.search(r"Annotated: (.*)", output)[1]).read_text()
    (scratch.cwd / "step.py").write_text(STEP_AND_REPORT)
    told = "Out of bounds on buffer access (axis 0): src/coin_race/rules.pyx, "
    told += f"line {line}, in coin_race.rules.Rules.step_world"
    expected = [f"IndexError: {told}", f"raised {told}", "call reset before step"]
    assert scratch.run("python -u step.py").splitlines() == 2 * expected


STEP_AND_REPORT = """
import gymnasium as gym, coin_race
envs = gym.make_vec(coin_race.ID, 4, num_threads=2)
for step in (envs.step, lambda actions: (envs.step_async(actions), envs.step_wait())):
    envs.reset()
    for _ in range(2):
        try:
            step([0] * 4)
        except IndexError as error:
            print("raised", error)
        except gym.error.ResetNeeded as error:
            print(error)
"""


def check_a_game_built_against_another_ocean(scratch):
    """Two swapped fields leave the class its size, which is all that Cython's own check sees."""
    name = "ocean_envs/core/batch.pxd"
    interface = scratch.site / name
    current = interface.read_text()
    swapped = current.replace("num_worlds, num_agents", "num_agents, num_worlds")
    # Ocean is imported before the edit, after which it would refuse to run.
    edit = f"pathlib.Path({str(interface)!r}).write_text({swapped!r})"
    program = f"import ocean_envs, pathlib, runpy; {edit}; runpy.run_path('setup.py')"
    scratch.run(f"python -c {shlex.quote(program)} build_ext --inplace")
    interface.write_text(current)
    output = scratch.run("ocean bench catcher", fails=True)
    assert "catcher.rules was compiled against another version of " + name in output
    assert REBUILD in output
    assert re.search(r"^snake +Ocean/Snake-v0 +up to", scratch.run("ocean list"), re.MULTILINE)
