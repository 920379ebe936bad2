"""Players, and how well they play: scores, matches and ratings. It needs no PyTorch."""
