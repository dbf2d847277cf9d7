// Takes measurements, and prints them as the tables of docs/performance.md.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function medianOf(runs: number, work: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (let run = 0; run < runs; run++) times.push(await timed(work));
  return median(times);
}

/**
 * Returns the median times of `baseline` and `work`. They alternate, so a slow spell of the machine affects both.
 * `restMs` pass after each `work`, so that what it leaves running does not slow the baseline.
 */
export async function mediansOf(
  runs: number,
  baseline: () => Promise<unknown>,
  work: () => Promise<unknown>,
  restMs = 0,
): Promise<[number, number]> {
  const base: number[] = [];
  const own: number[] = [];
  for (let run = 0; run < runs; run++) {
    base.push(await timed(baseline));
    own.push(await timed(work));
    await sleep(restMs);
  }
  return [median(base), median(own)];
}

/** Returns a process's proportional set size, in which each shared page is divided among those that share it. */
export function megabytesOf(pid: number): number {
  return Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))?.[1] ?? 0) / 1024;
}

export function printHeader(title = "Measured; its baseline"): void {
  console.log(`| ${title} | Baseline | Measured | Ratio |\n|---|---|---|---|`);
}

export function printRow(name: string, base: number, own: number): void {
  const figure = (value: number) => value.toFixed(value < 20 ? 1 : 0);
  console.log(`| ${name} | ${figure(base)} | ${figure(own)} | ${(own / base).toFixed(2)}x |`);
}
