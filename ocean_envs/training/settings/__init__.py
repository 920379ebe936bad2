"""A run's settings: their types, their files and their overrides."""
