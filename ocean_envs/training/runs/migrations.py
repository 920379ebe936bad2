"""Brings what earlier releases stored up to date."""

from typing import Any

from ocean_envs.evaluation.players import TRAINED
from ocean_envs.training.selfplay.seating import SHARED

#: Each was the default while its setting could be missing from a checkpoint.
EARLIER_DEFAULTS: dict[str, Any] = {
    "epochs": 2,
    "optimizer": "adam",
    "learning_rate": 0.003,
    "gamma": 0.99,
    "gae_lambda": 0.95,
    "value_coef": 0.5,
    "entropy_coef": 0.01,
    "hidden": (64, 64),
}


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """A checkpoint of any format, and the frozen runs in it, in the present one."""
    state, version = dict(state), state["version"]
    if TRAINED in state.get("learners", ()):
        state = _renamed(state, TRAINED, f"{TRAINED}_policy")
    if version >= 4:
        return state
    state["config"] = settings = EARLIER_DEFAULTS | state["config"]
    if version == 1:  # it took any true value for a switch, even the text "false"
        switches = {"anneal", "async_step", "eval_greedy"} & settings.keys()
        settings |= {name: bool(settings[name]) for name in switches}
    first = ("policy", "return_moments", "optimizer")  # which format 3 held twice
    if version < 3:
        state |= {"league": {"updates": 0, "versions": []}, "frozen": {}, "skips_waiting": False}
        state["learners"] = {SHARED: {name: state[name] for name in first}}
    state["frozen"] = {path: upgraded(each) for path, each in state["frozen"].items()}
    return {name: value for name, value in state.items() if name not in first} | {
        "version": 4,
        "sources": {},
    }


def _renamed(state: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    """For a policy of a lineup whose name now means a game's own player."""
    for named in (state["learners"], *(each["weights"] for each in state["league"]["versions"])):
        named |= {new if name == old else name: named.pop(name) for name in list(named)}
    lineup = {
        seat: new if name == old else name for seat, name in state["config"]["lineup"].items()
    }
    return state | {"config": state["config"] | {"lineup": lineup}}
