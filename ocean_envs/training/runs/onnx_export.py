"""Writes a policy as one ONNX file, from the game's own observations to its actions."""

import copy
import inspect
import io
import json
import logging
import re
import warnings
from contextlib import ExitStack, redirect_stderr
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ocean_envs.core.config import describe
from ocean_envs.core.extras import require
from ocean_envs.core.game import role_of
from ocean_envs.core.spaces import leaves
from ocean_envs.evaluation.arguments import GROUPS, data_names
from ocean_envs.evaluation.envs import find_spec, ocean_game, one_world
from ocean_envs.files import check_writable, write_whole
from ocean_envs.policies.network import INNER, KEY, Metadata, by_input, described, inner_name
from ocean_envs.training.networks.encoder import explained
from ocean_envs.training.networks.observations import nested
from ocean_envs.training.networks.padding import Padding
from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.ppo.learner import Learner
from ocean_envs.training.selfplay.seating import players

from .checkpoints import PathLike
from .run import Run, load_to_play

OPSET = 18
EXAMPLE_ROWS = 3  # the exporter would take a batch of 1 for a constant


class _Player(nn.Module):
    """Takes the observation's parts, and then the inputs that are ``named``. Gives ``outputs``.

    With ``waits``, a row that is not to move keeps its memory, as it did in training.
    """

    def __init__(self, learner: Learner, named: list[str], waits: bool) -> None:
        super().__init__()
        self.policy, self.named, self.waits = copy.deepcopy(learner.policy).cpu(), named, waits
        self.policy.requires_grad_(False).use_kernels = False
        spread = float(learner.return_moments.variance) ** 0.5
        self.unit = spread if spread > 1e-6 else 1.0  # training divides the rewards by it
        self.outputs = ["action", *["new_memory"] * bool(self.policy.memory_size)]
        self.outputs += ["logits"] if self.policy.discrete else ["mean", "spread"]
        self.outputs += ["value"] * (learner.critic is None)  # or the policy has learned none

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        policy, rest = self.policy, iter(inputs)
        parts = (part.float() if part.is_floating_point() else part for part in rest)
        obs = nested(policy.observation_space, parts)
        given = dict(zip(self.named, rest, strict=True))
        mask = given["action_mask"] != 0 if "action_mask" in given else None
        out, distribution = policy(obs, mask, given.get("memory")), policy.distribution
        results = distribution.traced(out.logits)
        results |= {"value": out.values * self.unit, "new_memory": out.memory}
        if self.waits:
            acting = given["acting"] if mask is None else mask.any(1)
            results["new_memory"] = torch.where(acting[:, None], out.memory, given["memory"])
        return tuple(results[name] for name in self.outputs)


def export(
    run: PathLike | Run, path: PathLike, policy: str | None = None, half: bool = False
) -> Path:
    """Writes a run's policy, which then needs neither PyTorch nor Ocean.

    It takes ``obs`` as the game gives it, with a leading batch axis, and ``action_mask``,
    ``acting`` and ``memory`` where it uses them. It gives the likeliest ``action``, ready for
    ``step``, then ``new_memory``. A memory is zeros when an episode begins. ``policy`` names one of
    several. ``half`` stores the weights as float16, and still computes in float32.
    """
    path = check_writable(Path(path).expanduser(), ".onnx")
    require("onnxscript", "train")
    run = run if isinstance(run, Run) else load_to_play(run, device="cpu")
    if (policy is None and len(run.learners) > 1) or policy not in (None, *run.learners):
        raise ValueError(f"policy must be one of {', '.join(run.learners)}, not {describe(policy)}")
    name = policy or next(iter(run.learners))
    model = finished(_model(run, name), _metadata(run, name), half)
    write_whole(path, model.SerializeToString())
    return path


def export_all(run: PathLike | Run, path: PathLike, half: bool = False) -> list[Path]:
    """:func:`export` for each of a run's policies. Several add their names to the file's."""
    path = check_writable(Path(path).expanduser(), ".onnx")
    run = run if isinstance(run, Run) else load_to_play(run, device="cpu")
    if len(run.learners) == 1:
        return [export(run, path, half=half)]
    return [export(run, path.with_stem(f"{path.stem}-{k}"), k, half) for k in run.learners]


def finished(model: Any, about: Metadata, half: bool = False) -> Any:
    """A ``ModelProto`` as it is stored: with its metadata, and with ``INNER`` no outputs."""
    from onnx import TensorProto, helper, numpy_helper

    graph = model.graph
    for output in [each for each in graph.output if each.name.removeprefix(f"{KEY}.") in INNER]:
        graph.output.remove(output)
    del graph.value_info[:]  # a runtime works the shapes out again
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]  # stack traces, with the paths of this machine
    for tensor in graph.initializer if half else ():
        values, name = numpy_helper.to_array(tensor), tensor.name
        if _bears_halving(values):
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            cast = helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT)
            graph.node.insert(0, cast)
    helper.set_model_props(model, {"env_id": about.env_id, KEY: about.as_json()})
    return model


def _bears_halving(values: np.ndarray) -> bool:
    """Matrices and large tables of weights do. Biases, scales and whole numbers must stay exact."""
    if values.dtype != np.float32 or values.size < (2**8 if values.ndim > 1 else 2**16):
        return False
    return bool(abs(values).max() < np.finfo(np.float16).max and (values % 1).any())


def _metadata(run: Run, name: str) -> Metadata:
    config, plays = run.config, None
    if config.by_seat:
        with one_world(config) as envs:
            agents, seats = envs.unwrapped.game.agent_names(), players(config, envs.unwrapped.game)
        own = [agents[seat] for seat in seats[name]]
        split = {role_of(agent) for agent in agents if agent not in own}
        plays = tuple({each if role_of(each) in split else role_of(each): 0 for each in own})
    task = dict(vars(config.task))
    task["env_id"] = find_spec(config.env_id).id  # with no module, so that a file imports nothing
    withheld = _private(config.env_id, [task[group] for group in GROUPS])
    task |= {g: {k: v for k, v in task[g].items() if k not in withheld} for g in GROUPS}
    return Metadata(
        **task,
        num_envs=config.num_envs,
        withheld=tuple(sorted(withheld)),
        greedy=config.eval_greedy,
        gamma=config.gamma,
        policy=name,
        plays=plays,
        skips_waiting=run.skips_waiting,
        actions=described(run.learners[name].policy.action_space),
    )


def _private(env_id: str, groups: list[dict[str, Any]]) -> set[str]:
    """A user's data with its dates. Of other packages' arguments, all but numbers and words."""
    given = [pair for group in groups for pair in group.items() if pair[1] is not None]
    if entry := ocean_game(env_id):
        names = {name for name, _ in given}
        data = names.intersection(data_names(entry))
        return data and data | names & {"start", "end"}
    simple = re.compile(r'[-+\w.,\[\] ]*|"[\w-]{0,16}"')
    return {k for k, v in given if not simple.fullmatch(json.dumps(v, default=lambda _: "?"))}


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


def _model(run: Run, name: str) -> Any:
    policy = run.learners[name].policy
    space, (obs, info) = policy.observation_space, _example(run, policy, name)
    parts = [part for _, part in leaves(space, obs)]
    examples = dict(zip(by_input(space), parts, strict=True))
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
    player = _Player(run.learners[name], list(others), waits).eval()
    program = _traced(player, inputs, list(examples))
    graph = program.model.graph
    for value in [*(each for node in graph for each in node.outputs), *graph.initializers.values()]:
        if value.name in examples:  # a key such as "view" is also the name of an operation
            value.name = f"inner.{value.name}"
    return program.model_proto


def _traced(player: _Player, inputs: list[Tensor], names: list[str]) -> Any:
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
                output_names=[inner_name(each, names) for each in player.outputs],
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
