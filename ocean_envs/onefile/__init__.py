"""Games in one Python file, which run as they are or compiled. ``docs/rules.md`` describes them.

``file.py`` runs a file and finds its hooks, and ``game.py`` makes a ``Game`` of it. The rules then
go to ``python_form.py``, or else through ``batch_source.py`` to Cython and into ``cache.py``.
"""

from ocean_envs.onefile.cache import cache_folder
from ocean_envs.onefile.mistakes import RulesError

__all__ = ["RulesError", "cache_folder"]
