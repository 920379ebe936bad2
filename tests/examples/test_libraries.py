"""The light library examples, briefly, and the command that runs them all in full."""

import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import supersuit
from pettingzoo.test import parallel_api_test

import ocean_envs
from scripts import try_libraries

ROOT = Path(__file__).parents[2]
LEARNED = "print('Episode return before: 20.5'); print('Episode return after: 70')"

# SuperSuit's VecEnv has no get_attr.
pytestmark = pytest.mark.filterwarnings("ignore:The `render_mode` attribute is not defined")


@pytest.fixture
def run_example(monkeypatch, tmp_path):
    def run(name, steps):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, str(steps)])
        return runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")

    return run


def test_sb3_learns_through_its_wrappers_and_saves_a_model_and_a_video(run_example, capsys):
    run_example("sb3_wrappers.py", 10_000)
    assert try_libraries.judge(capsys.readouterr().out, 40) is None
    assert Path("runs/sb3/best_model.zip").exists()
    (video,) = Path("runs/sb3").glob("*.mp4")
    assert video.stat().st_size > 5000


def test_maskable_ppo_makes_legal_moves_only(run_example):
    buffer = run_example("sb3_maskable.py", 1)["model"].rollout_buffer
    masks, actions = buffer.action_masks.reshape(-1, 4), buffer.actions.astype(int).ravel()
    assert not masks.all()
    assert masks[np.arange(len(actions)), actions].all()


def test_supersuit_copies_play_different_games_to_their_ends(run_example):
    example = run_example("supersuit_sb3.py", 1)
    assert len(example["model"].ep_info_buffer) >= example["envs"].num_envs
    assert len(np.unique(example["envs"].reset().reshape(16, -1), axis=0)) == 16


@pytest.mark.parametrize("limit", [2, 1000])
def test_black_death_sees_the_end(limit):
    env = ocean_envs.parallel_env("Ocean/Snake-v0", width=8, height=8, max_cycles=limit)
    env = supersuit.black_death_v3(env)
    env.reset(seed=0)
    for _ in range(10):
        *_, terminated, _, _ = env.step(dict.fromkeys(env.agents, 0))
        if not env.agents:
            break
    assert terminated == dict.fromkeys(env.possible_agents, True)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: supersuit.normalize_obs_v0(supersuit.dtype_v0(env, "float32")),
        lambda env: supersuit.frame_skip_v0(env, 2),
        lambda env: supersuit.frame_stack_v1(env, 2),
        lambda env: supersuit.sticky_actions_v0(env, 0.5),
        lambda env: supersuit.delay_observations_v0(env, 1),
        supersuit.agent_indicator_v0,
        supersuit.clip_reward_v0,
        supersuit.pad_observations_v0,
    ],
)
def test_supersuit_wrappers_keep_the_parallel_api(wrap):
    env = wrap(ocean_envs.parallel_env("Ocean/Snake-v0", width=8, height=8, vision=1))
    parallel_api_test(env, num_cycles=30)


def test_a_seed_fixes_the_frames_that_supersuit_skips():
    game = ocean_envs.parallel_env("Ocean/Tag-v0")
    env = supersuit.frame_skip_v0(game, (1, 4))

    def steps_taken(seed):
        env.reset(seed=seed)
        for _ in range(5):
            env.step(game.bot_actions())
            yield int(game.arrays["agents"]["steps"][0, 0])

    assert list(steps_taken(1)) == list(steps_taken(1)) != list(steps_taken(2))


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        (LEARNED, None),
        (LEARNED.replace("70", "59"), "from 20.5 to 59"),
        (LEARNED.replace("70", "nan"), "must rise"),
        (LEARNED.replace("20.5", "80"), "must rise"),
        (LEARNED.replace("after", "later"), "did not print"),
        (LEARNED + "; raise SystemExit(3)", "exit code was 3"),
    ],
)
def test_the_command_fails_unless_an_example_learns(monkeypatch, tmp_path, capsys, code, complaint):
    (tmp_path / "examples").mkdir()
    (tmp_path / "examples" / "one.py").write_text(code)
    for name, value in {
        "ROOT": tmp_path,
        "ENVIRONMENTS": tmp_path,
        "EXAMPLES": {"library": {"one.py": 60}},
        "build_wheel": lambda: None,
        "prepare": lambda name, wheel: sys.executable,
    }.items():
        monkeypatch.setattr(try_libraries, name, value)
    assert try_libraries.main([]) == (complaint is not None)
    assert (complaint or "passed") in capsys.readouterr().out.splitlines()[-1]


def test_the_docs_give_the_versions_and_examples_that_the_command_runs():
    page = (ROOT / "docs" / "libraries.md").read_text().lower()
    rows = [line for line in page.splitlines() if line.startswith("|")]
    for name, examples in try_libraries.EXAMPLES.items():
        pins = (ROOT / "examples" / "requirements" / f"{name}.txt").read_text()
        own = " ".join(row for row in rows if any(example in row for example in examples))
        assert all(example in own for example in examples)
        for version in re.findall(r"==(\S+)", pins):
            assert version in own + page.partition("\n|")[0]
