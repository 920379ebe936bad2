// The text and charts beside the game.

import { $, element, write } from "./dom.js";

const REMEMBERED_VALUES = 150;
const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, maximumFractionDigits: 0, roundingPriority: "morePrecision" });
const number = (value) => (value === null ? "–" : digits.format(value));
let values = [];

function picture(image, className) {
  const canvas = element("canvas", { width: image.width, height: image.height, className });
  canvas.getContext("2d").drawImage(image, 0, 0);
  return canvas;
}

function entry(label, value, icon) {
  return element("div", { className: "entry" }, icon, element("span", {}, label), element("b", {}, value));
}

/** A bar from the left, or with `signed` from the middle, where `share` runs from -1. */
function track(share, signed, color) {
  const bar = element("i", { className: share < 0 ? "negative" : "" });
  const length = Math.min(Math.abs(share), 1) * (signed ? 50 : 100);
  const left = signed ? 50 - (share < 0 ? length : 0) : 0;
  Object.assign(bar.style, { width: `${length}%`, marginLeft: `${left}%`, background: color ?? "" });
  return element("span", { className: signed ? "track signed" : "track" }, bar);
}

function chart({ bars, signed }) {
  const cells = ([label, text, share]) => [element("span", {}, label), track(share, signed), element("b", {}, text)];
  return element("div", { className: "bars" }, ...bars.flatMap(cells));
}

function panelRow({ kind, label, value, color, icon, full, slots }, images) {
  if (kind === "heading") return element("h3", {}, label);
  if (kind === "icons") {
    const slot = ([title, image, count]) =>
      element("span", { title, className: count ? "" : "empty" }, picture(images[image], "icon"), String(count));
    return element("div", { className: "icons" }, ...slots.map(slot));
  }
  const row = entry(label, value, Number.isInteger(icon) && picture(images[icon], "icon"));
  if (kind === "meter") return element("div", { className: "meter" }, row, track(full, false, color));
  row.style.color = color;
  return row;
}

function observed({ name, shape, images: numbers, ...bars }, images) {
  const heading = element("h3", {}, name, element("small", {}, shape.join(" × ")));
  if (!numbers) return [heading, chart(bars)];
  const planes = element("div", { className: "planes" }, ...numbers.map((n) => picture(images[n], "")));
  planes.dataset.columns = Math.min(numbers.length, 4);
  return [heading, planes];
}

function plot(value, steps) {
  values = values.filter(([step]) => step < steps).slice(-REMEMBERED_VALUES);
  if (value !== null) values.push([steps, value]);
  const { width, height } = $("history");
  const pen = $("history").getContext("2d");
  const [low, high] = [Math.min, Math.max].map((most) => most(...values.map(([, each]) => each)));
  pen.reset();
  values.forEach(([, each], n) => {
    const share = high > low ? (each - low) / (high - low) : 0.5;
    pen.lineTo((n / Math.max(values.length - 1, 30)) * width, 6 + (1 - share) * (height - 12));
  });
  Object.assign(pen, { strokeStyle: "#62a4fa", lineWidth: 3, lineJoin: "round" }).stroke();
}

export function showDetails({ details, state, images }) {
  const { status, footer, panel, observation, value, intentions } = details;
  write($("status"), [status, footer].filter(Boolean).join("   "));
  $("panel").replaceChildren(...panel.map((item) => panelRow(item, images)));
  $("observation").replaceChildren(...observation.flatMap((part) => observed(part, images)));
  $("intentions").replaceChildren(...(intentions ? [element("h3", {}, "Next action"), chart(intentions)] : []));
  plot(value, state.steps);
  write($("value"), number(value));
  $("valued").hidden = !values.length;
  $("mind").hidden = !values.length && !intentions;
  const { steps, scores } = state;
  const best = scores.length ? Math.max(...scores) : null;
  $("tally").replaceChildren(
    entry("Steps", number(steps)),
    entry("Last episode's score", number(scores.at(-1) ?? null)),
    entry("Best of late", number(best)),
  );
}

/** A docstring: blank lines part its paragraphs, and what is indented or a table keeps its shape. */
export function showRules(text) {
  const paragraph = (words) =>
    /^[ |=*-]/m.test(words)
      ? element("pre", {}, words)
      : element("p", {}, ...words.split(/``?/).map((part, n) => (n % 2 ? element("code", {}, part) : part)));
  $("rules").replaceChildren(...text.split(/\n\n+/).map(paragraph));
}
