"""Past versions as opponents, and the rating that shows progress."""

import numpy as np
import pytest
import torch

from ocean_envs.training import Config, load, train
from ocean_envs.training.selfplay.league import League, Version
from tests.training.test_sides import FOUR, TINY, rounds_of


def test_versions_that_win_are_drawn_more_often():
    league = League()
    league.versions = [Version(step, {}) for step in range(3)]
    for version, points in zip(league.versions, (0, 4000, 8000), strict=True):
        version.note(points, 10_000)
    rng = np.random.default_rng(0)
    counts = np.bincount([league.draw(rng).steps for _ in range(4000)])
    assert 0 < counts[0] < 40 and counts[2] / counts[1] == pytest.approx(4, rel=0.15)


def test_a_full_league_drops_its_weakest():
    league, config = League(), Config(league_size=3, league_every=2)
    for steps in range(5):
        league.advance(config, steps, {})
    assert [version.steps for version in league.versions] == [0, 2, 4]
    league.versions[1].wins = 0.1
    for steps in (5, 6):
        league.advance(config, steps, {})
    assert [version.steps for version in league.versions] == [0, 4, 6]


def always(rounds, column):
    """A version that plays one column while it can."""
    weights = {key: value.clone() for key, value in rounds.run.policy.state_dict().items()}
    weights["head.bias"][column] = 50
    return Version(column, {"policy": weights})


def test_opponents_sit_in_their_share_of_worlds_and_change_only_between_episodes(monkeypatch):
    rounds = rounds_of(FOUR, {"num_agents": 2}, num_envs=32, league=0.5, rollout_steps=2)
    (collector,), group = rounds.collectors, rounds.group
    past = collector.controllers[0].past
    assert past.reshape(-1, 2).sum(0).tolist() == [4, 4] and (collector.counted == ~past).all()
    rounds.run.league.versions[:] = [always(rounds, column) for column in range(7)]
    for _ in range(20):
        rounds.collect()

    moves, games, step = [[None] for _ in past], [], group.envs.step

    def watched(actions):
        for row in (past & group.episodes.info["acting"]).nonzero()[0]:
            moves[row].append(actions[row])
        result = step(actions)
        for row in (past & result[2]).nonzero()[0]:
            games.append(moves[row][:3])  # a column may be full after that
            moves[row] = []
        return result

    monkeypatch.setattr(group.envs, "step", watched)
    for _ in range(400):
        rounds.collect()
    games = [game for game in games if game[0] is not None]  # those that were seen whole
    assert len(games) > 150 and len({game[0] for game in games}) >= 6
    assert all(len(set(game)) == 1 for game in games)
    # One column beats a policy that moves at random, more often than not.
    assert np.mean([version.wins for version in rounds.run.league.versions]) > 0.52


@pytest.mark.parametrize("wins", [True, False])
def test_with_uneven_teams_a_version_is_judged_against_the_present_in_its_seats(wins):
    arguments = {"num_agents": 2, "num_predators": 1, "max_episode_steps": 4}
    rounds = rounds_of("Ocean/Tag-v0", arguments, league=0.5, num_envs=16)
    opponents, ended = rounds.collectors[0].controllers[0], np.ones(16, bool)
    scores = np.tile([3.0, -3.0], 8) + opponents.past * (1 if wins else -1)
    opponents.episodes_ended(ended, {"score": scores})
    assert opponents.results.sum(0).tolist() == [4 * wins, 4]


def test_a_resumed_run_has_its_league(tmp_path):
    settings = {"league": 0.5, "league_every": 2, "anchors": ["random"], "run_dir": tmp_path}
    before = train(FOUR, **TINY | {"total_steps": 2000}, **settings).league.versions
    loaded = load(tmp_path).league.versions
    assert len(before) > 5 and {version.wins for version in before} != {0.5}
    assert [(each.steps, each.wins) for each in loaded] == [(v.steps, v.wins) for v in before]
    after = train(resume=tmp_path, total_steps=2500).league.versions
    assert len(after) > len(before)
    for old, new in zip(before, after, strict=False):
        assert torch.equal(*(each.weights["policy"]["head.weight"] for each in (old, new)))


def test_self_play_raises_the_rating_against_fixed_anchors():
    settings = {"total_steps": 800_000, "threads": 1, "num_envs": 256, "hidden": (96, 96)}
    settings |= {"minibatch_size": 512, "learning_rate": 0.02, "eval_args": {"bot_depth": 2}}
    run = train(
        FOUR, **settings, league=0.3, opening=4, report_seconds=0, device="cpu", eval_greedy=False
    )
    first, last = run.history[0], run.history[-1]
    assert first["rating/random"] == 0 and first["rating/bot"] > 300
    assert first["rating"] < 100 and last["rating"] > 250 and last["against/random"] > 0.8


@pytest.mark.parametrize(("game", "settings"), [("snake", {}), ("tag", {"policies": "role"})])
def test_crowds_and_teams_have_leagues(game, settings):
    arguments = {"max_episode_steps": 10}
    settings = TINY | settings | {"total_steps": 1500, "league": 1, "league_every": 3}
    run = train(game, **settings, env_args=arguments, eval_args=arguments)
    assert len(run.league.versions) > 3 and "rating" in run.history[-1]
    assert {version.wins for version in run.league.versions} != {0.5}


def test_the_bot_spars_in_the_worlds_after_the_leagues():
    rounds = rounds_of(FOUR, {"num_agents": 2}, num_envs=32, league=0.25, sparring=0.5)
    (collector,), group = rounds.collectors, rounds.group
    bot, past, _ = collector.controllers
    assert (past.rows // 2).tolist() == [0, 1, 2, 3] and (bot.rows // 2).tolist() == [*range(4, 12)]
    assert (bot.rows % 2).sum() == 4 and collector.counted.sum() == 20
    for _ in range(5):
        rounds.collect()
        bot.finish()
        assert (group.actions[bot.rows] == group.envs.bot_actions()[bot.rows]).all()
    with pytest.raises(ValueError, match="sum must be at most 1"):
        Config(league=0.6, sparring=0.6)
    with pytest.raises(ValueError, match="sparring needs opponents"):
        train("foraging", sparring=0.5, total_steps=1)
