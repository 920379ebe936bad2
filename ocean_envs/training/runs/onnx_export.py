"""Writes a policy as one ONNX file, from the game's own observations to its actions."""

import copy
import logging
import warnings
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from ocean_envs.core.config import describe
from ocean_envs.core.extras import require
from ocean_envs.files import check_writable, replacing

from ocean_envs.training.networks.encoders import leaves
from ocean_envs.evaluation.envs import evaluation_envs
from ocean_envs.training.networks.policy import Policy
from .data import stood_in
from .run import PathLike, Run, load
from ocean_envs.training.selfplay.seating import Fit, players

OPSET = 18
EXAMPLE_ROWS = 3  # the exporter would take a batch of 1 for a constant


class _GreedyPlayer(nn.Module):
    """Takes the observation's parts, then the mask and the memory, where the policy has them."""

    def __init__(self, policy: Policy, masked: bool) -> None:
        super().__init__()
        self.policy, self.masked = copy.deepcopy(policy).cpu().requires_grad_(False), masked
        self.policy.use_kernels = False

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        policy, parts, rows = self.policy, list(inputs), inputs[0].shape[0]
        memory = parts.pop() if policy.memory_size else torch.zeros(rows, 0)
        mask = parts.pop() != 0 if self.masked else None
        first = torch.zeros(rows, dtype=torch.bool)
        outputs, _, memory = policy(policy.encoder.traced(*parts), memory, first)
        if policy.discrete:
            logits = outputs if mask is None else outputs.masked_fill(~mask.T, -1e9)
            action = policy.joined([part.argmax(0) for part in logits.split(policy.choices)])
            start = torch.as_tensor(np.asarray(getattr(policy.space, "start", 0), np.int64))
            action = action.reshape(-1, *policy.space.shape) + start
        else:
            action = self._within_bounds(outputs.T)
        return (action, memory) if policy.memory_size else (action,)

    def _within_bounds(self, outputs: Tensor) -> Tensor:
        policy, space = self.policy, self.policy.space
        low, high = torch.tensor(space.low), torch.tensor(space.high)
        centre, reach = (torch.tensor(each).float() for each in (policy.centre, policy.reach))
        scaled = (centre + reach * outputs).reshape(-1, *space.shape).to(low.dtype)
        return torch.minimum(torch.maximum(scaled, low), high)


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

    It takes ``obs`` as the game gives it, with a leading batch axis, and ``action_mask`` and
    ``memory`` where it uses them. It gives ``action``, ready for ``step``, then ``new_memory``.
    A row's memory is zeros when its episode begins. ``policy`` names one of several.
    """
    path = check_writable(Path(path).expanduser(), ".onnx")
    require("onnxscript", "train")
    run = run if isinstance(run, Run) else load(run, device="cpu")
    if (policy is None and len(run.learners) > 1) or policy not in (None, *run.learners):
        raise ValueError(f"policy must be one of {', '.join(run.learners)}, not {describe(policy)}")
    name = policy or next(iter(run.learners))
    return _export(run, run.learners[name].policy if policy else run.policy, name, path)


def _example(run: Run, policy: Policy, name: str) -> tuple[Any, dict[str, Any]]:
    """Some observations and their ``info``, in the spaces of the policy's own seats."""
    config = stood_in(run.config)
    with closing(
        evaluation_envs(replace(config, eval_args={}) if config.by_seat else config)
    ) as envs:
        obs, info = envs.reset(seed=0)
        if not config.by_seat:
            return obs, info
        game = envs.unwrapped.game
        fit = Fit(policy, envs, seats := players(config, game)[name])
    padded = any(game.spaces_of(seat)[1] != policy.space for seat in seats)
    masked = "action_mask" in info and (game.rules_give_masks or padded)
    return fit.observations(obs), {"action_mask": fit.mask(info["action_mask"])} if masked else {}


def _export(run: Run, policy: Policy, name: str, path: Path) -> Path:
    space, (obs, info) = policy.observations, _example(run, policy, name)
    parts = [part for _, part in leaves(space, obs)]
    examples = dict(zip(_names(space), parts, strict=True))
    masked = policy.discrete and "action_mask" in info
    others = {"action_mask": info["action_mask"]} if masked else {}
    if policy.memory_size:
        others["memory"] = np.zeros((1, policy.memory_size), np.float32)
    for key in examples.keys() & {*others, "action", "new_memory"}:
        raise ValueError(f"the observation's key {key!r} is also a name that the export needs")
    examples |= others

    inputs = [torch.tensor(each[:1].repeat(EXAMPLE_ROWS, 0)) for each in examples.values()]
    batch = torch.export.Dim("batch")
    log = logging.getLogger("torch.onnx")
    level = log.level
    try:
        log.setLevel(logging.ERROR)  # it lists the optional packages that it did not find
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("ignore")  # of its own use of deprecated parts of PyTorch
            program: Any = torch.onnx.export(
                _GreedyPlayer(policy, masked).eval(),
                (inputs,),
                input_names=list(examples),
                output_names=["action", "new_memory"][: 1 + bool(policy.memory_size)],
                dynamic_shapes=([{0: batch} for _ in inputs],),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    finally:
        log.setLevel(level)
    graph = program.model.graph
    for value in [*(each for node in graph for each in node.outputs), *graph.initializers.values()]:
        if value.name in examples:  # a key such as "view" is also the name of an operation
            value.name = f"inner.{value.name}"
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of this machine
    model.metadata_props.add(key="env_id", value=run.config.env_id)
    with replacing(path) as draft:
        draft.write_bytes(model.SerializeToString())
    return path
