"""Says which rows of a user's data train, and which evaluate."""

from typing import Any

from ocean_envs.core.periods import Period
from ocean_envs.core.series import Data
from ocean_envs.evaluation.arguments import game_for
from ocean_envs.evaluation.envs import known_game


def periods(config: Any) -> str:
    """It is empty with no data."""

    def period(arguments: dict[str, Any]) -> Period | None:
        has_data = any(isinstance(value, Data) for value in arguments.values())
        entry = known_game(config.env_id) if has_data else None
        return game_for(entry, arguments).period if entry else None

    trained, evaluated = period(config.env_args), period(config.env_args | config.eval_args)
    if not (trained and evaluated):
        return f"Evaluation is on {evaluated}." if evaluated else ""
    shared = evaluated.shared_rows(trained)
    verdict = f"of which training has {shared:,} rows too" if shared else "which is held out"
    return f"Training is on {trained}.\nEvaluation is on {evaluated}, {verdict}."
