// The keyboard and the buttons on screen, both from the game's own key map.

import { $, element } from "./dom.js";

const ARROWS = { up: "↑", down: "↓", left: "←", right: "→" };
const NAMES = { " ": "space", enter: "return" };
const POINTING = [...Object.keys(ARROWS), "space", "return"];

function nameOf({ key }) {
  const name = key.toLowerCase().replace("arrow", "");
  return NAMES[name] ?? name;
}

export class Controls {
  #buttons = new Map();
  #held = new Map(); // by the key's place, since Shift can change its name before it is let go
  #pointing = false;

  /** `send(name, down)` gets the game's keys. `commands` has a function for each of the page's. */
  constructor(send, commands, isSeated) {
    this.send = send;
    addEventListener("keydown", (event) => {
      const name = nameOf(event);
      if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select")) return;
      if (["space", "return"].includes(name) && event.target.closest("a, button")) return;
      // Tab is the game's only while the visitor plays, and Escape ends that.
      if (name === "tab" && (event.shiftKey || event.target !== $("stage") || !isSeated())) return;
      const { top, bottom } = $("stage").getBoundingClientRect();
      if (bottom < (bottom - top) / 2) return; // it is scrolled away, and the arrows go on scrolling
      const ofGame = this.#buttons.has(name) || (this.#pointing && POINTING.includes(name));
      if (!ofGame && !Object.hasOwn(commands, name)) return;
      event.preventDefault();
      if (event.repeat) return;
      if (!ofGame) return commands[name]();
      $("stage").focus({ preventScroll: true });
      this.#press(event.code, name);
    });
    addEventListener("keyup", (event) => this.#release(event.code));
    addEventListener("blur", () => [...this.#held.keys()].forEach((place) => this.#release(place)));
  }

  show(controls, pointing) {
    this.#pointing = pointing;
    this.#buttons.clear();
    const [cross, rest] = ["cross", "rest"].map((className) => element("div", { className }));
    for (const control of controls) {
      const names = control.names.split(" ");
      const arrow = names.find((name) => name in ARROWS);
      const button = this.#button(arrow ?? names[0], control.label, arrow);
      names.forEach((name) => this.#buttons.set(name, button));
      (arrow ? cross : rest).append(button);
    }
    $("pad").replaceChildren(...[cross, rest].filter((group) => group.children.length));
  }

  #button(name, label, arrow) {
    const cap = element("kbd", {}, ARROWS[name] ?? name);
    const button = element("button", { className: arrow ?? "", ariaLabel: label }, cap, label !== arrow && element("span", {}, label));
    button.onpointerdown = (event) => {
      button.setPointerCapture(event.pointerId);
      this.#press(event.pointerId, name);
    };
    button.onlostpointercapture = (event) => this.#release(event.pointerId);
    button.oncontextmenu = (event) => event.preventDefault();
    button.onclick = (event) => {
      if (event.detail || event.pointerType) return; // what is left came from a keyboard
      this.#press("click", name);
      this.#release("click");
    };
    return button;
  }

  #press(place, name) {
    this.#held.set(place, name);
    this.#buttons.get(name)?.classList.add("held");
    this.send(name, true);
  }

  #release(place) {
    const name = this.#held.get(place);
    if (!this.#held.delete(place)) return;
    this.#buttons.get(name)?.classList.remove("held");
    this.send(name, false);
  }
}
