// A game's page. The match itself is in Python: this passes on what the visitor does, and shows frames.

import { Controls } from "./controls.js";
import { $, capital, element, fill, readManifest, tell, write } from "./dom.js";
import { openEditor, showMistake } from "./editor.js";
import { Engine } from "./engine.js";
import { refuse, showForm, withForm, withoutArguments } from "./form.js";
import { paint } from "./paint.js";
import { showDetails, showRules } from "./panels.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4];
const WHO = { trained: "Trained player", bot: "Scripted bot", random: "Random moves" };
const { game: wanted, ...linked } = Object.fromEntries(new URLSearchParams(location.search));
const stage = $("stage");

let manifest, game, engine;
let about = null; // the match, as Session.open describes it
let state = null; // of the last frame
let rules = null; // the visitor's own, while they are in play
let events = [];
let ticking = false;
let timer;

/** For scripts that test the page. */
window.ocean = {
  get state() { return state; },
  get controls() { return about?.controls ?? []; },
  python: (source) => engine.ask("python", source),
};

function setPhase(phase) {
  document.body.dataset.state = phase;
  $("loading").hidden = phase !== "loading";
  $("failure").hidden = phase !== "failed";
}
const isPlaying = () => document.body.dataset.state === "playing";

function fail(title, message, remedy, recover) {
  setPhase("failed");
  write($("who"), "Stopped");
  write($("failure-title"), title);
  write($("failure-text"), message);
  write($("recover"), remedy);
  $("recover").onclick = recover;
}

/** The game cannot go on, for the visitor's rules or arguments if for anything. */
function crash(error) {
  if (error.fatal) engine = null;
  if (rules !== null) showMistake(error);
  const remedy = rules === null ? "Start again with the defaults" : "Play the original rules";
  fail("The game stopped", error.message, remedy, () => {
    const query = rules === null ? {} : state?.query ?? {};
    open(query, null).catch(crash);
  });
}

function showProgress(loaded, total) {
  const megabytes = (bytes) => (bytes / 1e6).toFixed(1);
  if (loaded < total) $("progress").value = loaded / total;
  else $("progress").removeAttribute("value");
  write($("phase"), loaded < total ? `Loading ${megabytes(loaded)} of ${megabytes(total)} MB` : "Starting Python");
}

async function startEngine() {
  setPhase("loading");
  engine = new Engine(showProgress);
  await engine.ask("start", manifest, game);
}

/** Starts a match. If that is refused, the last one goes on. */
async function open(query, source = rules) {
  if (!engine) await startEngine();
  const seated = state?.person;
  const first = !about;
  about = await engine.ask("open", query, source);
  rules = source;
  events = seated ? [["sit", true]] : [];
  describe(first);
  setPhase("playing");
  await tick();
}

/** As `open`, with a place for the refusal. */
async function reopen(query, source, showRefusal) {
  try {
    await open(query, source);
    showMistake();
    return true;
  } catch (error) {
    showRefusal(error);
    if (error.fatal || !isPlaying()) crash(error);
  }
}

function describe(first) {
  const { players, seats, controls, pointing } = about;
  stage.style.setProperty("--aspect", about.aspect);
  $("zoom").hidden = !about.zooms;
  $("sit").hidden = !controls;
  const choice = (name) => {
    const onclick = () => send(["sit", false], ["choose", { player: name }]);
    return element("button", { value: name, onclick, disabled: !players.includes(name) }, capital(name));
  };
  $("players").replaceChildren(...(about.misfit ? ["trained", ...players] : players).map(choice));
  fill($("seat"), seats.map((name, seat) => [seat, name]));
  fill($("others"), ["same", ...players].map((name) => [name, name]));
  $("seat").parentElement.hidden = $("others").parentElement.hidden = seats.length < 2;
  $("greedy").parentElement.hidden = !players.includes("trained");
  pad.show(controls ?? [], pointing);
  showRules(about.rules);
  showForm(about.form, about.query);
  tell($("notice"), about.misfit && `${capital(about.misfit)}. So the ${players[0] === "bot" ? "bot plays" : "moves are random"} here.`);
  if (first && about.file) openEditor(about.file, (text) => reopen(state.query, text, showMistake));
}

function hint() {
  if (!about.controls) return "This game has no keys, so it can only be watched.";
  const touch = matchMedia("(pointer: coarse)").matches;
  if (!state.person) return `Press a ${touch ? "button" : "key"} or ${about.pointing ? "pick a cell" : "tap the game"} to take this seat.`;
  if (touch) return about.pointing ? "Tap a cell to move." : "Tap the game to hand the seat back.";
  return `${about.pointing ? "Pick a cell, or use the arrows and space. " : ""}Esc hands the seat back.`;
}

function show(frame) {
  state = frame.state;
  paint($("canvas"), frame);
  tell($("banner"), frame.banner);
  if (frame.details) showDetails(frame);
  frame.images?.forEach((image) => image.close());
  write($("who"), `${state.person ? "You" : WHO[state.player]}${rules === null ? "" : ", edited rules"}`);
  const choices = JSON.stringify([state.query, state.person, state.paused]);
  if (choices !== about.shown) showChoices();
  about.shown = choices;
}

function showChoices() {
  document.body.classList.add("opened");
  document.body.classList.toggle("seated", state.person);
  write($("sit"), state.person ? "Hand back" : "Take over");
  write($("pause"), state.paused ? "Resume" : "Pause");
  write($("hint"), hint());
  for (const button of $("players").children) button.ariaPressed = String(!state.person && button.value === state.player);
  fill($("speed"), [...new Set([...SPEEDS, state.speed])].map((speed) => [speed, `${speed}×`]));
  for (const name of ["speed", "seat", "others", "greedy"]) $(name).value = state[name];
  history.replaceState(null, "", `?${new URLSearchParams({ game: game.name, ...state.query })}`);
}

async function tick() {
  clearTimeout(timer);
  if (ticking || !isPlaying()) return;
  ticking = true;
  let wait = null;
  try {
    const frame = await engine.ask("tick", events.splice(0), [stage.clientWidth, stage.clientHeight, devicePixelRatio]);
    if (!document.hidden) wait = frame.wait;
    show(frame);
  } catch (error) {
    crash(error);
  }
  ticking = false;
  if (events.length) tick();
  else if (wait !== null) timer = setTimeout(tick, Math.ceil(1000 * wait));
}

function send(...more) {
  if (!isPlaying()) return;
  events.push(...more);
  tick();
}

const choose = (name, value) => send(["choose", { [name]: String(value) }]);
const sit = () => send(["sit", !state.person]);
const pause = () => choose("paused", !state.paused);
const zoom = (key) => send(["key", key, true]);

function restart() {
  const { seed, ...query } = state.query;
  reopen(query, rules, ({ message }) => tell($("notice"), message));
}

const commands = {
  h: sit,
  escape: () => send(["sit", false]),
  p: pause,
  r: restart,
  n: () => choose("seat", (state.seat + 1) % about.seats.length),
  ...Object.fromEntries([..."+=-z"].map((key) => [key, () => zoom(key)])),
};
for (const [name, command] of Object.entries(commands)) commands[name] = () => isPlaying() && command();
const pad = new Controls((name, down) => send(["key", name, down]), commands, () => state?.person);

function pointer(name, { clientX, clientY }) {
  const { left, top, width, height } = $("canvas").getBoundingClientRect();
  return ["pointer", name, (clientX - left) / width, (clientY - top) / height];
}
$("canvas").onclick = (event) => send(pointer("click", event));
$("canvas").onpointermove = (event) => {
  if (!about?.pointing || !state?.person) return;
  events = events.filter(([, name]) => name !== "point");
  send(pointer("point", event));
};

$("sit").onclick = sit;
$("pause").onclick = pause;
$("step").onclick = () => send(["step"]);
$("restart").onclick = restart;
for (const button of $("zoom").children) button.onclick = () => zoom(button.dataset.zoom);
for (const name of ["speed", "seat", "others", "greedy"]) $(name).onchange = () => choose(name, $(name).value);
// After a click, space and return belong to the game, and not to the button.
document.querySelector(".arena").addEventListener("click", (event) => {
  if (event.detail && event.target.closest("button")) stage.focus({ preventScroll: true });
});

async function apply(event, query) {
  event.preventDefault();
  if (await reopen(query, rules, ({ message }) => refuse(message))) {
    stage.focus({ preventScroll: true });
    scrollTo({ top: 0 });
  }
}
$("form").onsubmit = (event) => apply(event, withForm(state.query));
$("form").onreset = (event) => apply(event, withoutArguments(state.query));

$("share").onclick = async () => {
  try {
    await navigator.clipboard.writeText(location.href);
    write($("share"), rules === null ? "Copied" : "Copied, less your edits");
    setTimeout(() => write($("share"), "Copy link"), 2000);
  } catch {
    prompt("Copy this link", location.href); // a site without HTTPS has no clipboard
  }
};

new ResizeObserver(() => send(["choose", {}])).observe(stage);
document.onvisibilitychange = tick;

try {
  manifest = await readManifest();
  game = manifest.games.find(({ name }) => name === wanted);
  if (game) {
    document.title = `${game.title} · ${manifest.title}`;
    write($("title"), game.title);
    showRules(game.summary);
    Object.assign($("poster"), { src: game.poster, hidden: false });
    await startEngine();
    await open(linked).catch(async (error) => {
      if (error.fatal) engine = null;
      await open({});
      tell($("notice"), `This link was not followed: ${error.message}`);
    });
  } else {
    fail("No such game", "This site has no game of that name.", "See all games", () => location.assign("index.html"));
  }
} catch (error) {
  fail("The game did not load", error.message, "Try again", () => location.reload());
}
