"""Compiled forward and backward passes for small networks on a CPU. They know no loss."""

from .cpu import column_sums, draw, length

__all__ = ["column_sums", "draw", "length"]
