"""Playing a match: seats, judging, repeats, limits, runs and the command."""

import json
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from gymnasium import spaces
from PIL import Image

import ocean_envs
from ocean_envs import registry, training
from ocean_envs.adapters.rows import Rows
from ocean_envs.commands import match_text
from ocean_envs.core.batch import Batch
from ocean_envs.core.config import Config, arg
from ocean_envs.core.game import Game
from ocean_envs.evaluation import contestants, cross_table, pairs
from ocean_envs.evaluation.envs import make_envs, seats
from ocean_envs.evaluation.matches import match, play_pair
from ocean_envs.training.runs.run import save
from tests import kinds
from tests.command_line import ocean
from tests.support import GAME_IDS

pytestmark = pytest.mark.usefixtures("surroundings")
AUCTION = "Test/Auction-v0"


@dataclass(frozen=True)
class AuctionConfig(Config):
    teams: str = arg("01", "a digit for each seat")
    bonus: int = arg(0, "for seat 0")
    uneven: bool = arg(False, "whether the game calls its teams uneven")
    endless: bool = arg(False, "whether episodes go on")


class AuctionRules(Batch):
    """A seat scores what it bids, and its episode lasts a step longer than the seat before it."""

    def allocate(self, game):
        self.config = game.config

    def spawn(self, world, seat):
        pass

    def step_world(self, world):
        for seat, agent in enumerate(self.agents[world]):
            agent.score = self.actions[world, seat] + self.config.bonus * (seat == 0)
            agent.terminated = agent.steps >= seat and not self.config.endless

    def observe(self, world, seat, out):
        out[...] = seat


class Auction(Game):
    rules, config_class, max_seats = AuctionRules, AuctionConfig, 8
    observation_space, action_space = spaces.Discrete(8), spaces.Discrete(10)

    def setup(self):
        self.uneven_teams = self.config.uneven

    @classmethod
    def natural_agents(cls, config):
        return len(config.teams)

    def seat_teams(self):
        return [int(team) for team in self.config.teams]


ocean_envs.register(AUCTION, Auction, max_episode_steps=-1)


def bidding(*by_seat):
    return lambda obs, info, first: np.array(by_seat)[obs]


def leftmost(obs, info, first):
    return info["action_mask"].argmax(1)


def rightmost(obs, info, first):
    return 6 - info["action_mask"][:, ::-1].argmax(1)


def counts(pairing):
    return pairing.wins, pairing.draws, pairing.losses


def untrained(game, folder=None, **arguments):
    config = training.make_config(game, env_args=arguments, hidden=(8,), device="cpu")
    rows = seats(config.env_args)
    with closing(make_envs(config.env_id, rows, config.env_args)) as envs:
        run = training.Run(config, envs)
    if folder:
        Path(folder).mkdir()
        save(run, Path(folder, "checkpoint.pt"))
    return run


# ---- Judging


@pytest.mark.parametrize(
    ("arguments", "one", "other", "expected", "merits"),
    [
        ({}, (5, 5), (3, 3), (2, 0, 0), (5, 3)),
        ({}, (4, 4), (4, 4), (0, 2, 0), (4, 4)),
        ({"bonus": 6}, (5, 5), (3, 3), (1, 0, 1), (8, 6)),
        ({"bonus": 6, "uneven": True}, (5, 5), (3, 3), (1, 0, 0), (16, 12)),
        ({"bonus": 6, "uneven": True}, (1, 7), (5, 3), (0, 1, 0), (14, 14)),
        # Means count, not sums: 3 beats 2 + 2.
        ({"teams": "001"}, (2, 2, 2), (3, 3, 3), (0, 0, 2), (2, 3)),
        # A crowd alternates: seats 0 and 2 against 1 and 3.
        ({"teams": "0123"}, (9, 0, 9, 0), (1, 1, 1, 1), (1, 0, 1), (4.5, 1)),
        ({"teams": "7733"}, (9, 0, 9, 0), (1, 1, 1, 1), (2, 0, 0), (4.5, 1)),
    ],
)
def test_worked_examples(arguments, one, other, expected, merits):
    result = play_pair(AUCTION, arguments, bidding(*one), bidding(*other), starts=3, seed=0)
    assert (counts(result), result.merits) == (expected, merits)
    assert (result.repeats, result.cut_off) == (2 * result.games, 0)
    turned = play_pair(AUCTION, arguments, bidding(*other), bidding(*one), starts=3, seed=0)
    assert counts(turned) == expected[::-1]


def test_only_the_first_episode_of_a_row_counts():
    bids = iter([2, 9])  # in the second step seat 0 is in its second episode, and seat 1 ends

    def rising(obs, info, first):
        return np.full(len(first), next(bids))

    result = play_pair(AUCTION, {}, rising, bidding(5, 5), starts=1, seed=0)
    assert result.outcomes.tolist() == [0, 1] and result.merits == (5.5, 5)


def test_the_game_says_what_winning_is(monkeypatch):
    monkeypatch.setattr(Auction, "merit", lambda self, totals: -totals["score"])
    assert counts(play_pair(AUCTION, {}, bidding(5, 5), bidding(3, 3), starts=1)) == (0, 0, 2)
    monkeypatch.setattr(Auction, "merit", lambda self, totals: 1.0)
    with pytest.raises(ValueError, match="a finite number for each report"):
        play_pair(AUCTION, {}, "random", "random", starts=1)


def test_a_game_with_no_end_is_cut_off_and_says_so(monkeypatch):
    monkeypatch.setattr(pairs, "STEP_LIMIT", 20)
    results = match(AUCTION, [bidding(5, 5), bidding(3, 3)], starts=1, endless=True)
    assert (results["pairs"][0]["wins"], results["pairs"][0]["cut_off"]) == (2, 2)
    assert "2 of 2 games were cut off by the time limit (20 steps)" in str(
        match_text.notes(results)
    )


def test_a_game_that_keeps_no_score_is_won_by_its_rewards(monkeypatch):
    monkeypatch.setattr(registry.find("pong").load(), "merit", lambda _, each: 0 * each["score"])
    assert play_pair("pong", {}, "bot", "random", starts=3).score == 1
    monkeypatch.setattr(Auction, "merit", lambda _, each: 0 * each["score"])
    assert match(AUCTION, ["random"] * 2, starts=2, teams="00")["measure"] == "episode_return"


# ---- Cross-play


@pytest.mark.parametrize(
    ("teams", "matrix"),
    [("00", [[1.5, 3], [3, 4.5]]), ("000", [[2, 4], [3, 5]]), ("0000", [[2.5, 4], [4, 5.5]])],
)
def test_the_row_takes_the_first_half_of_a_team(teams, matrix):
    players = {"low": bidding(1, 2, 3, 4), "high": bidding(4, 5, 6, 7)}
    results = match(AUCTION, players, starts=3, teams=teams)
    assert results["cooperative"] and results["measure"] == "score"
    assert [pair["mean"] for pair in results["pairs"]] == np.ravel(matrix).tolist()
    assert results["pairs"][1]["players"] == ["low", "high"]
    low, mixed = results["players"][0], (matrix[0][1] + matrix[1][0]) / 2
    assert (low["cross_play"]["mean"], low["gap"]["mean"]) == (mixed, matrix[0][0] - mixed)
    with pytest.raises(ValueError, match="on one team"):
        play_pair(AUCTION, {"teams": teams}, "random", "random")


def test_intervals_of_cross_play_cover_the_true_mean():
    cells = [
        pair["interval"]
        for seed in range(50)
        for pair in match(AUCTION, ["random"] * 2, starts=5, seed=seed, teams="00")["pairs"][:2]
    ]
    assert 0.88 <= np.mean([low <= 4.5 <= high for low, high in cells]) < 1


def test_the_command_shows_cross_play_by_role(capsys):
    line = "match simple_speaker_listener bot random --starts 40 --json out.json --picture out.svg"
    assert ocean(line) == 0
    printed, results = capsys.readouterr().out, json.loads(Path("out.json").read_text())
    assert results["seats"] == [["speaker_0"], ["listener_0"]]
    both, deaf, mute, _ = results["pairs"]
    assert both["interval"][0] > mute["interval"][1] and mute["interval"][0] > deaf["interval"][1]
    means = [f"{pair['mean']:.2f}" for pair in (both, deaf)]
    assert printed.splitlines()[1].split()[1::3] == means
    assert {*means} <= {*ElementTree.parse("out.svg").getroot().itertext()}
    assert ocean("match simple_spread bot random --starts 1 --picture out.svg") == 0


# ---- Every game


@pytest.mark.parametrize("game_id", [*GAME_IDS, *kinds.IDS])
def test_every_game_is_played_or_refused(game_id):
    game = contestants.seated_game(registry.find(game_id), {})
    quick = {"max_episode_steps": 8}
    if game.num_agents == 1:
        with pytest.raises(ValueError, match="`ocean evaluate`"):
            match(game_id, ["bot", "random"])
        return
    if len(set(game.seat_teams())) == 1:
        results = match(game_id, ["random", "random"], starts=2, **quick)
        assert [pair["games"] for pair in results["pairs"]] == [2] * 4
        return
    with closing(contestants.open_worlds(registry.find(game_id), {}, 1)) as envs:
        config = training.Config(game_id, hidden=(8,), device="cpu")
        run, has_bot = training.Run(config, envs), envs.unwrapped.has_bot
    for one in [run, "bot"][: 1 + has_bot]:
        result = play_pair(game_id, quick, one, "random", starts=2, seed=0, opening=1)
        assert result.games + result.repeats == (2 if game.uneven_teams else 4)
        assert sum(counts(result)) == result.games > 0


@pytest.mark.parametrize("game", ["connectfour", "pong", "tag", "snake"])
def test_the_bot_beats_random_play(game):
    assert play_pair(game, {}, "random", "bot", starts=10, seed=0).score <= 0.1


@pytest.mark.parametrize("actions", ["parts", "controls"])
def test_roles_with_padded_actions_share_their_score(actions):
    result = play_pair(kinds.SIGNAL, {"actions": actions}, "bot", "random", starts=3, seed=0)
    assert counts(result) == (0, 6, 0)


# ---- Repeats, openings and seeds


def test_deterministic_players_give_two_games_and_no_verdict():
    results = match("connectfour", [leftmost, rightmost], starts=500, opening=0)
    (pair,), (best, _) = results["pairs"], results["players"]
    assert (pair["wins"], pair["losses"], pair["repeats"]) == (1, 1, 998)
    assert best["lead_interval"][0] < -200 and best["lead_interval"][1] > 200
    assert "Dropped 998 of 1,000 games" in str(match_text.notes(results))


def test_what_a_waiting_row_says_makes_no_new_game():
    rng = np.random.default_rng(0)

    def mumbling(obs, info, first):
        return np.where(info["acting"], leftmost(obs, info, first), rng.integers(7, size=len(obs)))

    assert play_pair("connectfour", {}, mumbling, rightmost, starts=20, opening=0).games == 2


def test_each_opening_is_one_game_in_each_seating():
    assert play_pair("connectfour", {}, leftmost, rightmost, starts=100, opening=1).games == 14
    # Three moves reach 238 positions, by 343 ways.
    assert play_pair("connectfour", {}, leftmost, rightmost, starts=4000, opening=3).games == 476


@pytest.mark.parametrize("game", ["connectfour", "snake", "tag"])
def test_a_player_is_level_with_itself_and_sees_each_step_once(game):
    seen = []

    def steady(obs, info, first):
        seen.append((obs, first))
        return leftmost(obs, info, first) if "action_mask" in info else np.ones(len(obs), int)

    result = play_pair(game, {"max_episode_steps": 30}, steady, steady, starts=8, seed=3)
    assert result.score == 0.5 and result.games >= 8
    assert seen[0][1].all() and not seen[1][1].all()
    assert all(np.array_equal(*np.split(obs, 2)) for obs, _ in seen)


def test_games_that_end_in_the_opening_do_not_count():
    result = play_pair("connectfour", {}, "bot", "random", starts=20, seed=0, opening=20)
    assert 0 < result.ended_in_opening == 40 - result.games
    with pytest.raises(ValueError, match="every game ended within its opening"):
        play_pair("connectfour", {}, "bot", "random", starts=2, opening=42)


def test_a_seed_gives_the_same_games_and_leaves_global_randomness_alone():
    policy = training.load_policy(untrained("connectfour"), greedy=False)

    def outcomes(seed):
        torch.rand(1)
        before = torch.get_rng_state(), np.random.get_state()[1:3]
        result = play_pair("connectfour", {}, policy, "random", starts=20, seed=seed)
        assert torch.equal(before[0], torch.get_rng_state())
        np.testing.assert_equal(before[1], np.random.get_state()[1:3])
        return result.outcomes.tolist()

    assert outcomes(1) == outcomes(1) != outcomes(2)


# ---- Runs


def test_a_run_brings_its_board_but_not_its_rules_or_its_bot():
    run = untrained("go", board_size=5, komi=0.5, bot_playouts=0)
    results = match("go", {"mine": run, "chance": "random"}, starts=2, greedy=True)
    assert (results["arguments"], results["anchor"]) == ({"board_size": 5}, "chance")
    players = {player["name"]: player for player in results["players"]}
    assert players["chance"]["rating"] == 0 and players["mine"]["greedy"] is True
    assert "mine was trained with komi=0.5, unlike this match." in match_text.notes(results)


@pytest.mark.parametrize(
    ("game", "trained", "brought"),
    [
        ("drone", {"num_agents": 1}, {"num_neighbours": 0}),  # its default follows the seats
        ("tag", {"learners": "prey", "num_agents": 1, "continuous": True}, {"continuous": True}),
        ("snake", {"num_agents": 2, "vision": 2, "width": 9}, {"vision": 2}),
        ("connectfour", {"flatten": True}, {"flatten": True}),
    ],
)
def test_runs_play_in_the_spaces_that_they_learned_in(game, trained, brought):
    policy = training.load_policy(untrained(game, **trained))
    assert contestants.arguments_for(registry.find(game), ["bot", policy], {}) == brought
    assert play_pair(game, brought | {"max_episode_steps": 6}, policy, "bot", starts=1).games


def test_a_misfit_is_refused_by_name_before_any_game():
    class Fussy:
        def attach(self, envs):
            raise ValueError("it has no policy for yellow")

        def __call__(self, obs, info, first):
            raise AssertionError("it was asked to play")

    played = []
    with pytest.raises(ValueError, match=r"Fussy does not fit .*Four: it has no policy for yellow"):
        match("connectfour", ["bot", "random", Fussy()], on_pair=played.append)
    assert played == []


@pytest.mark.parametrize(
    ("players", "keywords", "error", "complaint"),
    [
        ("random", {}, TypeError, "must be a list"),
        (["random"], {}, ValueError, "two players or more"),
        ({1: "random", 2: "random"}, {}, TypeError, "names must be text"),
        (["random", 7], {}, TypeError, "A player is"),
        (["random", "bot"], {}, ValueError, "Auction has no bot"),
        (["random"] * 2, {"greedy": True}, ValueError, "for a trained run"),
        (["random"] * 2, {"teams": "0"}, ValueError, "one seat"),
        (["random"] * 2, {"bonsu": 1}, TypeError, "Did you mean 'bonus'"),
        (["random"] * 2, {"starts": 2.5}, TypeError, "starts must be"),
        (["random"] * 2, {"seed": None}, TypeError, "seed must be"),
        ({"a": "random", "b": bidding(10, 10)}, {}, ValueError, "player b: .* from 0 to 9"),
        ({"a": "random", "b": bidding(0.5, 1)}, {}, TypeError, "player b: .* integers"),
        ({"a": "random", "b": lambda *_: 1}, {}, ValueError, "player b: .* shape"),
    ],
)
def test_bad_input_is_refused(players, keywords, error, complaint):
    with pytest.raises(error, match=complaint):
        match(AUCTION, players, **keywords)


# ---- The command


def test_the_command_prints_and_writes_the_same_results(capsys):
    name = r"[red]$\frac{a$ <b>"
    untrained("connectfour", name)
    line = f"match connectfour '{name}' bot random --starts 10 --bot-depth 2 --no-greedy --seed 4"
    assert ocean(f"{line} --json out.json --picture out.svg") == 0
    printed, results = capsys.readouterr().out, json.loads(Path("out.json").read_text())
    same = {"starts": 10, "bot_depth": 2, "greedy": False, "seed": 4}
    assert results == match("connectfour", [name, "bot", "random"], **same)

    assert results["players"][0]["name"] == "bot" and "(bot_depth=2)" in printed
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    for pair in results["pairs"]:
        start = "{} v {} {wins} {draws} {losses} ".format(*pair["players"], **pair)
        assert sum(line.startswith(start) for line in lines) == 1
    texts = list(ElementTree.parse("out.svg").getroot().itertext())
    assert texts.count(name) == 2
    assert "{wins} / {draws} / {losses}".format(**results["pairs"][0]) in texts
    cross_table.save_picture(results, "out.png")
    assert Image.open("out.png").width > 500


def test_a_player_named_twice_gets_a_number():
    assert list(contestants.named(["bot", "bot", Path("a"), "bot", leftmost])) == [
        "bot", "bot (2)", "a", "bot (3)", "leftmost",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("connectfour small bot", "small cannot play Ocean/ConnectFour-v0: it was trained on"),
        ("go small large", "large does not fit this game of Go"),
        ("go small bot --board-size 9", "small does not fit this game of Go"),
        ("go bot randon", "there is no run 'randon'"),
        ("go bot", "two players or more"),
        ("small large", "name the game first"),
        ("2048 bot random", "`ocean evaluate`"),
        ("CartPole-v1 bot random", "`ocean evaluate`"),
        ("pong bot random --num-agents 1", "one seat"),
        ("go bot random --starts 0", "starts must be"),
        ("go bot random --opening -1", "opening must be"),
        ("go bot random --seed -1", "seed must be"),
        ("go bot random --bord-size 7", "Did you mean '--board-size'"),
        ("go bot random --json nowhere/out.json", "there is no folder"),
        ("go bot random --json small/checkpoint.pt", "would overwrite"),
        ("go bot random --picture out.txt", "must end in .png"),
        ("go bot random --picture a.png --json a.png", "different files"),
    ],
)
def test_a_mistake_is_one_line(line, complaint, capsys):
    untrained("go", "small", board_size=5)
    untrained("go", "large", board_size=7)
    assert ocean(f"match {line}") == 2
    out, err = capsys.readouterr()
    assert out == "" and complaint in err and err.count("\n") == 1


def test_a_bot_searches_only_in_its_own_seats_of_games_that_go_on(monkeypatch):
    asked, answer = [], Rows.bot_actions
    monkeypatch.setattr(
        Rows, "bot_actions", lambda envs, rows: asked.append(rows.sum()) or answer(envs, rows)
    )
    play_pair("connectfour", {}, "bot", "random", starts=20)
    assert asked[0] == 40 and asked[-1] < 10
