import { type ChildProcessByStdio, spawn } from "node:child_process";
import { resolve as absolute } from "node:path";
import type { Readable } from "node:stream";
import * as z from "zod";
import { hostCommand } from "../../hosts/command.ts";
import { plainLine } from "../../hosts/diagnosis.ts";
import type { Welcome } from "../../hosts/greeting.ts";
import { Link } from "../../hosts/link.ts";
import { describeIssue, HostEntry, requireValidConfig } from "../../platform/config.ts";
import { orNothing } from "../../platform/disk.ts";
import { currentBuild } from "../../platform/install.ts";
import { Refusal } from "../../protocol/errors.ts";
import { HostName } from "../../protocol/hosts.ts";
import { methods } from "../../protocol/methods.ts";
import { changeConfig } from "../config-edit.ts";
import { withDaemon } from "../daemon.ts";
import { type Finding, findingsTable } from "../findings.ts";
import { Exit, type JsonOption, printResult, showProgress } from "../output.ts";

const DOCTOR_LIMIT_MS = 90_000;
const MAX_REPORT_CHARACTERS = 2 ** 20;
/** These are the findings of a host's `awb doctor` that matter to sessions there. */
const ON_A_HOST = ["node", "git", "config", "pi", "model", "agents", "sandbox", "changes"];

const Report = z.object({ checks: z.array(z.object({ name: z.string(), ok: z.boolean(), detail: z.string() })) });

/** Returns the entry as it will be written. Without a destination or a command, a known host keeps the one it has. */
function entryFor(name: string, words: string[], awb: string | undefined, known?: HostEntry): Partial<HostEntry> {
  const timeout =
    known?.timeout_seconds === HostEntry.shape.timeout_seconds.parse(undefined) ? undefined : known?.timeout_seconds;
  // Commander does not say whether it saw `--`.
  if (process.argv.includes("--") && words[0]) {
    const program = words[0].includes("/") ? absolute(words[0]) : words[0];
    return { command: [program, ...words.slice(1)], awb, timeout_seconds: timeout };
  }
  if (words.length > 1) throw new Refusal("Give one ssh destination, or put -- before a command that runs awb there.");
  if (words.length === 0 && known) return { ...known, awb: awb ?? known.awb, timeout_seconds: timeout };
  const ssh = words[0] ?? name;
  return { ssh, awb: awb ?? (known?.ssh === ssh ? known.awb : undefined), timeout_seconds: timeout };
}

function compareVersions(name: string, { version, methods: theirs }: Welcome): Finding {
  const lacking = Object.keys(methods).filter((method) => !theirs.includes(method));
  if (lacking.length === 0) return { name: "awb", ok: true, detail: version };
  const detail = `${version} lacks ${plainLine(lacking.join(", "), 200)}, which ${currentBuild().version} has here. Upgrade awb on ${name} to use everything.`;
  return { name: "awb", ok: false, detail };
}

function readReport(child: ChildProcessByStdio<null, Readable, null>): Promise<z.infer<typeof Report> | undefined> {
  return new Promise((resolve) => {
    let printed = "";
    child.on("error", () => resolve(undefined)).on("close", () => resolve(undefined));
    child.stdout.setEncoding("utf8").on("data", (text) => {
      printed = (printed + text).slice(-MAX_REPORT_CHARACTERS);
      // Login and logout scripts may print around the report.
      const json = printed.slice(printed.lastIndexOf('{\n  "ok"'), printed.lastIndexOf("\n}") + 2);
      const { data } = Report.safeParse(orNothing(() => JSON.parse(json)));
      if (data) resolve(data);
    });
  });
}

async function askDoctor(entry: HostEntry): Promise<Finding[]> {
  const { program, args, env } = await hostCommand(entry, ["doctor", "--json"], process.env);
  const child = spawn(program, args, {
    env,
    cwd: "/",
    detached: true,
    timeout: DOCTOR_LIMIT_MS,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const report = await readReport(child);
  // A program that a login script left running there can keep ssh from ending.
  child.kill();
  child.stdout.destroy();
  if (!report)
    return [{ name: "doctor", ok: false, detail: "`awb doctor` gave no report there. Run it there yourself." }];
  return ON_A_HOST.flatMap((name) => report.checks.find((check) => check.name === name) ?? []).map((check) => ({
    ...check,
    detail: plainLine(check.detail),
  }));
}

export default async function addHost(
  name: string,
  words: string[],
  options: JsonOption & { awb?: string },
): Promise<number> {
  const { error: badName } = HostName.safeParse(name);
  if (badName) throw new Refusal(`${describeIssue(badName)}. For example: awb host add big ${name}`);
  const { hosts } = requireValidConfig();
  const written = entryFor(name, words, options.awb, Object.hasOwn(hosts, name) ? hosts[name] : undefined);
  const { data: entry, error } = HostEntry.safeParse(written);
  if (error) throw new Refusal(`${describeIssue(error)}.`);

  showProgress(`Connecting to ${name}`);
  const link = new Link({ name, entry, env: process.env });
  const welcome = await link.greeted;
  link.end("It was only checked.");
  if (!welcome) {
    showProgress();
    throw new Refusal(`${name} cannot be reached, so the config is unchanged. ${(await link.ended).problem}`);
  }
  changeConfig(["hosts", name], written);
  showProgress(`Checking what ${name} has`);
  const [findings] = await Promise.all([
    askDoctor(entry),
    withDaemon((client) => client.call("hosts.connect", { host: name })),
  ]);
  showProgress();
  const checks = [compareVersions(name, welcome), ...findings];
  const ok = checks.every((check) => check.ok);
  const next = `${ok ? "" : `Mend on ${name} what is marked ✗. `}To start a session there: awb run --host ${name} --dir DIR PROMPT`;
  printResult(
    options,
    { name, version: welcome.version, ok, checks },
    `${findingsTable(checks)}\n\n${name} is now a host. ${next}`,
  );
  return Exit.done;
}
