"""Pong in slow and obvious Python, from the rules in docs/games/pong.md."""

from types import SimpleNamespace

from ocean_envs.core.rng import below, uniform
from tests.twins.base import TwinBase

FACE = 0.92
DEFAULTS = {
    "ball_speed": 0.04,
    "speed_up": 1.08,
    "ball_size": 0.08,
    "paddle_speed": 0.04,
    "paddle_height": 0.36,
    "bot_skill": 0.85,
    "point_reward": 1.0,
    "miss_reward": -1.0,
    "hit_reward": 0.0,
    "points_to_win": 5,
}
SHARED = ("ball_speed", "speed_up", "ball_size", "points_to_win")
SIDES = (-1, 1)


class Twin(TwinBase):
    def __init__(
        self,
        seed,
        num_agents=1,
        max_episode_steps=10_000,
        obs_type="state",
        frame_skip=None,
        frame_stack=4,
        resolution=84,
        **settings,
    ):
        self.pixels = obs_type == "pixels"
        self.frame_skip = frame_skip or (4 if self.pixels else 1)
        self.frame_stack, self.resolution = frame_stack, resolution
        self.settings = DEFAULTS | settings
        super().__init__(seed, num_agents, 2 - num_agents, max_episode_steps)

    def draw_params(self, seat, new_world):
        params = SimpleNamespace()
        for name, value in self.settings.items():
            kept = name in SHARED and not new_world
            setattr(params, name, getattr(self.params[0], name) if kept else self.draw(value))
        return params

    def reset_world(self):
        self.points = [0, 0]
        self.serve(below(self.rng, 2))
        self.stacks = [[] for _ in range(self.num_agents)]
        for _ in range(self.frame_stack):
            self.photograph()

    def spawn(self, seat):
        pass  # the two sides always start together here

    def serve(self, receiver):
        self.paddles = [0.0, 0.0]
        self.x, self.y = 0.0, uniform(self.rng, -0.5, 0.5)
        self.shoot(receiver, self.params[0].ball_speed, uniform(self.rng, -0.6, 0.6))

    def shoot(self, receiver, speed, slope):
        speed = min(speed, 0.5)
        self.vx, self.vy = SIDES[receiver] * speed, speed * slope
        self.goals = [0, 0]
        self.goals[receiver] = self.expected_place(self.params[receiver])

    def expected_place(self, params):
        wall = 1 - params.ball_size / 2
        landing = self.y + self.vy * self.time_to_face()
        while abs(landing) > wall:
            landing = (2 * wall if landing > 0 else -2 * wall) - landing
        error = 12 * (abs(self.vx) + abs(self.vy)) * uniform(self.rng, -1, 1)
        attack = 0.6 * params.paddle_height / 2 * (1 if self.vy < 0 else -1)
        return landing + params.bot_skill * attack + (1 - params.bot_skill) * error

    def step_world(self, actions):
        if self.num_agents == 1:
            actions = [actions[0], self.bot(1)]
        for _ in range(self.frame_skip):
            for seat, params in enumerate(self.params):
                limit = 1 - params.paddle_height / 2
                moved = self.paddles[seat] + (0, 1, -1)[actions[seat]] * params.paddle_speed
                self.paddles[seat] = min(max(moved, -limit), limit)
            loser = self.move_ball()
            if loser is not None:
                self.lose_point(loser)
                break
        self.photograph()

    def move_ball(self):
        """One frame. Returns the seat that missed, if one did."""
        radius = self.params[0].ball_size / 2
        if abs(self.x + self.vx) <= FACE - radius:
            return self.fly(1)
        seat, time = int(self.vx > 0), self.time_to_face()
        params = self.params[seat]
        self.fly(time)
        offset = (self.y - self.paddles[seat]) / (params.paddle_height / 2 + radius)
        if abs(offset) > 1:
            return seat
        self.agents[seat].reward += params.hit_reward
        self.shoot(1 - seat, abs(self.vx) * params.speed_up, offset)
        return self.fly(1 - time)

    def time_to_face(self):
        side = 1 if self.vx > 0 else -1
        return (FACE - self.params[0].ball_size / 2 - side * self.x) / abs(self.vx)

    def fly(self, time):
        wall = 1 - self.params[0].ball_size / 2
        self.x += self.vx * time
        self.y += self.vy * time
        if self.y > wall:
            self.y, self.vy = 2 * wall - self.y, -self.vy
        elif self.y < -wall:
            self.y, self.vy = -2 * wall - self.y, -self.vy

    def lose_point(self, loser):
        winner = 1 - loser
        self.points[winner] += 1
        self.agents[winner].reward += self.params[winner].point_reward
        self.agents[loser].reward += self.params[loser].miss_reward
        for seat, agent in enumerate(self.agents):
            agent.score = self.points[seat] - self.points[1 - seat]
            agent.terminated = max(self.points) == self.params[0].points_to_win
        self.serve(loser)

    def bot(self, seat):
        gap = self.goals[seat] - self.paddles[seat]
        if abs(gap) <= self.params[seat].paddle_speed * self.frame_skip / 2:
            return 0
        return 1 if gap > 0 else 2

    def photograph(self):
        if self.pixels:
            for seat, stack in enumerate(self.stacks):
                stack.append(self.image(seat))
                del stack[: -self.frame_stack]

    def image(self, seat):
        image = [[0] * self.resolution for _ in range(self.resolution)]

        def paint(left, right, middle, half_height, shade):
            for row in self.pixels_between(-middle - half_height, -middle + half_height):
                for column in self.pixels_between(left, right):
                    image[row][column] = shade

        paint(-1, -FACE, self.paddles[seat], self.params[seat].paddle_height / 2, 192)
        paint(FACE, 1, self.paddles[1 - seat], self.params[1 - seat].paddle_height / 2, 128)
        x, radius = -SIDES[seat] * self.x, self.params[0].ball_size / 2
        paint(x - radius, x + radius, self.y, radius, 255)
        return image

    def pixels_between(self, low, high):
        """Those whose centres lie between two places or, with none, the next one."""
        low, high = ((place + 1) * self.resolution / 2 for place in (low, high))
        after = [pixel for pixel in range(self.resolution) if pixel + 0.5 > low]
        inside = [pixel for pixel in after if pixel + 0.5 <= high]
        return inside or after[:1] or [self.resolution - 1]

    def observe(self, seat):
        if self.pixels:
            return list(self.stacks[seat])
        flip, target = -SIDES[seat], self.params[0].points_to_win
        return [
            *(flip * self.x, self.y, flip * self.vx * 10, self.vy * 10),
            *(self.paddles[seat], self.paddles[1 - seat]),
            *(self.points[seat] / target, self.points[1 - seat] / target),
        ]
