"""What `ocean train` reaches on ports, teams and real problems: `python -m benchmarks.tasks`.

Each task keeps its results in a file of its own, and a new seed replaces only that seed's.
"""

import argparse
import datetime
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.peers.launcher import ROOT
from benchmarks.trainer import steady_rate
from examples import fly_in_mujoco, system_identification
from examples.transfer import transfer
from ocean_envs import training
from ocean_envs.cli import run_command
from ocean_envs.commands.timing import hardware
from ocean_envs.evaluation.matches import play_pair
from ocean_envs.files import write_whole
from ocean_envs.games.drone.env import DroneConfig
from ocean_envs.training import Run, evaluate

Figures = dict[str, float]
STARTS, TRANSFER_EPISODES, WORLD_STEPS = 500, 200, 40_000_000
FLIGHTS = 100
ZIPKIN = 4.73  # the least cost of a period in SupplyChain with a lead time of 4


@dataclass(frozen=True)
class Task:
    """`settings` are the keywords of `train`. `targets` are the least means of some figures."""

    part: str
    settings: dict[str, Any]
    judge: Callable[[Run], Figures]
    targets: Figures = field(default_factory=dict)


def ported(title: str = "", key: str = "") -> Callable[[Run], Figures]:
    def judge(run: Run) -> Figures:
        figures = {title: evaluate(run.config, run)[key]} if key else {}
        found = transfer(run, TRANSFER_EPISODES)
        figures |= {"return here": found["Ocean"][0], "in the original": found["original"][0]}
        return figures | {"95% interval of the difference, ±": found["difference"][1]}

    return judge


def against(starts: int = STARTS, **opponents: tuple[str, dict[str, Any]]) -> Any:
    """The share of the points against each, with the likeliest moves and so no search."""

    def judge(run: Run) -> Figures:
        policy, size = training.load_policy(run, greedy=True), {}
        if "board_size" in run.config.env_args:
            size["board_size"] = run.config.env_args["board_size"]
        return {
            title.replace("_", " "): play_pair(
                run.config.env_id, size | arguments, policy, player, starts=starts, seed=99
            ).score
            for title, (player, arguments) in opponents.items()
        }

    return judge


def catches(run: Run) -> Figures:
    """In an episode, with bots on the other team."""

    def of(player: Any, *seats: int) -> float:
        return abs(evaluate(run.config, player, eval_seats=seats)["score"]) * len(seats)

    figures = {"catches, bots on bots": of("bot", 3), "by our predators": of(run, 0, 1, 2)}
    return figures | {"of our prey": of(run, 3)}


def team_return(run: Run) -> Figures:
    agents = run.config.env_args["num_agents"]
    return {"team's return": agents * evaluate(run.config, run)["episode_return"]}


def talk(run: Run) -> Figures:
    """Scrambled, each listener hears what the speaker of another world says."""
    policy = training.load_policy(run)

    def scrambled(obs: Any, info: dict[str, Any], first: np.ndarray) -> np.ndarray:
        actions = policy(obs, info, first)
        actions[::2] = np.roll(actions[::2], 1, 0)
        return actions

    players = {"return": policy, "scrambled": scrambled, "random play": "random"}
    return {name: evaluate(run.config, one)["episode_return"] for name, one in players.items()}


def lost_sales(run: Run) -> Figures:
    """Episodes are so long that their start adds about 0.003 to a period's cost."""
    long = {"max_episode_steps": 10_000, "eval_envs": 512}
    ours, bot = (evaluate(run.config, one, **long)["mean_cost"] for one in (run, "bot"))
    return {"cost a period": ours, "base-stock's": bot, "the optimum over ours": ZIPKIN / ours}


def hidden_demand(run: Run) -> Figures:
    """In whole episodes, so with the periods in which the policy has yet to learn the mean."""
    ours, bot = (evaluate(run.config, one, eval_envs=2048)["mean_cost"] for one in (run, "bot"))
    return {"cost a period": ours, "base-stock's, told the mean": bot, "that over ours": bot / ours}


def hovering(run: Run) -> Figures:
    """On the wide ranges, whatever it was trained on. A crash loses the rest of its flight."""
    wide = training.make_config(settings="drone-wide", seed=run.config.seed, threads=1)
    figures = {"on target": evaluate(wide, run)["score"] / wide.eval_steps}
    with tempfile.TemporaryDirectory() as folder:
        path = training.export(run, Path(folder, "policy.onnx"))
        for name, craft in fly_in_mujoco.QUADROTORS.items():
            flown = fly_in_mujoco.distances(path, craft, FLIGHTS)
            figures[f"holds in MuJoCo: {name}"] = fly_in_mujoco.holds(flown)
    if run.policy.memory_size and run.config.env_args == wide.env_args:
        fresh, guesses = system_identification.probe(run, 1000)
        for name, truth in fresh.truths.items():
            for source, guess in guesses.items():
                share = system_identification.explained(guess[name], truth)
                figures[f"R² of {name}, from {source}"] = float(share)
    return figures


def drones() -> dict[str, Task]:
    """All get the same steps. Without memory, these settings were the best that were tried."""
    wide: dict[str, Any] = {"settings": "drone-wide"}
    config = training.make_config(**wide)
    plain = wide | {"recurrent": "none", "imitation": 1_000_000, "env_args": config.eval_args}
    ranges = config.env_args.keys() - {"max_episode_steps"}
    fixed = {name: getattr(DroneConfig(), name) for name in ranges}
    targets = {f"holds in MuJoCo: {name}": 0.9 for name in fly_in_mujoco.QUADROTORS}
    return {
        "drone-wide": Task("randomization", wide, hovering, {"on target": 0.7} | targets),
        "drone-wide-no-memory": Task("randomization", plain, hovering),
        "drone-fixed-physics": Task("randomization", wide | {"env_args": fixed}, hovering),
    }


def cooperative(name: str, family: str, agents: int, guide: float) -> dict[str, Task]:
    shared: dict[str, Any] = {"env_id": name, "settings": f"{family}-mappo", "seconds": 1800}
    shared |= {"total_steps": agents * WORLD_STEPS}
    return {
        f"{name}-{method}": Task(
            "teams", shared | {"critic": critic}, team_return, {"team's return": guide}
        )
        for method, critic in (("ippo", "own"), ("mappo", "central"))
    }


def port(name: str, seconds: float, title: str = "", key: str = "", least: float = 0) -> Any:
    targets = {title: least} if key else {}
    return {name: Task("ported", {"env_id": name, "seconds": seconds}, ported(title, key), targets)}


def self_play(name: str, seconds: float, **others: Any) -> dict[str, Any]:
    return {"settings": f"{name}-league", "seconds": seconds, "anchors": ["random"], **others}


TASKS: dict[str, Task] = {
    **port("minigrid-doorkey-8x8", 60, "solved", "score", 0.95),
    **port("minigrid-memorys7", 300, "solved", "score", 0.9),
    **port("pendulum", 10, "return", "episode_return", -200),
    **port("acrobot", 10),
    **port("mountaincarcontinuous", 10),
    **port("foraging-8x8-2p-2f-coop", 20),
    **port("rware-tiny-4ag", 40),
    **port("simple_spread", 10),
    "connectfour": Task(
        "teams",
        self_play("connectfour", 600),
        against(against_depth_4=("bot", {"bot_depth": 4})),
        {"against depth 4": 0.6},
    ),
    "go-7x7": Task(
        "teams",
        self_play("go", 1200, env_args={"board_size": 7}),
        against(100, against_random=("random", {}), against_100_playouts=("bot", {})),
        {"against random": 0.99, "against 100 playouts": 0.5},
    ),
    "pong": Task(
        "teams",
        self_play("pong", 60),
        against(against_the_bot=("bot", {})),
        {"against the bot": 0.5},
    ),
    "tag": Task("teams", {"settings": "tag-teams", "seconds": 300, "anchors": ["random"]}, catches),
    **cooperative("foraging-8x8-2p-2f-coop", "foraging", 2, 0.95),
    **cooperative("foraging-15x15-4p-5f", "foraging", 4, 0.7),
    **cooperative("rware-tiny-4ag", "warehouse", 4, 45),
    **cooperative("rware-small-4ag", "warehouse", 4, 25),
    "speaker-listener": Task(
        "teams", {"env_id": "simple_speaker_listener", "policies": "role", "seconds": 10}, talk
    ),
    "supplychain-lead-time-4": Task(
        "industry",
        {"env_id": "supplychain", "env_args": {"lead_time": 4}, "seconds": 120},
        lost_sales,
        {"the optimum over ours": 1 / 1.015},
    ),
    "supplychain-ranges": Task(
        "industry", {"settings": "supplychain-ranges"}, hidden_demand, {"that over ours": 1 / 1.1}
    ),
    **drones(),
}
PARTS = dict.fromkeys(task.part for task in TASKS.values())


def measure(name: str, seed: int, args: argparse.Namespace) -> None:
    task = TASKS[name]
    where = {"threads": args.threads, "device": args.device}
    settings: dict[str, Any] = task.settings | where | {"seed": seed}
    config = training.make_config(**settings)
    for budget in ("seconds", "total_steps"):
        if whole := getattr(config, budget):
            settings[budget] = type(whole)(whole * args.share) or 1
    run = training.train(**settings)
    result: dict[str, Any] = {"seconds": round(run.seconds, 1), "steps": run.steps}
    result |= {"rate": steady_rate(run), **where, "figures": task.judge(run)}
    print(f"{name}, seed {seed}: {result}", flush=True)

    path = args.measured / task.part / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    seeds = json.loads(path.read_text())["seeds"] if path.exists() else {}
    seeds[str(seed)] = result
    stored = {"date": datetime.date.today().isoformat(), "hardware": hardware(), "seeds": seeds}
    write_whole(path, json.dumps(stored, indent=1) + "\n")
    for title, least in task.targets.items():
        mean = fmean(each["figures"][title] for each in seeds.values())
        print(f"  {title}: {mean:.4g}, target {least}: {'met' if mean >= least else 'missed'}")


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=[*PARTS, *TASKS], metavar="TASK")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--share", type=float, default=1, help="of each task's budget")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--measured", type=Path, default=ROOT / "benchmarks" / "measured")
    args = parser.parse_args(flags)
    for seed in args.seeds:
        for name, task in TASKS.items():
            if {name, task.part} & {*args.tasks}:
                measure(name, seed, args)


if __name__ == "__main__":
    run_command(main)
