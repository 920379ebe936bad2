"""``ocean record``"""

import argparse
import re

from ocean_envs.commands import flags
from ocean_envs.play import record

add_game_arguments = flags.add_game_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_shared(parser, live=False)
    add = parser.add_argument
    add("path", help="the GIF or MP4 to write, or a PNG of the game after its steps")
    add("--steps", type=int, metavar="N", default=200, help="steps to record (default: 200)")
    add("--skip", type=int, metavar="N", default=0, help="steps to play before recording")
    add("--pixels", type=_size, metavar="WxH", help="the size of the picture, such as 640x480")
    add("--zoom", type=float, metavar="N", default=1.0, help="below 1 shows more, and 0 everything")


def run(args: argparse.Namespace) -> int:
    path = record(**flags.keywords(args))
    print(f"Wrote {path} ({path.stat().st_size / 1000:,.0f} kB).")
    return 0


def _size(text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"(\d+)[x,](\d+)", text):
        return int(match[1]), int(match[2])
    raise argparse.ArgumentTypeError(f"expected a size such as 640x480, not {text!r}")
