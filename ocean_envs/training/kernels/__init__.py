"""Compiled forward and backward passes for small networks on a CPU. They know no loss."""
