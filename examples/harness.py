"""The chores around ppo.py: settings, environments, checkpoints, logs, evaluation and flags."""

from __future__ import annotations

import argparse
import ast
import difflib
import importlib
import inspect
import json
import os
import signal
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from ocean_envs import registry
from ocean_envs.core.config import arguments as declared_arguments
from ocean_envs.core.extras import require

if TYPE_CHECKING:
    from .ppo import Config, Policy, Run

# PyTorch's idle threads spin for milliseconds by default. When anything else wants a core, they
# spin while the thread they wait for cannot run, and training becomes many times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
torch = require("torch", "train")

SETTINGS = Path(__file__).parent / "settings"
CHECKPOINT_NAME, CHECKPOINT_VERSION = "checkpoint.pt", 1
SAVED_MODULES = ("policy", "return_moments", "optimizer")
SAVED_VALUES = ("steps", "seconds", "history")
TRAINING_WORLDS, EVALUATION_WORLDS = 0, 1  # separate streams of seeds
CLOCKS = {"wall": time.perf_counter, "process": time.process_time}


# ---- Settings


def read_settings(config: Config, env_id: str | None, settings: str | Path | None) -> Config:
    if settings is None:
        plain_id = (env_id or config.env_id).rpartition(":")[2]
        namespace, name, _ = gym.envs.registration.parse_env_id(plain_id)
        own = SETTINGS / f"{name.lower()}.json"
        settings = own if namespace == "Ocean" and own.exists() else None
    elif not Path(settings).is_file() and (SETTINGS / f"{settings}.json").exists():
        settings = SETTINGS / f"{settings}.json"
    if settings:
        try:
            config = override(config, **json.loads(Path(settings).read_bytes()))
        except (ValueError, TypeError) as error:
            raise ValueError(f"{settings}: {error}") from None
    return replace(config, env_id=env_id or config.env_id)


def plain(value: Any) -> Any:
    """The value in built-in types, all that a checkpoint may hold, with tuples for lists."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return tuple(map(plain, value))
    if isinstance(value, AutoresetMode):
        return value.value
    return str(value) if isinstance(value, Path) else value


def override(config: Config, **values: Any) -> Config:
    """Game arguments are merged, and a budget replaces both of the earlier ones."""
    names = [each.name for each in fields(config)]
    for name in values.keys() - names:
        nearest = difflib.get_close_matches(name, names, 1, 0)[0]
        raise ValueError(f"unknown setting {name!r}; the nearest is {nearest!r}")
    if values.keys() & {"seconds", "total_steps"}:
        values = {"seconds": None, "total_steps": None, **values}
    for name in ("env_args", "eval_args"):
        values[name] = getattr(config, name) | values.get(name, {})
    return replace(config, **plain(values))


# ---- Environments


def find_spec(env_id: str) -> gym.envs.registration.EnvSpec:
    module, _, name = env_id.rpartition(":")
    if module:
        importlib.import_module(module)
    if name not in gym.registry:
        registry.games()  # installed packages register theirs only when asked
    return gym.spec(name)


def make_envs(env_id: str, num_envs: int, arguments: dict[str, Any]) -> VectorEnv:
    """Asks for live buffers and same-step resets where they are offered: both save time."""
    spec = find_spec(env_id)
    entry: Any = spec.vector_entry_point
    entry = gym.envs.registration.load_env_creator(entry) if isinstance(entry, str) else entry
    offered = inspect.signature(entry).parameters if entry else ()
    fast: dict[str, Any] = {"autoreset_mode": AutoresetMode.SAME_STEP, "copy": False}
    arguments = {name: value for name, value in fast.items() if name in offered} | arguments
    if arguments.get("num_agents") == "all":
        arguments["num_agents"] = num_envs
    return gym.make_vec(spec.id, num_envs, **arguments)


def evaluation_envs(config: Config) -> Any:
    rows = config.eval_envs or config.num_envs
    return make_envs(config.env_id, rows, config.env_args | config.eval_args)


class Batch:
    """A vector environment, and where each row's episode stands under either autoreset mode."""

    def __init__(self, envs: Any, seed: tuple[int, ...], clock: str = "wall") -> None:
        mode = AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        if mode == AutoresetMode.DISABLED:
            raise ValueError("the environments must reset themselves: NEXT_STEP or SAME_STEP")
        self.envs, self.same_step, rows = envs, mode == AutoresetMode.SAME_STEP, envs.num_envs
        # World w takes seed + w, so neighbouring seeds would share worlds unless scattered.
        self.obs, self.info = envs.reset(seed=int(np.random.default_rng(seed).integers(2**31)))
        self.first = np.ones(rows, bool)  # this observation begins an episode
        self.over = np.zeros(rows, bool)  # it is an episode's last, and the next step only resets
        self.returns, self.lengths = np.zeros(rows), np.zeros(rows, int)
        self.counted = np.ones(rows, bool)  # the rows whose episodes go into the totals
        self.totals: dict[str, Any] = defaultdict(float)  # sums over ended episodes
        self.reward = self.seconds = 0.0  # sums over steps
        self.clock = CLOCKS[clock]

    def step(self, actions: np.ndarray) -> tuple:
        return self.advance(self.timed(self.envs.step, actions))

    def send(self, actions: np.ndarray) -> None:
        self.timed(self.envs.step_async, actions)

    def wait(self) -> tuple:
        return self.advance(self.timed(self.envs.step_wait))

    def timed(self, call: Callable[..., Any], *arguments: Any) -> Any:
        start = self.clock()
        result = call(*arguments)
        self.seconds += self.clock() - start
        return result

    def advance(self, result: tuple) -> tuple:
        self.obs, rewards, terminated, truncated, self.info = result
        ended = terminated | truncated
        self.reward += float(rewards.sum())
        self.returns += rewards
        self.lengths += ~self.over
        self.first, self.over = (ended, self.over) if self.same_step else (self.over, ended)
        if ended.any():
            rows = np.flatnonzero(ended & self.counted)
            final = self.info.get("final_info", self.info)
            reported = final if "episode_return" in final else {}  # Ocean's score and extras
            columns = {k: v for k, v in reported.items() if k[0] != "_" and k != "action_mask"}
            columns |= {"episode_return": self.returns, "episode_length": self.lengths}
            for name, column in columns.items():
                self.totals[name] += column[rows].sum(0, dtype=float)
            self.totals["episodes"] += len(rows)
            self.returns[ended] = self.lengths[ended] = 0
        return result


def episode_means(totals: dict[str, Any]) -> dict[str, Any]:
    count = int(totals.pop("episodes", 0))
    return {"episodes": count} | {k: (v / count).tolist() for k, v in totals.items() if count}


# ---- Checkpoints


def save(run: Run, path: Path) -> None:
    state = {"version": CHECKPOINT_VERSION, "config": plain(asdict(run.config))}
    state |= {name: getattr(run, name).state_dict() for name in SAVED_MODULES}
    state |= {name: getattr(run, name) for name in SAVED_VALUES}
    draft = path.with_name(f"{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)  # atomic: a reader sees the old checkpoint or the new one
    finally:
        draft.unlink(missing_ok=True)


def read_checkpoint(path: str | Path) -> dict[str, Any]:
    """Takes a checkpoint or its run's folder."""
    path = Path(path, CHECKPOINT_NAME) if Path(path).is_dir() else Path(path)
    with path.open("rb") as file:
        try:
            state = torch.load(file, map_location="cpu", weights_only=True)
            version = int(state["version"])
        except Exception as error:  # torch.load has many ways to fail on a damaged file
            raise ValueError(f"{path} is not a checkpoint of ppo.py") from error
    if version > CHECKPOINT_VERSION:
        raise ValueError(f"{path} has format {version}; this ppo.py reads {CHECKPOINT_VERSION}")
    return state


def check_spaces(policy: Policy, envs: VectorEnv) -> None:
    wanted = policy.observation_shape, policy.space
    offered = envs.single_observation_space.shape, envs.single_action_space
    if wanted != offered:
        raise ValueError(f"the policy has observations and actions {wanted}, the game {offered}")


def restore(run: Run, state: dict[str, Any]) -> None:
    try:
        for name in SAVED_MODULES:
            getattr(run, name).load_state_dict(state[name])
    except RuntimeError as error:
        raise ValueError(f"the checkpoint does not fit this game or network: {error}") from None
    for name in SAVED_VALUES:
        setattr(run, name, state[name])


# ---- Watching over a run


@contextmanager
def threads(config: Config) -> Iterator[None]:
    earlier = torch.get_num_threads()
    torch.set_num_threads(config.threads or min(earlier, 4))
    try:
        yield
    finally:
        torch.set_num_threads(earlier)


class Monitor:
    """Opens a run's environments, then counts, reports and saves between its updates.

    Ctrl-C lets the update finish, saves, and only then raises KeyboardInterrupt.
    """

    def __init__(
        self, config: Config, progress: Callable[[Run], Any] | None, resume: str | Path | None
    ) -> None:
        self.config, self.progress, self.clock = config, progress, CLOCKS[config.clock]
        self.state = read_checkpoint(resume) if resume else None
        self.folder = Path(config.run_dir) if config.run_dir else None
        self.batches: list[Batch] = []
        self.losses: dict[str, float] = {}
        self.began: float | None = None  # when the current update did
        self.writer: Any = None
        self.interrupted, self.learning_seconds = False, 0.0

    def __enter__(self) -> Monitor:
        config, done = self.config, self.state["steps"] if self.state else 0
        with ExitStack() as stack:
            stack.enter_context(threads(config))
            torch.manual_seed(config.seed + done)
            parts = 2 if config.async_step else 1
            for part in range(parts):
                envs = make_envs(config.env_id, config.num_envs // parts, config.env_args)
                stack.callback(envs.close)
                if config.async_step and not hasattr(envs, "step_async"):
                    raise ValueError(f"async_step needs step_async(), which {config.env_id} lacks")
                seed = config.seed, TRAINING_WORLDS, part, done
                self.batches.append(Batch(envs, seed, config.clock))
            if self.folder:
                board = require("torch.utils.tensorboard", "train").SummaryWriter
                self.writer = stack.enter_context(board(self.folder, purge_step=done + 1))
            if threading.current_thread() is threading.main_thread():
                earlier = signal.signal(signal.SIGINT, self.interrupt)
                stack.callback(signal.signal, signal.SIGINT, earlier)
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stack.close()

    def interrupt(self, *_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second Ctrl-C does not wait
        self.interrupted = True

    @contextmanager
    def learning(self) -> Iterator[None]:
        start = self.clock()
        yield
        self.learning_seconds += self.clock() - start

    def goes_on(self, run: Run) -> bool:
        """Call before each update. The run's clock stands still in here."""
        config = self.config
        if self.began is None:
            if self.state:
                restore(run, self.state)
            if config.eval_args or config.eval_envs:  # a mistake should show now, not at the end
                with closing(evaluation_envs(config)) as envs:
                    check_spaces(run.policy, envs)
            self.reported_steps, self.reported, self.saved = run.steps, run.seconds, run.seconds
        else:
            run.seconds += self.clock() - self.began
            run.steps += config.num_envs * config.rollout_steps
        stop = self.interrupted or run.spent >= 1
        if self.began is not None and (
            stop or run.seconds - self.reported >= config.report_seconds
        ):
            self.report(run)
            stop |= bool(self.progress and self.progress(run))
        stop |= self.interrupted
        if self.folder and (stop or run.seconds - self.saved >= config.checkpoint_seconds):
            self.saved = run.seconds
            save(run, self.folder / CHECKPOINT_NAME)
        if self.folder and stop and run.history:
            draw_curve(run, self.folder / "curve.png")
        if stop and self.interrupted:
            raise KeyboardInterrupt
        self.began = self.clock()
        return not stop

    def report(self, run: Run) -> None:
        """Adds a row to the history for all that happened since the last one."""
        steps, seconds = run.steps - self.reported_steps, run.seconds - self.reported
        simulation = sum(batch.seconds for batch in self.batches) / seconds
        learning = self.learning_seconds / seconds
        row = {"steps": run.steps, "seconds": run.seconds, "steps_per_second": steps / seconds}
        row |= {"simulation": simulation, "inference": 1 - simulation - learning}
        row |= {"learning": learning, **self.losses}
        row["return_per_1000"] = 1000 * sum(batch.reward for batch in self.batches) / steps
        totals: dict[str, Any] = defaultdict(float)
        for batch in self.batches:
            for name, total in batch.totals.items():
                totals[name] += total
            batch.totals.clear()
            batch.reward = batch.seconds = 0.0
        run.history.append(row | episode_means(totals))
        self.reported_steps, self.reported, self.learning_seconds = run.steps, run.seconds, 0.0
        for name, value in run.history[-1].items():
            if self.writer and not isinstance(value, list):
                self.writer.add_scalar(name, value, run.steps)


def draw_curve(run: Run, path: Path) -> None:
    names = [
        name
        for name in ("return_per_1000", "episode_return", "score")
        if any(name in row for row in run.history)
    ]
    figure = require("matplotlib.figure", "train").Figure((4 * len(names), 3.2), layout="tight")
    figure.suptitle(f"{run.config.env_id}, {run.seconds:,.0f} s of training")
    for name, axes in zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True):
        rows = [row for row in run.history if name in row]
        axes.plot([row["steps"] / 1e6 for row in rows], [row[name] for row in rows], ".-")
        axes.set(xlabel="million steps", title=name.replace("_", " "))
        axes.grid(alpha=0.3)
    figure.savefig(path)


def print_progress(run: Run) -> None:
    row = run.history[-1]
    line = "{seconds:4.0f} s {steps:>11,} steps {steps_per_second:>9,.0f}/s".format(**row)
    line += "  sim {simulation:3.0%} infer {inference:3.0%} learn {learning:3.0%}".format(**row)
    labels = {"return_per_1000": "return/1000", "episode_return": "episode", "score": "score"}
    print(line, *(f" {text} {row[k]:.2f}" for k, text in labels.items() if k in row), flush=True)


# ---- Evaluation


def random_player(envs: Any, seed: int) -> Callable[..., np.ndarray]:
    """Picks uniformly among the legal actions."""
    space, rng = envs.single_action_space, np.random.default_rng(seed)
    envs.action_space.seed(seed)

    def play(obs: np.ndarray, info: dict[str, Any], first: np.ndarray) -> np.ndarray:
        if not isinstance(space, gym.spaces.Discrete):
            return envs.action_space.sample()
        draws = rng.random((len(obs), space.n)) + info.get("action_mask", 0)
        return draws.argmax(1) + space.start

    return play


def evaluate(config: Config, player: str | Callable[..., np.ndarray]) -> dict[str, Any]:
    """Gives "return", a row's mean reward summed over eval_steps, and the means over episodes.

    Only each row's first episode counts, since counting all would favour the short ones.
    "finished" is the share of rows that ended theirs.
    """
    if isinstance(player, str) and player not in ("random", "bot"):
        raise ValueError(f'a player by name is "random" or "bot", not {player!r}')
    with closing(evaluation_envs(config)) as envs, torch.random.fork_rng(), threads(config):
        torch.manual_seed(config.seed)
        batch, total = Batch(envs, (config.seed, EVALUATION_WORLDS)), 0.0
        if isinstance(player, str):
            players = {"bot": lambda *_: envs.unwrapped.bot_actions()}
            player = players.get(player) or random_player(envs, config.seed)
        for step in range(max(config.eval_steps, config.eval_limit)):
            if step >= config.eval_steps and not batch.counted.any():
                break
            _, _, terminated, truncated, _ = batch.step(player(batch.obs, batch.info, batch.first))
            batch.counted &= ~(terminated | truncated)
            total = batch.reward / envs.num_envs if step < config.eval_steps else total
    finished = 1 - float(batch.counted.mean())
    return {"return": total, "finished": finished, **episode_means(batch.totals)}


def compare(run: Run, evaluate: Callable[..., dict[str, Any]]) -> None:
    """Prints how the policy does beside random play and the game's bot."""
    config = run.config
    players: dict[str, Any] = {"random play": "random", "bot": "bot", "trained policy": run.policy}
    with closing(evaluation_envs(config)) as envs:
        if not hasattr(envs.unwrapped, "bot_actions"):
            del players["bot"]
    window = f"return in {config.eval_steps:,} steps"
    print(f"\n{'On fresh worlds':16}{window:>24}  episode return    length     score  finished")
    for name, player in players.items():
        result = evaluate(config, player)
        widths = {"return": 24, "episode_return": 16, "episode_length": 10, "score": 10}
        cells = [f"{result[k]:{n},.2f}" if k in result else "-".rjust(n) for k, n in widths.items()]
        print(f"{name:16}{''.join(cells)}{result['finished']:10.0%}", flush=True)


# ---- The command line


def literal(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text


def game_flags(flags: list[str], env_id: str) -> dict[str, dict[str, Any]]:
    """Reads --name VALUE and --eval-name VALUE. An Ocean game parses its own arguments."""
    game: Any = find_spec(env_id).kwargs.get("game") if flags else None
    rules: Any = game.load() if isinstance(game, registry.Registration) else None
    declared = declared_arguments(rules.config_class) if rules else ()
    parsers = {argument.name: argument.parse for argument in declared}
    words = [
        word for flag in flags for word in (flag.split("=", 1) if flag[:2] == "--" else [flag])
    ]
    result: dict[str, dict[str, Any]] = {"env_args": {}, "eval_args": {}}
    for flag, text in zip(words[::2], [*words[1::2], "--"], strict=False):
        if not flag.startswith("--") or text.startswith("--"):
            raise ValueError(f"expected --name VALUE for a game's argument, not {flag!r}")
        name = flag[2:].replace("-", "_").removeprefix("eval_")
        group = "env_args" if len(name) == len(flag[2:]) else "eval_args"
        result[group][name] = parsers.get(name, literal)(text)
    return result


def parse_flags(flags: list[str], defaults: Config, manual: str = "") -> tuple[Config, str | None]:
    """The config, and the run to resume."""
    first = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    first.add_argument("--env-id", "--env_id")
    first.add_argument("--settings")
    first.add_argument("--resume", type=Path)
    source, flags = first.parse_known_args(flags)
    if source.resume:
        if source.settings:
            raise ValueError("a resumed run keeps its own settings: change them with flags")
        folder = source.resume if source.resume.is_dir() else source.resume.parent
        saved = read_checkpoint(source.resume)["config"] | {"run_dir": str(folder)}
        base = override(defaults, **saved | {"env_id": source.env_id or saved["env_id"]})
    else:
        base = read_settings(defaults, source.env_id, source.settings)
    # With these blank, a value in them can only have come from a flag.
    blank = replace(base, env_args={}, eval_args={}, total_steps=None, seconds=None)
    given, rest = require("tyro", "train").cli(
        type(base), args=flags, default=blank, description=manual, return_unknown_args=True
    )
    changed = {name: value for name, value in vars(given).items() if value != getattr(blank, name)}
    for flag in rest:  # the game would refuse a misspelt flag of ours, but could not correct it
        name = flag[2:].partition("=")[0].replace("-", "_")
        if flag.startswith("--") and name in vars(given):
            raise ValueError(f"{name} has no flag: put it in a file for --settings")
        for near in difflib.get_close_matches(name, vars(given), 1, 0.85):
            print(
                f"{flag} goes to the game. Did you mean --{near.replace('_', '-')}?",
                file=sys.stderr,
            )
    return override(base, **changed | game_flags(rest, base.env_id)), source.resume


def train_from_flags(
    flags: list[str], defaults: Config, train: Callable[..., Run], evaluate: Any, manual: str
) -> None:
    config, resume = parse_flags(flags, defaults, manual)
    name, now = find_spec(config.env_id).name.lower(), time.strftime("%Y%m%d-%H%M%S")
    folder = config.run_dir or f"runs/{name}-{now}-{os.getpid()}"
    checkpoint = Path(folder, CHECKPOINT_NAME)
    if checkpoint.exists() and not resume:
        raise ValueError(f"{folder} holds a run: go on with --resume, or choose another --run-dir")
    print(f"Training {config.env_id} in {folder}. Ctrl-C saves and stops.", flush=True)
    try:
        run = train(replace(config, run_dir=folder), print_progress, resume)
    except KeyboardInterrupt:
        if checkpoint.exists():
            print(f"\nTo go on: python {sys.argv[0]} --resume {folder}")
        raise
    print(f"Saved {CHECKPOINT_NAME}, curve.png and TensorBoard logs in {folder}")
    if config.eval_steps:
        compare(run, evaluate)


def run_command(command: Callable[..., None], *arguments: Any) -> None:
    """Runs a script's main function, with a mistake of the user's as one line."""
    sys.path.append(os.getcwd())  # for "module:Id"
    try:
        command(sys.argv[1:], *arguments)
    except (
        ValueError,
        TypeError,
        OSError,
        ImportError,
        FloatingPointError,
        gym.error.Error,
    ) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
