"""The bytes of a snapshot.

In order: ``OCEANSNP``, the format version and the header's length (little-endian uint32 each),
a JSON header, the arrays that the header lists (little-endian, C order, no padding), and the
CRC-32 of all of that. Nothing in it is executed.
"""

from __future__ import annotations

import json
import math
import re
import struct
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.game import Arrays, expect

MAGIC = b"OCEANSNP"
VERSION = 1
_PREFIX = struct.Struct("<8sII")
_CHECKSUM = struct.Struct("<I")


def encode(header: dict[str, Any], arrays: Arrays) -> bytes:
    text = json.dumps({**header, "arrays": layout(arrays)}).encode()
    parts = [_PREFIX.pack(MAGIC, VERSION, len(text)), text]
    parts += [array.astype(_packed(array.dtype), copy=False).tobytes() for array in arrays.values()]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return b"".join([*parts, _CHECKSUM.pack(checksum)])


def split(snapshot: Any) -> tuple[dict[str, Any], memoryview]:
    """The header of an intact snapshot, and the bytes of its arrays."""
    if not isinstance(snapshot, bytes | bytearray | memoryview):
        raise TypeError(f"a snapshot is the bytes from snapshot(), not {type(snapshot).__name__}")
    data = memoryview(bytes(snapshot))
    if len(data) < _PREFIX.size + _CHECKSUM.size or data[: len(MAGIC)] != MAGIC:
        raise ValueError("these bytes are not an Ocean snapshot, or it is damaged")
    _, version, length = _PREFIX.unpack_from(data)
    data, (checksum,) = data[: -_CHECKSUM.size], _CHECKSUM.unpack(data[-_CHECKSUM.size :])
    expect(zlib.crc32(data) == checksum, "its checksum to match")
    if version != VERSION:
        raise ValueError(f"the snapshot has format {version}, and this Ocean reads {VERSION}")
    end = _PREFIX.size + length
    try:
        header = json.loads(bytes(data[_PREFIX.size : end]))
    except (ValueError, RecursionError):
        header = None
    expect(isinstance(header, dict) and isinstance(header.get("config"), dict), "a header")
    return header, data[end:]


def decode(header: dict[str, Any], body: memoryview) -> dict[str, NDArray[Any]]:
    """The arrays as they were saved, whatever the rules keep today."""
    arrays, offset = {}, 0
    try:
        for name, shape, description in header["arrays"]:
            dtype, count = _dtype(description), math.prod(_shape(shape))
            arrays[str(name)] = np.frombuffer(body, dtype, count, offset).reshape(shape)
            offset += count * dtype.itemsize
    except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
        expect(False, "a list of the arrays that it holds")
    expect(
        len(body) == offset and len(arrays) == len(header["arrays"]), f"{offset} bytes of arrays"
    )
    return arrays


def _shape(sides: Any) -> tuple[int, ...]:
    expect(all(type(side) is int and side >= 0 for side in sides), "a shape")
    return tuple(sides)


def _dtype(description: Any) -> np.dtype[Any]:
    """The reverse of ``dtype.descr``, for numbers and structs of them."""
    if isinstance(description, str):
        expect(re.fullmatch(r"[<|][biufcS]\d+", description), "numbers")
        return np.dtype(description)
    if len(description) == 1 and description[0][0] == "":
        return _dtype(description[0][1])
    return np.dtype([(name, _dtype(kind), *map(_shape, rest)) for name, kind, *rest in description])


def _packed(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.names:
        return np.dtype(
            [(name, _packed(dtype[name].base), dtype[name].shape) for name in dtype.names]
        )
    return dtype.newbyteorder("<")


def layout(arrays: Arrays) -> Any:
    layout = [(name, array.shape, _packed(array.dtype).descr) for name, array in arrays.items()]
    return json.loads(json.dumps(layout))
