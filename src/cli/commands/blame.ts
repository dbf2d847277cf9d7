import { resolve } from "node:path";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult, shortId } from "../output.ts";

export default async function blame(
  { file, line }: { file: string; line: number },
  options: JsonOption,
): Promise<number> {
  const found = await withDaemon((client) => client.call("blame.line", { path: resolve(file), line }));
  const doubts = `${found?.rewound ? ", since rewound" : ""}${found?.uncertain ? " (uncertain)" : ""}`;
  const text = found
    ? `Session ${shortId(found.session)}, turn ${found.turn}${doubts}:\n${found.prompt}`
    : "No agent turn wrote this line.";
  printResult(options, found, text);
  return Exit.done;
}
