"""Turns one person's key presses into the controls that count in each step."""

from collections import deque
from collections.abc import Sequence

from ocean_envs.core.keys import Key, Keys

_REPEAT_DELAY = 0.3  # seconds before a held key starts to repeat in a turn-based game


class Player:
    def __init__(self, keys: Keys, controls: Sequence[Key]) -> None:
        self.controls = controls
        self._keys = keys
        self._by_name = {name: key for key in controls for name in key.names.split()}
        self._pressed: deque[Key] = deque()
        self._down_since: dict[str, float] = {}
        self._last: int | None = None

    @property
    def uses_hook(self) -> bool:
        """Whether the game makes the action, from `held_labels`."""
        return any(key.action is None for key in self.controls)

    def press(self, name: str, now: float) -> None:
        key = self._by_name.get(name)
        if key is None:
            return
        self._down_since.pop(name, None)
        self._down_since[name] = now
        latest = self._pressed[-1].action if self._pressed else self._last
        # What would happen anyway must not take a step and delay the next real turn.
        if not (self._repeats_last and not self.uses_hook and key.action == latest):
            self._pressed.append(key)

    def choose(self, action: int) -> None:
        """Takes an action that came from no key."""
        self._pressed.append(Key("space", "choose", action))

    def drop_illegal(self, mask: Sequence[int]) -> None:
        """Forgets moves that the game would punish, and keys that are held: each is a slip."""
        self._down_since.clear()
        self._pressed = deque(
            key for key in self._pressed if key.action is None or mask[key.action]
        )

    def release(self, name: str) -> None:
        self._down_since.pop(name, None)

    def forget(self) -> None:
        """Drops what was meant for an episode that is over."""
        self._pressed.clear()
        self._last = None

    def next_turn(self, last_step: float, interval: float) -> float:
        """When this player next wants a turn-based game to step."""
        if self._pressed:
            return 0.0
        since = max(self._down_since.values(), default=float("inf"))
        return max(since + _REPEAT_DELAY, last_step + interval)

    def action(self) -> int | None:
        """This step's discrete action, or ``None`` if the player has yet to choose one."""
        if self._pressed:
            self._last = self._pressed.popleft().action
        elif self._down_since and self._keys.mode != "queued":
            self._last = self._by_name[next(reversed(self._down_since))].action
        elif self._keys.idle is not None:
            return self._keys.idle
        return self._last

    def held_labels(self) -> frozenset[str]:
        """The controls that are down in this step, or were tapped since the last."""
        keys = [*self._pressed, *(self._by_name[name] for name in self._down_since)]
        self._pressed.clear()
        return frozenset(key.label for key in keys)

    @property
    def _repeats_last(self) -> bool:
        return self._keys.mode != "turns" and self._keys.idle is None


def describe(controls: Sequence[Key]) -> list[str]:
    """One short phrase of help for each control. The four arrows share one."""
    arrows = [key for key in controls if key.label in ("up", "down", "left", "right")]
    names = [key.names for key in arrows]
    group = {"down s,left a,right d,up w": "arrows/wasd", "down,left,right,up": "arrows"}
    phrases = []
    if together := group.get(",".join(sorted(names))):
        phrases = [f"{together}: move"]
        controls = [key for key in controls if key not in arrows]
    digits = [
        key for key in controls if key.names.isdigit() and key.label.endswith(f" {key.names}")
    ]
    if len(digits) > 4 and digits[0].names == "1":
        phrases.append(f"1-{digits[-1].names}: {digits[0].label.rpartition(' ')[0]}")
        controls = [key for key in controls if key not in digits]
    return phrases + [f"{'/'.join(key.names.split())}: {key.label}" for key in controls]
