"""The settings with which a run starts, and what may change when it goes on."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ocean_envs.core.config import describe
from ocean_envs.core.series import digest_in
from ocean_envs.evaluation.arguments import GROUPS
from ocean_envs.evaluation.envs import find_spec, full_id, one_world, spaces_to_fit
from ocean_envs.registry import RULES, pinned, version_in

from .runs.checkpoints import checkpoint_path, read_checkpoint
from .runs.data import with_data_read
from .runs.folders import folder_to_resume_in, new_folder
from .settings.config import SETTINGS, Config, checked
from .settings.files import make_config
from .settings.keywords import same_name
from .settings.needs import FIRST_LAYER
from .settings.overrides import seated_override

#: With another value, the saved weights would mean something else. ``log_std`` is only their start.
FIXED = (
    "hidden", "activation", "residual", "recurrent", *FIRST_LAYER, "log_std", "encoder",
    "encoder_args",
)  # fmt: skip
#: With another, the weights are a start for something else, so a new run branches off.
BRANCHING = ("env_id", "env_args", "lineup", "team_reward", "critic", "algorithm")
#: What can change without any more training.
_ANY_TIME = (
    "total_steps", "seconds", "device", "threads", "run_dir", "report_seconds", "wandb", "measure",
    *(name for name in SETTINGS if name.startswith("eval_")),
)  # fmt: skip


def starting_config(
    start: str | Config | None, settings: Any, resume: Any, overrides: dict[str, Any]
) -> Config:
    """``start`` is a game or a whole config. Nothing is written."""
    if settings is not None and isinstance(start, Config):
        raise ValueError("give a Config or a settings file, not both")
    # A file is read before the run opens, which is then to get its rules.
    if isinstance(start, Config):
        start = replace(start, env_id=pinned(start.env_id))
    elif start is not None:
        start = pinned(checked("env_id", start))
    if not resume and isinstance(start, Config):
        return seated_override(start, overrides)
    if not resume:
        return make_config(start, settings, **overrides)  # type: ignore[arg-type]
    if settings is not None:
        raise ValueError("a resumed run keeps its own settings: change them with flags")
    state = read_checkpoint(resume)
    saved, chosen = state["config"], "run_dir" in overrides or isinstance(start, Config)
    if not isinstance(start, Config):
        env_id = full_id(start) if start else saved.env_id
        start = replace(saved, env_id=env_id, run_dir=folder_to_resume_in(resume, env_id))
    config = seated_override(start, overrides)
    if not (branching := _branching(state, with_data_read(config))) or config.run_dir is None:
        return config
    if Path(config.run_dir).expanduser().resolve() != checkpoint_path(resume).parent.resolve():
        return config
    if chosen:
        raise ValueError(f"with another {branching[0]} it is a new run: choose another run_dir")
    return replace(config, run_dir=new_folder(config.env_id))


def _branching(state: dict[str, Any], config: Config) -> list[str]:
    """The changes that make it another run. Those that it cannot go on with are refused."""
    saved = with_data_read(state["config"])  # an older run lacks the sizes that follow its data
    _refuse_other_data(saved, config)
    changed = [name for name in SETTINGS if _differs(name, saved, config)]
    if fixed := [name for name in changed if name in FIXED]:
        theirs, ours = (
            ", ".join(f"{name}={describe(getattr(each, name))}" for name in fixed)
            for each in (saved, config)
        )
        raise ValueError(
            f"the run's weights are for {theirs}, and cannot go on with {ours}. "
            "Leave that out, or start a new run"
        )
    if "env_id" in changed or "env_args" in changed:
        _refuse_other_spaces(saved, config)
    if "imitation" in changed and max(saved.imitation, config.imitation) <= state["steps"]:
        raise ValueError(f"imitation counts from the run's start, {state['steps']:,} steps ago")
    branching = [name for name in changed if name in BRANCHING]
    if state["sources"].get(RULES) != version_in(config.env_id):
        branching.append(RULES)
    if saved.critic == "own" and "critic" in branching:  # it gains a network, and loses none
        branching.remove("critic")
    steps, seconds = config.budget
    if (state["steps"] >= steps or state["seconds"] >= seconds) and "policies" not in changed:
        for name in (name for name in changed if name not in _ANY_TIME):
            raise ValueError(
                f"the run has spent its budget, so another {name} would change nothing. Give more "
                f"than its {state['steps']:,} total_steps or {state['seconds']:,.0f} seconds"
            )
    return branching


def _differs(name: str, saved: Config, config: Config) -> bool:
    theirs, ours = getattr(saved, name), getattr(config, name)
    if name == "env_id":
        return find_spec(theirs).id != find_spec(ours).id
    if name in ("encoder", "algorithm"):
        return not same_name(theirs, ours)
    if name in ("encoder_args", "algorithm_args"):  # a class may have gained keywords
        return any(ours.get(key) != value for key, value in theirs.items())
    if name in GROUPS:
        names = theirs.keys() | ours.keys()
        if config.multi_agent != saved.multi_agent:
            names -= {"num_agents"}  # these take the bots' seats
        pairs = [(theirs.get(key), ours.get(key)) for key in names]
        return any((digest_in(a) or a) != (digest_in(b) or b) for a, b in pairs)
    return theirs != ours


def _refuse_other_spaces(saved: Config, config: Config) -> None:
    try:
        with one_world(saved) as earlier, one_world(config) as envs:
            theirs, ours = spaces_to_fit(earlier), spaces_to_fit(envs)
    except TypeError as error:
        raise ValueError(f"the run on {saved.env_id} cannot go on: {error}") from None
    if theirs != ours:
        raise ValueError(
            f"the run's weights do not fit: they are for observations and actions {theirs}, and "
            f"{config.env_id} with these arguments has {ours}. Start a new run"
        )


def _refuse_other_data(saved: Config, config: Config) -> None:
    """A run goes on with the data that it began with. Evaluation may use any."""
    for name in saved.env_args.keys() | config.env_args.keys():
        theirs, ours = saved.env_args.get(name), config.env_args.get(name)
        if digest_in(theirs) != digest_in(ours):
            raise ValueError(
                f"the run was trained with {name}={theirs}, and cannot go on with {name}={ours}. "
                f"Leave {name} out to use the run's own, or start a new run"
            )
