"""The parts of ``batch.pyx`` that an author need not read: the loop, episodes and memory."""
