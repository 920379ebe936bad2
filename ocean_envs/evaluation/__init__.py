"""Players, and how well they play: scores, matches and ratings. It needs no PyTorch."""

from .scores import evaluate

__all__ = ["evaluate"]
