"""Builds a site: the page's own files, Pyodide, ONNX Runtime, and an archive for each game."""

import json
import re
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ocean_envs.files import write_whole

from . import archives, bundles, output, toolchain, wasm
from .bundles import Bundle
from .cache import cached, digest
from .pages import Page, pages_for, poster, summary

_HERE = Path(__file__).parent


class _Content:
    """The files of the site, by their addresses."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def add(self, url: str, content: bytes | Path) -> dict[str, Any]:
        """Gives the file's entry for the manifest."""
        self.files[url] = content if isinstance(content, bytes) else content.read_bytes()
        return {"url": url, "bytes": len(self.files[url])}

    def add_versioned(self, url: str, content: bytes | Path) -> dict[str, Any]:
        """With a digest in its name, so that no browser keeps an earlier one."""
        stem, _, suffix = url.rpartition(".")
        return self.add(f"{stem}-{digest(content)[:8]}.{suffix}", content)

    def add_archives(self, paths: Sequence[Path]) -> list[dict[str, Any]]:
        return [self.add_versioned(f"python/{path.name}", path) for path in paths]


def build(folder: Path, names: Sequence[str] = (), include: Sequence[str] = ()) -> list[Page]:
    """Writes a page for each game or run in ``names``, or for every game."""
    output.check_folder(folder)
    with tempfile.TemporaryDirectory() as scratch:
        pages = pages_for(names, Path(scratch))
    extra = [bundles.included(include, pages)] if include else []
    own = [bundles.of_game(page) + extra * bool(bundles.imports(page)) for page in pages]
    ocean = bundles.shared()
    binaries = wasm.compiled(set(ocean.modules).union(*(b.modules for each in own for b in each)))

    def packed(bundle: Bundle) -> Path:
        compiled = {module.file: binaries[module] for module in bundle.modules}
        return archives.archive(bundle.name, bundle.python, {**bundle.verbatim, **compiled})

    content, common = _Content(), [*archives.libraries(), packed(ocean)]
    for path in filter(Path.is_file, (_HERE / "static").rglob("[!.]*")):
        content.add(path.relative_to(_HERE / "static").as_posix(), path)
    content.add("licenses.txt", _licenses().encode())
    manifest = {
        "title": "Ocean",
        **_runtimes(content),
        "archives": content.add_archives(common),
        "games": [
            _game(content, page, common, list(map(packed, each)))
            for page, each in zip(pages, own, strict=True)
        ],
    }
    output.publish(folder, content.files, manifest)
    return pages


def _runtimes(content: _Content) -> dict[str, Any]:
    pyodide, onnx = toolchain.npm_package("pyodide"), toolchain.npm_package("onnxruntime-web")
    ours, theirs = (f"{name}-{version}/" for name, version in toolchain.NPM.items())
    no_packages = json.loads((pyodide / "pyodide-lock.json").read_bytes()) | {"packages": {}}
    content.add(f"{ours}pyodide-lock.json", json.dumps(no_packages).encode())
    content.add(f"{ours}pyodide.asm.mjs", pyodide / "pyodide.asm.mjs")
    script, runtime = "ort.wasm.bundle.min.mjs", "ort-wasm-simd-threaded.wasm"
    return {
        "pyodide": {
            "folder": ours,
            "module": content.add(f"{ours}pyodide.mjs", pyodide / "pyodide.mjs")["url"],
            "files": [
                content.add(f"{ours}pyodide.asm.wasm", pyodide / "pyodide.asm.wasm"),
                content.add(f"{ours}python_stdlib.zip", archives.standard_library()),
            ],
        },
        "onnxruntime": {
            "module": content.add(theirs + script, onnx / "dist" / script)["url"],
            "files": [content.add(theirs + runtime, onnx / "dist" / runtime)],
        },
    }


def _game(content: _Content, page: Page, common: list[Path], own: list[Path]) -> dict[str, Any]:
    def prepare(folder: Path) -> None:
        write_whole(folder / "poster.webp", poster(page))
        if imports:
            _try_in_pyodide(page, [*common, *own])

    imports = bundles.imports(page)
    inputs = common, own, page.entry.id, page.models, bool(page.run), _HERE / "pages.py"
    picture = cached("poster", inputs, prepare) / "poster.webp"
    return {
        "name": page.name,
        "id": page.entry.id,
        "title": page.entry.load().title,
        "summary": summary(page),
        "family": page.entry.family,
        "run": page.run,
        "poster": content.add_versioned(f"posters/{page.name}.webp", picture)["url"],
        "archives": content.add_archives(own),
        "imports": imports,
        "editable": page.entry.load().game_file is not None,
        "arguments": {},
        "policies": [content.add_versioned(f"policies/{page.name}.onnx", m) for m in page.models],
        "shipped": not page.run,
    }


def _try_in_pyodide(page: Page, paths: list[Path]) -> None:
    """A user's game may import or read what the site lacks. Better to learn that now."""
    trial = {
        "pyodide": toolchain.npm_package("pyodide"),
        "library": archives.standard_library(),
        "archives": paths,
        "imports": bundles.imports(page),
        "id": page.entry.id,
    }
    task = f"start {page.entry.id} in WebAssembly (--include adds a file or a module of yours)"
    toolchain.run(task, "node", _HERE / "trial.mjs", json.dumps(trial, default=str))


def _licenses() -> str:
    tools = toolchain.environment()
    (emscripten,) = tools.glob("lib/emscripten-*")
    texts = {
        "Python": (tools / "lib" / f"python{toolchain.PYTHON}" / "LICENSE.txt").read_bytes(),
        "Emscripten": (emscripten / "LICENSE").read_bytes(),
        "musl": (emscripten / "system/lib/libc/musl/COPYRIGHT").read_bytes(),
    }
    for path in toolchain.wheels():
        with zipfile.ZipFile(path) as wheel:
            names = [
                name for name in wheel.namelist() if re.search(r"-info/LICEN[CS]E", name, re.I)
            ]
            texts |= {name: wheel.read(name) for name in names if not name.endswith("/")}
    head = (_HERE / "licenses.txt").read_text("utf-8").format(*toolchain.NPM.values())
    return head + "".join(f"\n\n==== {name}\n\n{text.decode()}" for name, text in texts.items())
