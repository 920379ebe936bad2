"""Three ways to show any `Scene`: as text, as an array and in a window."""

from .viewer import Viewer

__all__ = ["Viewer"]
