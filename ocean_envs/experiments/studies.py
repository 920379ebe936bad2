"""A sweep's Optuna study, in one file that survives a kill at any moment."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ocean_envs.core.extras import require

optuna = require("optuna", "sweep")
State = optuna.trial.TrialState

FILE_NAME, STUDY_NAME, FORMAT = "study.jsonl", "sweep", 2
INTERRUPTED = "interrupted"  # the error of a trial whose sweep was stopped under it


class NoLock:
    """Optuna's lock file outlives a kill and then stalls the next sweep. `claim` stands in."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def open_storage(folder: Path) -> Any:
    path = folder / FILE_NAME
    try:
        backend = optuna.storages.journal.JournalFileBackend(str(path), NoLock())
        return optuna.storages.JournalStorage(backend)
    except (ValueError, KeyError, TypeError, AssertionError) as error:
        raise ValueError(f"{path} is damaged, or is not a study: {error!r}") from None


def find(folder: Path) -> Any:
    """The folder's study, or None if none was begun there. It writes nothing."""
    if not (folder / FILE_NAME).exists():
        return None
    storage = open_storage(folder)
    if STUDY_NAME not in optuna.get_all_study_names(storage):
        return None
    study = optuna.load_study(study_name=STUDY_NAME, storage=storage)
    if "plan" not in study.user_attrs:
        return None
    if (found := study.user_attrs["plan"]["format"]) > FORMAT:
        raise ValueError(f"{folder} has format {found}; this Ocean reads up to {FORMAT}")
    return study


def create(folder: Path) -> Any:
    return optuna.create_study(
        study_name=STUDY_NAME,
        storage=open_storage(folder),
        directions=["maximize", "minimize"],  # score, seconds
        load_if_exists=True,  # a kill may have come before the plan was written
    )


def requeue_unfinished(study: Any) -> int:
    """Closes the trials that an earlier sweep left running, and queues their settings again."""
    unfinished = study.get_trials(states=[State.RUNNING])
    for trial in unfinished:
        optuna.Trial(study, trial._trial_id).set_user_attr("error", INTERRUPTED)
        study.tell(trial.number, state=State.FAIL)
        study.enqueue_trial(trial.params)
    return len(unfinished)


def finished(study: Any) -> list[Any]:
    """The trials that ran to an end of their own: complete, pruned or failed."""
    ended = study.get_trials(deepcopy=False, states=[State.COMPLETE, State.PRUNED, State.FAIL])
    return [trial for trial in ended if trial.user_attrs.get("error") != INTERRUPTED]
