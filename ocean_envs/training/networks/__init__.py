"""The policy's network and its optimiser, in PyTorch."""
