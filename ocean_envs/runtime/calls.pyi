import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar

_Method = TypeVar("_Method", bound=Callable[..., Any])

NEW: int
READY: int
IN_FLIGHT: int
CLOSED: int

class Calls:
    phase: int
    lock: threading.RLock
    use_structs: Callable[[], None] | None
    def expect(self, call: str, *phases: int) -> None: ...
    def alone(
        self, call: str, *phases: int, lending: Any = None
    ) -> AbstractContextManager[Any, None]: ...

def exclusive(method: _Method) -> _Method: ...
