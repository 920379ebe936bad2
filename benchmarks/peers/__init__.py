"""Other people's environments, each timed in a process and a virtual environment of its own."""
