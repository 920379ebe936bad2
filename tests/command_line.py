"""The ``ocean`` command in the test's own process."""

import shlex

from ocean_envs.cli import main


def ocean(line):
    return main(shlex.split(line))
