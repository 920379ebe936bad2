// Starts a user's game in Pyodide under Node, from the archives that its page will load.

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const trial = JSON.parse(process.argv[2]);
const { loadPyodide } = await import(pathToFileURL(`${trial.pyodide}/pyodide.mjs`));
const pyodide = await loadPyodide({ stdLibURL: trial.library });
const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
for (const path of trial.archives) {
  pyodide.unpackArchive(new Uint8Array(readFileSync(path)), "zip", { extractDir });
}
try {
  for (const name of trial.imports) pyodide.pyimport(name);
  const { Match } = pyodide.pyimport("ocean_envs.play.match");
  const match = Match(trial.id, undefined, pyodide.toPy({}), 1, undefined, 0);
  match.step();
  match.scene();
} catch (error) {
  console.error(error.message.trim().split("\n").slice(-2).join("\n").replaceAll(`${extractDir}/`, ""));
  process.exit(1);
}
