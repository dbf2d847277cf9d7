// Checks that the Lua plugin's modules require only what their layer allows, and that they form no cycle.
// A `require` counts wherever it stands: at the top of a file, inside a function, or in a `v:lua` expression.
// Usage: node scripts/lua-layers.ts [FOLDER], where FOLDER is lua/agent-workbench by default.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/**
 * The layers, from the top down. A folder requires only its own modules and those in the rows below it.
 * To reach a higher layer, run one of its actions (core/actions.lua), or let it listen to a signal (core/signal.lua).
 */
const LAYERS = [
  ["init", "health", "types"],
  ["startup"],
  ["hunks", "overview", "race"],
  ["requests", "review", "timeline", "worksheet"],
  ["session"],
  ["prompt", "workspace"],
  ["chat"],
  ["completion", "editor"],
  ["daemon"],
  ["ui"],
  ["core"],
];

/** The action table loads an action's module by its name. No other module may compute what it requires. */
const ACTION_TABLE = "core.actions";

const NAMED = /(?:require\b[\s(,]*|package\.loaded\[)\\?["']agent-workbench(?:\.([\w.]*\w))?\\?["'](?!\s*\.\.)/g;
const COMPUTED = /require\b[\s(,]*["']agent-workbench[\w.]*["']\s*\.\./;

type Graph = Map<string, string[]>;

/** Returns each module's code without its comment lines, by its name after `agent-workbench.`. */
function readModules(folder: string): Map<string, string> {
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".lua"));
  return new Map(
    files.map((file) => [
      file.replace(/(\/init)?\.lua$/, "").replaceAll("/", "."),
      readFileSync(join(folder, file), "utf8").replace(/^\s*--.*$/gm, ""),
    ]),
  );
}

/** Returns the modules that a piece of code names. The text of a `<Cmd>` map is the user's call, and is left out. */
function requiredBy(code: string): string[] {
  const matches = code.replace(/<Cmd>.*?<CR>/g, "").matchAll(NAMED);
  return [...new Set([...matches].map((match) => match[1] ?? "init"))];
}

function reachableFrom(graph: Graph, start: string): Set<string> {
  const reached = new Set([start]);
  for (const name of reached) for (const next of graph.get(name) ?? []) reached.add(next);
  return reached;
}

/** Returns each group of modules that all lead to each other. */
function cyclesOf(graph: Graph): string[][] {
  const reach = new Map([...graph.keys()].map((name) => [name, reachableFrom(graph, name)]));
  const groups = [...reach].map(([name, reached]) =>
    [...reached].filter((other) => reach.get(other)?.has(name)).sort(),
  );
  return [...new Map(groups.filter((group) => group.length > 1).map((group) => [group[0], group])).values()];
}

const folderOf = (name: string) => name.replace(/\..*/, "");
const rowOf = (name: string) => LAYERS.findIndex((row) => row.includes(folderOf(name)));

const modules = readModules(process.argv[2] ?? join(import.meta.dirname, "../lua/agent-workbench"));
const graph: Graph = new Map([...modules].map(([name, code]) => [name, requiredBy(code)]));
const problems = cyclesOf(graph).map((cycle) => `${cycle.length} modules form a cycle: ${cycle.join(", ")}`);
for (const [name, code] of modules) {
  if (rowOf(name) === -1) problems.push(`${name} is in no layer`);
  if (name !== ACTION_TABLE && COMPUTED.test(code)) problems.push(`${name} computes the name of a module`);
  for (const other of requiredBy(code)) {
    if (!modules.has(other)) problems.push(`${name} requires ${other}, which does not exist`);
    else if (folderOf(other) !== folderOf(name) && rowOf(other) <= rowOf(name))
      problems.push(`${name} requires ${other}, which is not in a lower layer`);
  }
}
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
