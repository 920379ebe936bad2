"""The Python half of a game's page, asked as its worker asks, on a clock that never waits."""

import json
import re
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from ocean_envs.renderers import rgb

from ocean_envs import policies, registry
from ocean_envs.core import scene as s
from ocean_envs.play import show
from ocean_envs.play.match import Match
from ocean_envs.web.driver import canvas, editing, session
from tests.support import GAME_IDS

STATIC = Path(session.__file__).parents[1] / "static"
ROOM = [300, 240, 1]
TRAINED = [entry.name for entry in policies.shipped()]
GAMES = sorted({*TRAINED, *(registry.find(id).name for id in GAME_IDS)})


class RefusalError(Exception):
    pass


class Page:
    now = 0.0

    def __init__(self, name, rules=None, **query):
        files = policies.files(name) if name in TRAINED else []
        models = [path.read_bytes() for path in files]
        self.session = session.Session({"id": registry.find(name).id}, models, self.run)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.runtimes = [
            onnxruntime.InferenceSession(each.model, options) for each in self.session.networks
        ]
        self.open(rules, **({"seed": 1} | query))

    @classmethod
    def monotonic(cls):
        return cls.now

    async def run(self, place, feeds):
        names = self.session.networks[place].outputs
        outputs = self.runtimes[place].run(names, feeds)
        return {name: each.ravel() for name, each in zip(names, outputs, strict=True)}

    def ask(self, *request):
        with pytest.raises(StopIteration) as end:
            self.session.answer(json.dumps(request)).send(None)
        text, self.images = end.value.value
        if error := json.loads(text).get("error"):
            raise RefusalError(error["message"], error.get("line"))
        return json.loads(text)["result"]

    def open(self, rules=None, **query):
        self.about = self.ask("open", {name: str(each) for name, each in query.items()}, rules)
        return self.tick()

    def tick(self, *events):
        self.frame = self.ask("tick", events, ROOM)
        self.state = self.frame["state"]
        return self.frame

    def play(self, steps):
        """The followed seat's actions."""
        actions, end = [], self.state["steps"] + steps
        while self.state["steps"] < end:
            Page.now += self.frame["wait"] + 1e-9
            self.tick()
            actions.append(self.state["action"])
        return actions

    def tap(self, name):
        return self.tick(["key", name, True], ["key", name, False])

    @property
    def form(self):
        return {field["name"]: field["value"] for field in self.about["form"]}


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    for module in (show, session):
        monkeypatch.setattr(module, "time", Page)


@pytest.mark.parametrize("name", GAMES)
def test_a_game_plays_and_a_key_takes_its_seat(name):
    page = Page(name)
    assert page.state["player"] == page.about["players"][0] and not page.about["misfit"]
    assert ("trained" in page.about["players"]) == (name in TRAINED)
    page.play(3)
    details = page.tick(["choose", {}])["details"]
    assert all(part.get("bars") or part["images"] for part in details["observation"])
    assert bool(details["intentions"]) == (name in TRAINED)
    for width, height, colors, alpha in page.images:
        assert len(colors) in (3, 3 * width * height) and len(alpha) in (0, width * height)

    page.open(seed=1, **({"arg.side": "first"} if "side" in page.form else {}))
    control, match = page.about["controls"][0], page.session.match
    page.tick(["key", control["names"].split()[0], True])
    wanted = control["action"]
    if wanted is None and not page.state["steps"]:
        wanted = match.game.key_action(match.env.arrays, 0, 0, frozenset([control["label"]]))
    page.play(1 - page.state["steps"])
    assert page.state["person"]
    assert wanted is None or np.allclose(page.state["action"], wanted)
    page.tick(["sit", False])
    assert page.play(2) and not page.state["person"]


@pytest.mark.parametrize("name", GAMES)
def test_the_form_takes_back_each_value_that_it_shows(name):
    page = Page(name)
    game, form = page.session.match.game, page.form
    page.open(**{f"arg.{argument}": text for argument, text in form.items()})
    assert page.form == form and page.session.match.game.config == game.config


@pytest.mark.parametrize("name", ["snake", "cartpole", "simple_speaker_listener"])
def test_the_page_plays_the_match_of_the_window(name):
    page = Page(name, seed=5, greedy=False)
    page.play(12)
    window = Match(name, policies.load(name, greedy=False), {}, 5, None, 0)
    for _ in range(page.state["steps"]):
        window.step()
    assert window.env.snapshot() == page.session.match.env.snapshot()


@pytest.mark.parametrize("player", ["trained", "bot", "random"])
def test_a_link_plays_the_same_game_again(player):
    page = Page("snake", **{"arg.num_agents": 3})
    page.open(player=player, others="random", seat=2, greedy=False, **{"arg.num_agents": 3})
    actions = page.play(20)
    other = Page("snake", **page.state["query"])
    assert other.play(20) == actions and other.state == page.state
    assert Page("snake", **page.state["query"] | {"seed": 10**7}).play(20) != actions


def test_players_change_in_the_middle_of_a_game():
    page = Page("snake", player="random")
    page.play(3)
    page.tick(["choose", {"player": "bot", "others": "trained", "seat": "4"}])
    match = page.session.match
    for _ in range(8):
        bot, trained = match.env.bot_actions(), page.session._trained(*match.seen)
        page.play(1)
        assert match.actions.tolist() == [*trained[:4], bot[4], *trained[5:]]


def test_pace_pause_and_single_steps():
    page = Page("snake", speed=2)
    assert page.frame["wait"] == pytest.approx(1 / 20)
    page.tick(["choose", {"paused": "true"}])
    Page.now += 100
    assert page.tick()["wait"] is None and page.state["steps"] == 0
    page.tick(["step"], ["step"])
    assert page.state["steps"] == 2 and page.state["paused"]
    assert page.tick(["choose", {"paused": "false"}])["wait"] == pytest.approx(1 / 20)
    assert page.state["steps"] == 2


def test_a_tap_takes_the_seat_and_another_hands_it_back():
    page, tap = Page("snake"), ["pointer", "click", 0.5, 0.5]
    assert "Your turn" in page.tick(tap)["banner"] and page.frame["wait"] is None
    assert not page.tap("up")["banner"] and page.state["person"]
    assert not page.tick(tap)["state"]["person"]


def test_a_tap_on_a_board_is_a_move_and_the_other_seat_answers():
    page = Page("connectfour")
    assert len(page.about["seats"]) == 2
    page.tick(["pointer", "click", 0.99, 0.5])
    assert page.state["person"] and page.state["action"] == 6
    page.play(1)
    assert page.frame["wait"] is None and page.session.match.seen[0][0].sum() == 2


def test_the_chances_shown_are_those_of_the_next_move():
    page = Page("cartpole", greedy=True)
    for _ in range(10):
        bars = page.tick(["choose", {}])["details"]["intentions"]["bars"]
        assert [label for label, *_ in bars] == ["left", "right"]
        assert sum(share for *_, share in bars) == pytest.approx(1)
        assert page.play(1) == [np.argmax([share for *_, share in bars])]
    details = page.tick(["choose", {}])["details"]
    seen = [float(text) for _, text, _ in details["observation"][0]["bars"]]
    assert seen == pytest.approx(page.session.match.seen[0][0], abs=0.006)
    assert details["value"] > 1


def test_the_bot_stands_in_where_the_trained_player_does_not_fit():
    page = Page("snake", **{"arg.vision": 2})
    assert "takes observations of the shape" in page.about["misfit"]
    assert page.play(3) and page.state["player"] == "bot"
    assert page.tick(["choose", {}])["details"]["value"] is None
    page.open(**{k: v for k, v in page.state["query"].items() if k != "arg.vision"})
    assert page.state["player"] == "trained"


@pytest.mark.parametrize(
    ("game", "name", "text", "message"),
    [
        ("snake", "arg.vision", "0", "vision must be a whole number from 1 to 64, not 0"),
        ("snake", "arg.vison", "3", "Did you mean 'vision'"),
        ("snake", "arg.num_threads", "200", "there is no argument 'num_threads'"),
        ("snake", "arg.num_agents", "60000", "from 1 to 256"),
        ("snake", "arg.food_reward", "nan", "food_reward must be a number"),
        ("snake", "arg.width", "9" * 5000, "4,000 characters at most"),
        ("snake", "seed", "-1", "seed must be a whole number"),
        ("snake", "player", "runs/a", "player must be"),
        ("maze", "arg.layout", f"@{__file__}", "line 1, column 1"),
        ("microgrid", "arg.data", "a.csv", "there is no argument 'data'"),
    ],
    ids=lambda value: value[:16],
)
def test_a_bad_link_is_refused_and_the_game_goes_on(game, name, text, message):
    page = Page(game)
    page.play(1)
    with pytest.raises(RefusalError, match=message):
        page.open(**{name: text})
    page.play(1)
    assert page.state["steps"] == 2 and page.state["seed"] == 1


ROAD = """\
from gymnasium import spaces
from ocean_envs.core.rules import Agent, Array, Struct

observation_space = spaces.Dict({"x": spaces.Box(0, 99, (1,)), "lane": spaces.Discrete(3)})
action_space = spaces.MultiDiscrete([2, 3])
max_episode_steps = 7

class State(Struct):
    x: Array[float, 1]

def reset(state: State) -> None:
    state.x[0] = 1

def step(state: State, action: Array[int], agent: Agent) -> None:
    state.x[0] += 1
    agent.score = state.x[0]

def observe(state: State, out) -> None:
    out["x"][0] = state.x[0]
"""


@pytest.fixture
def road(own_registry, monkeypatch, tmp_path):
    monkeypatch.setenv("OCEAN_CACHE", str(tmp_path))
    monkeypatch.setattr(editing, "PATIENCE_SECONDS", 0.5)
    return Page(registry.register_file("road.py", text=ROAD, compiled=False))


def test_edited_rules_play_at_once_and_the_original_comes_back(road):
    assert road.about["file"] == {"name": "road.py", "text": ROAD} and not road.about["controls"]
    assert Page("snake").about["file"] is None
    for rules, score, limit in [
        (ROAD.replace("+= 1", "+= 9").replace("7", "8"), 19, 8),
        (None, 3, 7),
    ]:
        road.open(rules)
        road.play(2)
        assert road.state["score"] == score and road.form["max_episode_steps"] == str(limit)
        parts = road.tick(["choose", {}])["details"]["observation"]
        assert {part["name"]: part["bars"][0][1] for part in parts} == {
            "x": f"{score}.00",
            "lane": "0",
        }
        assert road.about["file"]["text"] == ROAD


@pytest.mark.parametrize(
    ("old", "new", "message", "line"),
    [
        ("+= 1", "+= (", "was never closed", 15),
        ("[0] += 1", "[4] += 1", "IndexError: index 4", 15),
        ("[0] = 1", "[0] = speed", "'speed' is not defined", 12),
        ("= 7", "= {}[0]", "KeyError", 6),
        ("state.x[0] += 1", "while True: state.x[0] += 1", "without an end", 15),
        ("max_episode_steps = 7", "while True: x = 1", "without an end", 6),
        ("state.x[0] += 1", "raise SystemExit", "SystemExit", 15),
        ("def observe", "def look", "has no observe", None),
    ],
)
def test_a_mistake_in_an_edit_is_told_at_its_line(road, old, new, message, line):
    with pytest.raises(RefusalError, match=message) as caught:
        road.open(ROAD.replace(old, new))
        road.play(1)
    assert caught.value.args[1] == line
    road.open()
    assert road.play(1) and road.state["score"] == 2


def test_each_kind_of_shape_lands_where_the_camera_puts_it():
    sprite = s.Sprite("r. rr", {"r": s.RED})
    shapes = [
        s.Circles([(1, 1), (np.nan, 0)], 0.5, s.RED),
        s.Rect((2, 1), (2, 1), s.BLUE, opacity=0.5),
        s.Lines([(0, 0), (4, 3)], s.TEAL),
        s.Polygon([(0, 0), (1, 0), (0, 1)], s.GREEN),
        s.Text((2, 2), "<b>", 0.5),
        s.Picture((2, 1), (1, 1), sprite, angle=1),
        s.Pieces([(1, 1), (2, 1)], s.WALL),
    ]
    assert {type(shape) for shape in shapes} == set(s.Shape.__args__)
    scene, sheet = s.Scene(bounds=(0, 3, 4, 0), shapes=shapes, light=0.75), canvas.Canvas()
    canvas.draw(sheet, scene, rgb.aim_view(scene, 40, 30, 1)[0], 1)
    assert sheet.strokes == [
        ["box", "#111621", 1, 0, 0, 40, 30, 0, 0],
        ["circles", None, 1, [10, 20, 5, *s.RED], 0],
        ["box", "#62a4fa", 0.5, 10, 15, 30, 25, 0, 0],
        ["lines", "#40dec8", 1, [0, 30, 40, 0], 0],
        ["polygon", "#7ed982", 1, [0, 30, 10, 30, 0, 20]],
        ["text", "#e5ebf5", 1, 20, 10, "<b>", 5, 0.5],
        ["picture", None, 1, 0, 20, 20, 10, 10, -1],
        ["blit", None, 1, 1, 10, 20],
        ["blit", None, 1, 1, 20, 20],
        ["box", "#050712", 0.25, 0, 0, 40, 30, 0, 0],
    ]
    painted = re.findall(r"^  (\w+)\(pen", (STATIC / "paint.js").read_text("utf-8"), re.M)
    assert set(painted) == {stroke[0] for stroke in sheet.strokes}


@pytest.mark.parametrize("path", sorted(STATIC.iterdir()), ids=lambda path: path.name)
def test_the_page_names_no_game_or_host_and_makes_no_code_of_text(path):
    text = path.read_text("utf-8").replace("http://www.w3.org/2000/svg", "")
    assert not re.search(r"innerHTML|outerHTML|insertAdjacentHTML|\beval\(|Function\(|://", text)
    names = {registry.find(id).listed_name for id in GAME_IDS} - {"go", "tag"}  # also plain words
    assert not names & set(re.findall(r"\w+", text.lower()))
    assert path.suffix != ".html" or "default-src 'none'; script-src 'self'" in text
