"""From what a user names to the pages of a site: each a game, and any policy that plays it."""

import io
import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import gymnasium

from ocean_envs import policies, registry
from ocean_envs.core.extras import require
from ocean_envs.evaluation.players import is_run
from ocean_envs.play.match import Match
from ocean_envs.renderers import paint, rgb

POSTER_PIXELS = 640, 480
_POSTER_SECONDS = 6  # of play, before the picture is taken


class Page(NamedTuple):
    #: For its address.
    name: str
    entry: registry.Registration
    #: The content of each ONNX file.
    models: tuple[bytes, ...]
    #: The name of a run, without the folders above it. Empty for a game with its own player.
    run: str = ""
    #: The module that registers the game, if the user named one.
    module: str = ""


def pages_for(names: Sequence[str], scratch: Path) -> list[Page]:
    """With no names, every game. A family stands for its ids that have a trained player."""
    games = {name: _game_pages(name) for name in names if not is_run(name)}  # before slow exports
    found = [
        page
        for name in dict.fromkeys(names)
        for page in games.get(name) or [_run_page(name, scratch)]
    ]
    if not names:
        found = [page for entry in registry.games() for page in _trained(registry.family_of(entry))]
    pages: dict[str, Page] = {}
    for page in dict.fromkeys(found):
        name = _unused(page.name, pages)
        pages[name] = page._replace(name=name)
    return list(pages.values())


def _game_pages(name: str) -> list[Page]:
    entry = _entry(name)
    pages = _trained(registry.family_of(entry) if name.lower() == entry.family else [entry])
    return [page._replace(module=name.rpartition(":")[0]) for page in pages]


def _trained(entries: list[registry.Registration]) -> list[Page]:
    """Those that have a trained player, or else the first."""
    pages = [
        Page(entry.name, entry, tuple(path.read_bytes() for path in policies.files(entry.id)))
        for entry in policies.shipped()
        if entry in entries
    ]
    return pages or [Page(entries[0].name, entries[0], ())]


def _run_page(name: str, scratch: Path) -> Page:
    path = Path(os.path.abspath(Path(name).expanduser()))
    if policies.is_file(name):
        files, title = policies.files(name), path.stem
        env_id = policies.Network(files[0].read_bytes(), name).metadata.env_id
        entry = _entry(env_id)
    elif not path.exists():
        raise FileNotFoundError(f"there is no run {name!r}")
    else:
        from ocean_envs.training import export_all
        from ocean_envs.training.runs.run import load_to_play

        run = load_to_play(name, device="cpu")
        env_id, title = run.config.env_id, path.name if path.is_dir() else path.parent.name
        entry = _entry(env_id)
        print(f"Exporting {name}", flush=True)
        files = export_all(run, scratch / "policy.onnx")
    models = tuple(file.read_bytes() for file in files)
    return Page(title, entry, models, title, env_id.rpartition(":")[0])


def _entry(name: str) -> registry.Registration:
    try:
        return registry.find(name)
    except ValueError:
        if name.rpartition(":")[2] not in gymnasium.registry:
            raise
    raise ValueError(f"{name} is not built on Ocean, so it cannot run in a browser")


def _unused(name: str, taken: dict[str, Page]) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    stem = re.sub(r"\W+", "-", plain)[:64].strip("-") or "run"
    choices = (stem, *(f"{stem}-{number + 2}" for number in range(len(taken))))
    return next(choice for choice in choices if choice not in taken)


def summary(page: Page) -> str:
    """The first paragraph of the game's rules."""
    return " ".join((page.entry.load().__doc__ or "").strip().partition("\n\n")[0].split())


def match_of(page: Page) -> Match:
    """From the exported files, as in the browser, and so without a run's private data."""
    networks = [policies.Network(model, page.run or page.name) for model in page.models]
    policy = policies.OnnxPolicy(networks, shipped=not page.run) if networks else None
    return Match(page.entry.id, policy, {}, seed=1, fps=None, seat=0)


def poster(page: Page) -> bytes:
    """A WebP picture of play."""
    with closing(match_of(page)) as match:
        scenes = [match.scene()]
        while len(scenes) <= _POSTER_SECONDS * max(match.fps, 5) and not match.over:
            match.step()
            scenes.append(match.scene())
    image = paint.filled(*POSTER_PIXELS, rgb.FRAME)
    rgb.draw_view(image, scenes[len(scenes) * 3 // 4], 1.0)
    file = io.BytesIO()
    require("PIL.Image", "web").fromarray(image).save(file, "webp", quality=90)
    return file.getvalue()
