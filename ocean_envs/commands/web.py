"""``ocean web``"""

import argparse
from pathlib import Path

from ocean_envs.files import as_typed
from ocean_envs.web.site import build


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("out", metavar="OUT", help="the folder to write: a new one, or an earlier site")
    add(
        "names",
        nargs="*",
        metavar="GAME|RUN",
        help="games, runs or .onnx files (default: every game)",
    )
    add(
        "--include",
        action="append",
        default=[],
        metavar="PATH",
        help="also publish this file or folder, which a game of your own reads or imports",
    )


def run(args: argparse.Namespace) -> int:
    if not args.out:
        raise ValueError("OUT must be the name of a folder")
    folder = Path(args.out).expanduser()
    pages = build(folder, args.names, args.include)
    print(f"Wrote {folder}, with {', '.join(page.name for page in pages)}.")
    serve = as_typed("python", "-m", "http.server", "-b", "localhost", "-d", folder)
    print(f"To see it at http://localhost:8000, run: {serve}")
    return 0
