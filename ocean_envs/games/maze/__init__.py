"""Generated mazes, seen from inside."""
