"""The ids of SMAX: one for each scenario."""

from ocean_envs.games.smax.scenarios import SCENARIOS

IDS = {f"Ocean/SMAX-{name}-v0": arguments for name, arguments in SCENARIOS.items()}
