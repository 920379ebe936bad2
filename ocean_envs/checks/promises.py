"""What Ocean promises of every game. A check that does not apply returns False."""

from __future__ import annotations

import copy
import pickle
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

from ocean_envs.checks.subject import WORLDS, Subject, expect, replay, rows_of, same
from ocean_envs.core.spaces import choices_of
from ocean_envs.core.step.fields import flatten
from ocean_envs.registry import find


def _spaces(subject: Subject) -> None:
    envs, rng = subject.batch(copy=False), np.random.default_rng(0)
    observations, info = envs.reset(seed=1)
    for _ in range(subject.steps):
        expect(observations in envs.observation_space, "an observation is outside its space")
        mask = info.get("action_mask")
        expect(mask is None or (mask == 0) | (mask == 1), "an action mask holds more than 0 and 1")
        if envs.has_bot:
            advice = envs.bot_actions()
            expect(advice in envs.action_space, "the bot's action is outside the action space")
            playing = envs.arrays["agents"]["playing"][:, : subject.num_agents].ravel() != 0
            starts = np.cumsum([0, *choices_of(envs.single_action_space)[:-1]])
            legal = (
                mask is None
                or np.take_along_axis(mask, advice.reshape(len(mask), -1) + starts, 1)[
                    info.get("acting", playing)
                ]
            )
            expect(legal, "the bot's action is illegal")
        if envs.game.state_space is not None:
            inside = [state in envs.state_space for state in envs.state()]
            expect(inside, "state() is outside state_space")
        observations, rewards, *_, info = envs.step(subject.actions(envs, rng))
        expect(np.isfinite(rewards), "a reward is not finite")

    # Observations go into memory that holds anything, so a skipped entry would be garbage.
    written = envs._simulation.engine.observations
    snapshot, expected = envs.snapshot(), written.copy()
    written.reshape(-1).view(np.uint8)[...] ^= 255
    envs.restore(snapshot)
    expect(same(*map(_fields, (written, expected))), "observe does not fill every entry")
    if envs.game.state_space is not None and envs._simulation.engine.has_state:
        states = [np.full_like(envs.state(), value) for value in (0, 1)]
        for each in states:
            envs._simulation.engine.observe_states(each)
        expect(same(*states), "observe_state does not fill every entry")


def _fields(written: NDArray[Any]) -> Any:
    return flatten({"observation": written})


def _reading_changes_nothing(subject: Subject) -> None:
    envs, rng = subject.batch(), np.random.default_rng(0)
    envs.reset(seed=2)
    nobody = {"reset_mask": np.zeros(envs.num_envs, bool)}
    for _ in range(subject.steps // 4 + 1):
        before = envs.snapshot()
        if envs.has_bot:
            advice = envs.bot_actions()
            expect(same(advice, envs.bot_actions()), "the bot's advice is not repeatable")
            expect(envs.snapshot() == before, "the bot changes the state: use side_stream")
        if envs.state_space is not None:
            envs.state()
            expect(envs.snapshot() == before, "observe_state changes the state")
        envs.reset(options=nobody)
        expect(envs.snapshot() == before, "observe or legal_actions changes the state")
        envs.step(subject.actions(envs, rng))


def _seeding(subject: Subject) -> None:
    start, record = subject.fresh_record(seed=7)
    envs = subject.batch()
    expect(same(envs.reset(seed=7), start), "one seed gives two starts")
    replay(envs.step, record, "one seed gives two games")
    problem = "an earlier episode leaks into a reset world"
    expect(same(envs.reset(seed=[7 + world for world in range(WORLDS)]), start), problem)
    replay(envs.step, record, problem)

    # The last world, on its own, must play as it did in company.
    alone, rows = subject.batch(worlds=1), slice(-subject.num_agents, None)
    problem = "a world depends on the others in its batch"
    expect(same(alone.reset(seed=7 + WORLDS - 1)[0], rows_of(start[0], rows)), problem)
    last = [
        (actions[rows], [rows_of(part, rows) for part in result[:4]]) for actions, result in record
    ]
    replay(lambda actions: alone.step(actions)[:4], last, problem)


def _snapshots(subject: Subject) -> None:
    envs = subject.batch()
    envs.reset(seed=3)
    subject.record(envs)
    snapshot, copies = envs.snapshot(), [pickle.loads(pickle.dumps(envs)), copy.deepcopy(envs)]
    record, other = subject.record(envs), subject.batch()
    for restored in (other, envs):
        restored.restore(snapshot)
        replay(restored.step, record, "some state is not in the game's arrays")
    for twin in copies:
        replay(twin.step, record, "a copy plays another game")
    # The bounds and check_state must accept all that play can reach.
    envs.restore(snapshot)
    for actions, _ in record:
        envs.step(actions)
        other.restore(envs.snapshot())


def _autoreset(subject: Subject) -> None:
    for mode in AutoresetMode:
        envs, rng = subject.batch(autoreset_mode=mode), np.random.default_rng(1)
        envs.reset(seed=4)
        returns, lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, int)
        waiting = np.zeros(envs.num_envs, bool)
        for step in range(subject.steps):
            _, rewards, terminated, truncated, info = envs.step(subject.actions(envs, rng))
            ended = terminated | truncated
            expect(~(waiting & (ended | (rewards != 0))), "a row played during its autoreset")
            returns, lengths = returns + rewards, lengths + ~waiting
            expect(truncated == (lengths == subject.longest_episode), "the time limit is wrong")
            if ended.any():
                totals = info.get("final_info", info)
                expect(totals["_episode_return"] == ended, "episodes are reported in wrong rows")
                expect(totals["episode_return"] == returns * ended, "episode_return is wrong")
                expect(totals["episode_length"] == lengths * ended, "episode_length is wrong")
                expect(np.isfinite(totals["score"]), "a score is not finite")
            if "final_obs" in info:
                inside = [row in envs.single_observation_space for row in info["final_obs"][ended]]
                expect(inside, "a final observation is outside its space")
            waiting = ended & (mode is AutoresetMode.NEXT_STEP)
            # Resetting some rows early puts the episodes of one world out of step.
            early = (rng.random(envs.num_envs) < 0.3) & (step % 10 == 5)
            if subject.game.rows_end_together:
                early = early[:: subject.num_agents].repeat(subject.num_agents)
            chosen = early | (ended & (mode is AutoresetMode.DISABLED))
            if chosen.any():
                observations, _ = envs.reset(options={"reset_mask": chosen})
                expect(observations in envs.observation_space, "a respawn is outside the space")
                envs.restore(envs.snapshot())
            returns[ended | chosen], lengths[ended | chosen], waiting[chosen] = 0, 0, False


def _worlds_as_values(subject: Subject) -> None:
    envs, other, agents = subject.batch(), subject.batch(), subject.num_agents
    envs.reset(seed=8), other.reset(seed=9)
    subject.record(other)
    rng, first = np.random.default_rng(3), slice(agents)
    for _ in range(subject.steps // 3):
        envs.step(subject.actions(envs, rng))
    other.copy_worlds(0, range(WORLDS), envs)
    for step in range(subject.steps):
        actions = subject.actions(envs, rng)
        ours, copies = envs.step(actions), other.step(np.concatenate([actions[first]] * WORLDS))
        expected, last = (
            [rows_of(part, rows) for part in each[:4]]
            for each, rows in ((ours, first), (copies, slice(-agents, None)))
        )
        expect(same(expected, last), f"a copied world plays another game, from step {step + 1}")


def _turns(subject: Subject) -> bool:
    if not subject.game.takes_turns:
        return False
    envs, twin, rng = subject.batch(), subject.batch(), np.random.default_rng(4)
    info, _ = envs.reset(seed=10)[1], twin.reset(seed=10)
    for _ in range(subject.steps):
        playing = envs.arrays["agents"]["playing"][:, : subject.num_agents].any(axis=1)
        moves = info["acting"].reshape(WORLDS, -1).any(axis=1)
        expect(moves | ~playing, "a world goes on, but none of its learners is to move")
        actions, others = subject.actions(envs, rng), subject.actions(envs, rng)
        others[info["acting"]] = actions[info["acting"]]
        result = envs.step(actions)
        expect(same(result, twin.step(others)), "the action of a row that waits has an effect")
        info = result[-1]
    return True


def _final_states(subject: Subject) -> bool:
    one = subject.batch(worlds=1)  # Gymnasium 1.1 closes a batch that nothing holds
    if not one._simulation.engine.has_state:
        return False
    envs, rng = subject.batch(autoreset_mode="SameStep", final_state=True), np.random.default_rng(5)
    later = subject.batch()
    envs.reset(seed=11)
    for _ in range(subject.steps):
        later.restore(envs.snapshot())
        actions = subject.actions(envs, rng)
        info, _ = envs.step(actions)[-1], later.step(actions)
        for row in np.flatnonzero(info.get("_final_state", [])):
            state = later.state()[row // subject.num_agents]
            expect(same(info["final_state"][row], state), "final_state is not the last state")
    return True


def _threads(subject: Subject) -> None:
    # Threads split rows in the first, worlds in the second, and one world's seats in the third.
    records = {worlds: subject.fresh_record(worlds=worlds) for worlds in (WORLDS, 1)}
    for worlds, count in ((WORLDS, 2), (WORLDS, WORLDS), (1, 2)):
        (start, record), envs = records[worlds], subject.batch(worlds, num_threads=count)
        envs._simulation.threads.min_share = 0
        expect(same(envs.reset(seed=7), start), "threads change the start")

        def step(actions: Any, envs: Any = envs) -> Any:
            envs.step_async(actions)
            return envs.step_wait()

        replay(step, record, f"{count} threads play another game")
        envs.close()


def _columns(subject: Subject) -> bool:
    if not hasattr(sys.modules[subject.game.rules.__module__], "_column_loops"):
        return False
    ran = False
    for agents in {subject.num_agents, 1 if subject.single else subject.num_agents}:
        in_structs, envs = (subject.batch(70, num_agents=agents) for _ in range(2))
        if envs._simulation.threads.layout.has_columns:
            in_structs._simulation.threads.layout.has_columns, ran = False, True
            for each in (in_structs, envs):
                each.reset(seed=7)
            replay(envs.step, subject.record(in_structs), "in columns it plays another game")
            expect(envs.snapshot() == in_structs.snapshot(), "in columns it comes to another state")
    return ran


def _python_form(subject: Subject) -> bool:
    if not getattr(subject.game, "compiled", False):
        return False
    from ocean_envs.onefile.loading import python_twin

    entry = find(subject.id)._replace(source=python_twin(subject.game))
    envs, twin, rng = subject.batch(), subject.batch(game=entry), np.random.default_rng(6)
    results = envs.reset(seed=12), twin.reset(seed=12)
    for step in range(subject.steps):
        problem = f"as Python and compiled, the file plays two games from step {step}"
        ours, theirs = flatten(envs.arrays), flatten(twin.arrays)
        differing = [name for name in ours if not same(ours[name], theirs[name])]
        expect(not differing, f"{problem}: see {', '.join(differing)}")
        expect(same(*results), f"{problem}: see what they observe")
        if envs.has_bot:
            expect(same(envs.bot_actions(), twin.bot_actions()), f"{problem}: see the bot")
        if envs.state_space is not None:
            expect(same(envs.state(), twin.state()), f"{problem}: see observe_state")
        actions = subject.actions(envs, rng)
        results = envs.step(actions), twin.step(actions)
    return True


def _rendering(subject: Subject) -> None:
    _, record = subject.fresh_record(worlds=1)
    for mode in ("ansi", "rgb_array"):
        envs, shapes = subject.batch(worlds=1, render_mode=mode), set()
        envs.reset(seed=7)
        for index, (actions, results) in enumerate(record):
            if index in (0, subject.time_limit, subject.steps - 1):
                before, frame = envs.snapshot(), envs._render_one(envs.num_envs - 1)
                expect(envs.snapshot() == before, f"{mode} rendering changes the game")
                shapes.add(np.shape(frame))
                blank = not frame.strip() if mode == "ansi" else frame.min() == frame.max()
                expect(not blank, f"the {mode} frame is blank")
            expect(same(envs.step(actions), results), f"{mode} rendering changes the game")
        expect(len(shapes) == 1, "frames change size")


CHECKS: tuple[Callable[[Subject], bool | None], ...] = (
    _reading_changes_nothing,
    _seeding,
    _spaces,
    _snapshots,
    _autoreset,
    _worlds_as_values,
    _turns,
    _final_states,
    _threads,
    _columns,
    _python_form,
    _rendering,
)
