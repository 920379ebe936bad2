"""Predators chase prey among obstacles."""
