import { existsSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { HunkPlace, UnreviewedHunk } from "../../protocol/hunks.ts";
import { describeGap } from "../../protocol/wording.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, print, printJson, printResult, remark, shortId, table } from "../output.ts";

interface Options extends JsonOption {
  keep?: boolean;
  revert?: boolean;
  force?: boolean;
  comment?: string;
  undo?: boolean;
}

function placeOf(text: string): HunkPlace {
  const [, file, first, last] = (!existsSync(text) && /^(.+):([1-9]\d{0,8})(?:-([1-9]\d{0,8}))?$/s.exec(text)) || [];
  return file
    ? { path: resolve(file), first: Number(first), last: last ? Number(last) : undefined }
    : { path: resolve(text) };
}

function rowOf({ path, line, added, removed, authors, uncertain, note, preview }: UnreviewedHunk): string[] {
  const remarks = [uncertain && "uncertain", note].filter(Boolean).join(", ");
  return [
    `${relative(process.cwd(), path)}:${added > 0 ? line : Math.max(1, line - 1)}`,
    `+${added} -${removed}`,
    authors.map(({ session }) => shortId(session)).join(","),
    remarks ? `(${remarks}) ${preview}` : preview,
  ];
}

function usageProblem(places: HunkPlace[], { keep, revert, force, comment, undo }: Options): string | undefined {
  if (force && !revert) return "--force goes with --revert.";
  if (undo) return places.length > 0 ? "--undo takes no place." : undefined;
  if (comment) return places.length === 1 ? undefined : "Name one place to comment on, such as src/main.ts:12.";
  if (keep || revert)
    return places.length > 0 ? undefined : "Name a place, such as src/main.ts:12, or . for this folder.";
  return places.some(({ first }) => first) ? "A line goes with --keep, --revert or --comment." : undefined;
}

export default async function hunks(given: string[], options: Options): Promise<number> {
  const [places, cwd] = [given.map(placeOf), process.cwd()];
  const { keep, revert, force, comment, undo } = options;
  const problem = usageProblem(places, options);
  if (problem) {
    remark(`awb: ${problem}`);
    return Exit.usage;
  }
  await withDaemon(async (client) => {
    if (keep || revert || undo) {
      const outcome = await (undo
        ? client.call("hunks.undo", { cwd })
        : keep
          ? client.call("hunks.keep", { places })
          : client.call("hunks.revert", { places, force }));
      return printResult(options, outcome, outcome.summary);
    }
    if (comment) {
      const quotes = await client.call("hunks.quote", places[0] as HunkPlace);
      for (const { session, quote } of quotes)
        await client.call("sessions.prompt", { session, text: `${quote}\n\n${comment}` });
      const sessions = quotes.map(({ session }) => session);
      return printResult(options, { sessions }, `Sent to ${sessions.map(shortId).join(", ")}.`);
    }
    const paths = places.length > 0 ? places.map(({ path }) => path) : undefined;
    const listed = await client.call("hunks.list", { cwd, paths });
    if (options.json) return printJson(listed);
    print(listed.hunks.length > 0 ? table(listed.hunks.map(rowOf)) : "No unreviewed hunks.");
    for (const gap of listed.unreadable) remark(`Not listed: ${describeGap(gap)}`);
  });
  return Exit.done;
}
