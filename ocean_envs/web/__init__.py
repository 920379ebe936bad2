"""The games in a browser. ``site`` builds the files, and ``driver`` and ``static`` run there."""
