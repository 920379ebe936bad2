"""Encodes an image as a PNG. Pillow is an extra, and a notebook shows a game without any."""

import io

import numpy as np
import png


def encode(image: np.ndarray) -> bytes:
    """The PNG file of a ``(height, width, 3)`` uint8 image."""
    height, width, _ = image.shape
    file = io.BytesIO()
    rows = (row.tobytes() for row in image)
    png.Writer(width, height, greyscale=False).write_packed(file, rows)
    return file.getvalue()
