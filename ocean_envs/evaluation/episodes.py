"""Seeds a vector environment, and follows its episodes."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array

from .envs import game_of

TRAINING_WORLDS, EVALUATION_WORLDS, MATCH_WORLDS, DATASET_WORLDS = range(4)  # streams of seeds
#: The suite's scales and the published scores were measured on these, 7 million worlds apart.
_CALIBRATED = ((0, EVALUATION_WORLDS), (1, EVALUATION_WORLDS))
_OF_A_STEP = ("action_mask", "acting")


def scattered(seed: tuple[int, ...], envs: Any = None) -> int:
    """A batch's seed, from a user's seed, a stream and whatever else tells batches apart.

    World w takes seed + w, so each user's seed and stream gets a block of 2**32 seeds to itself.
    Other packages' ``envs`` may take no more than 32 bits, and get only the place in the block.
    """
    place = int(np.random.default_rng(seed).integers(2**31))
    if seed in _CALIBRATED or (envs is not None and game_of(envs) is None):
        return place
    block = 1 + 8 * (int(seed[0]) % 2**27) + sum(seed[1:2])  # a stream is below 8
    return block * 2**32 + place


class Episodes:
    """Resets a vector environment, then follows each row's episode under either autoreset mode."""

    def __init__(self, envs: Any, seed: tuple[int, ...] | list[int]) -> None:
        """``seed`` is a tuple for :func:`scattered`, or a list with each world's own."""
        mode = AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        if mode == AutoresetMode.DISABLED:
            raise ValueError("the environments must reset themselves: NEXT_STEP or SAME_STEP")
        self.envs, self.same_step = envs, mode == AutoresetMode.SAME_STEP
        self._seed = seed if isinstance(seed, list) else scattered(seed, envs)
        self.count = 0  # of the counted rows' episodes that have ended
        self.restart()

    def restart(self) -> None:
        envs = self.envs
        self.obs, self.info = envs.reset(seed=self._seed)
        self.first = np.ones(envs.num_envs, bool)  # this observation begins an episode
        self.over = np.zeros(envs.num_envs, bool)  # it ends one, and the next step only resets
        self.returns, self.lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, int)
        #: By name, the report of each row's latest counted episode, where it has ``reported`` one.
        self.reports: dict[str, np.ndarray] = {}
        self.reported, self._counted = np.zeros(envs.num_envs, bool), True

    def advance(self, result: tuple, counted: Any = True) -> None:
        """Takes a step's result, and keeps the reports of the ``counted`` rows' ended episodes."""
        self.obs, rewards, terminated, truncated, self.info = result
        ended, self._counted = terminated | truncated, counted
        self.returns += rewards
        self.lengths += 1 if self.same_step else ~self.over
        self.first, self.over = (ended, self.over) if self.same_step else (self.over, ended)
        if len(rows := ended.nonzero()[0]):
            kept = rows if counted is True else rows[counted[rows]]
            final = self.info.get("final_info", self.info)
            final = final if "episode_return" in final else {}  # Ocean's score and extras
            columns = final | {"episode_return": self.returns, "episode_length": self.lengths}
            if not self.reports:
                names = (name for name in columns if name[0] != "_" and name not in _OF_A_STEP)
                self.reports = {name: np.zeros(columns[name].shape) for name in names}
            for name, report in self.reports.items():
                if name in columns:
                    report[kept] = columns[name][kept]
            self.count += len(kept)
            self.reported[kept] = True
            self.returns[rows] = self.lengths[rows] = 0

    def latest(self) -> dict[str, Any]:
        """Sums over each counted row's latest episode, for :func:`episode_means`."""
        sums = {name: report[self.reported].sum(0) for name, report in self.reports.items()}
        rows = (self.reported | self._counted).sum()
        return sums | {"rows": int(rows), "reported": int(self.reported.sum())}


def final_observations(envs: Any, info: dict[str, Any], rows: np.ndarray) -> Any:
    """Under ``SAME_STEP``, the last observations of these rows' episodes, as a batch."""
    final, space = info["final_obs"][rows], envs.single_observation_space
    if final.dtype != object:
        return final
    room: Any = create_empty_array(space, len(rows))
    return concatenate(space, final, room)


def episode_means(batches: list[dict[str, Any]]) -> dict[str, Any]:
    """From each batch's :meth:`Episodes.latest`, the means, once every row has "finished" one.

    The episodes that end in some span of time are no fair sample, since short ones end first and
    more often. A row's latest episode is as likely to be long as any other.
    """
    rows, reported = (sum(batch[name] for batch in batches) for name in ("rows", "reported"))
    if reported < rows or not rows:
        return {"finished": reported / max(rows, 1)}
    names = dict.fromkeys(k for batch in batches for k in batch if k not in ("rows", "reported"))
    means = {name: sum(batch.get(name, 0) for batch in batches) / rows for name in names}
    return {"finished": 1.0} | {name: mean.tolist() for name, mean in means.items()}
