// Whatever a game, a run or a link says reaches the page through these, and so stays text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

/** Leaves an unchanged text alone, which spares the layout and a screen reader. */
export function write(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** Shows a message, or hides its place if there is none. */
export function tell(target, text) {
  write(target, text);
  target.hidden = !text;
}

export function fill(select, options) {
  select.replaceChildren(...options.map(([value, text]) => element("option", { value }, text)));
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export async function readManifest() {
  if (location.protocol === "file:") throw new Error("Serve this folder: python -m http.server");
  const response = await fetch("manifest.json", { cache: "no-cache" });
  if (!response.ok) throw new Error(`manifest.json gave the status ${response.status}.`);
  const manifest = await response.json();
  write($("site"), manifest.title);
  return manifest;
}
