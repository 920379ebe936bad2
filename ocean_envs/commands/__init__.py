"""The subcommands of ``ocean``."""
