"""The sliding-tile game."""
