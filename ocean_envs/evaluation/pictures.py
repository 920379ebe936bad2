"""Writes a Matplotlib figure to a file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ocean_envs.core.extras import require
from ocean_envs.files import replacing


@contextmanager
def picture(path: Path, size: tuple[float, float], **saving: Any) -> Iterator[Any]:
    """A figure to draw on, which is then saved in the format of the path's suffix."""
    # A name with dollar signs is no formula, and one in a script that the font lacks no mistake.
    plain_text = {"text.parse_math": False, "text.usetex": False, "svg.fonttype": "none"}
    with require("matplotlib", "train").rc_context(plain_text), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield (figure := require("matplotlib.figure", "train").Figure(size))
        with replacing(path) as draft:
            figure.savefig(draft, format=path.suffix[1:].lower(), **saving)
