"""A network as a function that plays."""

import threading
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from ocean_envs.core.spaces import leaves
from ocean_envs.training.settings.needs import MOST_TILE_CODES

from .compiled import CompiledNetwork, can_compile, knows_encoder
from .distributions import masked
from .policy import Policy

FEWEST_COMPILED = 8  # rows, to repay the kernels' reading of all the weights at each call
_threads = threading.local()  # a compiled network serves one thread


class Player:
    """A policy with its memory, as a function from a batch of observations to actions.

    Memory belongs to rows. So a batch of another size may come only when all its rows begin.
    With ``skips_waiting``, a row's memory stands still while it waits for its turn.
    """

    def __init__(self, policy: Policy, greedy: bool = False, skips_waiting: bool = True) -> None:
        self.policy, self.greedy, self.skips_waiting = policy, greedy, skips_waiting
        self.memory = torch.zeros(0, policy.memory_size, device=policy.device)

    def attach(self, envs: Any) -> None:
        """Gets ready to play this vector environment, or says why it cannot."""
        self.policy.check_spaces(envs.single_observation_space, envs.single_action_space)

    @torch.no_grad()
    def __call__(self, obs: Any, info: dict[str, Any], first: np.ndarray) -> np.ndarray:
        """``first`` marks the rows whose episode has just begun."""
        policy, first, memory = self.policy, np.asarray(first, bool), self.memory
        obs, mask = self._checked(obs, first), None
        if policy.discrete and "action_mask" in info:
            mask = policy.tensor(np.asarray(info["action_mask"]) != 0)
            if mask.shape != (wanted := (len(first), sum(policy.choices))):
                raise ValueError(f"action_mask must have the shape {wanted}, not {(*mask.shape,)}")
        if len(memory) != len(first):
            if memory.numel() and not first.all():
                raise ValueError(
                    f"this policy remembers {len(memory)} rows. To go on with {len(first)}, "
                    "mark them all as first"
                )
            memory = memory.new_zeros(len(first), policy.memory_size)
        logits, self.memory = _step(policy, policy.encoder._prepare(obs), memory, first)
        logits, distribution = masked(logits, mask), policy.distribution
        if self.skips_waiting and policy.memory_size and "acting" in info:
            acting, begins = policy.tensor(np.asarray(info["acting"], bool)), policy.tensor(first)
            self.memory = torch.where(acting[:, None], self.memory, memory * ~begins[:, None])
        if self.greedy:
            return distribution.to_game(distribution.mode(logits).cpu().numpy())
        actions = distribution.sample(logits, distribution.noise(logits))
        return distribution.to_game(actions.cpu().numpy())

    def _checked(self, obs: Any, first: np.ndarray) -> Any:
        space = self.policy.observation_space
        if first.ndim != 1 or not len(first):
            raise ValueError(f"first must have a flag for each row, not the shape {first.shape}")
        for leaf, part in leaves(space, obs):
            if np.shape(part) != (wanted := (len(first), *leaf.shape)):
                raise ValueError(f"observations must have the shape {wanted}, not {np.shape(part)}")
        return obs if space.shape is None else np.asarray(obs)


def _step(policy: Policy, prepared: np.ndarray, memory: Tensor, first: np.ndarray) -> Any:
    """The logits and the new memory, in float32 and by the weights as they are now."""
    encoder = policy.encoder
    # With features, the kernels first work out the weights of every code in every place.
    codes = getattr(encoder, "codes", 0) if policy.config.tile_features else 0
    few = len(first) < FEWEST_COMPILED or (codes > MOST_TILE_CODES and len(first) < 2 * codes)
    if few or not (knows_encoder(policy) and can_compile(policy)):
        outputs = policy.replay(policy.tensor(prepared), None, memory, policy.tensor(first))
        return outputs.logits, outputs.memory
    networks = vars(_threads).setdefault("networks", WeakKeyDictionary())
    places = [each.data_ptr() for each in policy.parameters()]
    if policy not in networks or networks[policy][0] != places:  # as after a move to a GPU and back
        networks[policy] = places, CompiledNetwork(policy, exact=True)
    inputs = np.ascontiguousarray(prepared, np.float32 if encoder.scalars else np.uint8)
    out, memory = torch.empty(len(first), policy.head.out_features), memory.clone()
    networks[policy][1].act(inputs, np.ascontiguousarray(first), memory.numpy(), out.numpy(), True)
    return out[:, :-1], memory
