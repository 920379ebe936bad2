from typing import Any

from numpy.typing import NDArray

_Array = NDArray[Any]

class SparseProduct:
    def __init__(
        self, samples: _Array, starts: _Array | None, shape: tuple[int, ...], scale: float
    ) -> None: ...
    def forward(self, matrix: _Array, bias: _Array, out: _Array) -> None: ...
    def backward(self, grad: _Array, total: _Array, out: _Array) -> None: ...

def scan(gates: _Array, inputs: _Array, first: _Array, memory: _Array, out: _Array) -> None: ...
def scan_backward(
    gates: _Array,
    inputs: _Array,
    first: _Array,
    memory: _Array,
    states: _Array,
    grad: _Array,
    to_inputs: _Array,
    to_memory: _Array,
) -> None: ...
def pool(images: _Array, blocks: _Array, out: _Array) -> None: ...
