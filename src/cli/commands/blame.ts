import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { BlamedLines } from "../../protocol/changes.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printJson, printResult, shortId, write } from "../output.ts";

const MAX_SHOWN_PROMPT = 30;

function labelOf({ session, turn, uncertain, prompt = "" }: BlamedLines): string {
  if (!session) return "";
  const words = [...prompt.trim().replaceAll(/\s+/g, " ")];
  const start = words.length > MAX_SHOWN_PROMPT ? [...words.slice(0, MAX_SHOWN_PROMPT - 1), "…"] : words;
  return `${shortId(session)} turn ${turn}${uncertain ? "?" : ""} ${start.join("")}`;
}

async function blameFile(path: string, { json }: JsonOption): Promise<void> {
  if (json) return printJson(await withDaemon((client) => client.call("blame.file", { path })));
  // The text is sent along, so that the answer is about the very lines that are printed.
  const text = new TextDecoder().decode(readFileSync(path));
  const ranges = await withDaemon((client) => client.call("blame.file", { path, text }));
  const [rows, labels] = [text.split(/\r?\n/), ranges.map(labelOf)];
  const width = labels.reduce((widest, label) => Math.max(widest, label.length), 0);
  const digits = `${ranges.at(-1)?.end}`.length;
  const printed = ranges.flatMap(({ start, end }, index) => {
    const label = labels[index]?.padEnd(width);
    return rows
      .slice(start - 1, end)
      .map((row, offset) => `${label} ${`${start + offset}`.padStart(digits)}  ${row}\n`);
  });
  write(printed.join(""));
}

async function blameLine(path: string, line: number, options: JsonOption): Promise<void> {
  const found = await withDaemon((client) => client.call("blame.line", { path, line }));
  const doubts = `${found?.rewound ? ", since rewound" : ""}${found?.uncertain ? " (uncertain)" : ""}`;
  const text = found
    ? `Session ${shortId(found.session)}, turn ${found.turn}${doubts}:\n${found.prompt}`
    : "No agent turn wrote this line.";
  printResult(options, found, text);
}

export default async function blame(
  { file, line }: { file: string; line?: number },
  options: JsonOption,
): Promise<number> {
  await (line ? blameLine(resolve(file), line, options) : blameFile(resolve(file), options));
  return Exit.done;
}
