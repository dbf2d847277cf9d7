// Turns a prompt's @mentions into text for the model.
import { readdirSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { causeOf, readExisting, realTarget } from "../changes/files.ts";
import { readable } from "../changes/keep-encoding.ts";
import { asUser, git, gitLine } from "../platform/git.ts";
import { withHome } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Completion } from "../protocol/prompts.ts";
import type { Launch, Provided } from "../protocol/sessions.ts";
import { counted, formatBytes } from "../protocol/wording.ts";

const MAX_BYTES = 256 * 1024;
const MAX_MENTIONS = 50;
/** Chinese, Japanese, Korean and Thai text needs no space between a word and a mention. */
const UNSPACED = String.raw`[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\p{scx=Thai}]`;
const WIDE_PUNCTUATION = String.raw`[^\P{P}\x00-\x7F]`;
/** Matches the `@` that starts a mention. The one in an email address does not. */
export const MENTION_START = String.raw`(?<=^|[\s([,;]|${UNSPACED}|${WIDE_PUNCTUATION})@`;
/** A bare name is matched in a lookahead, because the next mention may start before the next space. */
const MENTION = new RegExp(String.raw`${MENTION_START}(?:"([^"\n]+)"(#L\d+(?:-L?\d+)?)?|(?=(\S{1,1024})))`, "gu");
/** Matches each place in a word at which a file's name may end and the sentence go on. */
const NAME_END = new RegExp(
  String.raw`[.:!?)\]'"]+(?=$|[,;]|\P{ASCII})|[,;]|'s\b|${WIDE_PUNCTUATION}|(?<=\w)${UNSPACED}`,
  "gu",
);
const MAX_NAME_ENDS = 8;
/** Quoted code or output must not pull files in. */
const FENCED = /^(`{3,})[^`\n]*\n.*?^\1$/gms;

export const GIT_MENTIONS: Completion[] = [
  { word: "git-diff", description: "Uncommitted changes" },
  { word: "git-log", description: "The last 20 commits" },
];

export interface Mention extends Provided {
  /** The file's path, if the mention gives the model the whole of it. */
  path?: string;
  /** The file's whole text in an editor that has not saved it. */
  unsaved?: string;
}

type FindUnsaved = (path: string) => Promise<string | undefined>;

/** Returns `path` written as a mention, in quotes if it needs them. */
export function mentionOf(path: string): string {
  return /[\s#]/.test(path) ? `@"${path}"` : `@${path}`;
}

/** Resolves a prompt's mentions. An @word that names nothing is skipped, since it may be a decorator or a handle. */
export async function findMentions(
  text: string,
  cwd: string,
  provided: Provided[],
  { env }: Launch,
  findUnsaved: FindUnsaved,
): Promise<Mention[]> {
  const found = new Map<string, Mention>();
  for (const [, quoted, range = "", bare = ""] of text.replaceAll(FENCED, "").matchAll(MENTION)) {
    for (const name of quoted ? [quoted + range] : namesIn(bare)) {
      const mention =
        found.get(name) ??
        provided.find((each) => each.name === name) ??
        (await fromGit(name, cwd, env)) ??
        (await fromFile(name, cwd, findUnsaved, env.HOME));
      if (!mention) continue;
      found.set(name, mention);
      break;
    }
    if (found.size > MAX_MENTIONS) throw new Refusal(`A prompt holds at most ${MAX_MENTIONS} mentions.`);
  }
  return [...found.values()];
}

/** Returns the names that the word after an `@` may stand for. The longest is first, so a file that really ends in punctuation wins. */
function namesIn(word: string): string[] {
  const ends = [...word.matchAll(NAME_END).take(MAX_NAME_ENDS)].map(({ index }) => index);
  return [word, ...ends.reverse().map((end) => word.slice(0, end))].filter(Boolean);
}

async function fromGit(name: string, cwd: string, env: Launch["env"]): Promise<Mention | undefined> {
  if (!GIT_MENTIONS.some(({ word }) => word === name)) return undefined;
  const options = { cwd, env: asUser(env) };
  if (!(await gitLine(["rev-parse", "--verify", "HEAD"], options))) {
    throw new Refusal(`@${name} needs a git repository with a commit, and ${cwd} is in none.`);
  }
  const isDiff = name === "git-diff";
  const args = isDiff
    ? ["diff", "--no-ext-diff", "--no-color", "HEAD", "--"]
    : ["log", "--no-color", "--oneline", "-20"];
  return { name, text: (await git(args, options)).toString(), language: isDiff ? "diff" : undefined };
}

async function fromFile(name: string, cwd: string, findUnsaved: FindUnsaved, home = "~"): Promise<Mention | undefined> {
  const [, written = name, first, last = first] = /^(.+)#L(\d+)(?:-L?(\d+))?$/s.exec(name) ?? [];
  const path = resolve(cwd, withHome(written, home));
  let unsaved: string | undefined;
  try {
    if (!written) return undefined;
    unsaved = await findUnsaved(realTarget(path));
    if (unsaved === undefined && statSync(path).isDirectory()) {
      const entries = readdirSync(path, { withFileTypes: true });
      return { name, text: entries.map((entry) => entry.name + (entry.isDirectory() ? "/" : "")).join("\n") };
    }
  } catch {
    return undefined;
  }
  try {
    const bytes = unsaved === undefined ? (readExisting(path) ?? Buffer.alloc(0)) : Buffer.from(unsaved);
    if (bytes.includes(0)) return { name, text: `A binary file of ${formatBytes(bytes.length)}.` };
    if (!first) return { name, unsaved, text: readable(bytes), path: bytes.length <= MAX_BYTES ? path : undefined };
    const lines = readable(bytes).replace(/\n$/, "").split("\n");
    const [from = 1, to] = [Number(first), Number(last)].sort((a, b) => a - b);
    if (from < 1 || from > lines.length) throw new Refusal(`the file has ${counted(lines.length, "line")}`);
    return { name, unsaved, text: lines.slice(from - 1, to).join("\n") };
  } catch (error) {
    throw new Refusal(`Cannot mention @${name}: ${causeOf(error)}.`);
  }
}

/** Returns the text to append to the prompt for these mentions, and a label for each. */
export function expanded(mentions: Mention[]): { context: string; labels: string[] } {
  const each = mentions.map(({ name, text, language, unsaved }) => {
    const bytes = Buffer.from(text);
    const cut =
      bytes.length > MAX_BYTES ? `cut to ${formatBytes(MAX_BYTES)} of ${formatBytes(bytes.length)}` : undefined;
    const source = unsaved !== undefined && "the user's Neovim buffer, with unsaved changes";
    const attributes = Object.entries({ name, language, source, note: cut }).filter(([, value]) => value);
    const tag = `<mention ${attributes.map(([key, value]) => `${key}=${JSON.stringify(value)}`).join(" ")}>`;
    return {
      context: `\n\n${tag}\n${bytes.subarray(0, MAX_BYTES)}\n</mention>`,
      label: `@${name}, ${cut ?? (text ? counted(text.trimEnd().split("\n").length, "line") : "empty")}${source ? ", unsaved" : ""}`,
    };
  });
  return { context: each.map(({ context }) => context).join(""), labels: each.map(({ label }) => label) };
}
