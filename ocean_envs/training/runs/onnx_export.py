"""Writes a policy as one ONNX file, from the game's own observations to its actions."""

import copy
import inspect
import io
import logging
import warnings
from contextlib import ExitStack, redirect_stderr
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ocean_envs.core.config import describe
from ocean_envs.core.extras import require
from ocean_envs.core.spaces import leaves
from ocean_envs.evaluation.envs import one_world
from ocean_envs.files import check_writable, write_whole
from ocean_envs.training.networks.encoder import explained
from ocean_envs.training.networks.observations import nested
from ocean_envs.training.networks.padding import Padding
from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.selfplay.seating import players

from .checkpoints import PathLike
from .run import Run, load_to_play

OPSET = 18
EXAMPLE_ROWS = 3  # the exporter would take a batch of 1 for a constant


class _GreedyPlayer(nn.Module):
    """Takes the observation's parts, and then the inputs that are ``named``.

    With ``waits``, a row that is not to move keeps its memory, as it did in training.
    """

    def __init__(self, policy: Policy, named: list[str], waits: bool) -> None:
        super().__init__()
        self.policy, self.named, self.waits = copy.deepcopy(policy).cpu(), named, waits
        self.policy.requires_grad_(False).use_kernels = False

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        policy, rest = self.policy, iter(inputs)
        parts = (part.float() if part.is_floating_point() else part for part in rest)
        obs = nested(policy.observation_space, parts)
        given = dict(zip(self.named, rest, strict=True))
        mask = given["action_mask"] != 0 if "action_mask" in given else None
        outputs = policy(obs, mask, given.get("memory"))
        action = policy.distribution.traced(policy.distribution.mode(outputs.logits))
        if self.waits:
            acting = given["acting"] if mask is None else mask.any(1)
            return action, torch.where(acting[:, None], outputs.memory, given["memory"])
        return (action, outputs.memory) if policy.memory_size else (action,)


def _names(space: Any, path: str = "") -> list[str]:
    """``obs``, a Dict's keys, or ``obs_0`` and so on for a Tuple."""
    if isinstance(space, spaces.Dict):
        inner = {f"{path}_{key}" if path else str(key): part for key, part in space.items()}
    elif isinstance(space, spaces.Tuple):
        inner = {f"{path or 'obs'}_{place}": part for place, part in enumerate(space)}
    else:
        return [path or "obs"]
    return [name for key, part in inner.items() for name in _names(part, key)]


def export(run: PathLike | Run, path: PathLike, policy: str | None = None) -> Path:
    """Writes a run's greedy policy, which then needs neither PyTorch nor Ocean.

    It takes ``obs`` as the game gives it, with a leading batch axis, and ``action_mask``,
    ``acting`` and ``memory`` where it uses them. It gives ``action``, ready for ``step``, then
    ``new_memory``. A memory is zeros when an episode begins. ``policy`` names one of several.
    """
    path = check_writable(Path(path).expanduser(), ".onnx")
    require("onnxscript", "train")
    run = run if isinstance(run, Run) else load_to_play(run, device="cpu")
    if (policy is None and len(run.learners) > 1) or policy not in (None, *run.learners):
        raise ValueError(f"policy must be one of {', '.join(run.learners)}, not {describe(policy)}")
    name = policy or next(iter(run.learners))
    write_whole(path, _model(run, run.learners[name].policy, name).SerializeToString())
    return path


def _example(run: Run, policy: Policy, name: str) -> tuple[Any, dict[str, Any]]:
    """Some observations and their ``info``, in the spaces of the policy's own seats."""
    config = run.config
    if not config.by_seat:  # it takes a mask only if the game that it is evaluated on gives one
        config = replace(config, env_args=config.env_args | config.eval_args)
    with one_world(config) as envs:
        obs, info = envs.reset(seed=0)
        if not config.by_seat:
            return obs, info
        game = envs.unwrapped.game
        padding = Padding(policy, envs, seats := players(config, game)[name])
    padded = any(game.spaces_of(seat)[1] != policy.action_space for seat in seats)
    if (mask := info.pop("action_mask", None)) is not None and (game.rules_give_masks or padded):
        info["action_mask"] = padding.cut_mask(mask)
    return padding.cut_observations(obs), info


def _model(run: Run, policy: Policy, name: str) -> Any:
    space, (obs, info) = policy.observation_space, _example(run, policy, name)
    parts = [part for _, part in leaves(space, obs)]
    examples = dict(zip(_names(space), parts, strict=True))
    masked = policy.discrete and "action_mask" in info
    others = {"action_mask": info["action_mask"]} if masked else {}
    waits = bool(policy.memory_size and run.skips_waiting and "acting" in info)
    if waits and not masked:  # a mask tells who waits, by being all zeros
        others["acting"] = info["acting"]
    if policy.memory_size:
        others["memory"] = np.zeros((1, policy.memory_size), np.float32)
    for key in examples.keys() & {*others, "action", "new_memory"}:
        raise ValueError(f"the observation's key {key!r} is also a name that the export needs")
    examples |= others

    inputs = [torch.tensor(each[:1].repeat(EXAMPLE_ROWS, 0)) for each in examples.values()]
    program = _traced(_GreedyPlayer(policy, list(others), waits).eval(), inputs, list(examples))
    graph = program.model.graph
    for value in [*(each for node in graph for each in node.outputs), *graph.initializers.values()]:
        if value.name in examples:  # a key such as "view" is also the name of an operation
            value.name = f"inner.{value.name}"
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this machine
    model.metadata_props.add(key="env_id", value=run.config.env_id)
    return model


def _traced(player: _GreedyPlayer, inputs: list[Tensor], names: list[str]) -> Any:
    name, encoder = player.policy.config.encoder, player.policy.encoder
    try:
        with ExitStack() as stack, warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")  # of its own use of deprecated parts of PyTorch
            stack.enter_context(redirect_stderr(io.StringIO()))  # a graph that it cannot finish
            stack.callback(logging.disable, logging.root.manager.disable)
            logging.disable(logging.WARNING)  # it lists the optional packages that it did not find
            # Python's `len(obs)` is a plain number, which would fix the size of the batch.
            for kind in (kind for each in encoder.modules() for kind in type(each).__mro__):
                if name and "forward" in vars(kind) and not kind.__module__.startswith("torch."):
                    scope = getattr(inspect.unwrap(vars(kind)["forward"]), "__globals__", {})
                    if "len" not in scope:
                        scope["len"] = lambda x: x.__len__()
                        stack.callback(scope.pop, "len")
            program: Any = torch.onnx.export(
                player,
                (inputs,),
                input_names=names,
                output_names=["action", "new_memory"][: 1 + bool(player.policy.memory_size)],
                dynamic_shapes=([{0: torch.export.Dim("batch")}] * len(inputs),),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
        if any(each.shape.is_static(0) for each in program.model.graph.inputs):
            raise RuntimeError("it makes a plain number of obs.shape[0]")
    except RuntimeError as error:
        if not name:
            raise
        cause = explained(error.__cause__ or error, type(encoder)).splitlines()[0]
        raise ValueError(
            f"the encoder {name} cannot be exported{cause}. Its forward must keep to operations "
            "that ONNX has, for any number of rows, with no NumPy, and no `if` on a tensor"
        ) from error
    return program
