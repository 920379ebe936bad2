"""Nothing imports upward, and adapters keep to the public members of a batch."""

import graphlib
import importlib.util
import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "ocean_envs"
GAMES = sorted(path.parent.name for path in PACKAGE.glob("games/*/__init__.py"))
#: What each folder may import besides itself.
ALLOWED = {
    "core": [],
    "onefile": ["core", "build", "files"],
    "runtime": ["core", "build", "onefile", "files"],
    "renderers": ["core", "runtime", "files"],
    "adapters": ["core", "runtime", "renderers"],
    "policies": ["core", "registry"],
    "evaluation": ["core", "registry", "files", "policies"],
    "play": ["core", "registry", "files", "renderers", "adapters", "evaluation", "policies"],
    **{f"games.{name}": ["core"] for name in GAMES},
}


def root_of(layer):
    return PACKAGE.parent if layer == "renderers" else PACKAGE


def sources(layer):
    folder = root_of(layer).joinpath(*layer.split("."))
    paths = [path for path in folder.rglob("*") if re.fullmatch(r"\.p(y|y[xi]|x[di])", path.suffix)]
    assert paths
    return {path: re.sub(r"#.*", "", path.read_text("utf-8")) for path in paths}


def imports(text, package):
    """The dotted name of all that Python or Cython code imports, wherever it does so."""
    for module, names in re.findall(r"^ *from +(\S+) +c?import +(\([^)]*\)|.*)", text, re.M):
        for name in re.findall(r"([\w*]+)(?: as \w+)?", names):
            yield f"{importlib.util.resolve_name(module, package)}.{name}"
    for names in re.findall(r"^ *c?import +(.*)", text, re.M):
        yield from re.findall(r"([\w.]+)(?: as \w+)?", names)
    yield from re.findall(r"""(?:import_module|require)\(f?["'](ocean_envs[\w.]*)""", text)
    for path in re.findall(r'^ *include +"(.*)\.pxi"', text, re.M):
        dots = "" if path.startswith("ocean_envs/") else "." * (1 + path.count("../"))
        yield importlib.util.resolve_name(dots + path.replace("../", "").replace("/", "."), package)


def forbidden(text, package, layer):
    allowed = tuple(f"ocean_envs.{name}." for name in (layer, *ALLOWED[layer]))
    names = [name for name in imports(text, package) if name.partition(".")[0] == "ocean_envs"]
    return [name for name in names if not f"{name}.".startswith(allowed)]


def private_members_used(text):
    interface = (PACKAGE / "core/batch.pxd").read_text("utf-8")
    private = set(re.findall(r"\b_\w+", interface))
    members = re.findall(r"(?<!\bself)\.(_\w+)", text)
    by_name = re.findall(r"""attr\((?!self,)[^,]*, ["'](_\w+)""", text)
    cimported = [name.rpartition(".")[2] for name in imports(text, "ocean_envs.adapters")]
    return private.intersection([*members, *by_name, *cimported])


@pytest.mark.parametrize("layer", ALLOWED)
def test_a_layer_imports_only_what_lies_below_it(layer):
    for path, text in sources(layer).items():
        package = ".".join(("ocean_envs", *path.parent.relative_to(root_of(layer)).parts))
        assert forbidden(text, package, layer) == [], path


@pytest.mark.parametrize("layer", ["training", "experiments", "play", "commands"])
def test_the_top_layer_imports_no_game(layer):
    for path, text in sources(layer).items():
        names = imports(text, f"ocean_envs.{layer}")
        assert [name for name in names if name.startswith("ocean_envs.games")] == [], path


#: From the top down. Within a line, any order.
ORDER = [
    "commands",
    "web",
    "experiments datasets",
    "training",
    "training.runs",
    "training.selfplay",
    "training.ppo",
    "training.networks",
    "training.kernels training.settings",
    "play",
    "evaluation",
    "policies",
]
LEVELS = {f"ocean_envs.{name}": n for n, line in enumerate(ORDER) for name in line.split()}


def modules():
    """The modules that each of the upper layers' own imports, wherever it does so."""
    found = {}
    for layer in {name.split(".")[1] for name in LEVELS}:
        for path, text in sources(layer).items():
            *package, stem = ("ocean_envs", *path.relative_to(PACKAGE).with_suffix("").parts)
            name = ".".join(package if stem == "__init__" else [*package, stem])
            found.setdefault(name, set()).update(imports(text, ".".join(package)))
    return {
        name: {each if each in found else each.rpartition(".")[0] or each for each in names}
        - {name}
        for name, names in found.items()
    }


def level(name):
    while name and name not in LEVELS:
        name = name.rpartition(".")[0]
    return LEVELS.get(name, len(ORDER))


def test_the_upper_layers_import_downwards_and_in_no_circle():
    graph = modules()
    assert "ocean_envs.training.ppo.loop" in graph["ocean_envs.training.trainer"]
    assert [(a, b) for a, below in graph.items() for b in below if level(b) < level(a)] == []
    graphlib.TopologicalSorter(graph).prepare()


def test_training_and_evaluation_keep_out_of_the_runtime():
    for name, below in modules().items():
        if name.startswith(("ocean_envs.training", "ocean_envs.evaluation")):
            assert not [each for each in below if each.startswith("ocean_envs.runtime")], name


def test_adapters_touch_no_private_member_of_the_batch():
    for path, text in sources("adapters").items():
        assert private_members_used(text) == set(), path


@pytest.mark.parametrize(
    "line",
    [
        "import numpy, ocean_envs",
        "def f():\n    from ocean_envs.runtime import seeds",
        "from ocean_envs import (\n    core,\n    registry,\n)",
        "from ..maze.rules cimport Tile",
        "cimport ocean_envs.runtime.engine as engine",
        'include "../maze/bot.pxi"',
        'include "ocean_envs/runtime/copies.pxi"',
        'importlib.import_module("ocean_envs.cli")',
    ],
)
def test_each_way_to_import_is_seen(line):
    assert len(forbidden(line, "ocean_envs.games.snake", "games.snake")) == 1


@pytest.mark.parametrize(
    "line",
    [
        "self._simulation.batch._outputs",
        'getattr(batch, "_state")',
        "from ocean_envs.core.batch cimport _restart",
    ],
)
def test_each_way_to_reach_a_private_member_is_seen(line):
    assert len(private_members_used(line)) == 1
