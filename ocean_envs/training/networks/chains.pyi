from typing import Any

from numpy.typing import NDArray

def liberties(boards: NDArray[Any]) -> NDArray[Any]: ...
