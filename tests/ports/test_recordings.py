"""The ports whose originals are heavy, against what scripts/compare_originals.py recorded."""

import json

import numpy as np
import pytest

from tests.support import trajectory_hash
from tests.twins import papers

pytestmark = pytest.mark.filterwarnings("ignore:.*out of date")


def recording(name):
    return dict(np.load(papers.RECORDINGS / f"{name}.npz"))


def differences(name, stored, case, seed, **changes):
    family, prefix = papers.module(name), f"{case}/{seed}/"
    game_id, arguments, _ = family.CASES[case]
    envs = papers.ours(game_id, arguments | changes)
    steps = [papers.shown(envs, envs.reset(seed=seed)[0])]
    for actions in stored[f"{prefix}actions"]:
        steps.append(papers.shown(envs, *envs.step(actions)[:4]))
        if np.any(steps[-1]["terminated"] | steps[-1]["truncated"]):
            break
    keys = [key[len(prefix) : -3] for key in stored if key.startswith(prefix) and "/at" in key]
    assert {"obs", "rewards"} < set(keys)
    return [
        (key, index)
        for key in keys
        for index, values in zip(stored[f"{prefix}{key}/at"], stored[prefix + key], strict=True)
        if index >= len(steps) or papers.mismatches(steps[index], {key: values}, family.TOLERANCE)
    ]


@pytest.mark.parametrize("name", papers.NAMES)
def test_every_step_is_the_originals_and_the_rare_rules_were_reached(name):
    family, stored = papers.module(name), recording(name)
    for case, (game_id, _, episodes) in enumerate(family.CASES):
        for seed in range(episodes):
            assert not differences(name, stored, case, seed), (game_id, case, seed)
    counts = json.loads(str(stored["counts"]))
    assert all(counts[rule] for rule in family.RARE)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("overcooked", {"delivery_reward": 19}),
        ("smax", {"see_enemy_actions": False}),
        ("hanabi", {"random_start_player": True, "forfeit": 0.5}),
        ("highway", {"simulation_frequency": 14}),
    ],
)
def test_another_rule_would_show(name, change):
    assert any(differences(name, recording(name), 0, seed, **change) for seed in range(2))


@pytest.mark.parametrize("name", papers.NAMES)
def test_starts_have_the_originals_distribution(name):
    family, stored = papers.module(name), recording(name)
    assert family.STARTS
    for case, (game_id, arguments) in enumerate(family.STARTS):
        envs = papers.ours(game_id, arguments, 2400)
        envs.reset(seed=1)
        assert not papers.unlike_columns(family.features(envs), stored[f"starts/{case}"])


GOLDEN = {
    "Overcooked-asymm_advantages": "e357ab581f087bf0",
    "SMAX-2s3z": "4d44f4aa0d5d9be2",
    "Overcooked-cramped_room": "992e3965820ea387",
    "Overcooked-counter_circuit": "6d73ff81988f182d",
    "SMAX-3m": "8196e67074769ebf",
    "SMAX-smacv2_5_units": "d1124e351f3d71d7",
    "Hanabi-Full": "c77710a3ef323771",
    "Hanabi-Small": "1dc7029726c70400",
    "Hanabi-Full-5p": "24ed797af26d6394",
    "highway": "a0d424ef8827d245",
    "highway-fast": "aa2e8bd5a7973122",
    "merge": "55e693c252553483",
    "popgym-RepeatPreviousEasy": "21ca554fac1f71b6",
    "popgym-RepeatFirstEasy": "424dde2092da4e7c",
    "popgym-AutoencodeEasy": "e008f10ef0974888",
    "popgym-CountRecallEasy": "07b38d8a303aa346",
    "popgym-HigherLowerEasy": "7dd1a814f4e6eddd",
    "popgym-ConcentrationEasy": "964f82f69594c5d9",
    "popgym-BattleshipEasy": "bdd6a3fea0c04b2e",
    "popgym-MineSweeperEasy": "84989e9c1f678286",
    "popgym-MultiarmedBanditEasy": "dcaac569c69aa92c",
    "popgym-PositionOnlyCartPoleEasy": "17f23bd23941b112",
    "popgym-NoisyPositionOnlyCartPoleEasy": "db3110c107a408ed",
    "popgym-VelocityOnlyCartpoleEasy": "73e4261677583792",
    "popgym-PositionOnlyPendulumEasy": "d8cb33de6e07eab4",
    "popgym-NoisyPositionOnlyPendulumEasy": "03f4ce0ffd7f6ebc",
}


@pytest.mark.parametrize(("name", "expected"), GOLDEN.items())
def test_trajectories_are_pinned(name, expected):
    assert trajectory_hash(f"Ocean/{name}-v0", steps=120) == expected
