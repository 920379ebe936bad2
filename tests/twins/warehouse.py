"""The `rware` package as Warehouse's twin.

It runs its own `step`. Two things are taken from Ocean's world, and only among what the original
allows: which shelf is requested next, and the order of a Python set where that breaks a tie.
"""

from collections import Counter
from types import SimpleNamespace
from unittest import mock

import networkx as nx
import numpy as np
from rware import warehouse as original

from ocean_envs.games.warehouse.rules import Action, Shelf

FACINGS = [original.Direction[name] for name in ("UP", "RIGHT", "DOWN", "LEFT")]


def make_original(config):
    arguments = {name: value for name, value in vars(config).items() if "observation" not in name}
    arguments["reward_type"] = original.RewardType[config.reward_type.upper()]
    return original.Warehouse(msg_bits=0, **arguments)


def cells_where(mask):
    return {(x, y) for y, x in np.argwhere(mask).tolist()}


def line_length(graph, cell):
    return max((1 + line_length(graph, behind) for behind in graph.pred[cell]), default=0)


class Twin:
    """Follows the one world of `envs`, and counts the rules that the original applies."""

    def __init__(self, envs, counts=None):
        self.envs, self.game = envs, envs.game
        self.counts = Counter() if counts is None else counts
        self.env = make_original(self.game.config)
        self.env.reset(seed=0)
        self.env.np_random = SimpleNamespace(choice=self._next_request)
        self._graphs = SimpleNamespace(
            DiGraph=nx.DiGraph,
            NetworkXNoCycle=nx.NetworkXNoCycle,
            weakly_connected_components=self._components,
            algorithms=SimpleNamespace(find_cycle=self._cycle, dag_longest_path=self._longest_path),
        )

    def places(self):
        x, y = self.game.place_of(self.envs.arrays["robots"]["cell"][0])
        return list(zip(x.tolist(), y.tolist(), strict=True))

    def take_state(self):
        """Puts the original into the state of Ocean's world. Returns its observations."""
        env, arrays = self.env, self.envs.arrays
        codes = self.game.shelves(arrays, 0)
        shelves = dict(zip(sorted(cells_where(codes)), env.shelfs, strict=True))
        for place, shelf in shelves.items():
            shelf.x, shelf.y = place
        env.request_queue = [shelves[at] for at in sorted(cells_where(codes == Shelf.REQUESTED))]
        for agent, place, robot in zip(env.agents, self.places(), arrays["robots"][0], strict=True):
            (agent.x, agent.y), agent.dir = place, FACINGS[robot["facing"]]
            agent.carrying_shelf = shelves[place] if robot["loaded"] else None
            agent.has_delivered = bool(robot["delivered"])
        env._cur_steps, env._cur_inactive_steps = arrays["clocks"][0].tolist()
        env._recalc_grid()
        return np.stack([env._make_obs(agent) for agent in env.agents])

    def step(self, actions):
        """Steps both, and compares all that they give and hold. Returns whether they ended."""
        env, arrays, starts = self.env, self.envs.arrays, self.places()
        score = arrays["agents"]["score"][0, 0]
        observations, rewards, terminated, truncated, _ = self.envs.step(actions)
        self._deliveries, self._goal = arrays["agents"]["score"][0, 0] - score, -1
        self._left = {old for old, new in zip(starts, self.places(), strict=True) if old != new}
        self._count_actions(actions)
        with mock.patch.object(original, "nx", self._graphs):
            seen, earned, done, cut, _ = env.step(list(actions))

        assert self.places() == [(agent.x, agent.y) for agent in env.agents]
        assert self._deliveries == 0
        codes = self.game.shelves(arrays, 0)
        assert np.array_equal(codes != Shelf.NO_SHELF, env.grid[1] > 0)
        assert cells_where(codes == Shelf.REQUESTED) == {(s.x, s.y) for s in env.request_queue}
        assert observations.dtype == seen[0].dtype
        assert np.array_equal(observations, seen)
        assert rewards.tolist() == earned
        assert set(terminated.tolist()) == {done}
        assert set(truncated.tolist()) == {cut}
        self.counts["steps"] += 1
        if done:
            self.counts["episodes"] += 1
            self.counts["ended by inactivity"] += env._cur_steps != env.max_steps
        return done

    def _count_actions(self, actions):
        env = self.env
        for agent, action in zip(env.agents, actions, strict=True):
            if action == Action.TOGGLE_LOAD and not agent.carrying_shelf:
                self.counts["lifts"] += bool(env.grid[1, agent.y, agent.x])
            elif action == Action.TOGGLE_LOAD and env.highways[agent.y, agent.x]:
                self.counts["drops refused"] += 1
            elif action == Action.TOGGLE_LOAD:
                self.counts["second stages" if agent.has_delivered else "drops"] += 1
            elif action == Action.FORWARD:
                agent.req_action = original.Action.FORWARD
                x, y = agent.req_location(env.grid_size)
                if (x, y) == (agent.x, agent.y):
                    self.counts["walls"] += 1
                elif agent.carrying_shelf and env.grid[1, y, x] and not self._loaded((x, y)):
                    self.counts["stopped by a shelf"] += 1

    def _loaded(self, cell):
        number = self.env.grid[0, cell[1], cell[0]]
        return bool(number and self.env.agents[number - 1].carrying_shelf)

    def _next_request(self, candidates):
        """One of the original's candidates that Ocean requested too."""
        env = self.env
        on_goals = {(shelf.x, shelf.y): shelf for shelf in env.shelfs}
        on_goals = [on_goals.get(goal) for goal in env.goals]
        due = [i for i, s in enumerate(on_goals) if i > self._goal and s in env.request_queue]
        self.counts["deliveries"] += 1
        self.counts["second deliveries in a step"] += self._goal >= 0
        self._goal, self._deliveries = due[0], self._deliveries - 1
        if self._deliveries >= len(due):  # what Ocean requested was delivered at once
            self.counts["requests met at once"] += 1
            return next(shelf for shelf in on_goals[self._goal + 1 :] if shelf in candidates)
        codes = self.game.shelves(self.envs.arrays, 0)
        return next(shelf for shelf in candidates if codes[shelf.y, shelf.x] == Shelf.REQUESTED)

    def _components(self, graph):
        self._cells_in_use = len(graph)
        return nx.weakly_connected_components(graph)

    def _cycle(self, graph):
        cycle = nx.find_cycle(graph)
        waiting = len(graph) > len(cycle)
        if len(cycle) == 1:
            self.counts["stopped by a robot"] += waiting
        elif len(cycle) == 2:
            self.counts["swaps"] += 1
            self.counts["swaps with a queue"] += waiting
        else:
            self.counts["rings"] += 1
            self.counts["rings of six or more"] += len(cycle) >= 6
            self.counts["rings with a queue"] += waiting
            self.counts["rings with loads"] += any(self._loaded(cell) for cell, _ in cycle)
        return cycle

    def _longest_path(self, graph):
        path = nx.dag_longest_path(graph)
        self.counts["chains"] += len(path) > 2
        self.counts["chains of four or more"] += len(path) > 4
        self.counts["chains of loads"] += sum(map(self._loaded, path)) > 1
        tied = False
        for cell in path:
            rivals = sorted(graph.pred[cell], key=lambda at: self.env.grid[0, at[1], at[0]])
            lengths = [line_length(graph, rival) for rival in rivals]
            if len(rivals) > 1 and lengths.count(max(lengths)) == 1:
                self.counts["won by the longer line"] += 1
            elif len(rivals) > 1:
                tied = True
                self.counts["ties of three or four"] += lengths.count(max(lengths)) > 2
                self.counts["ties within a line"] += cell != path[-1]
                if not self._in_set_order(graph):
                    lowest = rivals[lengths.index(max(lengths))]
                    self.counts["ties by seat"] += 1
                    self.counts["ties by a follower's seat"] += lowest not in path
        if not (tied and self._in_set_order(graph)):
            return path
        # The same graph, as if the set had listed first the cells that Ocean's robots left.
        reordered = nx.DiGraph()
        reordered.add_edges_from(sorted(graph.edges, key=lambda edge: edge[0] not in self._left))
        steered = nx.dag_longest_path(reordered)
        self.counts["ties by lot"] += 1
        self.counts["lots that the original drew otherwise"] += steered != path
        return steered

    def _in_set_order(self, graph):
        """NetworkX lists a subgraph by its own set of nodes if that has under half of them all."""
        return 2 * len(graph) < self._cells_in_use
