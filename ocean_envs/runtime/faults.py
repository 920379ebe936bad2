"""Carries a failed bounds check out of a ``nogil`` hook, in builds that have such checks.

A hook cannot raise. Cython passes the error to ``sys.unraisablehook`` and returns from the
function early, so the step goes on, and its caller raises what was caught here.
"""

from __future__ import annotations

import functools
import re
import sys
from typing import Any

#: The first failure since it was last emptied. The later ones mostly follow from it.
caught: list[BaseException] = []


@functools.cache
def watch() -> None:
    """Starts catching. Errors from anything but a checked module go where they went before."""
    previous = sys.unraisablehook

    def hook(event: Any) -> None:
        place = event.object
        if not (isinstance(place, str) and re.search(r"\.(pyx|pxd|pxi), line \d+, in ", place)):
            previous(event)
        elif not caught:
            kind = IndexError if event.exc_type is IndexError else RuntimeError
            caught.append(kind(f"{event.exc_value}: {place}"))
            # At once, because a loop that waits on the failed function may never end.
            print(f"{kind.__name__}: {caught[0]}", file=sys.stderr, flush=True)

    sys.unraisablehook = hook
