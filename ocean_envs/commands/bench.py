"""``ocean bench``"""

import argparse
import json
from contextlib import closing
from dataclasses import asdict
from typing import Any

import gymnasium as gym

from ocean_envs import registry
from ocean_envs.commands import flags, timing
from ocean_envs.commands.timing import Settings, short_number
from ocean_envs.core.config import BOTS_AND_LIMIT, whole_number
from ocean_envs.core.game import Game
from ocean_envs.core.limits import MAX_SEATS, MAX_THREADS

EPILOG = (
    "Steps gym.make_vec with random actions made beforehand, observations and resets included. "
    "Continuous actions are uniform over their box, and a game with action masks replays random "
    f"legal moves. The yardstick, {timing.YARDSTICK}, takes turns with each game."
)


def add_timing_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--rounds", type=int, metavar="N", default=Settings.rounds, help="the median is reported")
    add("--seconds", type=float, metavar="N", default=Settings.seconds, help="for each round")
    add("--clock", choices=timing.CLOCKS, default=Settings.clock, help="cpu suits a busy machine")


def settings_from(args: argparse.Namespace) -> Settings:
    return Settings(args.rounds, args.seconds, args.clock)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EPILOG
    add = parser.add_argument
    add(
        "game",
        nargs="?",
        help="a .py file, a name or an id from `ocean list` (default: every game)",
    )
    add("--num-envs", type=int, metavar="N", help=f"rows (default: {Game.bench_rows} for most)")
    add(
        "--num-agents",
        type=int,
        metavar="N",
        help="rows in each world (default: 1, or with turns all)",
    )
    add("--num-threads", type=int, metavar="N", default=1, help="threads (default: 1)")
    add("--copy", action="store_true", help="return new arrays from each step, as copy=True does")
    add("--json", action="store_true", help="print JSON instead of a table")
    add_timing_arguments(parser)


def add_game_arguments(parser: argparse.ArgumentParser, game: str) -> None:
    flags.add_flags(parser, game, BOTS_AND_LIMIT, defaults={})


def _batch_arguments(args: argparse.Namespace) -> dict[str, Any]:
    agents = whole_number(
        "num_agents", 1 if args.num_agents is None else args.num_agents, 1, MAX_SEATS
    )
    threads = whole_number("num_threads", args.num_threads, 1, MAX_THREADS)
    rows = max(Game.bench_rows // agents, 1) * agents if args.num_envs is None else args.num_envs
    if whole_number("num_envs", rows, 1, MAX_SEATS) % agents:
        raise ValueError(f"num_envs ({rows}) must be a multiple of num_agents ({agents})")
    if threads > 1 and args.clock == "cpu":
        raise ValueError("--clock cpu adds up the time of all threads: use it with one thread")
    batch = {"num_envs": rows, "num_agents": agents, "num_threads": threads, "copy": args.copy}
    return batch | (flags.parsed(args, BOTS_AND_LIMIT) if args.game else {})


def _every_seat(
    entry: registry.Registration, batch: dict[str, Any], args: argparse.Namespace
) -> dict[str, Any]:
    """In a game with turns the bot's search would be all that is timed, so learners replace it."""
    game = entry.load()
    agents = batch["num_agents"]
    if game.takes_turns and args.num_agents is None and "num_bots" not in batch:
        own = {each.name: batch.get(each.name, each.default) for each in entry.arguments()}
        agents = game.natural_agents(game.config_class(**own))
    rows = max(game.bench_rows // agents, 1) * agents if args.num_envs is None else args.num_envs
    return {"num_agents": agents, "num_envs": rows}


def _time_game(envs: Any, settings: Settings) -> dict[str, Any]:
    workload = timing.random_play(envs, settings)
    ours, yardstick = timing.measure([workload, timing.yardstick()], settings)
    return {
        "actions": workload.play,
        "steps_per_second": ours.value,
        "spread": ours.spread,
        "yardstick_steps_per_second": yardstick.value,
        "times_yardstick": ours.value / yardstick.value,
    }


def _table(results: list[dict[str, Any]]) -> str:
    rows = [["game", "actions", "steps/s", "spread", "yardstick", "ratio"]]
    skipped = []
    for result in results:
        if "skipped" in result:
            skipped.append("{id} was skipped: {skipped}".format(**result))
            continue
        rows.append(
            [
                result["id"],
                result["actions"],
                short_number(result["steps_per_second"]),
                f"{result['spread']:.0%}",
                short_number(result["yardstick_steps_per_second"]),
                f"{short_number(result['times_yardstick'])}x",
            ]
        )
    return "\n".join([timing.text_table(rows), *skipped])


def run(args: argparse.Namespace) -> int:
    games = registry.games() if args.game is None else [registry.find(args.game)]
    settings, batch = settings_from(args), _batch_arguments(args)
    machine = timing.hardware()
    if args.game is not None:
        batch |= _every_seat(games[0], batch, args)
    results = []
    for game in games:
        try:
            envs: Any = gym.make_vec(game.id, **batch | _every_seat(game, batch, args))
        except ValueError as error:
            if args.game is not None:
                raise
            # One size cannot suit every game: some seat a single agent.
            results.append({"id": game.id, "skipped": str(error)})
            continue
        with closing(envs):
            seating = {"num_envs": envs.num_envs, "num_agents": envs.game.num_agents}
            results.append({"id": game.id, **seating, **_time_game(envs, settings)})

    if args.json:
        report = {"hardware": machine, "settings": asdict(settings), "arguments": batch}
        print(json.dumps({**report, "results": results}, indent=1))
    else:
        print(timing.describe_hardware(machine))
        print(", ".join(f"{name}={value!r}" for name, value in batch.items()))
        print(f"\n{_table(results)}\n")
        print(
            f"A step is one agent's, and with turns one move. The yardstick is {timing.YARDSTICK}."
        )
        print(
            f"Medians of {settings.rounds} rounds by the {settings.clock} clock; "
            "the spread is their interquartile range."
        )
    return 0
