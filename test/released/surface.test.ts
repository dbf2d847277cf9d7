// surface.txt lists all that programs may depend on. `AWB_ADD_SURFACE=1 scripts/test released` adds to it; no line ever leaves.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as z from "zod";
import { Config } from "../../src/platform/config.ts";
import { methods } from "../../src/protocol/methods.ts";
import { describeTools } from "../../src/protocol/tools.ts";
import { startEditor } from "../support/editor.ts";
import { ROOT } from "../support/scratch.ts";
import { write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const FILE = join(import.meta.dirname, "surface.txt");

/** A field of a result is marked ! when it is always there, and one of an input ? when it may be left out. */
function fieldsOf(schema, path, isInput) {
  const { properties = {}, required = [], items, anyOf = [], oneOf = [], additionalProperties: values } = schema;
  const mark = (name) => (required.includes(name) ? (isInput ? "" : "!") : isInput ? "?" : "");
  return [
    ...(schema.enum ?? (schema.const === undefined ? [] : [schema.const])).map((value) => `${path}=${value}`),
    ...Object.entries(properties).flatMap(([name, inner]) => [
      `${path}.${name}${mark(name)}`,
      ...fieldsOf(inner, `${path}.${name}`, isInput),
    ]),
    ...[...anyOf, ...oneOf].flatMap((each) => fieldsOf(each, path, isInput)),
    ...[items, values].flatMap((each) => (each ? fieldsOf(each, `${path}[]`, isInput) : [])),
  ];
}

/** A line for each subject and object, to keep the file short. */
const grouped = (entries) =>
  [...Map.groupBy(new Set(entries), (entry) => entry.replace(/ \S*$/, ""))]
    .map(
      ([subject, all]) =>
        `${subject}: ${all
          .map((entry) => entry.slice(subject.length + 1))
          .sort()
          .join(" ")}\n`,
    )
    .sort()
    .join("");
const ungrouped = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .flatMap((line) =>
      line
        .split(": ")[1]
        .split(" ")
        .map((item) => `${line.split(": ")[0]} ${item}`),
    );

function protocol() {
  const of = (schema, name, io) =>
    fieldsOf(z.toJSONSchema(schema, { io, unrepresentable: "any" }), `${name} `, io === "input");
  const sources = readdirSync(join(ROOT, "src/protocol")).map((name) =>
    readFileSync(join(ROOT, "src/protocol", name), "utf8"),
  );
  const notifications = sources
    .join("")
    .match(/interface \w+Notifications \{.*?\n\}/gs)
    .join("")
    .matchAll(/"(\w+\.\w+)": (.*)/g);
  return [
    ...Object.entries(methods).flatMap(([name, { params, result }]) => [
      `methods ${name}`,
      ...of(params, `${name} takes`, "input"),
      ...of(result, `${name} gives`, "output"),
    ]),
    ...[...notifications].flatMap(([, name, type]) => [
      `notifications ${name}`,
      ...(type.match(/\w+(?=\??:)|^\w+/g) ?? []).map((field) => `${name} tells ${field}`),
    ]),
    ...describeTools().flatMap(({ name, parameters }) => [
      `tools ${name}`,
      ...fieldsOf(parameters, `${name} takes `, true),
    ]),
    ...of(Config, "config", "input"),
  ];
}

/** Two levels deep; the protocol has the rest. */
const pathsIn = (value, depth = 2) =>
  Array.isArray(value)
    ? pathsIn(value[0], depth)
    : depth > 0 && value instanceof Object
      ? Object.entries(value).flatMap(([name, inner]) => [
          name,
          ...pathsIn(inner, depth - 1).map((path) => `${name}.${path}`),
        ])
      : [];

async function commandLine(world) {
  const words = async (...typed) => (await world.awb("complete", "--", ...typed)).stdout.match(/^\S+/gm);
  const found = (await words("-")).map((flag) => `awb flags ${flag}`);
  for (const name of await words(""))
    found.push(`awb commands ${name}`, ...(await words(name, "-")).map((flag) => `awb ${name} flags ${flag}`));

  for (const name of await words("host", ""))
    found.push(...(await words("host", name, "-")).map((flag) => `awb host ${name} flags ${flag}`));

  await world.sh("git init -q; git commit -q --allow-empty -m one");
  const { id, request } = await world.propose([write("a.txt", "one\n")]);
  const transcript = world.write("../t.jsonl", "");
  const calls = `requests, approve ${request.id}, wait ${id}, run more --session ${id}, ls, show ${id}, diff ${id}, blame a.txt:1, review,
    search more, grant make, grants, decisions, preset ${id}, roots ${id}, fork ${id}, rewind ${id} --turn 1 --yes, abort ${id}, stop ${id},
    watch ${transcript}, desk --no-open, reset-nvim, doctor, status, kill-server`;
  for (const args of calls.split(",").map((call) => call.trim().split(" "))) {
    const printed = await world.json(...args);
    found.push(...pathsIn(printed).map((field) => `awb ${args[0]} prints ${field}`));
  }
  return found;
}

const NEOVIM = `local found = {}
local function add(kind, names) for _, name in ipairs(names) do found[#found + 1] = kind .. " " .. name end end
local function ours(names) return vim.tbl_filter(function(name) return name:find("^AgentWorkbench") or name:find("^Pi") or name:find("agent%-workbench") end, names) end
add("lua functions", vim.tbl_filter(function(name) return not name:find("^_") end, vim.tbl_keys(require("agent-workbench"))))
add("neovim commands", ours(vim.tbl_keys(vim.api.nvim_get_commands({}))))
add("neovim maps", ours(vim.tbl_map(function(map) return map.lhs end, vim.api.nvim_get_keymap("n"))))
add("neovim options", vim.tbl_map(function(option) return option.name end, require("agent-workbench.core.options")))
add("neovim events", vim.tbl_keys(require("agent-workbench.core.events").NAMES))
add("neovim highlights", vim.tbl_keys(require("agent-workbench.ui.highlights").groups))
return found`;

test("nothing of the public surface is removed, and all of it is listed", async () => {
  const world = await createWorld();
  const current = new Set([
    ...protocol(),
    ...(await commandLine(world)),
    ...(await (await startEditor(world)).lua(NEOVIM)),
  ]);
  const listed = () => new Set(ungrouped(readFileSync(FILE, "utf8")));
  if (process.env.AWB_ADD_SURFACE) writeFileSync(FILE, grouped([...listed(), ...current]));
  // An input may become optional, and a result certain.
  const isKept = (entry) =>
    [entry, `${entry}${entry.includes(" takes ") ? "?" : "!"}`].some((form) => current.has(form));
  expect(
    [...listed()].filter((entry) => !isKept(entry)),
    "removed",
  ).toEqual([]);
  expect([...current.difference(listed())], "not listed").toEqual([]);
});
