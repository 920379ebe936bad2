"""The parameters of OpenSpiel's Hanabi that are no arguments of ours."""

from ocean_envs.core.imitation import Imitation


class Original(Imitation):
    renamed = {"players": "num_players"}  # noqa: RUF012
    fixed = {"observation_type": "card_knowledge"}  # noqa: RUF012
