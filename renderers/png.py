"""Encodes an image as a PNG, with the standard library alone."""

import struct
import zlib

import numpy as np

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_BITS, _TRUE_COLOR = 8, 2


def encode(image: np.ndarray) -> bytes:
    """The PNG file of a ``(height, width, 3)`` uint8 image."""
    height, width, _ = image.shape
    header = struct.pack(">IIBBBBB", width, height, _BITS, _TRUE_COLOR, 0, 0, 0)
    # Each line opens with the number of its filter. Flat colours pack well with none, which is 0.
    lines = np.pad(image.reshape(height, -1), ((0, 0), (1, 0)))
    chunks = (b"IHDR", header), (b"IDAT", zlib.compress(lines.tobytes())), (b"IEND", b"")
    return _SIGNATURE + b"".join(_chunk(kind, data) for kind, data in chunks)


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
