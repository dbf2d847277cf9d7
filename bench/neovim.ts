// Runs the Lua half of a benchmark in a real Neovim.
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, type Scratch } from "../test/support/scratch.ts";

export const LIMIT_MS = 120_000;

/** Runs Neovim in tmux with bench/`half`.lua as its init file, and resolves with what that reports. */
export async function inNeovim<Report>(scratch: Scratch, half: string, job: object): Promise<Report> {
  const out = join(scratch.root, `${randomUUID()}.json`);
  const env = {
    BENCH_JOB: JSON.stringify({ ...job, out, limit_ms: LIMIT_MS }),
    BENCH_INIT: join(ROOT, `bench/${half}.lua`),
  };
  const neovim = 'nvim -i NONE -u "$BENCH_INIT"; tmux wait-for -S done';
  const session = ["new-session", "-d", "-x", "160", "-y", "50", neovim, ";", "wait-for", "done"];
  await scratch.exec("tmux", ["-S", `${out}.tmux`, "-f", "/dev/null", ...session], { env });
  return JSON.parse(readFileSync(out, "utf8"));
}
