"""The episode loop of the core for one world, in slow and obvious Python.

A game's twin subclasses `TwinBase` and writes the same hooks as its rules do.
"""

from types import SimpleNamespace

from ocean_envs.core.rng import below, scramble, uniform


class TwinBase:
    """One world under NEXT_STEP autoreset."""

    def __init__(self, seed, num_agents=1, num_bots=0, max_episode_steps=-1):
        self.rng = [scramble(seed)]
        self.num_agents = num_agents
        self.seats = range(num_agents + num_bots)
        self.max_episode_steps = max_episode_steps
        self.agents = [None for _ in self.seats]
        self.params = [None for _ in self.seats]
        self.restart()

    def draw_params(self, seat, new_world):
        """This episode's parameters. Draw ranges in the order of the game's `Params` struct."""

    def draw(self, value):
        """A number as it is, or a draw from a (low, high) range."""
        if not isinstance(value, tuple):
            return value
        low, high = value
        if low == high:
            return low
        if isinstance(low, int):
            return low + below(self.rng, high - low + 1)
        return uniform(self.rng, low, high)

    def remove(self, seat):
        pass

    def observations(self):
        return [self.observe(seat) for seat in range(self.num_agents)]

    def step(self, actions):
        """Takes one action for each learner. A game with bots has them choose in `step_world`."""
        learners = range(self.num_agents)
        rewards = [0.0 for _ in learners]
        terminated, truncated = [False for _ in learners], [False for _ in learners]
        queue = [seat for seat in learners if not self.agents[seat].playing]
        if len(queue) == self.num_agents:
            self.restart()
            return self.observations(), rewards, terminated, truncated

        for seat in queue:
            self.remove(seat)
        for agent in self.agents:
            agent.reward = 0.0
        self.step_world(actions)

        for seat, agent in enumerate(self.agents):
            if not agent.playing:
                continue
            agent.steps += 1
            if seat in learners:
                rewards[seat], terminated[seat] = agent.reward, agent.terminated
                truncated[seat] = agent.steps == self.max_episode_steps
                agent.playing = not (terminated[seat] or truncated[seat])
            elif agent.terminated:
                queue.append(seat)

        if not all(a or b for a, b in zip(terminated, truncated, strict=True)):
            for seat in queue:
                if seat not in learners:
                    self.agents[seat].playing = False
                    self.remove(seat)
                self.params[seat] = self.draw_params(seat, False)
            self.spawn_in_random_order(queue)
        return self.observations(), rewards, terminated, truncated

    def restart(self):
        for seat in self.seats:
            self.agents[seat] = new_agent(playing=False)
            self.params[seat] = self.draw_params(seat, seat == 0)
        self.reset_world()
        self.spawn_in_random_order(list(self.seats))

    def spawn_in_random_order(self, queue):
        for i in range(len(queue) - 1, 0, -1):
            other = below(self.rng, i + 1)
            queue[i], queue[other] = queue[other], queue[i]
        for seat in queue:
            self.agents[seat] = new_agent(playing=True)
            self.spawn(seat)


def new_agent(playing):
    return SimpleNamespace(playing=playing, terminated=False, reward=0.0, score=0.0, steps=0)
