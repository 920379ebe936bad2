"""The engine between a game and the adapters: calls, seeds, checks, snapshots and threads."""
