"""Between JavaScript's values and a `Session`'s. Only Pyodide can import it."""

import json
import os
from typing import Any

import numpy as np
from pyodide.code import eval_code
from pyodide.ffi import to_js

from ocean_envs.core.limits import MEMORY_VARIABLE

from .crew import Arrays
from .session import Session

os.environ[MEMORY_VARIABLE] = "0.25"  # what a link may ask of a phone


class Bridge:
    def __init__(self, game: str, models: Any) -> None:
        self._session = Session(json.loads(game), [each.to_bytes() for each in models], self._run)
        self._runners: list[Any] = []

    async def open_networks(self, open_model: Any) -> None:
        for network in self._session.networks:
            self._runners.append(await open_model(to_js(network.model)))

    async def _run(self, place: int, feeds: Arrays) -> Arrays:
        inputs = [[name, x.dtype.name, x.shape, x.tobytes()] for name, x in feeds.items()]
        outputs = (await self._runners[place](to_js(inputs))).to_py()
        return {name: np.frombuffer(data, dtype) for name, dtype, data in outputs}

    async def answer(self, request: str) -> Any:
        return to_js(await self._session.answer(request))


def evaluate(source: str) -> str:
    """For scripts that test the page: the last expression's value, as JSON."""
    return json.dumps(eval_code(source, {}))
