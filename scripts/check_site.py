"""Plays each page of a site from ``ocean web`` in Chromium, and saves screenshots.

    python scripts/check_site.py SITE [PAGE ...] [--screenshots FOLDER] [--chromium PROGRAM]

A page fails unless it gives the golden hashes of tests/games, its player makes the moves that it
makes natively, keys move the visitor's seat, the console has no error, and no other host is asked.
Times and sizes are printed, and fail nothing.
"""

import argparse
import asyncio
import functools
import gzip
import json
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

import numpy as np
import onnxruntime
from playwright.sync_api import Error, sync_playwright

from ocean_envs.cli import run_command
from ocean_envs.web.driver.session import Session

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.web.golden import golden_cases

MOVES, SECONDS = 12, 3
LINK = {"seed": "1", "paused": "true"}
FOLDER = "/any/folder/"
WINDOW, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
COLUMNS = "page", "load s", "CPU s", "gzip MB", "steps/s", "of", "frames/s", "cores", "hashes"
# Leaves out the waits at the end of an episode.
PACE = """async (seconds) => {
  const sum = {seconds: 0, steps: 0, frames: 0}, end = performance.now() + 1000 * seconds;
  let last = ocean.state, since = performance.now(), resting = true;
  while (performance.now() < end) {
    await new Promise(requestAnimationFrame);
    const state = ocean.state, now = performance.now();
    if (state.steps === last.steps) continue;
    if (!resting) {
      sum.seconds += (now - since) / 1000;
      sum.steps += state.steps - last.steps;
      sum.frames++;
    }
    [last, since, resting] = [state, now, state.scores.length !== last.scores.length];
  }
  return sum;
}"""


class Handler(SimpleHTTPRequestHandler):
    """A plain file server, with the site below its top. It notes the files that it sends."""

    def translate_path(self, path):
        inside = path.startswith(FOLDER)
        file = super().translate_path(path.removeprefix(FOLDER) if inside else "missing")
        self.server.sent.add(Path(file))
        return file

    def log_message(self, *_):
        pass


class Visit:
    """One page, in a browser with an empty cache."""

    def __init__(self, browser, server, address):
        self.home, self.faults = f"http://127.0.0.1:{server.server_port}", []
        self.processes = browser.new_browser_cdp_session()
        self.page = page = browser.new_page(viewport=WINDOW)
        page.set_default_timeout(120_000)
        page.on("console", lambda said: said.type == "error" and self.faults.append(said.text))
        page.on("pageerror", lambda error: self.faults.append(error.message))
        page.context.on("request", self.note)
        server.sent.clear()
        self.started, self.cpu_before = time.monotonic(), self.cpu()
        page.goto(self.home + FOLDER + address)

    def note(self, request):
        if not request.url.removeprefix("blob:").startswith((f"{self.home}/", "data:")):
            self.faults.append(f"it asked for {request.url}")

    def cpu(self):
        listed = self.processes.send("SystemInfo.getProcessInfo")["processInfo"]
        return sum(each["cpuTime"] for each in listed)

    def until(self, condition):
        """The page's state, once that holds."""
        script = f"() => document.body.dataset.state === 'failed' || ocean.state && ({condition})"
        while not self.page.evaluate(script):  # its security policy forbids wait_for_function
            if time.monotonic() > self.started + 120:
                raise TimeoutError(f"it never came to {condition}")
            self.page.wait_for_timeout(20)
        if self.page.evaluate("document.body.dataset.state") == "failed":
            raise AssertionError(self.page.inner_text("#failure-text"))
        return self.page.evaluate("ocean.state")

    def step(self):
        steps = self.until("true")["steps"]
        self.page.dispatch_event("#step", "click")
        return self.until(f"ocean.state.steps > {steps}")["action"]


def native_play(site, game):
    """The match's description and first moves, from the same driver on this machine."""

    async def run(place, feeds):
        names = session.networks[place].outputs
        return dict(zip(names, runtimes[place].run(names, feeds), strict=True))

    async def play():
        about = await session.open(LINK)
        frames = [await session.tick([["step"]], [64, 64, 1]) for _ in range(MOVES)]
        return about, [frame["state"]["action"] for frame in frames]

    # A game in one file is found among the versions that this machine has used.
    game = game | {"imports": [name for name in game["imports"] if name != "_ocean_file"]}
    session = Session(game, [(site / each["url"]).read_bytes() for each in game["policies"]], run)
    runtimes = [onnxruntime.InferenceSession(network.model) for network in session.networks]
    with ThreadPoolExecutor(1) as thread:  # this one has Playwright's event loop
        return thread.submit(asyncio.run, play()).result()


def check_keys(visit, about):
    """Each key gives its action. Where the game works that out, the keys must differ."""
    visit.page.keyboard.press("r")
    visit.until("ocean.state.seed !== 1")
    visit.page.dispatch_event("#sit", "click")
    visit.until("ocean.state.person")
    if about["pointing"]:  # a digit or the cursor's first cell is a move, and idling is none
        visit.page.wait_for_timeout(1000)  # the other side may have a move to make first
        steps = visit.until("!ocean.state.paused")["steps"]
        visit.page.wait_for_timeout(1000)
        assert visit.until("true")["steps"] == steps, "it did not wait for the visitor's move"
        keys = [control["names"].split()[0] for control in about["controls"]]
        visit.page.keyboard.press(next(filter(str.isdigit, keys), "Space"))
        visit.until(f"ocean.state.steps > {steps}")
        return
    moves = []
    for control in about["controls"]:
        if len(moves) >= 4 and moves.count(moves[0]) < len(moves):  # some suit another role
            break
        name = control["names"].split()[0]
        key = {"return": "Enter"}.get(name, name.title() if len(name) > 1 else name)
        key = f"Arrow{key}" if name in ("up", "down", "left", "right") else key
        visit.page.keyboard.down(key)
        moves.append(visit.step())
        visit.page.keyboard.up(key)
        if isinstance(control["action"], int):
            assert moves[-1] == control["action"], f"the key {name} gave the action {moves[-1]}"
    assert len(moves) < 2 or moves.count(moves[0]) < len(moves), "all keys gave the same action"


def check_page(visit, server, site, game, hashes, pictures):
    """Gives its line of the table."""
    state = visit.until("document.body.dataset.state === 'playing'")
    load = time.monotonic() - visit.started, visit.cpu() - visit.cpu_before
    size = sum(map(compressed_size, filter(Path.is_file, server.sent))) / 1e6
    assert state["player"] == "trained" or not game["policies"], f"the {state['player']} plays"
    about, moves = native_play(site, game)
    ours = [visit.step() for _ in moves]
    assert np.allclose(ours, moves, atol=1e-3), f"it played {ours}, and natively {moves}"

    visit.page.dispatch_event("#pause", "click")
    steps, cpu = visit.until("!ocean.state.paused")["steps"], visit.cpu()
    pace = visit.page.evaluate(PACE, SECONDS)
    visit.page.dispatch_event("#pause", "click")
    steps = visit.until("ocean.state.paused")["steps"] - steps
    assert steps, "it stands still"
    cores = (visit.cpu() - cpu) / steps * about["fps"]
    photograph(visit.page, pictures / game["name"])

    if about["controls"]:
        check_keys(visit, about)
    assert hashes or not game["id"].startswith("Ocean/"), "tests/games pins no hash for it"
    for program, pinned in hashes:
        found = visit.page.evaluate("(source) => ocean.python(source)", program)
        assert found == pinned, f"it gave the hash {found}, and not {pinned}"
    rates = (pace[count] / max(pace["seconds"], 1e-9) for count in ("steps", "frames"))
    return *load, size, next(rates), about["fps"], next(rates), cores, len(hashes)


def check_gallery(visit, games, pictures):
    visit.page.wait_for_selector("a[href*='game=']")
    links = visit.page.eval_on_selector_all("a[href*='game=']", "all => all.map(a => a.search)")
    missing = [game["name"] for game in games if f"?game={game['name']}" not in links]
    assert not missing, f"it has no link to {', '.join(missing)}"
    photograph(visit.page, pictures / "index")
    return ()


def photograph(page, stem):
    for ending, size in (("-phone", PHONE), ("", WINDOW)):
        page.set_viewport_size(size)
        page.wait_for_timeout(500)
        page.screenshot(path=f"{stem}{ending}.png", full_page=stem.name == "index")


@functools.cache
def compressed_size(file):
    return min(file.stat().st_size, len(gzip.compress(file.read_bytes(), 6)))


def passes(name, visit, check):
    try:
        print(line(name, *check(visit)), flush=True)
    except (AssertionError, TimeoutError, Error) as error:
        visit.faults.append(str(error))
    visit.page.context.close()
    for fault in visit.faults:
        print(f"FAILED {name}: {fault}", flush=True)
    return not visit.faults


def line(name, *cells):
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    return f"{name:<28}" + "".join(text.rjust(9) for text in texts)


def main(words):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("site", type=Path)
    parser.add_argument("pages", nargs="*", help="default: all")
    parser.add_argument("--screenshots", type=Path, default=Path("build/screenshots"))
    parser.add_argument("--chromium", default="chromium", help="its name or path")
    args = parser.parse_args(words)
    site, pictures = args.site.resolve(), args.screenshots
    games = {
        game["name"]: game for game in json.loads((site / "manifest.json").read_bytes())["games"]
    }
    if unknown := [name for name in args.pages if name not in games]:
        raise ValueError(f"the site has no page {unknown[0]!r}. It has {', '.join(games)}")
    if not (chromium := shutil.which(args.chromium)):
        raise FileNotFoundError(f"there is no {args.chromium}. Run: apt-get install chromium")
    chosen = {name: games[name] for name in args.pages or games}
    with patch.dict("os.environ"):  # the tests choose a cache of their own
        hashes = golden_cases({x["id"] for x in chosen.values() if x["id"].startswith("Ocean/")})

    server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=site))
    server.sent = set()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        print(f"Chromium {browser.version}\n{line(*COLUMNS)}")
        gallery = functools.partial(check_gallery, games=games.values(), pictures=pictures)
        results = [passes("gallery", Visit(browser, server, ""), gallery)]
        for name, game in chosen.items():
            query = "&".join(f"{key}={value}" for key, value in ({"game": name} | LINK).items())
            check = functools.partial(
                check_page,
                server=server,
                site=site,
                game=game,
                hashes=hashes.get(game["id"], ()),
                pictures=pictures,
            )
            results.append(passes(name, Visit(browser, server, f"play.html?{query}"), check))
    print(f"{sum(results)} passed, {results.count(False)} failed")
    sys.exit(not all(results))


if __name__ == "__main__":
    run_command(main)
