"""OpenSpiel's Hanabi, which is dealt our deck."""

import random
import time

import numpy as np

from ocean_envs.games.hanabi.ids import IDS

TOLERANCE = 0
FULL, *_, SMALL = IDS
CASES = [(id, {}, 12 if id == SMALL else 3) for id in IDS]
CASES += [(SMALL, {"colors": 1, "ranks": 3, "max_life_tokens": 3}, 12)]
STARTS = [(FULL, {})]
RARE = ("perfect", "last life", "deck ran out", "token for a five", "no tokens", "all tokens")


def features(envs):
    return envs.state()[:, 125:]


class Twin:
    legal_only = True

    def __init__(self, game_id, arguments):
        import pyspiel

        given = {k.removeprefix("num_"): v for k, v in (IDS[game_id] | arguments).items()}
        self.game = pyspiel.load_game("hanabi", given)
        self.ranks, self.players = given.get("ranks", 5), range(self.game.num_players())

    def reset(self, seed):
        self.state, self.deck, self.random = (
            self.game.new_initial_state(),
            None,
            random.Random(seed),
        )
        return self.results()

    def features(self, seed):
        return self.reset(seed)["obs"][0]

    def follow(self, envs):
        self.state = self.game.new_initial_state()
        cards = envs.arrays["state"]["deck"][0, : int(2 * self.game.max_utility())]
        self.deck = (cards["color"] * self.ranks + cards["rank"]).tolist()
        return self.results()

    def deal(self):
        while self.state.is_chance_node():
            cards, odds = zip(*self.state.chance_outcomes(), strict=True)
            self.state.apply_action(
                self.deck.pop() if self.deck else self.random.choices(cards, odds)[0]
            )

    def play(self, actions):
        score = self.state.returns()[0]
        self.state.apply_action(int(actions[self.state.current_player()]))
        return self.results() | {"rewards": self.state.returns()[0] - score}

    def step(self, actions, envs, before, counts):
        results, state = self.play(actions), envs.arrays["state"][0]
        happened = {
            "perfect": self.state.returns()[0] == self.game.max_utility(),
            "last life": results["rewards"] < 0,
            "deck ran out": state["last_turns"] == 0,
            "token for a five": state["last"]["scored"] and state["last"]["won_token"],
            "no tokens": state["tokens"] == 0,
            "all tokens": state["tokens"] == envs.game.config.max_information_tokens,
        }
        counts.update(name for name, flag in happened.items() if flag)
        return results

    def results(self):
        self.deal()
        state = self.state
        results = {"obs": np.int8([state.observation_tensor(player) for player in self.players])}
        if not state.is_terminal():
            results["mask"] = np.zeros((len(self.players), self.game.num_distinct_actions()), bool)
            results["mask"][state.current_player(), state.legal_actions()] = True
        return results | {"terminated": state.is_terminal()}

    def rate(self, seconds):
        """Random moves in a second, each with its player's observation and legal moves."""
        self.reset(0)
        count, started = 0, time.process_time()
        while time.process_time() - started < seconds:
            self.state = state = self.game.new_initial_state()
            while self.deal() or not state.is_terminal():
                state.observation_tensor()
                state.apply_action(self.random.choice(state.legal_actions()))
                count += 1
        return count / (time.process_time() - started)
