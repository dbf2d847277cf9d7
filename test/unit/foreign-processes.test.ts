import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { foreignProcesses } from "../../src/platform/end-processes.ts";

test("an agent of ours that has lost its environment, as one does while it exits, is not taken for another's", async () => {
  const folder = mkdtempSync(join(tmpdir(), "awb-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const program = join(folder, "exiting-agent");
  symlinkSync("/bin/sh", program);
  const asChildOfShell = (words) => ["/bin/sh", "-c", '"$@"; true', "sh", ...words];
  async function start([command, ...args]) {
    const child = spawn(command, args, { env: {} });
    onTestFinished(() => void child.stdin.end());
    return Number(await once(child.stdout, "data"));
  }

  const agent = [program, "-c", "echo $$; read line"];
  const observed = asChildOfShell(agent);
  const [, , stranger] = await Promise.all([agent, observed, asChildOfShell(observed)].map(start));
  expect(foreignProcesses(/^exiting-agent$/).map(({ pid }) => pid)).toEqual([stranger]);
});
