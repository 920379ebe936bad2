"""A virtual environment outside the checkout, made with no network."""

import importlib.metadata
import os
import select
import subprocess
import sysconfig
import venv
from pathlib import Path

from packaging.requirements import Requirement

TIMEOUT = 1800  # compiling all of Ocean on a busy machine


class Scratch:
    """It holds only what is borrowed or installed, so an undeclared dependency is missed."""

    def __init__(self, folder):
        self.cwd, self.prefix = folder, folder / "env"
        venv.create(self.prefix, symlinks=True)
        self.site = self.prefix / "lib" / f"python{sysconfig.get_python_version()}/site-packages"
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("OCEAN_", "PYTHON", "PYTEST"))
        }
        self.variables["PATH"] = f"{self.prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self.variables |= {"PIP_NO_INDEX": "1", "OCEAN_CACHE": str(self.prefix / "cache")}
        self._borrowed = set()

    def borrow(self, *requirements, extra=""):
        """Links in the running environment's copy of each requirement, and of all that it needs."""
        for requirement in map(Requirement, requirements):
            wanted = not requirement.marker or requirement.marker.evaluate({"extra": extra})
            if not wanted or (key := (requirement.name, *requirement.extras)) in self._borrowed:
                continue
            self._borrowed.add(key)
            package = _installed(requirement.name)
            for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                if not os.path.lexists(self.site / top):
                    (self.site / top).symlink_to(package.locate_file(top))
            for its_extra in requirement.extras or [""]:
                self.borrow(*package.requires or (), extra=its_extra)

    def run(self, script, fails=False):
        """The output of shell commands. A `cd` lasts, as it does for a person."""
        where = self.prefix / "cwd"
        result = subprocess.run(
            ["bash", "-ec", f'{script}\npwd > "$0"', where],
            cwd=self.cwd,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=TIMEOUT,
        )
        assert bool(result.returncode) == fails, f"{script}\n{result.stdout[-6000:]}"
        if not fails:
            self.cwd = Path(where.read_text().strip())
        return result.stdout

    def converse(self, command, *exchanges):
        """Runs a command in a terminal. Each exchange awaits some output, then types some keys."""
        ours, theirs = os.openpty()
        child = subprocess.Popen(
            command.split(), cwd=self.cwd, env=self.variables, stdin=theirs, stdout=theirs
        )
        os.close(theirs)
        try:
            for awaited, keys in exchanges:
                seen = b""
                while awaited not in seen:
                    assert select.select([ours], [], [], 120)[0], seen
                    seen += os.read(ours, 65536)
                os.write(ours, keys)
            assert child.wait(60) == 0
        finally:
            child.kill()
            child.wait()
            os.close(ours)


def _installed(name):
    """Not the `.egg-info` that a build leaves in the checkout, which lists no installed files."""
    return next(d for d in importlib.metadata.distributions(name=name) if d.read_text("RECORD"))
