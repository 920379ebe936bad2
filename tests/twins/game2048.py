"""2048 in slow and obvious Python. The board holds face values, and 0 for an empty cell."""

from types import SimpleNamespace

from ocean_envs.core.rng import below, chance
from tests.twins.base import TwinBase

ROWS = [[4 * y + x for x in range(4)] for y in range(4)]
COLUMNS = [[4 * y + x for y in range(4)] for x in range(4)]
# For up, right, down and left: each line's cells, from the edge that its tiles slide to.
LINES = [COLUMNS, [row[::-1] for row in ROWS], [column[::-1] for column in COLUMNS], ROWS]


def moved(board, direction):
    """The board after a slide, and the points scored."""
    after, points = [0] * 16, 0
    for cells in LINES[direction]:
        waiting = [board[cell] for cell in cells if board[cell]]
        for cell in cells:
            if len(waiting) > 1 and waiting[0] == waiting[1]:
                after[cell] = waiting.pop(0) + waiting.pop(0)
                points += after[cell]
            elif waiting:
                after[cell] = waiting.pop(0)
    return after, points


def exponents(board):
    return [value.bit_length() - 1 if value else 0 for value in board]


class Twin(TwinBase):
    def __init__(
        self,
        seed,
        num_agents=1,
        max_episode_steps=-1,
        obs_type="flat",
        point_reward=1.0,
        move_reward=0.0,
        illegal_reward=0.0,
        four_chance=0.1,
        max_illegal_moves=100,
    ):
        self.point_reward, self.move_reward = point_reward, move_reward
        self.illegal_reward, self.max_illegal_moves = illegal_reward, max_illegal_moves
        self.four_chance, self.obs_type = four_chance, obs_type
        super().__init__(seed, num_agents, 0, max_episode_steps)

    def draw_params(self, seat, new_world):
        return SimpleNamespace(four_chance=self.draw(self.four_chance))

    def reset_world(self):
        self.board = [0] * 16
        self.illegal_moves = 0

    def spawn(self, seat):
        self.add_tile()
        self.add_tile()

    def add_tile(self):
        empty = [cell for cell in range(16) if not self.board[cell]]
        cell = empty[below(self.rng, len(empty))]
        self.board[cell] = 4 if chance(self.rng, self.params[0].four_chance) else 2

    def legal_actions(self):
        return [moved(self.board, direction)[0] != self.board for direction in range(4)]

    def step_world(self, actions):
        agent = self.agents[0]
        after, points = moved(self.board, actions[0])
        if after == self.board:
            agent.reward = self.illegal_reward
            self.illegal_moves += 1
        else:
            agent.reward = self.move_reward + points * self.point_reward
            agent.score += points
            self.board, self.illegal_moves = after, 0
            self.add_tile()
        stuck = not any(self.legal_actions())
        agent.terminated = stuck or self.illegal_moves == self.max_illegal_moves

    def observe(self, seat):
        if self.obs_type != "afterstates":
            return exponents(self.board)
        boards = [moved(self.board, direction)[0] for direction in range(4)]
        return [exponents(each) if each != self.board else [0] * 16 for each in boards]
