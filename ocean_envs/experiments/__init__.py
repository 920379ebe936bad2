"""Suites and sweeps: many runs of any trainer, on this machine or on a Ray cluster."""

import ocean_envs.training  # noqa: F401 (without its extra, it says what to install)
