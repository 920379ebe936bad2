"""A craft to set down on rough ground, in wind."""
