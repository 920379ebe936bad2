"""The checks behind ``ocean_envs.testing.check_game``."""
