"""The bytes of a snapshot.

In order: ``OCEANSNP``, the format version and the header's length (little-endian uint32 each),
a JSON header, the arrays that the header lists (little-endian, C order, no padding), and the
CRC-32 of all of that. Nothing in it is executed.
"""

from __future__ import annotations

import json
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.game import Arrays, expect, expect_within

MAGIC = b"OCEANSNP"
VERSION = 1
_PREFIX = struct.Struct("<8sII")
_CHECKSUM = struct.Struct("<I")
_MAX_COUNT = 2**62  # so far below overflow that no run can reach it


def encode(header: dict[str, Any], arrays: Arrays) -> bytes:
    text = json.dumps({**header, "arrays": _layout(arrays)}).encode()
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


def decode(header: dict[str, Any], body: memoryview, like: Arrays) -> dict[str, NDArray[Any]]:
    """The snapshot's arrays, which must be laid out as ``like`` is."""
    if header.get("arrays") != _layout(like):
        raise ValueError("the snapshot is damaged, or its rules keep other arrays than these do")
    packed = {name: _packed(array.dtype) for name, array in like.items()}
    size = sum(array.size * packed[name].itemsize for name, array in like.items())
    expect(len(body) == size, f"{size} bytes of arrays")
    arrays, offset = {}, 0
    for name, array in like.items():
        arrays[name] = np.frombuffer(body, packed[name], array.size, offset).reshape(array.shape)
        offset += arrays[name].nbytes
        for field in fields(arrays[name]):
            if field.dtype.kind == "f":
                expect(np.isfinite(field), f"finite numbers in {name}")
            elif field.dtype.kind == "b":
                expect_within(field.view(np.uint8), 0, 1, name)

    agents = arrays["agents"]
    expect_within(agents["steps"], 0, _MAX_COUNT, "agents.steps")
    expect_within(agents["playing"].astype(int) + agents["leaving"], 0, 1, "agents.playing")
    return arrays


def _packed(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.names:
        return np.dtype(
            [(name, _packed(dtype[name].base), dtype[name].shape) for name in dtype.names]
        )
    return dtype.newbyteorder("<")


def fields(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """A view of each plain field of an array of structs, however deep."""
    for name in array.dtype.names or ():
        yield from fields(array[name])
    if not array.dtype.names:
        yield array


def _layout(arrays: Arrays) -> Any:
    layout = [(name, array.shape, _packed(array.dtype).descr) for name, array in arrays.items()]
    return json.loads(json.dumps(layout))
