"""Brings what earlier releases stored up to date."""

from typing import Any

#: Each was the default while its setting could be missing from a checkpoint.
EARLIER_DEFAULTS = {
    "epochs": 2,
    "optimizer": "adam",
    "learning_rate": 0.003,
    "gamma": 0.99,
    "gae_lambda": 0.95,
    "value_coef": 0.5,
    "entropy_coef": 0.01,
    "hidden": (64, 64),
}


def with_earlier_defaults(settings: dict[str, Any]) -> dict[str, Any]:
    """A stored run's settings, with the values that it had for any that it leaves out."""
    return EARLIER_DEFAULTS | settings
