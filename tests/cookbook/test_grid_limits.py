"""An edit that Snake, Maze or 2048 cannot support fails at import, with its reason."""

import importlib

import pytest

from tests.cookbook.forks import build, fork


@pytest.mark.parametrize(
    ("name", "old", "new", "reason"),
    [
        ("snake", "in (BODY, HEAD, WALL)", "in (BODY, HEAD)", "WALL must kill: nothing else"),
        ("maze", "MAX_SIZE = 63", "MAX_SIZE = 301", "at most 255, so that distances fit"),
        ("2048", " and tile < MAX_TILE", "", r"slide makes \[18, 0, 0, 0\] of \[17, 17, 0, 0\]"),
    ],
)
def test_an_unsupported_edit_fails_at_import(tmp_path, monkeypatch, name, old, new, reason):
    project = fork(name, tmp_path, f"broken{name}")
    package = project / "src" / project.name
    rules = (package / "rules.pyx").read_text("utf-8")
    assert rules.count(old) == 1
    (package / "rules.pyx").write_text(rules.replace(old, new), "utf-8")
    (package / "__init__.py").write_text("")  # so that no game is left registered
    monkeypatch.syspath_prepend(build(project) / "src")
    with pytest.raises(ImportError, match=reason):
        importlib.import_module(f"{project.name}.rules")
