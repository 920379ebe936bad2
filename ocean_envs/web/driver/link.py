"""What a link or the form may ask for. All of it comes as text, from anyone."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ocean_envs.core.config import COMMON, Argument, arguments, describe, suggest
from ocean_envs.registry import Registration

MOST_SEATS = 256
MOST_CHARACTERS = 4000
PLAYERS = ("trained", "bot", "random")
_ARGUMENT = "arg."
_SEATS = {
    "num_agents": {"low": 1, "high": MOST_SEATS, "help": "seats that you or a player can take"},
    "num_bots": {"low": 0, "high": MOST_SEATS},
    "max_episode_steps": {"low": -1},
}
_CHOICES = {
    each.name: each
    for each in (
        Argument("seed", int, low=0, high=2**53 - 1),
        Argument("player", str, choices=PLAYERS),
        Argument("others", str, choices=("same", *PLAYERS)),
        Argument("seat", int, low=0, high=MOST_SEATS - 1),
        Argument("speed", float, low=0.1, high=8),
        Argument("greedy", bool),
        Argument("paused", bool),
    )
}


@dataclass(frozen=True)
class Link:
    """A match from its first step. ``player`` has the followed seat, and ``others`` the rest."""

    seed: int = field(default_factory=lambda: random.randrange(1_000_000))
    player: str = "trained"
    others: str = "same"
    seat: int = 0
    speed: float = 1.0
    greedy: bool | None = None
    paused: bool = False
    #: The game's arguments, as they were typed.
    texts: Mapping[str, str] = field(default_factory=dict)

    def changed(self, query: Mapping[str, str]) -> "Link":
        """With what ``query`` says. Other names, such as a mailing list adds, are passed over."""
        own = {name: _parse(_CHOICES[name], query[name]) for name in query.keys() & _CHOICES}
        texts = {k.removeprefix(_ARGUMENT): v for k, v in query.items() if k.startswith(_ARGUMENT)}
        return replace(self, **own, texts={**self.texts, **texts})

    def query(self) -> dict[str, str]:
        """What :meth:`changed` makes this of, but for a pause."""
        usual = vars(Link(seed=-1, paused=self.paused))
        own = {
            name: text_of(value) for name in _CHOICES if (value := vars(self)[name]) != usual[name]
        }
        return own | {_ARGUMENT + name: text for name, text in self.texts.items()}

    def arguments(self, entry: Registration) -> dict[str, Any]:
        known = offered(entry)
        for name in self.texts.keys() - known.keys():
            raise ValueError(f"there is no argument {describe(name)}. {suggest(name[:99], known)}")
        return {name: _parse(known[name], text) for name, text in self.texts.items()}


def offered(entry: Registration) -> dict[str, Argument]:
    """The arguments that a visitor may change. A user's data is none of them."""
    game = entry.load()
    common = [replace(each, **_SEATS[each.name]) for each in COMMON]  # type: ignore[arg-type]
    common = [each for each in common if game.max_seats > 1 or each.name == "max_episode_steps"]
    return {
        each.name: each for each in (*arguments(game.config_class), *common) if not each.is_data
    }


def form(entry: Registration, values: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A field for each argument, with its present value."""
    fields = []
    for name, each in offered(entry).items():
        choices = [*(("true", "false") if each.kind is bool else each.choices)]
        fields.append(
            {
                "name": name,
                "help": each.help,
                "accepts": each.accepts,
                "value": text_of(values[name]),
                "choices": choices + ["none"] * bool(choices and each.optional),
                "lines": each.kind is str and not choices,
            }
        )
    return fields


def text_of(value: Any) -> str:
    """As :meth:`Argument.parse` reads it."""
    if isinstance(value, tuple):
        return ", ".join(map(text_of, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def _parse(argument: Argument, text: str) -> Any:
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"{argument.name} may have {MOST_CHARACTERS:,} characters at most")
    if argument.kind is str and text.startswith("@"):  # on a command line, that names a file
        return argument.clean(text)
    return argument.parse(text)
