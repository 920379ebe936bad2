"""Follows docs/writing-a-game.md, block by block."""

import re
import sys
from pathlib import Path

import pytest

from tests.command_line import ocean
from tests.cookbook.forks import edited

PAGE = Path(__file__).parents[2] / "docs/writing-a-game.md"


def test_the_tutorial(game_file, surroundings, capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])  # a command adds its working folder
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    with pytest.warns(UserWarning, match="trained on other rules"):
        for language, block in blocks:
            if language == "sh":
                for line in block.splitlines():
                    assert ocean(line.removeprefix("ocean ")) == 0, capsys.readouterr().err
            elif language == "diff":
                for path, text in edited(Path.cwd(), {"the tutorial": [block[:-1]]}).items():
                    path.write_text(text)
            elif file := re.match(r"# (\w+\.py)\n", block):
                Path(file[1]).write_text(block)
            else:
                exec(block, {})
    output = capsys.readouterr().out
    plain, slipping = map(float, re.findall(r"^trained policy +([\d.]+)", output, re.MULTILINE))
    assert plain > 100 > slipping and output.count("python_form") == 2
