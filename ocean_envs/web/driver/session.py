"""A visitor's game: requests in, frames out. The match and its pace are the window's."""

import importlib
import inspect
import json
import math
import time
import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from ocean_envs.play.match import Match
from ocean_envs.play.show import Show
from ocean_envs.policies import Network
from ocean_envs.renderers import rgb
from ocean_envs.renderers.camera import view_size
from ocean_envs.renderers.screen import ZOOM_KEYS, KeyEvent, PointerEvent, zoomed

from . import canvas, insight
from .crew import Crew, Runtime, Trained
from .editing import Rules
from .link import Link, form

_DETAILS_SECONDS = 0.1  # between two updates of the text and charts beside a fast game


class PageShow(Show):
    def _with_help(self, heading: str, prompt: str) -> str:
        return f"Your turn\n{prompt}"  # the page always shows the keys


class Session:
    """``game`` is an entry of the manifest, and ``models`` are the bytes of its policies."""

    def __init__(self, game: Mapping[str, Any], models: Sequence[bytes], runtime: Runtime) -> None:
        self._game, self._runtime = game, runtime
        self.networks = [Network(bytes(model), "the trained player") for model in models]
        self.match: Match
        for module in game.get("imports", ()):
            importlib.import_module(module)
        self._rules, self._edited = Rules(game["id"]), False

    async def answer(self, request: str) -> tuple[str, list[Any]]:
        """JSON for JSON, and the pictures that it refers to. A mistake is an answer too."""
        name, *details = json.loads(request)
        edited = self._edited or (name == "open" and details[1] is not None)
        try:
            with self._rules.watched() if edited else nullcontext():
                result = await (self.open(*details) if name == "open" else self.tick(*details))
            images = result.pop("images", [])
            return json.dumps({"result": result}, allow_nan=False, default=np.generic.item), images
        except (Exception, SystemExit) as error:
            plain = isinstance(error, ValueError | TypeError)
            message = str(error) if plain else f"{type(error).__name__}: {error}"
            return json.dumps(
                {"error": {"message": message, "line": self._rules.line_of(error)}}
            ), []

    async def open(self, query: Mapping[str, str], source: str | None = None) -> dict[str, Any]:
        """Starts the match of a link, and describes it. After a refusal the last one goes on.

        ``source`` is the visitor's own text of a one-file game.
        """
        entry, link = self._rules.use(source), Link().changed(query)
        shipped = self._game.get("shipped", True)
        given = {**self._game.get("arguments", {}), **link.arguments(entry)}
        if (
            entry.load().max_seats == 2
            and shipped
            and not given.keys() & {"num_agents", "num_bots"}
        ):
            given["num_agents"] = 2  # so that whoever takes a seat meets the trained player
        trained = Trained(self.networks, link.greedy, shipped=shipped) if self.networks else None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the page itself says what is missing
            match = Match(entry.id, trained, given, link.seed, None, 0)
        match.policy = crew = Crew(match, trained, link.seed)
        match.seat = min(link.seat, match.game.num_agents - 1)
        scene, names = match.scene(), insight.action_names(match)

        if hasattr(self, "match"):
            self.match.close()
        self.match, self._crew, self._trained, self._link = match, crew, trained, link
        self._show, self._names, self._zoom = PageShow(match), names, 1.0
        self._detailed, self._edited = -math.inf, source is not None
        self._grounds: dict[str, int] = {}
        self._choose({})
        self._show.resume()
        await self._think()

        game, keys, (width, height) = match.game, match.game.keys, view_size(scene)
        seats = {"num_agents": game.num_agents, "num_bots": game.num_bots}
        values = vars(game.config) | seats | {"max_episode_steps": match.time_limit}
        return {
            "rules": inspect.cleandoc(type(game).__doc__ or ""),
            "file": self._rules.describe(),
            "form": form(entry, values),
            "query": self._link.query(),
            "players": [*crew.players],
            "misfit": trained.misfit if trained else "",
            "seats": game.agent_names(),
            "controls": keys and [vars(key) for key in keys.controls],
            "pointing": bool(keys and keys.pointing),
            "zooms": scene.view is not None,
            "aspect": width / height,
            "fps": game.fps,
        }

    async def tick(self, events: Sequence[Sequence[Any]], room: Sequence[float]) -> dict[str, Any]:
        """Takes in what the visitor did, takes the steps that are due, and gives a frame.

        An event is a method's name and its arguments. ``room`` is as for `canvas.pixels_for`.
        """
        self._room = room
        for kind, *details in events:
            getattr(self, f"_{kind}")(*details)
            await self._think()
        for _ in () if self._link.paused else self._show.advance():
            await self._think()
        return self._frame(bool(events))

    async def _think(self) -> None:
        if self._trained:
            await self._trained.think(self.match.seen, self._runtime)

    def _choose(self, query: Mapping[str, str]) -> None:
        """Changes what needs no new match: the players, the seat, the speed or the pause."""
        match, link = self.match, self._link.changed(query)
        self._link = link = replace(link, seat=min(link.seat, match.game.num_agents - 1))
        if link.seat != match.seat:
            match.seat = link.seat
            self._names = insight.action_names(match)
            self._sit(bool(match.players))  # with no keys left over from the last seat
        if self._trained and link.greedy is not None:
            self._trained.greedy = link.greedy
        self._crew.follow(link)
        match.fps = match.game.fps * link.speed
        if "paused" in query or (query and not self._show.banner):  # the next step is due anew
            self._show.resume()

    def _sit(self, person: bool) -> None:
        """The visitor takes the followed seat, or hands it back."""
        self.match.seat_people(int(person and self.match.game.keys is not None))
        self._show.resume()
        self._show.greet()

    def _take_over(self) -> None:
        if not self.match.players:
            self._sit(True)
            self._choose({"paused": "false"})

    def _step(self) -> None:
        self._link = replace(self._link, paused=True)
        self._show.resume()
        self.match.drop_illegal_moves()
        self._show.step()

    def _key(self, name: str, down: bool) -> None:
        if name not in ZOOM_KEYS:
            if down:
                self._take_over()
            self._show.handle(KeyEvent(name, down))
        elif down:
            scene = self.match.scene()
            self._zoom = zoomed(self._zoom, name, scene, canvas.pixels_for(scene, self._room)[:2])

    def _pointer(self, name: str, x: float, y: float) -> None:
        """A "point" or a "click" at these shares of the last frame's width and height."""
        camera, keys = self._camera, self.match.game.keys
        if name == "click" and keys and keys.pointing:
            self._take_over()
        elif name == "click" and not self._show.banner:
            return self._sit(not self.match.players)
        self._show.handle(PointerEvent(name, camera.locate(x * camera.width, y * camera.height)))

    def _frame(self, asked: bool) -> dict[str, Any]:
        match, show, link, trained = self.match, self._show, self._link, self._trained
        scene, sheet = show.scene(), canvas.Canvas()
        width, height, density = canvas.pixels_for(scene, self._room)
        self._camera, _ = rgb.aim_view(scene, width, height, self._zoom)
        canvas.draw(sheet, scene, self._camera, self._zoom)
        due, now = math.inf if link.paused else show.next_step(), time.monotonic()
        frame = {
            "size": (self._camera.width, self._camera.height, density),
            "strokes": sheet.strokes,
            "images": sheet.images,
            "banner": show.banner or scene.banner,
            "state": {
                "steps": show.steps,
                "seed": link.seed,
                "seat": match.seat,
                "person": bool(match.players),
                "player": self._crew.player,
                "others": link.others if link.others in self._crew.players else "same",
                "greedy": bool(trained and trained.greedy),
                "speed": link.speed,
                "paused": link.paused,
                "action": None if match.actions is None else match.actions[match.seat].tolist(),
                "score": _number(match.env.arrays["agents"]["score"][0, match.seat]),
                "scores": [_number(score) for score in match.scores[-100:]],
                "query": link.query(),
            },
        }
        if asked or match.over or max(now, due) > self._detailed + _DETAILS_SECONDS:
            self._detailed, frame["details"] = now, self._details(sheet, scene)
        return frame | {"wait": None if due == math.inf else max(due - time.monotonic(), 0)}

    def _details(self, sheet: canvas.Canvas, scene: Any) -> dict[str, Any]:
        match, trained = self.match, self._crew.players.get("trained")
        thought = trained.thoughts.get(match.seat, {}) if trained else {}
        return {
            "status": scene.status,
            "footer": scene.footer,
            "panel": canvas.panel(sheet, scene.panel),
            "observation": insight.observation(sheet, match, self._grounds),
            "value": _number(trained.values[match.seat]) if trained else None,
            "intentions": insight.intentions(match, thought, self._names),
        }


def _number(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None
