import { $, element, readManifest, tell } from "./dom.js";

function card(game) {
  const tags = [game.run ? `run ${game.run}` : game.policies.length && "trained", game.editable && "editable"];
  const link = element(
    "a",
    { href: `play.html?${new URLSearchParams({ game: game.name })}` },
    element("img", { src: game.poster, alt: "", loading: "lazy" }),
    element("h2", {}, game.title, ...tags.filter(Boolean).map((tag) => element("span", { className: "tag" }, tag))),
    element("p", {}, game.summary),
    element("code", {}, game.id),
  );
  return element("li", {}, link);
}

try {
  const manifest = await readManifest();
  document.title = manifest.title;
  $("games").replaceChildren(...manifest.games.map(card));
} catch (error) {
  tell($("failure"), `The list of games did not load. ${error.message}`);
}
