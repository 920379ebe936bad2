"""Quadrotors, alone or in a swarm."""
