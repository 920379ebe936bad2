// A one-file game's rules: a text area over its own coloured copy.

import { $, element, tell, write } from "./dom.js";

const KEYWORDS = "and as assert break class continue def elif else for from if import in is not or pass raise return while";
const TOKEN = new RegExp(
  String.raw`(?<comment>#.*)|(?<string>"""[^]*?"""|".*?"|'.*?')|\b(?<number>\d[\d_.e]*|True|False|None)\b` +
    String.raw`|\b(?<keyword>${KEYWORDS.replaceAll(" ", "|")})\b|\w+|[^]`,
  "g",
);
const source = $("source");

/** A browser that keeps nothing for sites throws, and the draft then lasts as long as the page. */
function drafts(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function colour() {
  const lines = [element("div")];
  for (const match of source.value.matchAll(TOKEN)) {
    const className = Object.keys(match.groups).find((kind) => match.groups[kind]);
    match[0].split("\n").forEach((part, n) => {
      if (n) lines.push(element("div"));
      if (part) lines.at(-1).append(className ? element("span", { className }, part) : part);
    });
  }
  lines.forEach((line) => line.normalize());
  $("listing").replaceChildren(...lines);
}

function type(text) {
  document.execCommand("insertText", false, text); // nothing newer keeps the undo history
}

/** `play(text)` starts the game with these rules, or with the original for null. */
export function openEditor({ name, text: original }, play) {
  const key = `ocean-rules:${location.pathname}:${name}`;
  let escaped = false;
  source.value = drafts((store) => store.getItem(key)) ?? original;
  source.oninput = () => {
    colour();
    write($("edited"), source.value === original ? name : `${name}, changed`);
    drafts((store) => (source.value === original ? store.removeItem(key) : store.setItem(key, source.value)));
  };
  source.onkeydown = (event) => {
    const line = source.value.slice(0, source.selectionStart).split("\n").at(-1);
    const indents = event.key === "Tab" && !event.shiftKey && !escaped;
    escaped = event.key === "Escape";
    if (event.key !== "Enter" && !indents) return;
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) $("run").click();
    else if (!indents) type(`\n${line.match(/^ */)[0]}${line.endsWith(":") ? "    " : ""}`);
    else if (source.selectionStart === source.selectionEnd) type("    ");
  };
  $("run").onclick = () => play(source.value === original ? null : source.value);
  $("revert").onclick = () => {
    source.focus({ preventScroll: true });
    source.select();
    type(original); // so that Ctrl+Z brings the edit back
    source.setSelectionRange(0, 0);
    play(null);
  };
  $("download").onclick = () => element("a", { href: URL.createObjectURL(new Blob([source.value])), download: name }).click();
  $("edit").hidden = false;
  $("edit").onclick = () => {
    const open = document.body.classList.toggle("editing");
    $("editor").hidden = !open;
    $("edit").ariaExpanded = String(open);
    if (open) $("editor").scrollIntoView({ block: "nearest" });
  };
  source.oninput();
}

/** Shows an error at its line, or takes the last one away. */
export function showMistake({ message, line } = { message: "" }) {
  tell($("mistake"), message);
  $("listing").querySelector(".wrong")?.classList.remove("wrong");
  const row = line && $("listing").children[line - 1];
  if (!row) return;
  row.classList.add("wrong");
  const box = source.parentElement;
  box.scrollTop = row.offsetTop - box.clientHeight / 2;
}
