"""Evaluates, watches, records or plays against a policy that ppo.py trained.

    python examples/enjoy.py evaluate RUN
    python examples/enjoy.py watch RUN
    python examples/enjoy.py record RUN out.gif
    python examples/enjoy.py play RUN

RUN is a run's folder or a checkpoint. Any other flag goes to the game, as --name VALUE.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.spaces import Discrete

from ocean_envs import play

if TYPE_CHECKING or __package__:
    from . import ppo
else:
    import ppo

import torch  # after ppo, which sets how its threads wait

MOST_AGENTS_SHOWN = 64  # stands for num_agents "all" on screen


def random_player(envs: Any, seed: int) -> Callable[..., np.ndarray]:
    """Picks uniformly among the legal actions."""
    space, rng = envs.single_action_space, np.random.default_rng(seed)
    envs.action_space.seed(seed)

    def play(obs: np.ndarray, info: dict[str, Any], first: np.ndarray) -> np.ndarray:
        if not isinstance(space, Discrete):
            return envs.action_space.sample()
        draws = rng.random((len(obs), space.n)) + info.get("action_mask", 0)
        return draws.argmax(1) + space.start

    return play


def evaluate(config: ppo.Config, player: ppo.Policy | str | Callable[..., Any]) -> dict[str, Any]:
    """Plays fresh worlds with a policy, "random", "bot" or a function like `ppo.Player`.

    Gives "return", a row's mean reward summed over eval_steps, and the means over episodes. Only
    each row's first episode counts, since counting all would favour the short ones. "finished" is
    the share of rows that ended theirs.
    """
    if isinstance(player, str) and player not in ("random", "bot"):
        raise ValueError(f'a player by name is "random" or "bot", not {player!r}')
    with closing(ppo.evaluation_envs(config)) as envs, torch.random.fork_rng(), ppo.threads(config):
        torch.manual_seed(config.seed)
        episodes = ppo.Episodes(envs, (config.seed, ppo.EVALUATION_WORLDS))
        if isinstance(player, ppo.Policy):
            player = ppo.Player(player, envs.num_envs, config.eval_greedy)
        elif isinstance(player, str):
            players = {"bot": lambda *_: envs.unwrapped.bot_actions()}
            player = players.get(player) or random_player(envs, config.seed)
        totals: dict[str, Any] = defaultdict(float)
        reward, in_first = 0.0, np.ones(envs.num_envs, bool)
        for step in range(max(config.eval_steps, config.eval_limit)):
            if step >= config.eval_steps and not in_first.any():
                break
            result = envs.step(player(episodes.obs, episodes.info, episodes.first))
            episodes.advance(result, totals, in_first)
            _, rewards, terminated, truncated, _ = result
            in_first &= ~(terminated | truncated)
            if step < config.eval_steps:
                reward += float(rewards.sum())
    finished = 1 - float(in_first.mean())
    return {"return": reward / len(in_first), "finished": finished, **ppo.episode_means(totals)}


def compare(run: ppo.Run) -> None:
    """Prints how the policy does beside random play and the game's bot."""
    config = run.config
    players: dict[str, Any] = {"random play": "random", "bot": "bot", "trained policy": run.policy}
    with closing(ppo.evaluation_envs(config)) as envs:
        if not hasattr(envs.unwrapped, "bot_actions"):
            del players["bot"]
    window = f"return in {config.eval_steps:,} steps"
    print(f"\n{'On fresh worlds':16}{window:>24}  episode return    length     score  finished")
    for name, player in players.items():
        result = evaluate(config, player)
        widths = {"return": 24, "episode_return": 16, "episode_length": 10, "score": 10}
        cells = [f"{result[k]:{n},.2f}" if k in result else "-".rjust(n) for k, n in widths.items()]
        print(f"{name:16}{''.join(cells)}{result['finished']:10.0%}", flush=True)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name in ("evaluate", "watch", "record", "play"):
        command = commands.add_parser(name, allow_abbrev=False, argument_default=argparse.SUPPRESS)
        command.add_argument("run", help="a run's folder, or a checkpoint")
        command.add_argument("--seed", type=int)
        command.add_argument(
            "--greedy", action=argparse.BooleanOptionalAction, help="take the likeliest action"
        )
        if name == "evaluate":
            command.add_argument("--num-envs", type=int, help="rows to evaluate")
        if name == "record":
            command.add_argument("path", help="the GIF to write")
            command.add_argument("--skip", type=int, help="steps to play before it begins")
        if name in ("watch", "play"):
            command.add_argument("--terminal", action="store_true", help="open no window")
        if name != "play":
            command.add_argument("--steps", type=int)
    return parser


def as_function(run: ppo.Run) -> play.Policy:
    """The policy for a world whose number of rows shows only at its first step."""
    players: list[ppo.Player] = []

    def act(obs: np.ndarray, info: dict[str, Any], first: np.ndarray) -> np.ndarray:
        if not players:
            players.append(ppo.Player(run.policy, len(obs), run.config.eval_greedy))
        return players[0](obs, info, first)

    return act


def main(flags: list[str]) -> None:
    known, rest = make_parser().parse_known_args(flags)
    options = vars(known)
    command, run = options.pop("command"), ppo.load(options.pop("run"))
    given = ppo.game_flags(rest, run.config.env_id)
    config = run.config = ppo.override(
        run.config,
        eval_args=given["env_args"] | given["eval_args"],
        eval_greedy=options.pop("greedy", run.config.eval_greedy),
    )
    if command == "evaluate":
        names = {"seed": "seed", "steps": "eval_steps", "num_envs": "eval_envs"}
        run.config = ppo.override(config, **{names[k]: v for k, v in options.items()})
    ppo.check_evaluation(run)
    if command == "evaluate":
        return compare(run)

    torch.set_num_threads(1)  # one world is too little work to share
    arguments = config.env_args | config.eval_args
    for name in ("autoreset_mode", "copy", "num_threads"):
        arguments.pop(name, None)
    if arguments.get("num_agents") == "all":
        arguments["num_agents"] = min(config.num_envs, MOST_AGENTS_SHOWN)
    if command == "play" and arguments.get("num_agents", 1) == 1:
        for name in {"num_agents", "num_bots"} - given["env_args"].keys():
            arguments.pop(name, None)  # the policy trained alone: let the game seat both
    result = getattr(play, command)(config.env_id, policy=as_function(run), **options, **arguments)
    if command == "record":
        print(f"Recorded {result}")
    elif result:
        print(f"Mean score in {len(result)} episodes: {np.mean(result):,.1f}")


if __name__ == "__main__":
    ppo.run_command(main)
