from tests.twins.classic import RandomPlay, original


class Twin(RandomPlay):
    def __init__(self, seed, num_agents):
        super().__init__(original("connect_four"), seed)
