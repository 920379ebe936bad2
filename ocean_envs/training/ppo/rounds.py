"""Plays a rollout with every player in its seats, and lets each policy learn from its own moves."""

import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ocean_envs.evaluation.envs import TRAINING_WORLDS, Episodes
from ocean_envs.training.runs.lineups import cast
from ocean_envs.training.runs.reports import CLOCKS
from ocean_envs.training.runs.run import CHECKPOINT_NAME, Run
from ocean_envs.training.selfplay.opponents import Opponents, opposing_rows
from ocean_envs.training.selfplay.seating import rows_of

from .graphs import finish_all
from .parallel import Ranks, Team
from .records import Record
from .sides import Learning, Networked, Scripted, Side
from .stage import Stage
from .update import updater


class Group:
    """One vector environment, and the sides that play its rows."""

    def __init__(self, run: Run, episodes: Episodes, rng: np.random.Generator) -> None:
        config = run.config
        self.stage = stage = Stage(episodes, rng, config.opening)
        agents, count = stage.game.num_agents, stage.envs.num_envs
        if not episodes.same_step:
            raise ValueError("training with several players needs the autoreset_mode SAME_STEP")
        self.most_steps = (config.rollout_steps + 1) * (agents if stage.game.takes_turns else 1)
        self.teams = _team_of_each_row(stage) if config.team_reward else None
        past = opposing_rows(stage, config.league) if config.league else np.zeros(count, bool)

        self.sides: list[Side] = []
        self.learning: dict[str, Learning] = {}
        self.learns, opposing = np.zeros(count, bool), {}
        for part in cast(run, stage.envs):
            rows = rows_of(part.seats, agents, count)
            if isinstance(part.player, str):
                self.sides.append(Scripted(stage, rows, part.player))
            elif part.name not in run.learners:
                self.sides.append(Networked(stage, rows, config, part.player))
            else:
                own, opposing[part.name] = rows[~past[rows]], rows[past[rows]]
                if not len(own):
                    raise ValueError(f"the league leaves {part.name} no row: raise num_envs")
                self.learning[part.name] = Learning(stage, own, config, part.player)
                self.learns[own] = True
        self.sides += self.learning.values()
        self.opponents = None
        if config.league:
            past &= np.isin(np.arange(count), np.hstack(list(opposing.values())))
            self.opponents = Opponents(run, stage, opposing, past)
            self.sides += self.opponents.sides
        self.totals: dict[str, Any] = defaultdict(float)

    def collect(self) -> float:
        """Plays until some row's column is full. Gives the share of the time that the game took."""
        stage, sides = self.stage, self.sides
        began, simulating = time.perf_counter(), 0.0
        for _ in range(self.most_steps):
            for side in sides:
                side.begin()
            for side in sides:
                side.finish()
            before = time.perf_counter()
            result = _, rewards, terminated, truncated, info = stage.step()
            simulating += time.perf_counter() - before
            stage.advance(result, self.totals, self.learns)
            if self.teams is not None:
                rewards = np.bincount(self.teams, rewards)[self.teams]
            ended = terminated | truncated if "final_info" in info else None
            for side in sides:
                side.stepped(rewards, result, ended)
            if self.opponents and ended is not None:
                self.opponents.episodes_ended(ended, info["final_info"])
            if any(side.full for side in self.learning.values()):
                break
        return simulating / (time.perf_counter() - began)


def _team_of_each_row(stage: Stage) -> np.ndarray:
    game = stage.game
    names, teams = np.unique(game.seat_teams(), return_inverse=True)
    if len(names) == game.num_agents:
        raise ValueError(
            f"team_reward needs teammates, and with num_agents={game.num_agents} each agent of "
            f"{game.title} plays for itself"
        )
    worlds = np.arange(stage.envs.num_envs // game.num_agents)
    return (teams + len(names) * worlds[:, None]).ravel()


class Rounds:
    """What ``Rollouts`` and ``Update`` are to a run with one player."""

    def __init__(self, run: Run, parts: list[Episodes], team: Team, ranks: Ranks) -> None:
        self.run, self.team, self.ranks, config = run, team, ranks, run.config
        for name in () if run.steps else run.learners.keys() & config.lineup.values():
            if Path(name, CHECKPOINT_NAME).exists():
                raise ValueError(f"{name} is also a run: write ./{name} for that, or another name")
        if config.league and not run.league.versions:
            self._advance_league()
        seed = config.seed, TRAINING_WORLDS, run.steps, ranks.rank
        rngs = map(np.random.default_rng, np.random.SeedSequence(seed).spawn(len(parts)))
        self.groups = [Group(run, *each) for each in zip(parts, rngs, strict=True)]
        self.records: dict[str, Record] = {}
        self.updates = {}
        for name, learner in run.learners.items():
            sides = [group.learning[name] for group in self.groups]
            starts = np.cumsum([0, *(len(side.rows) for side in sides)]).tolist()
            record = Record(config, learner, sides[0].example, starts[-1], sides[0].masked, ranks)
            for side, start in zip(sides, starts, strict=False):
                side.keep(record, start)
            self.records[name] = record
            pairs = (record, learner.optimizer), (record.central, learner.critic_optimizer)
            self.updates[name] = [
                updater(run, samples, optimizer, team, ranks)
                for samples, optimizer in pairs
                if samples and optimizer
            ]
        self.totals: dict[str, Any] = defaultdict(float)  # over episodes since the last report
        self.sums: dict[str, float] = defaultdict(float)  # of steps, reward and time since then
        #: The moves that the policies of all processes made in the last rollout.
        self.steps = 0

    def collect(self) -> None:
        clock, moves = CLOCKS[self.run.config.clock], 0
        began = clock()
        for record in self.records.values():
            record.begin_again()
            record.taught = self.run.steps < self.run.config.imitation
        for group in self.groups:
            if group.opponents:
                group.opponents.renew()
            for side in group.learning.values():
                for actor in filter(None, (side.actor, side.critic)):
                    actor.stale = True
        finish_all(self.run.policy.device)
        shares = self.team.map(Group.collect, self.groups)
        for group in self.groups:
            for name, total in group.totals.items():
                self.totals[name] += total
            group.totals.clear()
            for name, side in group.learning.items():
                self.sums["reward"] += side.reward
                self.sums[f"{name}/reward"] += side.reward
                self.sums[f"{name}/moves"] += side.moves
                moves += side.moves
                side.reward = side.moves = 0
        self.steps = max(int(self.ranks.sums(moves)[0]), 1)  # so that any budget runs out
        self.sums["simulation"] += (clock() - began) * sum(shares) / len(shares)

    def learn(self) -> dict[str, float]:
        """With several policies, a measure's name begins with its policy's."""
        measures = {}
        for name, (update, *central) in self.updates.items():
            own = update()
            for of_critic in (each() for each in central):
                own |= {key: of_critic[key] for key in of_critic.keys() & {"value_loss"}}
            measures["learning_rate"] = own.pop("learning_rate")
            if len(self.updates) > 1:
                moves = max(self.sums[f"{name}/moves"], 1)
                own["return_per_1000"] = 1000 * self.sums[f"{name}/reward"] / moves
                own = {f"{name}/{key}": value for key, value in own.items()}
            measures |= own
        if self.run.config.league:
            self._advance_league()
        return measures

    @torch.no_grad()
    def _advance_league(self) -> None:
        run = self.run
        policies = {name: learner.policy for name, learner in run.learners.items()}
        run.league.advance(run.config, run.steps, policies)
