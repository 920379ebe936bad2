"""The Python half of a game's page. ``static/worker.js`` starts it in Pyodide, through `bridge`.

The other modules need nothing of a browser's.
"""
