"""Shows a video in a notebook's cell, where a window would open on the server or not at all."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SECONDS = 10


def is_open() -> bool:
    """IPython in a terminal has no kernel, and Spyder's console plays no video."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel") and "spyder_kernels" not in sys.modules


@contextmanager
def shown_video() -> Iterator[Path]:
    """Gives an MP4 to write. It is then embedded, so that it stays with the saved notebook."""
    from IPython.display import Video, display

    with tempfile.TemporaryDirectory() as folder:
        yield (path := Path(folder, "watch.mp4"))
        playing = "autoplay loop muted playsinline controls"  # with sound, it would not start
        display(Video(path.read_bytes(), embed=True, mimetype="video/mp4", html_attributes=playing))
