"""``python -m ocean_envs`` is the ``ocean`` command."""

import sys

from ocean_envs.cli import main

if __name__ == "__main__":
    sys.exit(main())
