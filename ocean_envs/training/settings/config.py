"""Every setting of a run, and the one place where their types and ranges are checked."""

import functools
import math
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from ocean_envs.core.config import describe
from ocean_envs.core.limits import MAX_SEATS, MAX_THREADS
from ocean_envs.evaluation.arguments import Values
from ocean_envs.evaluation.tasks import Task, checked_field, plain, task_of

from .classes import BASES, NAME, as_name

MOST_WIDTH, MOST_LAYERS = 8192, 64


def _refuse_booleans(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("true and false are not numbers")
    return value


_NUMBER = BeforeValidator(_refuse_booleans)
# A type's last annotation says in words what it takes.
Count = Annotated[int, Field(gt=0, lt=2**63), _NUMBER, "a whole number above 0"]
Whole = Annotated[int, Field(ge=0, lt=2**63), _NUMBER, "a whole number, 0 or more"]
Rows = Annotated[Count, Field(le=MAX_SEATS), f"a whole number from 1 to {MAX_SEATS:,}"]
Threads = Annotated[Count, Field(le=MAX_THREADS), f"a whole number from 1 to {MAX_THREADS}"]
Width = Annotated[Count, Field(le=MOST_WIDTH), f"a whole number from 1 to {MOST_WIDTH:,}"]
Features = Annotated[Whole, Field(le=64), "a whole number from 0 to 64"]
Positive = Annotated[float, Field(gt=0), _NUMBER, "above 0"]
Weight = Annotated[float, Field(ge=0), _NUMBER, "0 or more"]
Share = Annotated[float, Field(ge=0, le=1), _NUMBER, "from 0 to 1"]
Logarithm = Annotated[float, Field(ge=-20, le=20), _NUMBER, "from -20 to 20"]
Score = Annotated[float, Field(allow_inf_nan=False), _NUMBER, "a number"]
Switch = Annotated[bool, "true or false"]
Text = Annotated[str, Field(min_length=1), "text"]
Device = Annotated[
    str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$"), "auto, cpu, mps, cuda or cuda:N"
]
Lineup = Annotated[
    dict[Text, Text],
    BeforeValidator(lambda value: {} if value is None else value),
    'roles or agents with their players, such as {"prey": "bot"}',
]
ClassName = Annotated[
    str,
    Field(pattern=NAME),
    BeforeValidator(as_name),
    "a class, or FILE:CLASS with the file in the working folder or on PYTHONPATH",
]
Players = Annotated[tuple[Text, ...], 'a list of "random", "bot", "trained" and paths']
Versions = Annotated[Count, Field(le=1024), "a whole number from 1 to 1,024"]
Widths = Annotated[
    tuple[Width, ...],
    Field(max_length=MOST_LAYERS),
    f"a list of up to {MOST_LAYERS} widths, each from 1 to {MOST_WIDTH:,}",
]
Tables = Annotated[
    tuple[tuple[Annotated[int, Field(ge=-128, le=127)], ...], ...],
    "lists of whole numbers from -128 to 127",
]
Convolutions = Annotated[
    tuple[tuple[Width, Count, Count], ...], "lists of channels, kernel and stride, each above 0"
]


def _setting(default: Any, help: str) -> Any:
    if default == {}:
        return field(default_factory=dict, metadata={"help": help})
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class Config:
    """A task and the trainer's settings for it. ``"false"`` counts as false, and 1e6 as whole."""

    env_id: Text = _setting("Ocean/Snake-v0", 'any Gymnasium id; "module:Id" imports the module')
    env_args: Values = _setting({}, "the game's arguments")
    _: KW_ONLY
    num_envs: Rows = _setting(256, "rows in the batch")
    total_steps: Count | None = _setting(None, "stop after this many steps")
    seconds: Positive | None = _setting(None, "stop after this much training; 60 with no budget")
    clock: Literal["wall", "process"] = _setting("wall", "process counts processor time")
    seed: Whole = _setting(1, "of the worlds, the weights and the draws")
    device: Device = _setting("auto", "auto takes CUDA when there is one; also cpu, cuda:N, mps")
    threads: Threads | None = _setting(None, "cores to use; by default, as many as help")
    groups: Threads | None = _setting(None, "batches that step side by side; at most one a thread")
    async_step: Switch = _setting(False, "simulate some rows while the policy runs on others")
    precision: Literal["auto", "float32", "bfloat16"] = _setting("auto", "of matrix products")

    rollout_steps: Count = _setting(32, "steps of each row between updates")
    minibatch_size: Count = _setting(1024, "samples in one step of the optimiser")
    epochs: Count = _setting(1, "passes over each rollout")
    optimizer: Literal["adam", "muon"] = _setting("muon", "muon leaves heads and biases to Adam")
    learning_rate: Positive = _setting(0.01103, "of either optimiser")
    anneal: Switch = _setting(True, "lower the learning rate to zero over the budget")
    weight_decay: Share = _setting(0.0, "hidden matrices lose this times the rate in each step")
    gamma: Share = _setting(0.95, "the discount")
    gae_lambda: Share = _setting(0.9, "how far advantages look ahead")
    clip: Positive = _setting(0.2, "how far an update may move an action's odds")
    value_coef: Weight = _setting(1.447, "the weight of the value loss")
    entropy_coef: Weight = _setting(0.008921, "the weight of the entropy bonus")
    max_grad_norm: Positive = _setting(0.5, "a longer gradient is shortened to this")

    hidden: Widths = _setting((64, 64, 64), "layer widths")
    activation: Literal["relu", "tanh"] = _setting("tanh", "relu is faster, tanh more forgiving")
    residual: Switch = _setting(False, "add each layer's input to its output, where widths match")
    recurrent: Literal["none", "gru", "mingru"] = _setting("none", "a layer with memory")
    num_tiles: Whole | None = _setting(None, "leading entries that are tile codes")
    tile_features: Features = _setting(0, "learn this many numbers a tile code; 0 is one-hot")
    tile_pairs: Whole = _setting(0, "read a board of this width as pairs of neighbouring tiles")
    tile_tables: Tables = _setting((), "fixed inputs by tile code, in place of learned ones")
    scalars: Literal["normalize", "raw"] = _setting("normalize", "scaling of the other entries")
    sparse: Switch = _setting(False, "take bits or plain images straight in, skipping zeros")
    conv: Convolutions = _setting(((16, 6, 6), (32, 4, 2)), "channels, kernel and stride of each")
    pixel_pool: Count = _setting(1, "shrink images by this factor, keeping the brightest pixels")
    log_std: Logarithm = _setting(-0.5, "initial noise of continuous actions, from -1 to 1 wide")

    eval_args: Values = _setting({}, "the game's arguments in evaluation only")
    eval_envs: Rows | None = _setting(None, "rows in evaluation; by default num_envs")
    eval_steps: Whole = _setting(Task.eval_steps, "evaluation sums rewards over this many steps")
    eval_limit: Whole = _setting(Task.eval_limit, "and up to here, for each row to end an episode")
    eval_greedy: Switch = _setting(False, "evaluate the likeliest action instead of a sample")
    measure: Text | None = _setting(None, "the result to show; by default score or episode_return")

    run_dir: Text | None = _setting(None, "for the checkpoint, logs and curve")
    report_seconds: Weight = _setting(1.0, "between reports")
    wandb: Text | None = _setting(None, "also log to this Weights & Biases project")

    policies: Literal["shared", "role", "seat"] = _setting("shared", "one, or one for each")
    lineup: Lineup = _setting(
        {}, "ROLE=PLAYER or AGENT=PLAYER: a name, bot, random, trained or a path"
    )
    critic: Literal["own", "central", "params"] = _setting(
        "own", "central sees the world's state (MAPPO), and params the values that were drawn"
    )
    team_reward: Switch = _setting(False, "each agent learns from its team's summed reward")
    league: Share = _setting(0.0, "the share of worlds in which past versions are the opponents")
    league_every: Count = _setting(20, "updates between new versions")
    league_size: Versions = _setting(32, "the most versions that are kept")
    sparring: Share = _setting(0.0, "the share of worlds in which the game's bot is the opponent")
    anchors: Players = _setting((), "fixed players to rate the run against, as in `ocean match`")
    opening: Whole = _setting(0, "with turns, each game begins with up to this many random moves")

    imitation: Whole = _setting(0, "steps at the start in which it learns to copy the bot")
    widen_at: Score | None = _setting(None, "ranges begin narrow, and widen at this mean score")

    encoder: ClassName | None = _setting(None, "your own first layers: a training.Encoder")
    encoder_args: Values = _setting({}, "the encoder's own settings")
    algorithm: ClassName | None = _setting(None, "your own loss or reward: a training.PPO")
    algorithm_args: Values = _setting({}, "the algorithm's own settings")

    def __post_init__(self) -> None:
        for name in SETTINGS:
            object.__setattr__(self, name, checked(name, getattr(self, name)))
        for ours, theirs in RIVALS:
            if getattr(self, ours) and getattr(self, theirs) != SETTINGS[theirs].default:
                raise ValueError(f"{ours} takes the place of {theirs}: set only one of them")
        if not self.hidden and (not self.encoder or self.recurrent != "none"):
            raise ValueError("hidden must be one or more widths, but for an encoder with no memory")
        if self.league + self.sparring > 1 + 1e-9:
            raise ValueError("league and sparring share the worlds, so their sum must be at most 1")
        for name in BASES:
            if getattr(self, f"{name}_args") and not getattr(self, name):
                raise ValueError(f"{name}_args are the settings of a class: give the {name} too")

    @property
    def by_seat(self) -> bool:
        """Whether it matters in which seat a row is."""
        return self.policies != "shared" or bool(self.lineup)

    @property
    def multi_agent(self) -> list[str]:
        """The settings in use that need to know a world's seats, or who is to move."""
        names = ["policies", "lineup", "critic", "team_reward", "league", "anchors", "opening"]
        names += ["sparring", "imitation"]
        return [name for name in names if getattr(self, name) not in ({}, SETTINGS[name].default)]

    @property
    def task(self) -> Task:
        return task_of(self)

    @property
    def budget(self) -> tuple[float, float]:
        """The steps and the seconds, of which the first to run out ends the run."""
        return self.total_steps or math.inf, self.seconds or (math.inf if self.total_steps else 60)


SETTINGS = {each.name: each for each in fields(Config)}
#: Two ways to make the first layer, of which a run can have only one.
RIVALS = [
    ("tile_features", "tile_tables"),
    ("tile_pairs", "tile_tables"),
    ("tile_pairs", "num_tiles"),
    ("sparse", "tile_pairs"),
    *(("sparse", name) for name in ("tile_tables", "tile_features", "num_tiles", "scalars")),
    ("sparse", "conv"),
]


def checked(name: str, value: Any) -> Any:
    """``value`` in the setting's own type, or a ``ValueError`` that says what it takes."""
    if name in Task.__dataclass_fields__ or name.endswith("_args"):
        return checked_field(name, value)
    try:
        return _adapter(name).validate_python(plain(value))
    except ValidationError:
        wanted = _in_words(SETTINGS[name].type)
        raise ValueError(f"{name} must be {wanted}, not {describe(value)}") from None


@functools.cache
def _adapter(name: str) -> TypeAdapter[Any]:
    kind: Any = SETTINGS[name].type
    return TypeAdapter(kind)


def _in_words(kind: Any) -> str:
    if hasattr(kind, "__metadata__"):
        return kind.__metadata__[-1]
    first, *_ = options = get_args(kind)
    return " or ".join(options) if isinstance(first, str) else _in_words(first)
