// Makes review sources of patch files and GitHub pull requests.
import { statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { gh } from "../../platform/gh.ts";
import { isInside } from "../../platform/paths.ts";
import { Refusal } from "../../protocol/errors.ts";
import { MAX_EDIT_BYTES } from "../../protocol/limits.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { describeChange } from "../compare.ts";
import { readExisting, realTarget } from "../files.ts";
import { readable } from "../keep-encoding.ts";
import { hashOf, PLAIN } from "../versions.ts";
import { countLines, type FilePatch, partialSides, readPatch, wholeSides } from "./patch.ts";
import type { Repository } from "./repository.ts";
import { type Entry, POLL_MS, type ReviewSource } from "./source.ts";

const PULL_REQUEST_POLL_MS = 60_000;
const PullRequest = z.object({ number: z.number(), title: z.string() });

interface PatchTarget {
  root: string;
  repository?: Repository;
}

function entryOf({ root, repository }: PatchTarget, patch: FilePatch): Entry {
  const { oldPath, path, base, steps } = patch;
  const text = JSON.stringify(steps);
  const side = (name?: string, mode?: string) =>
    name ? { path: name, mode: mode ? Number.parseInt(mode, 8) : PLAIN, bytes: text.length } : undefined;
  const [before, after] = [side(oldPath, steps[0].oldMode), side(path, steps.at(-1)?.newMode)];
  const binary = steps.some(({ isBinary }) => isBinary);
  const described = describeChange({
    before,
    after,
    binary,
    added: countLines(patch, "+"),
    removed: countLines(patch, "-"),
  });

  async function candidates(): Promise<Buffer[]> {
    if (!oldPath || !path) return [Buffer.alloc(0)];
    const blob = base && (await repository?.git(["cat-file", "blob", base]).catch(() => undefined));
    if (blob) return [blob];
    const places = [path, oldPath].map((name) => realTarget(join(root, name))).filter((place) => isInside(root, place));
    return places.flatMap((place) => readExisting(place) ?? []);
  }

  async function load() {
    const whole = wholeSides(patch, (await candidates().catch(() => [])).map(readable));
    const [old, fresh] = whole ?? partialSides(patch);
    return {
      path: described.path,
      before: before ? { mode: before.mode, bytes: Buffer.from(old) } : null,
      after: after ? { mode: after.mode, bytes: Buffer.from(fresh) } : null,
      note: whole ? undefined : "only the patch's lines",
    };
  }
  const size = binary ? "binary" : described.size;
  return { file: { ...described, size, stamp: hashOf(Buffer.from(text)).slice(0, 16) }, load };
}

/** Returns a `list` function that reads the patch at each call, and parses it only if its bytes have changed. */
function lister(target: PatchTarget, name: string, read: () => Promise<Buffer>): ReviewSource["list"] {
  let last: { bytes: Buffer; entries: Entry[] } | undefined;
  return async () => {
    const bytes = await read();
    if (!last?.bytes.equals(bytes))
      last = { bytes, entries: readPatch(readable(bytes), name).map((patch) => entryOf(target, patch)) };
    return { entries: last.entries, uncaptured: [] };
  };
}

export function patchFileSource(target: PatchTarget, file: string): ReviewSource {
  async function read(): Promise<Buffer> {
    const size = statSync(file, { throwIfNoEntry: false })?.size ?? 0;
    if (size > MAX_EDIT_BYTES)
      throw new Refusal(`${file} is over the limit of ${MAX_EDIT_BYTES / 2 ** 20} MB for a patch.`);
    const bytes = readExisting(file);
    if (!bytes) throw new Refusal(`There is no patch file ${file}.`);
    return bytes;
  }
  const name = file.slice(file.lastIndexOf("/") + 1);
  return {
    title: `Patch ${name}`,
    root: target.root,
    scope: `patch ${file}`,
    pollMs: POLL_MS,
    list: lister(target, name, read),
  };
}

export async function pullRequestSource(repository: Repository, launch: Launch, which?: string): Promise<ReviewSource> {
  const { root } = repository;
  const ask = (verb: string, ...args: string[]) =>
    gh(["pr", verb, ...(which ? [which] : []), ...args], { cwd: root, launch });
  const { number, title } = PullRequest.parse(JSON.parse(`${await ask("view", "--json", "number,title")}`));
  return {
    title: `#${number} ${title}`,
    root,
    scope: `pull request ${number}`,
    pollMs: PULL_REQUEST_POLL_MS,
    list: lister({ root, repository }, `Pull request ${number}`, () => ask("diff", "--color", "never")),
  };
}
