"""N-tuple networks on afterstates (Szubert and Jaśkowski, 2014), through the public hooks."""

import numpy as np
import torch
from gymnasium import Space, spaces
from torch import Tensor, nn

from ocean_envs.core.limits import check_memory

from .networks.distributions import ILLEGAL
from .networks.encoder import Encoder
from .networks.policy import Policy
from .ppo.algorithm import PPO
from .ppo.samples import Batch

GREED = 1e5  # logits are values times this, so that a draw is the best move, or one of the best
MOST_IN_FLOAT32 = 2**24  # it holds every whole number up to here


class NTuples(Encoder):
    """A whole network, for ``hidden=[]``, that values the board after each move.

    An observation is (moves, height, width) tile codes, all zeros where a move is illegal. Each of
    the ``tuples`` lists some cells, counted line after line, and has a table with a weight for
    every way to fill them. A board's value is the sum of its weights, over all its turns and
    mirror images. Codes from ``codes`` up count as the last below it.
    """

    def __init__(
        self, space: Space, width: int, tuples: tuple[tuple[int, ...], ...], codes: int = 16
    ) -> None:
        super().__init__(space, width)
        coded = isinstance(space, spaces.Box) and space.dtype.kind in "iu" and space.low.min() >= 0
        if not coded or len(self.space.shape) != 3:
            raise ValueError(f"it needs a board of tile codes for each move, not {space}")
        moves, *sides = self.space.shape
        if width != moves + 1:
            raise ValueError(f"it needs hidden=[], and an action for each of the {moves} boards")
        cells = np.arange(sides[0] * sides[1]).reshape(sides)
        if not tuples or not all(0 < len(each) == np.isin(cells, each).sum() for each in tuples):
            raise ValueError(f"each of tuples must list different cells from 0 to {cells.size - 1}")
        self.codes = min(codes, int(self.space.high.max()) + 1, 2**8)
        if self.codes < 2:
            raise ValueError(f"codes must be 2 or more, not {self.codes}")
        sizes = [self.codes ** len(each) for each in tuples]
        check_memory(16 * sum(sizes), "the tuples' tables")
        self.weights = nn.Parameter(torch.zeros(sum(sizes)), requires_grad=False)

        # A tuple's codes are the digits of its place in a table, so one product finds all places.
        images = [cells, cells[::-1], cells[:, ::-1], cells[::-1, ::-1]]
        images += [each.T for each in images if sides[0] == sides[1]]
        digits = np.zeros((len(tuples), len(images), cells.size))
        for table, each in enumerate(tuples):
            for view, image in enumerate(images):
                digits[table, view, image.ravel()[list(each)]] = self.codes ** np.arange(len(each))
        starts = np.repeat(np.cumsum(sizes) - sizes, len(images))[:, None]
        exact = torch.float32 if sum(sizes) <= MOST_IN_FLOAT32 else torch.float64
        self.digits = nn.Buffer(torch.tensor(digits, dtype=exact).flatten(0, 1), persistent=False)
        self.starts = nn.Buffer(torch.tensor(starts, dtype=exact), persistent=False)

    def places(self, boards: Tensor) -> Tensor:
        """Which of the ``weights`` each board adds up, as (tuples * images, boards)."""
        cells = boards.flatten(1).to(self.digits.dtype).clamp(max=self.codes - 1)
        return torch.addmm(self.starts, self.digits, cells.T).int()

    def value(self, places: Tensor) -> Tensor:
        """Summed in float64, so that mirror images tie in whatever order a runtime adds."""
        weights = self.weights.index_select(0, places.flatten()).view_as(places)
        return weights.sum(0, dtype=torch.float64).float()

    def forward(self, obs: Tensor) -> Tensor:
        boards = obs.flatten(0, 1).flatten(1).float()
        values = self.value(self.places(boards)).view(-1, obs.shape[1])
        values = values.masked_fill(boards.sum(1).view_as(values) == 0, ILLEGAL / GREED)
        return torch.cat([GREED * values, values.amax(1, keepdim=True)], 1)


class TD(PPO):
    """TD(λ) for :class:`NTuples`: the value of the board that was chosen moves to its λ-return.

    Each weight has a rate of its own, which stays high while its errors agree in sign (temporal
    coherence: Beal and Smith, 1999). A step touches only the weights that its boards read.
    """

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        if not isinstance(policy.encoder, NTuples) or policy.config.hidden:
            raise ValueError("it needs the encoder ocean_envs.training:NTuples, and hidden=[]")
        if policy.config.learning_rate > 1:
            raise ValueError("its learning_rate is the share of an error to correct: at most 1")
        #: For each weight: the sum of its errors, and of their sizes.
        self.drift = nn.Buffer(torch.zeros_like(policy.encoder.weights))
        self.noise = nn.Buffer(torch.full_like(self.drift, 1e-12))
        self.visits = nn.Buffer(torch.zeros_like(self.drift), persistent=False)

    def learn(self, batch: Batch, rate: float) -> None:
        network, obs = self.policy.encoder, batch.obs
        places = network.places(obs[torch.arange(len(obs), device=obs.device), batch.actions])
        errors = batch.targets - network.value(places)
        self.log(value_loss=errors.square())
        count = len(places)
        places, errors = places.flatten().long(), errors.repeat(count)

        def added(table: Tensor, amounts: Tensor) -> Tensor:
            return table.scatter_add_(0, places, amounts).index_select(0, places)

        coherence = added(self.drift, errors).abs_() / added(self.noise, errors.abs())
        # A weight that many boards of the batch read must not take all their steps at full size.
        visits = added(self.visits, torch.ones_like(errors))
        self.visits.index_fill_(0, places, 0)
        steps = errors * coherence / (1 + coherence * (visits - 1))
        network.weights.scatter_add_(0, places, steps * (rate / count))
