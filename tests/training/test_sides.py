"""Several players in a world: turns, policies by seat, team rewards and the central critic."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium import spaces

import ocean_envs
from ocean_envs import play, policies, training
from ocean_envs.commands.train import parse_flags
from ocean_envs.core.game import Game
from ocean_envs.training import Config, evaluate, load, load_policy, make_config, train
from ocean_envs.training.runs import migrations
from tests.command_line import ocean
from tests.kinds import DEPOT, NIM, SIGNAL, Prize, Rules
from tests.training.loops import finished, loop_of

TINY = {"num_envs": 24, "rollout_steps": 6, "minibatch_size": 48, "total_steps": 300, "threads": 1}
TINY |= {"device": "cpu", "hidden": (16, 16), "eval_envs": 24, "eval_steps": 10}
QUICK = TINY | {"num_envs": 48, "minibatch_size": 72, "learning_rate": 0.02, "total_steps": 12_000}
QUICK |= {"eval_greedy": True, "gamma": 0.5}
FOUR = "Ocean/ConnectFour-v0"


class RelayRules(Rules):
    """Two move in turn, twice each. Every reward but the last one's goes to the one who waits."""

    PAY = ((0, 5), (3, 0), (0, 0), (-2, 2))

    def spawn(self, world, seat):
        pass

    def is_acting(self, world, seat):
        return self.agents[world, 0].steps % 2 == seat

    def step_world(self, world):
        step = self.agents[world, 0].steps
        for seat, reward in enumerate(self.PAY[step]):
            self.pay(world, seat, reward)
        self.agents[world].terminated = step == 3

    def observe(self, world, seat, out):
        out[:] = self.agents[world, 0].steps

    def observe_state(self, world, out):
        out[:] = 10 * self.agents[world, 0].steps


class Relay(Game):
    rules, config_class, max_seats = RelayRules, Prize, 2
    takes_turns = rows_end_together = True
    observation_space, action_space = spaces.Box(0, 4, (1,)), spaces.Discrete(2)

    @classmethod
    def natural_agents(cls, config):
        return 2

    def seat_teams(self):
        return [0] * self.num_agents

    def make_state_space(self):
        return spaces.Box(0, 40, (1,))


RELAY = "Test/Relay-v0"
ocean_envs.register(RELAY, Relay, max_episode_steps=9)


class Push(Relay):
    action_space = spaces.Box(-1, 1, (2,))


PUSH = "Test/Push-v0"
ocean_envs.register(PUSH, Push, max_episode_steps=9)


def rounds_of(env_id, arguments, use_kernels=True, **settings):
    def unscaled(learner):
        learner.return_moments.count.fill_(1e12)  # so rewards keep their size

    config = Config(env_id, arguments, **TINY | {"precision": "float32"} | settings)
    return loop_of(config, use_kernels, prepare=unscaled)


def value_of(critic, inputs):
    return critic(torch.tensor(inputs)).values.tolist()


def relay_targets(rollouts=1, arguments=(), **settings):
    """Every value is 0.5, as are the discount and lambda."""
    settings = {"num_envs": 2, "rollout_steps": 4, "gamma": 0.5, "gae_lambda": 0.5} | settings
    rounds = rounds_of(RELAY, {"num_agents": 2, **dict(arguments)}, **settings)
    (learner,) = rounds.run.learners.values()
    head = (learner.critic or learner.policy).head
    head.weight.data[-1], head.bias.data[-1] = 0, 0.5
    found = [[], []]
    for _ in range(rollouts):
        rounds.collect()
        tables = finished(rounds)
        for seat in range(2):
            found[seat] += tables["targets"][tables["valid"][:, seat], seat].tolist()
    return found


@pytest.mark.parametrize("critic", ["own", "central"])
def test_advantages_over_turns_match_a_worked_example(critic):
    # The first player's last move gets the -2 that comes after it. Its first gets the 3, so its
    # error is 3 + 0.25 - 0.5, and its advantage 2.75 + 0.25 * -2.5. The second player's 5 comes
    # before any move of its own: -0.25 + 0.25 * 1.5. Its latest move waits for the next
    # rollout, so the one before has that move's value to go by, and no more.
    first, second = relay_targets(critic=critic)
    assert first == pytest.approx([2.625, -2, 2.625, -2])
    assert second == pytest.approx([0.625, 2, 0.25])


def test_turns_have_the_same_advantages_when_a_reset_takes_a_step():
    first, second = relay_targets(arguments={"autoreset_mode": "NextStep"}, rollout_steps=6)
    assert first[:4] == pytest.approx([2.625, -2] * 2) and second[:4] == pytest.approx(
        [0.625, 2] * 2
    )


def test_a_reward_that_arrives_in_the_next_rollout_counts_for_its_move():
    first, second = relay_targets(rollouts=9, rollout_steps=1)
    assert len(first) > 3 and first == pytest.approx(([3.25, -2] * 4)[: len(first)])
    assert len(second) > 3 and second == pytest.approx(([0.25, 2] * 4)[: len(second)])


def test_team_rewards_are_summed():
    first, second = relay_targets(team_reward=True)
    assert first[:2] == pytest.approx([0.5 + 7.75 + 0.25 * -0.5, 0])
    assert second[:2] == pytest.approx([0.5 + 2.75 + 0.25 * -0.5, 0])


@pytest.mark.parametrize("critic", ["own", "central"])
def test_an_episode_that_is_cut_off_keeps_its_final_value(critic):
    first, second = relay_targets(arguments={"max_episode_steps": 2}, critic=critic)
    assert first == pytest.approx([3.25] * 4) and second == pytest.approx([0.25] * 3)


def test_a_central_critic_values_the_state_at_each_move_and_at_a_cut():
    rounds = rounds_of(RELAY, {"num_agents": 2, "max_episode_steps": 3}, critic="central")
    rounds.collect()
    tables, critic = rounds.buffers["policy"].tables, rounds.run.learners["policy"].critic
    inputs = rounds.updates["policy"][1].buffer.tables["prepared"]
    assert inputs[:2, 0].tolist() == [[0, 1, 0, 0], [20, 1, 0, 2]]
    assert inputs[0, 1].tolist() == [10, 0, 1, 1]
    values = value_of(critic, [[20.0, 1, 0, 2], [30, 1, 0, 3]])
    assert [tables["values"][1, 0], tables["final_values"][1, 0]] == pytest.approx(values, 1e-4)


@pytest.mark.parametrize("policies", ["shared", "seat"])
def test_a_central_critic_reads_its_worlds_state_its_seat_and_its_observation(policies):
    rounds = rounds_of(
        "Ocean/rware-tiny-4ag-v2", {"num_agents": 4}, critic="central", policies=policies
    )
    rounds.collect()
    obs, states = rounds.group.episodes.obs, rounds.group.envs.unwrapped.state()
    wanted = np.hstack([states.repeat(4, 0), np.tile(np.eye(4), (6, 1)), obs])
    for name, (_, update) in rounds.updates.items():
        rows = rounds.collectors[0].learning[name].rows
        assert np.array_equal(update.buffer.tables["prepared"][-1], wanted[rows])


def test_an_opening_is_random_and_gives_no_sample():
    rounds = rounds_of(FOUR, {"num_agents": 2}, opening=6, rollout_steps=60)
    rounds.collect()
    tables = finished(rounds)
    discs = tables["prepared"][tables["valid"] & tables["first"]].sum(1)  # at each first move
    assert set(discs.tolist()) == set(range(8))


@pytest.mark.parametrize("mode", ["SameStep", "NextStep"])
def test_a_waiting_row_costs_no_inference_and_gives_no_sample(mode, monkeypatch):
    rounds = rounds_of(FOUR, {"num_agents": 2, "autoreset_mode": mode})
    actor, asked = rounds.collectors[0].learning["policy"].actor, []
    begin = actor.begin
    monkeypatch.setattr(actor, "begin", lambda *a: (asked.append(len(a[0])), begin(*a)))
    rounds.collect()
    assert max(asked) == 12 and rounds.buffers["policy"].lengths.sum() == sum(asked) == rounds.steps
    assert mode == "NextStep" or set(asked) == {12}
    tables = finished(rounds)
    assert tables["masks"][tables["valid"]].any(1).all()


@pytest.mark.parametrize("use_kernels", [True, False])
@pytest.mark.parametrize(
    ("env_id", "arguments", "settings"),
    [
        (FOUR, {"num_agents": 2}, {"league": 0.5}),
        ("Ocean/CartPole-v0", {"max_episode_steps": 4}, {}),
        (NIM, {"num_agents": 3, "max_episode_steps": 5}, {"policies": "seat"}),
        (SIGNAL, {"num_agents": 2, "actions": "controls"}, {"policies": "role"}),
    ],
)
def test_an_update_replays_the_memory_that_each_move_was_made_with(
    env_id, arguments, settings, use_kernels
):
    rounds = rounds_of(env_id, arguments, use_kernels, recurrent="mingru", **settings)
    for learner in rounds.run.learners.values():
        learner.policy.head.weight.data *= 30
    for _ in range(3):
        rounds.collect()
        for name, buffer in rounds.buffers.items():
            flat = {k: torch.tensor(v).flatten(0, 1) for k, v in finished(rounds, name).items()}
            memory = torch.tensor(buffer.first_memory)
            outputs = buffer.policy.replay(
                flat["prepared"], flat.get("masks"), memory, flat["first"]
            )
            log_probs, values = outputs.log_prob(flat["actions"]), outputs.values
            valid = flat["valid"]
            assert valid.sum() > 10
            assert torch.allclose(log_probs[valid], flat["log_probs"][valid], atol=2e-3)
            assert torch.allclose(values[valid], flat["values"][valid], atol=2e-3)


def test_a_loaded_policy_remembers_as_it_did_in_training():
    policy = load_policy(train(Config(NIM, {"num_agents": 3}, recurrent="mingru", **TINY)))
    obs, mask = np.full((2, 2), 2, np.uint8), np.ones((2, 3), np.int8)
    policy(obs, {"acting": np.array([True, False]), "action_mask": mask}, np.ones(2, bool))
    assert policy.memory[0].any() and not policy.memory[1].any()


# ---- Policies by role


@pytest.mark.parametrize("actions", ["one", "parts", "controls"])
def test_roles_learn_to_talk_each_in_its_own_spaces(actions, tmp_path):
    settings = {"policies": "role", "run_dir": tmp_path, "env_args": {"actions": actions}}
    run = train(SIGNAL, **QUICK, **settings)
    game = ocean_envs.parallel_env(SIGNAL, actions=actions).game
    for seat, name in enumerate(["speaker", "listener"]):
        policy = run.learners[name].policy
        assert (policy.observation_space, policy.action_space) == game.spaces_of(seat)
    again = load(tmp_path)
    assert evaluate(again.config, again)["score"] > 10


def test_each_exported_policy_takes_its_own_roles_observation(tmp_path):
    run = train(SIGNAL, **QUICK, policies="role", run_dir=tmp_path / "run")
    with pytest.raises(ValueError, match="one of speaker, listener"):
        training.export(run, tmp_path / "talk.onnx")
    assert ocean(f"export {tmp_path}/run {tmp_path}/talk.onnx") == 0
    env = ocean_envs.parallel_env(SIGNAL)
    models = {
        agent: onnxruntime.InferenceSession(tmp_path / f"talk-{agent[:-2]}.onnx")
        for agent in env.possible_agents
    }
    for seed in range(4):
        obs, _ = env.reset(seed=seed)
        for _ in range(3):
            moves = {k: model.run(None, {"obs": obs[k][None]})[0][0] for k, model in models.items()}
            obs, rewards, *_ = env.step(moves)
        assert rewards["listener_0"] == 1


def test_the_trained_player_and_a_file_take_seats_in_training_and_rate_it():
    settings, earned = TINY | {"rollout_steps": 300}, []
    for rival in ("trained", str(policies.files("pong")[0]), "random"):
        run = train("pong", **settings | {"minibatch_size": 3600}, lineup={"paddle_1": rival})
        earned.append(run.history[0]["return_per_1000"])
        players = load_policy(run)
        players.attach(envs := gym.make_vec("Ocean/Pong-v0", 8, num_agents=2))
        seen = *envs.reset(seed=0), np.ones(8, bool)
        assert (players(*seen) == policies.load("pong")(*seen))[1::2].all() == (rival != "random")
    assert earned[0] == earned[1] < earned[2] - 5
    run = train("pong", **TINY, anchors=["trained"], env_args={"points_to_win": 2})
    assert run.history[-1]["against/trained"] < 0.1


def test_a_stored_policy_that_was_named_trained_still_opens(tmp_path):
    train("tag", **TINY, lineup={"prey": "mine"}, league=0.5, run_dir=tmp_path)
    state = migrations._renamed(torch.load(tmp_path / "checkpoint.pt"), "mine", "trained")
    torch.save(state, tmp_path / "checkpoint.pt")
    assert list(load(tmp_path).learners) == ["policy", "trained_policy"]


def test_seats_share_a_policy_by_its_name():
    lineup = {"predator": "pack", "predator_2": "loner", "prey": "random"}
    run = train("tag", **TINY, lineup=lineup)
    assert list(run.learners) == ["pack", "loner"] and run.config.env_args["num_agents"] == 4
    assert {"pack/entropy", "loner/return_per_1000"} <= run.history[-1].keys()
    assert len(train("tag", **TINY, policies="seat").learners) == 4


def test_a_bot_and_a_frozen_run_play_their_seats_and_stay_with_the_run(tmp_path):
    first = train(SIGNAL, **QUICK, lineup={"speaker": "bot"}, run_dir=tmp_path / "first")
    assert evaluate(first.config, first)["score"] > 10
    with pytest.raises(ValueError, match=r"attach\(envs\)"):
        load_policy(first)(np.ones((2, 3), np.float32), {}, np.ones(2, bool))

    lineup = {"listener": str(tmp_path / "first")}
    train(SIGNAL, **QUICK, lineup=lineup, run_dir=tmp_path / "second")
    shutil.rmtree(tmp_path / "first")
    second = train(resume=tmp_path / "second", total_steps=13_000)
    assert evaluate(second.config, second)["score"] > 10  # so it speaks as the bot did
    kept = second.frozen[lineup["listener"]]["learners"]["policy"]["policy"]
    assert all(torch.equal(kept[key], value) for key, value in first.policy.state_dict().items())


def test_one_policy_can_begin_several(tmp_path):
    alone = train("tag", **TINY, run_dir=tmp_path)
    both = train(resume=tmp_path, policies="role", critic="central")  # its budget is spent
    for learner in both.learners.values():
        assert torch.equal(learner.policy.head.weight, alone.policy.head.weight)
    with pytest.raises(ValueError, match="has the policies predator, prey"):
        train(resume=tmp_path, policies="seat")


@pytest.mark.usefixtures("surroundings")
def test_a_run_of_two_teams_goes_through_every_command(capsys):
    flags = "--num-envs 24 --total-steps 2000 --threads 1 --eval-envs 24 --run-dir run"
    assert ocean(f"train tag --policies role --critic central --team-reward {flags}") == 0
    assert "rating" in (out := capsys.readouterr().out) and "policies predator, prey" in out
    assert ocean("evaluate run --json out.json") == 0
    assert "prey: trained policy" in capsys.readouterr().out
    results = json.loads(Path("out.json").read_text())["policies"]
    assert results["predator"]["bot"]["score"] > results["predator"]["random"]["score"] >= 0
    assert results["prey"]["random"]["score"] < results["prey"]["bot"]["score"] < 0
    assert ocean("record run out.gif --steps 3") == ocean("watch run --steps 3 --fps 1000") == 0
    assert ocean("match tag run random --starts 4") == 0
    with closing(play.Match("Ocean/Tag-v0", load_policy("run"), {}, 0, None, 3, 1)) as match:
        match.step()
        assert match.game.num_agents == 4


def test_a_lineup_follows_the_names_and_not_the_rows():
    run = train("tag", **TINY, policies="role")
    for name, learner in run.learners.items():
        learner.policy.head.bias.data[1 + (name == "prey")] = 99
    policy = load_policy(run, greedy=True)
    envs = gym.make_vec("Ocean/Tag-v0", 8, num_agents=4)
    assert policy(*envs.reset(seed=0), np.ones(8, bool)).tolist() == [1, 1, 1, 2] * 2
    with pytest.raises(ValueError, match="whole worlds of 4 rows"):
        policy(np.zeros((3, 1)), {}, np.ones(3, bool))
    policy.attach(envs := gym.make_vec("Ocean/Tag-v0", 3, learners="prey"))
    assert policy(*envs.reset(seed=0), np.ones(3, bool)).tolist() == [2] * 3


@pytest.mark.parametrize("settings", [{"recurrent": "gru"}, {"critic": "central"}])
def test_structured_spaces_learn_by_seat(settings):
    arguments = {"max_episode_steps": 4}
    run = train(
        DEPOT,
        **QUICK | settings | {"gamma": 0, "total_steps": 7000},
        policies="seat",
        env_args=arguments,
    )
    assert evaluate(run.config, run)["score"] > 3.6


def test_results_do_not_depend_on_the_timing_of_threads():
    settings = TINY | {"threads": 2, "groups": 3, "league": 0.5, "league_every": 1}
    one, other = (train(FOUR, **settings, anchors=["random"]).policy for _ in "ab")
    assert torch.equal(one.head.weight, other.head.weight)


# ---- Settings


def test_players_take_every_seat_unless_the_user_chose():
    assert make_config("tag", policies="role").env_args["num_agents"] == 4
    assert (
        make_config("tag", policies="role", env_args={"num_agents": 2}).env_args["num_agents"] == 2
    )
    assert make_config("tag", critic="central").env_args["num_agents"] == 3
    config = make_config("pong", league=0.5)
    assert (config.env_args["num_agents"], config.eval_args["num_agents"]) == (2, 1)
    words = ["tag", "--lineup", "prey=bot", "predator_0=runs/a b", "--anchors", "bot", "runs/c"]
    config, _ = parse_flags(words)
    assert config.lineup == {"prey": "bot", "predator_0": "runs/a b"}
    assert config.anchors == ("bot", "runs/c")


@pytest.mark.parametrize(
    ("game", "settings", "message"),
    [
        ("tag", {"lineup": {"pray": "bot"}}, "Did you mean 'prey'"),
        ("tag", {"lineup": {"prey": "bot", "predator": "random"}}, "policies that learn, not 0"),
        ("tag", {"lineup": {"prey": "a b"}}, "a policy's name"),
        ("tag", {"lineup": {"prey": "runs/none"}}, "no checkpoint"),
        ("tag", {"lineup": ["prey"]}, "lineup must be roles"),
        ("tag", {"league": 0.5, "env_args": {"num_agents": 3}}, "needs opponents"),
        ("snake", {"team_reward": True, "env_args": {"num_agents": 4}}, "needs teammates"),
        ("snake", {"critic": "central", "env_args": {"num_agents": "all"}}, 'not "all"'),
        ("pong", {"opening": 2}, "needs a game with turns"),
        ("cartpole", {"critic": "central"}, 'critic="central" needs a global state'),
        ("cartpole", {"anchors": ["random"]}, "one seat|one team"),
        ("CartPole-v1", {"policies": "seat"}, "built on Ocean"),
        ("pong", {"league": 1, "env_args": {"autoreset_mode": "NextStep"}}, "SAME_STEP"),
    ],
)
def test_a_mistake_is_named_before_training(game, settings, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        train(game, **TINY | settings, progress=pytest.fail)


def test_a_frozen_run_must_fit(tmp_path):
    train("tag", **TINY, env_args={"observed_prey": 2}, run_dir=tmp_path)
    with pytest.raises(ValueError, match="does not fit its seats"):
        train("tag", **TINY, lineup={"prey": str(tmp_path)})
    with pytest.raises(ValueError, match="trained on Ocean/Tag-v0"):
        train("pong", **TINY, lineup={"paddle_1": str(tmp_path)})


@pytest.mark.usefixtures("surroundings")
def test_a_name_that_is_also_a_run_is_refused():
    train("tag", **TINY, run_dir="old")
    with pytest.raises(ValueError, match=r"write \./old"):
        train("tag", **TINY, lineup={"prey": "old"})


@pytest.mark.parametrize(("version", "frozen", "least"), [(3, 1, 0.15), (4, 0, 0.07)])
def test_a_stored_run_with_a_league_opens_whole_and_goes_on(version, frozen, least, tmp_path):
    stored = Path(__file__).parents[1] / f"examples/tag-format-{version}.pt"
    shutil.copy(stored, tmp_path / "checkpoint.pt")
    run = load(tmp_path)
    assert list(run.learners) == ["predator", "prey"] and len(run.league.versions) == 2
    assert all(learner.critic for learner in run.learners.values()) and len(run.frozen) == frozen
    assert evaluate(run.config, run, eval_seats=[0, 1, 2], eval_envs=256)["score"] > least
    assert train(resume=tmp_path, total_steps=run.steps + 1).steps > run.steps


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.filterwarnings("error:training goes on more slowly")
@pytest.mark.parametrize("settings", [{"recurrent": "mingru"}, {"optimizer": "muon"}])
def test_roles_learn_on_cuda(settings):
    run = train(SIGNAL, **QUICK | settings | {"device": "cuda", "groups": 2}, policies="role")
    assert evaluate(run.config, run)["score"] > 10
