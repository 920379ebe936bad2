"""What an agent sees, and what its network makes of that, for a game of any spaces."""

import functools
import math
from typing import Any

import numpy as np
from gymnasium import spaces

from ocean_envs.core import scene as s
from ocean_envs.core.spaces import choices_of
from ocean_envs.play.match import Match
from ocean_envs.policies.network import by_input

from .canvas import Canvas

_MOST_BARS = 12
_MOST_PLANES = 12
_MOST_ACTIONS = 8
_MOST_KINDS = 40  # whole numbers up to this are taken for kinds of things, and not for amounts
_ROW = 24  # cells, of a long vector
_ZERO: s.Color = (27, 34, 50)


def observation(canvas: Canvas, match: Match, grounds: dict[str, int]) -> list[dict[str, Any]]:
    """Each part of the followed seat's observation: a few numbers as bars, and more as pictures.

    ``grounds`` remembers each part's commonest kind at first sight, which is drawn dark.
    """
    values, parts = by_input(match.seen[0]), []
    for name, space in by_input(match.game.spaces_of(match.seat)[0]).items():
        value = values[name][(match.seat, *map(slice, space.shape))]  # less a role's padding
        value, (low, high) = np.nan_to_num(np.atleast_1d(value)), _limits(space)
        part: dict[str, Any] = {"name": name, "shape": value.shape}
        amounts = value.astype(np.float32)
        reach = np.maximum(abs(low), abs(high))
        shares = np.where(reach < 1e6, amounts / np.maximum(reach, 1e-9), np.tanh(amounts))
        if value.size <= _MOST_BARS:
            each = enumerate(zip(value.ravel().tolist(), shares.ravel().tolist(), strict=True))
            part["bars"] = [_bar(str(n), number, share) for n, (number, share) in each]
            part["signed"] = bool(np.any(low < 0))
        elif value.dtype == np.uint8 and value.shape[2:] == (3,) and np.min(high) == 255:
            part["images"] = [canvas.image(value)]
        else:
            whole = value.dtype.kind in "iu" and np.max(high) > 1
            if whole and value.min() >= 0 and value.max() <= _MOST_KINDS:
                ground = grounds.setdefault(name, int(np.bincount(value.astype(int).flat).argmax()))
                colors = _kinds()[np.where(value == ground, -1, value.astype(int))]
            else:
                colors = _heat(shares)
            part["images"] = [canvas.image(each) for each in _planes(colors, value.dtype.kind)]
        parts.append(part)
    return parts


def _limits(space: Any) -> tuple[Any, Any]:
    if isinstance(space, spaces.Box):
        return space.low.astype(float), space.high.astype(float)
    return 0, np.reshape(choices_of(space), space.shape) - 1


@functools.cache
def _kinds() -> np.ndarray:
    return np.array([*map(s.agent_color, range(_MOST_KINDS + 1)), _ZERO], np.uint8)


def _heat(shares: np.ndarray) -> np.ndarray:
    """Teal above zero and orange below. The root lets small numbers show."""
    ink = np.where(shares[..., None] < 0, s.ORANGE, s.TEAL)
    return (_ZERO + (ink - _ZERO) * np.sqrt(abs(shares).clip(0, 1))[..., None]).astype(np.uint8)


def _planes(colors: np.ndarray, kind: str) -> list[np.ndarray]:
    """Pictures of ``(..., 3)`` colours. Channels are on the shorter of the outer axes."""
    if colors.ndim == 2:
        count, side = len(colors), math.isqrt(len(colors))
        width = side if side * side == count and kind != "f" else max(min(_ROW, count), side)
        spare = np.full((-count % width, 3), s.NIGHT, np.uint8)
        return [np.concatenate([colors, spare]).reshape(-1, width, 3)]
    if colors.ndim == 4 and (colors.shape[0] == colors.shape[1] or len(colors) > colors.shape[2]):
        colors = np.moveaxis(colors, 2, 0)
    return list(colors.reshape(-1, *colors.shape[-3:])[:_MOST_PLANES])


def intentions(match: Match, thought: dict[str, np.ndarray], names: dict[int, str]) -> Any:
    """Bars for the chance of each action, or for the middle and spread of continuous ones."""
    space = match.game.spaces_of(match.seat)[1]
    if "logits" not in thought:
        if "mean" not in thought:
            return None
        reach = np.maximum(abs(space.low), abs(space.high)).tolist()
        means = thought["mean"][: len(reach)].clip(space.low, space.high).tolist()
        bars = [_bar(f"action {n}", x, x / max(reach[n], 1e-9)) for n, x in enumerate(means)]
        for bar, spread in zip(bars, thought["spread"].tolist(), strict=False):
            bar[1] += f" ± {spread:.2g}"
        return {"bars": bars[:_MOST_BARS], "signed": bool(np.any(space.low < 0))}
    choices, rows = choices_of(space), []
    parts = np.split(thought["logits"].astype(float), np.cumsum(choices))[:-1]
    for part, logits in enumerate(parts[:_MOST_ACTIONS]):
        chances = np.nan_to_num(np.exp(logits - logits.max()))
        chances /= max(chances.sum(), 1)
        most = max(_MOST_ACTIONS // len(parts), 1)
        shown = (
            range(len(chances)) if len(chances) <= most else (-chances).argsort()[:most].tolist()
        )
        for n in shown:
            name = names.get(n, f"action {n}") if len(parts) == 1 else f"part {part}: {n}"
            rows.append([name, f"{chances[n]:.0%}", float(chances[n])])
    return {"bars": rows, "signed": False}


def action_names(match: Match) -> dict[int, str]:
    """What the keys call the followed seat's discrete actions, or the cells that give them."""
    game, names = match.game, {}
    if game.keys is None or not isinstance(game.action_space, spaces.Discrete):
        return {}
    where = match.env.arrays, 0, match.seat
    if game.keys.pointing and (tiles := match.scene().tiles) is not None:
        for y, x in np.ndindex(tiles.shape):
            if (action := game.cell_action(*where, x, y)) is not None:
                names[int(action)] = f"cell {x}, {y}"
    controls = game.keys.controls
    hooked = {
        key.label: int(game.key_action(*where, frozenset([key.label])))
        for key in controls
        if key.action is None
    }
    for key in controls:
        action = hooked[key.label] if key.action is None else key.action
        if [*hooked.values()].count(action) <= 1:  # or else these keys mean nothing to this seat
            names[action] = key.label
    idle = game.key_action(*where, frozenset()) if hooked else game.keys.idle
    return names if idle is None else {int(idle): "no key"} | names


def _bar(label: str, number: float, share: float) -> list[Any]:
    return [label, f"{number:.2f}" if isinstance(number, float) else str(number), share]
