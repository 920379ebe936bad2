"""A game's arguments: which it takes, how they are read, and how new ones join earlier ones."""

from contextlib import suppress
from typing import Any

from ocean_envs.core.config import COMMON, Argument, read_data, reading
from ocean_envs.core.game import Game
from ocean_envs.registry import Registration, make_game

from .envs import find_spec, ocean_game, parameters_of

#: The settings that hold a game's arguments: for training, and what differs in evaluation.
GROUPS = ("env_args", "eval_args")
SEAT_WORDS = ("all", "natural")
#: Arguments of the environment round a game.
OF_THE_ENVIRONMENT = (
    "max_episode_steps", "render_mode", "autoreset_mode", "copy", "num_threads", "flatten",
    "tuples", "final_state",
)  # fmt: skip

Values = dict[str, Any]


def game_arguments(entry: Registration) -> dict[str, Argument]:
    return {each.name: each for each in (*COMMON, *entry.arguments())}


def argument_names(env_id: str) -> list[str]:
    """The arguments that any environment is known to take. It may take others."""
    if entry := ocean_game(env_id):
        return [*game_arguments(entry)]
    spec = find_spec(env_id)
    return [*parameters_of(spec.entry_point), *parameters_of(spec.vector_entry_point)]


def for_the_game(values: Values) -> Values:
    own = {name: value for name, value in values.items() if name not in OF_THE_ENVIRONMENT}
    if own.get("num_agents") in SEAT_WORDS:
        del own["num_agents"]
    return own


def game_for(entry: Registration, arguments: Values, natural: bool = False) -> Game[Any]:
    """The game alone, with no worlds. ``natural`` fills its seats, unless a number is given."""
    return make_game(entry, for_the_game(arguments), natural)


def data_names(entry: Registration) -> list[str]:
    return [each.name for each in entry.arguments() if each.is_data]


def typed(entry: Registration, given: Values) -> Values:
    """Game arguments get the same leeway as settings: ``"false"``, and 1e6 for a whole number."""

    def whole(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(whole, value))
        return int(value) if isinstance(value, float) and value.is_integer() else value

    known, result = game_arguments(entry), dict(given)
    for name in given.keys() & known.keys():
        value, argument = given[name], known[name]
        if isinstance(value, str) and argument.kind is not str and value not in SEAT_WORDS:
            result[name] = argument.parse(value)
        elif argument.kind is int:
            result[name] = whole(value)
    return result


def read_both(entry: Registration, always: Values, later: Values) -> tuple[Values, Values]:
    """Reads the data of training and of evaluation. How to read the one holds for the other."""
    kind = entry.load().config_class
    how = {each.name: always[each.name] for each in reading(kind) if each.name in always}
    data = data_names(entry)
    if all(later.get(name) is None for name in data):
        return read_data(kind, always), read_data(kind, later)
    if all(always.get(name) is None for name in data):
        return {k: v for k, v in always.items() if k not in how}, read_data(kind, how | later)
    always = read_data(kind, always)
    try:
        return always, read_data(kind, how | later)
    except ValueError as error:
        raise ValueError(f"eval_args: {error}") from None


def joined(entry: Registration, earlier: Values, given: Values) -> Values:
    """``given`` over what the game takes of ``earlier``, with a number for its seats."""
    count, place = (earlier | given).get("num_agents"), None
    if count == "natural":
        place = 0
    elif given and "num_agents" not in given and type(count) is int:
        with suppress(ValueError, TypeError):
            place = _full_counts(entry, earlier).index(count)
    if place is not None:
        earlier = {name: value for name, value in earlier.items() if name != "num_agents"}
    merged = earlier | given
    if given and not _takes(entry, merged) and _takes(entry, given) and _takes(entry, earlier):
        merged = given
        for name, value in earlier.items():
            if _takes(entry, more := {name: value} | merged):
                merged = more
    return merged if place is None else merged | {"num_agents": _full_counts(entry, merged)[place]}


def _full_counts(entry: Registration, arguments: Values) -> tuple[int, int]:
    """The ``num_agents`` that fills a world, less any bots, and the one that fills a team."""
    own = for_the_game(arguments | {"num_agents": "natural"})
    bots = own.pop("num_bots", None)
    teams = game_for(entry, own, natural=True).seat_teams()
    if bots and not _takes(entry, own | {"num_agents": len(teams), "num_bots": bots}):
        teams = teams[: max(len(teams) - bots, 1)]
    return len(teams), teams.count(teams[0])


def _takes(entry: Registration, arguments: Values) -> bool:
    try:
        game_for(entry, arguments)
    except (ValueError, TypeError):
        return False
    return True
