// Changes one value of the user's config file, and leaves every other byte of it as it is.
import { mkdirSync } from "node:fs";
import { causeOf, readExisting, realTarget, replaceFile } from "../changes/files.ts";
import { requireValidConfig } from "../platform/config.ts";
import { configFile, scratchDir } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";

interface Member {
  key: string;
  /** Where the member's key starts, where its value starts, and where that value ends. */
  start: number;
  value: number;
  end: number;
}

/** Lists the members of the object whose brace is at `open` in valid JSON, and says where that object closes. */
function membersOf(text: string, open: number): { members: Member[]; close: number } {
  const members: Member[] = [];
  const tokens = /"(?:\\.|[^"\\])*"|[{}[\],:]|[^\s"{}[\],:]+/g;
  tokens.lastIndex = open + 1;
  let [depth, previous] = [0, ","];
  for (;;) {
    const { 0: token, index } = tokens.exec(text) as RegExpExecArray;
    if (depth === 0 && token === "}") return { members, close: index };
    const member = members.at(-1) as Member;
    if (depth === 0 && previous === ",") members.push({ key: JSON.parse(token), start: index, value: 0, end: 0 });
    else if (depth === 0 && previous === ":") member.value = index;
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if (member?.value && !(depth === 0 && (token === "," || previous === ","))) member.end = index + token.length;
    previous = depth === 0 ? token : "";
  }
}

const inOneLine = (value: unknown) =>
  JSON.stringify(value, null, 1)
    .replaceAll(/\[\n */g, "[")
    .replaceAll(/\n *\]/g, "]")
    .replaceAll(/\n */g, " ");

/** Returns the JSON text with `value` at `path`, or without that key if `value` is undefined. */
export function withValue(
  text: string,
  [key, ...rest]: string[],
  value: unknown,
  open: number = text.indexOf("{"),
): string {
  const { members, close } = membersOf(text, open);
  const splice = (start: number, end: number, put: string) => text.slice(0, start) + put + text.slice(end);
  const index = members.findLastIndex((member) => member.key === key);
  const [before, member, after] = [members[index - 1], members[index], members[index + 1]];
  if (member && rest.length > 0) return withValue(text, rest, value, member.value);
  if (member && value !== undefined) return splice(member.value, member.end, inOneLine(value));
  if (member) {
    const [start, end] = after ? [member.start, after.start] : before ? [before.end, member.end] : [open + 1, close];
    // The key may be there twice.
    return withValue(splice(start, end, ""), [key as string], undefined, open);
  }
  if (value === undefined) return text;
  const added = `${JSON.stringify(key)}: ${inOneLine(rest.reduceRight((inner, name) => ({ [name]: inner }), value))}`;
  const last = members.at(-1);
  if (!last) return splice(open + 1, close, ` ${added} `);
  const gap = text.slice(text.slice(0, last.start).trimEnd().length, last.start);
  return splice(last.end, last.end, `,${gap}${added}`);
}

/** Sets or removes a value in the config file. A link to that file, and the file's owner and mode, stay as they are. */
export function changeConfig(path: string[], value: unknown): void {
  requireValidConfig();
  try {
    // `replaceFile` keeps a note there, and no daemon may have run yet.
    mkdirSync(scratchDir(), { recursive: true, mode: 0o700 });
    const file = realTarget(configFile());
    const before = readExisting(file);
    const text = String(before ?? "").trim() ? String(before) : '{\n  "hosts": {}\n}\n';
    replaceFile(file, before, Buffer.from(withValue(text, path, value)));
  } catch (error) {
    const change = value === undefined ? `Remove ${path.join(".")}` : `Set ${path.join(".")} to ${inOneLine(value)}`;
    throw new Refusal(`Could not write ${configFile()}: ${causeOf(error)}. ${change} yourself.`);
  }
}
