from tests.twins.classic import RandomPlay, original


class Twin(RandomPlay):
    def __init__(self, seed, num_agents, board_size=9):
        super().__init__(original("go", board_size=board_size), seed)
