// Runs real stand-in shells against a gate that only takes notes. The agents' contract tests the real thing.
import { execFile } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { withoutHandover } from "../../src/agents/acp/adapters/codex-shell.ts";
import { gemini } from "../../src/agents/acp/adapters/gemini.ts";
import { Confiner } from "../../src/agents/acp/shell/confiner.ts";

function setUp(more = {}) {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), "awb it's ")));
  vi.stubEnv("AWB_HOME", join(cwd, "state"));
  const verdict = (who) => ({
    allowed: true,
    message: "",
    limits: { network: "hosts", credentials: {} },
    wrapper: ["env", `BY=${who}`],
  });
  const host = {
    wanted: false,
    confinesCommands: () => host.wanted,
    permit: vi.fn(async (call) => (call.sandboxRequest ? verdict("gate") : { allowed: true, message: "" })),
    confineUnasked: vi.fn(async () => verdict("preset")),
    report: vi.fn(),
    emit: vi.fn(),
  };
  const parts = { name: "gemini", host, adapter: gemini, pid() {}, openCalls: () => [], unaskingMode() {} };
  const confiner = new Confiner({ ...parts, ...more });
  const { env } = confiner.install(cwd, { PATH: process.env.PATH });
  onTestFinished(() => {
    confiner.close();
    rmSync(cwd, { recursive: true });
    vi.unstubAllEnvs();
  });
  const bash = async (script, added) =>
    (await promisify(execFile)("bash", ["-c", script], { cwd, env: { ...env, HOME: cwd, ...added } })).stdout.trim();
  return {
    host,
    confiner,
    bash,
    run: (command, added) => bash(`shopt -u nullglob; ${command}`, added),
    permit: (title) => confiner.permit({ call: title, title, cwd, isPlainCommand: true }, {}),
  };
}

test("a command runs behind its own verdict once, and any other behind the preset's", async () => {
  const { host, confiner, run, bash, permit } = setUp();
  const command = `echo "$BY" 'é\\n'\n# it's "two" lines`;
  expect(await run("echo $BY")).toBe("");

  host.wanted = true;
  await permit(command);
  expect(await Promise.all([run("echo $BY"), run(command)])).toEqual(["preset", "gate é\\n"]);
  expect(await run(command)).toBe("preset é\\n");
  expect(await bash("echo a hook $BY")).toBe("a hook");
  await expect(run("exit 7")).rejects.toMatchObject({ code: 7 });

  await permit("echo $GATEWAY_TOKEN");
  expect(await run("echo $GATEWAY_TOKEN", { GATEWAY_TOKEN: "made up" })).toBe("");
  await permit('# sandbox: {"credentials": ["GATEWAY_TOKEN"]}\nmake');
  expect(host.permit.mock.lastCall[0]).toMatchObject({
    title: "make",
    sandboxRequest: { credentials: ["GATEWAY_TOKEN"] },
    env: { GATEWAY_TOKEN: "made up" },
  });
  await expect(permit("# sandbox: network\nmake")).rejects.toThrow("needs a JSON object");
  for (const space of ["\u00a0", "\ufeff", "\r", "\f"]) {
    const title = `${space}# sandbox: {"writable": ["$(touch unseen)"], "writable": []}\nmake`;
    await permit(title);
    expect(host.permit.mock.lastCall[0].title).toBe(title);
  }

  host.confineUnasked.mockRejectedValueOnce(new Error("It's closed."));
  await expect(run("echo ran")).rejects.toMatchObject({ code: 126, stdout: "", stderr: "It's closed.\n" });
  host.wanted = false;
  await confiner.update();
  expect(await run("echo $BY")).toBe("");
});

test("a request from inside the agent's own sandbox is refused with the way to make it", async () => {
  const read = (words) => ({ ...gemini.shell.read(words), isNested: true });
  const { host, confiner, run } = setUp({ adapter: { shell: { ...gemini.shell, read, advice: "Escalate." } } });
  host.wanted = true;
  await confiner.update();
  expect(await run("echo $BY")).toBe("preset");
  await expect(run('# sandbox: {"network": true}\necho ran')).rejects.toMatchObject({
    stdout: "",
    stderr: expect.stringMatching(/did not run.*Escalate/),
  });
});

test("an agent that does not use its stand-in is found out, and its commands ask from then on", async () => {
  const { host, confiner, permit } = setUp();
  host.wanted = true;
  await permit("make");
  confiner.callEnded({ id: "make", hasSucceeded: true, facts: {}, describe: () => ({ title: "make" }) });
  await permit("make again");
  expect(host.emit.mock.calls[0][0]).toMatchObject({ level: "error", text: expect.stringContaining("outside") });
  expect(host.report.mock.lastCall[0].sandbox.status).toBe("unavailable");
  expect(host.permit.mock.lastCall[0]).toMatchObject({ whyUnconfined: expect.stringContaining("does not use") });
});

test("an agent that is started through another program has to use its stand-in once before it is believed", async () => {
  const { host, run, permit } = setUp({ isIndirect: true });
  host.wanted = true;
  await permit("true");
  await run("true");
  await permit("true");
  expect(host.permit.mock.calls.map(([call]) => Boolean(call.sandboxRequest))).toEqual([false, true]);
});

test("a command of Codex's counts as wrapped only if it begins with the hook's line", () => {
  const line = '. "/my state/scratch/shell-a1/enter"\n';
  expect(withoutHandover(`${line}make`)).toBe("make");
  expect(withoutHandover(`'${line}echo '"it's"`)).toBe("echo it's");
  for (const shown of ["make", `make\n${line}`, `'${line}'; make`]) expect(withoutHandover(shown)).toBeUndefined();
});
