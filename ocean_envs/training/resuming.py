"""The settings with which a run starts, or goes on."""

from typing import Any

from ocean_envs.evaluation.envs import full_id

from .runs.folders import folder_to_resume_in
from .runs.run import read_checkpoint
from .settings.config import Config
from .settings.files import config_from, seated_override


def starting_config(
    env_id: str | None, settings: Any, resume: Any, overrides: dict[str, Any], folder: Any = None
) -> Config:
    """``folder`` holds settings files that come ahead of the shipped ones."""
    if not resume:
        return config_from(folder, env_id, settings, overrides)
    if settings is not None:
        raise ValueError("a resumed run keeps its own settings: change them with flags")
    saved = read_checkpoint(resume)["config"]
    env_id = full_id(env_id) if env_id else saved.env_id
    place = {"env_id": env_id, "run_dir": folder_to_resume_in(resume, env_id)}
    return seated_override(saved, place | overrides)
