"""Draws any scene as ANSI text, as an RGB array or in a window."""
