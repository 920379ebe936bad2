"""An encoder with attention over the entities that a Tag agent sees.

    cd examples
    ocean train tag --encoder attention:Attention --heads 2

The order of a kind's slots makes no difference, and no weight depends on their number.
"""

import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from ocean_envs import training

OWN, BODY, OBSTACLE = 5, 5, 3  # values in a slot. Another's begins with 1 if the slot is filled


class Attention(training.Encoder):
    """`predators`, `prey` and `obstacles` are the game's `observed_predators` and so on."""

    def __init__(
        self,
        space: Box,
        width: int,
        heads: int = 2,
        token_size: int = 32,
        predators: int = 3,
        prey: int = 1,
        obstacles: int = 2,
    ) -> None:
        super().__init__(space, width)
        self.slots = [(1, OWN), (predators, BODY), (prey, BODY), (obstacles, OBSTACLE)]
        self.lengths = [count * size for count, size in self.slots]
        if space.shape != (sum(self.lengths),):
            raise ValueError(f"these slots hold {sum(self.lengths)} values, not {space.shape}")
        if heads < 1 or token_size % heads:
            raise ValueError(f"heads must divide token_size, {token_size}")
        self.heads = heads
        self.embed = nn.ModuleList(nn.Linear(size, token_size) for _, size in self.slots)
        self.query = nn.Linear(token_size, token_size)
        self.key = nn.Linear(token_size, token_size)
        self.value = nn.Linear(token_size, token_size)
        self.out = nn.Linear(2 * token_size, width)

    def forward(self, obs: Tensor) -> Tensor:
        parts = zip(obs.split(self.lengths, 1), self.slots, strict=True)
        kinds = [part.unflatten(1, shape) for part, shape in parts]
        tokens = torch.cat([embed(kind) for embed, kind in zip(self.embed, kinds, strict=True)], 1)
        tokens = tokens.relu()  # (rows, entities, token_size), with the agent's own first
        filled = torch.cat([torch.ones_like(obs[:, :1]), *(kind[..., 0] for kind in kinds[1:])], 1)

        # Only the agent asks, so the cost grows with the entities, and not with their square.
        query, keys, values = (
            each.unflatten(2, (self.heads, -1))
            for each in (self.query(tokens[:, :1]), self.key(tokens), self.value(tokens))
        )
        scores = (query * keys).sum(3) / query.shape[3] ** 0.5  # (rows, entities, heads)
        weights = scores.masked_fill(filled[..., None] == 0, -1e9).softmax(1)
        heard = (weights[..., None] * values).sum(1).flatten(1)
        return self.out(torch.cat([tokens[:, 0], heard], 1))
