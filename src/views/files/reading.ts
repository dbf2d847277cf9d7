// Reads a file for the desk's File tab, and for a Neovim on another machine.

import { createReadStream, statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { buffer } from "node:stream/consumers";
import { readable } from "../../changes/keep-encoding.ts";
import { rowsOfFile } from "../../changes/line-diff.ts";
import { asUser, git } from "../../platform/git.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { FileContent } from "../../protocol/files.ts";
import { imageTypeOf } from "../../protocol/image-types.ts";
import { MAX_EDIT_BYTES } from "../../protocol/limits.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { differences, highlighted, MAX_CODE_BYTES } from "./code.ts";
import type { RootedPath } from "./path-check.ts";

const MAX_SHOWN_BYTES = 2 ** 20;
const MAX_CODE_LINES = 8000;

async function committedText(path: string, { env }: Launch): Promise<string | undefined> {
  const ask = (what: string) =>
    git(["cat-file", what, `HEAD:./${basename(path)}`], { cwd: dirname(path), env: asUser(env) });
  return Number(await ask("-s")) <= MAX_SHOWN_BYTES ? readable(await ask("blob")) : undefined;
}

export async function readImage({ path }: RootedPath): Promise<Buffer> {
  if (!imageTypeOf(path)) throw new Refusal(`${path} is not named like an image.`);
  const stat = statSync(path);
  if (!stat.isFile()) throw new Refusal(`${path} is not a regular file.`);
  if (stat.size > MAX_EDIT_BYTES)
    throw new Refusal(`${basename(path)} is over the limit of ${MAX_EDIT_BYTES / 2 ** 20} MB for a picture.`);
  return buffer(createReadStream(path, { end: MAX_EDIT_BYTES }));
}

export async function readForViewer(file: RootedPath, launch: Launch, isPlain = false): Promise<FileContent> {
  const { path } = file;
  const stat = statSync(path, { throwIfNoEntry: false });
  const plain = { ...file, bytes: stat?.size ?? 0, modifiedAt: stat?.mtimeMs, lines: [], changes: [] };
  if (!stat) return { ...plain, kind: "missing" };
  if (!stat.isFile()) throw new Refusal(`${path} is not a regular file.`);
  const bytes = await buffer(createReadStream(path, { end: MAX_SHOWN_BYTES - 1 }));
  if (bytes.includes(0)) return { ...plain, kind: "binary" };
  const text = readable(bytes);
  if (isPlain) return { ...plain, kind: stat.size > MAX_SHOWN_BYTES ? "large" : "code", start: text };
  if (stat.size > MAX_CODE_BYTES || rowsOfFile(text).length > MAX_CODE_LINES)
    return { ...plain, kind: "large", start: text };
  const committed = await committedText(path, launch).catch(() => undefined);
  const changes = committed === undefined ? [] : differences(committed, text);
  return { ...plain, kind: "code", lines: highlighted(text, path), changes };
}
