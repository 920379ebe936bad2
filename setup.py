"""Finds the packages and compiles every ``.pyx`` file in them."""

import os
import runpy

from setuptools import find_packages, setup

# By path, because the package cannot be imported before it is built.
extensions = runpy.run_path("ocean_envs/build.py")["extensions"]

setup(
    packages=[*find_packages(include=["ocean_envs", "ocean_envs.*"]), "ocean_envs.renderers"],
    ext_modules=extensions("ocean_envs"),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
