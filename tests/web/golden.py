"""Runs the golden tests of some ids, and gives Python that works their hashes out elsewhere."""

import inspect
import pickle
from pathlib import Path

import pytest

from ocean_envs.registry import find

TESTS = Path(__file__).parents[1]
HASHERS = ("trajectory_hash", "digest_of")


class Recorder:
    """A pytest plugin. The tests then hold each hash that it records to the pinned one."""

    def __init__(self, ids):
        self.cases = {id: [] for id in ids}

    @pytest.fixture(autouse=True)
    def record(self, request, monkeypatch):
        for name in filter(vars(request.module).get, HASHERS):
            monkeypatch.setattr(request.module, name, self.recording(getattr(request.module, name)))

    def recording(self, hasher):
        def call(id, *arguments, **keywords):
            result = hasher(id, *arguments, **keywords)
            given = pickle.dumps(((id, *arguments), keywords))
            source = [
                "import pickle",
                "__file__ = 'support.py'",
                (TESTS / "support.py").read_text("utf-8"),
                inspect.getsource(hasher),
                f"arguments, keywords = pickle.loads({given!r})",
                f"{hasher.__name__}(*arguments, **keywords)",
            ]
            self.cases.get(id, []).append(("\n".join(source), result))
            return result

        return call


def golden_cases(ids):
    """For each id, pairs of a program and the hash that its last expression must give."""
    recorder = Recorder(ids)
    files = {TESTS / "games" / f"test_{find(id).source.split('.')[2]}.py" for id in ids}
    files = {x if x.exists() else TESTS / "ports" / "test_recordings.py" for x in files}
    if files and pytest.main(["-q", "-m", "golden", *map(str, sorted(files))], [recorder]):
        raise ValueError("the golden tests fail on this machine, before any browser")
    return recorder.cases
