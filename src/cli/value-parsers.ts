// Parses the values of options and arguments. Each parser throws an error that says how the value should be written.
import { existsSync } from "node:fs";
import { InvalidArgumentError } from "commander";
import { messageOf } from "../protocol/errors.ts";
import { MAX_ATTEMPTS, MAX_RACE_ENTRIES } from "../protocol/limits.ts";
import { normalHost } from "../protocol/network-hosts.ts";

export function host(text: string): string {
  try {
    return normalHost(text);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export function hosts(list: string, earlier: string[] = []): string[] {
  return [...earlier, ...list.split(",").map(host)];
}

/** Returns a parser for a list of `choices` with commas between them. */
export function someOf<T extends string>(choices: readonly T[]): (list: string, earlier?: T[]) => T[] {
  return (list, earlier = []) => {
    const named = list.split(",").map((name) => {
      const choice = choices.find((known) => known === name.trim());
      if (!choice) throw new InvalidArgumentError(`Choose from ${choices.join(", ")}.`);
      return choice;
    });
    return [...earlier, ...named];
  };
}

export function day(text: string): string {
  if (new Date(text).toJSON()?.slice(0, 10) !== text) throw new InvalidArgumentError("Write a day as YYYY-MM-DD.");
  return text;
}

export function nonBlank(text: string): string {
  if (!text.trim()) throw new InvalidArgumentError("It must not be empty.");
  return text;
}

export function counting(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError("It must be a whole number from 1.");
  return Number(text);
}

export function attempts(text: string): number {
  if (counting(text) > MAX_ATTEMPTS) throw new InvalidArgumentError(`It must be at most ${MAX_ATTEMPTS}.`);
  return Number(text);
}

export function entries(list: string): string[] {
  const named = list.split(",").map((entry) => nonBlank(entry).trim());
  if (named.length < 2 || named.length > MAX_RACE_ENTRIES)
    throw new InvalidArgumentError(`A race has from 2 to ${MAX_RACE_ENTRIES} entries.`);
  return named;
}

export function fileAndLine(text: string): { file: string; line?: number } {
  const [, file, line] = /^(.+):([1-9]\d{0,8})$/s.exec(text) ?? [];
  if (existsSync(text) && !(file && existsSync(file))) return { file: text };
  if (!file) throw new InvalidArgumentError("There is no such file. Write FILE or FILE:LINE, such as src/main.ts:12.");
  return { file, line: Number(line) };
}
