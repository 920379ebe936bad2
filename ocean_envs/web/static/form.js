// The game's arguments. Only text leaves here: the game's own checks read it.

import { $, element, fill, tell } from "./dom.js";

const PREFIX = "arg.";
const inputs = () => [...$("fields").querySelectorAll("[name]")];

function field({ name, help, accepts, value, choices, lines }, key, given) {
  const tag = choices.length ? "select" : lines ? "textarea" : "input";
  const input = element(tag, { name: key, title: accepts, spellcheck: false, autocapitalize: "off", autocomplete: "off" });
  if (choices.length) fill(input, choices.map((choice) => [choice, choice]));
  if (lines) input.rows = Math.min(value.split("\n").length, 8);
  input.value = input.dataset.was = value;
  const label = element("label", { className: given ? "given" : "" }, element("code", {}, name), input, element("small", {}, help));
  return label;
}

export function showForm(fields, query) {
  const focused = document.activeElement.name;
  const seed = { name: "seed", help: "the same one gives the same game", accepts: "a whole number", value: query.seed, choices: [] };
  $("fields").replaceChildren(field(seed, "seed"), ...fields.map((each) => field(each, PREFIX + each.name, PREFIX + each.name in query)));
  inputs().find((input) => input.name === focused)?.focus();
  tell($("refusal"), "");
}

/** `query` with what the visitor has changed. An emptied field goes back to its default. */
export function withForm(query) {
  const changed = inputs().filter((input) => input.value !== input.dataset.was);
  const all = { ...query, ...Object.fromEntries(changed.map((input) => [input.name, input.value])) };
  return Object.fromEntries(Object.entries(all).filter(([, text]) => text.trim()));
}

export function withoutArguments(query) {
  return Object.fromEntries(Object.entries(query).filter(([name]) => !name.startsWith(PREFIX)));
}

/** Shows the game's message, and marks the fields that it names. */
export function refuse(message) {
  tell($("refusal"), message);
  const words = message.split(/\W+/);
  for (const input of inputs()) {
    const named = words.includes(input.name.replace(PREFIX, "")) && input.value !== input.dataset.was;
    input.ariaInvalid = String(named);
  }
}
