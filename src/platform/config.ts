// Reads and checks the user's config file. It is read at each use, so a change needs no restart.
import { existsSync, readFileSync } from "node:fs";
import * as z from "zod";
import { messageOf, Refusal } from "../protocol/errors.ts";
import { HostName } from "../protocol/hosts.ts";
import { Preset } from "../protocol/sessions.ts";
import { configFile } from "./paths.ts";

const Program = z.strictObject({ command: z.string().min(1).optional(), args: z.array(z.string()).default([]) });

const AcpEntry = z
  .strictObject({
    command: z.string().min(1),
    args: z.array(z.string()),
    env: z.record(z.string(), z.string()),
    /** The agent's own mode in which it asks before it acts. */
    mode: z.string(),
    /** The files and folders of a project from which the agent loads settings. */
    settings: z.array(z.string()),
    /** The command that a user is told to run to install the agent. `login` is the one for signing in. */
    install: z.string(),
    login: z.string(),
  })
  .partial();
export type AcpEntry = z.infer<typeof AcpEntry>;

const Harness = z
  .strictObject({
    command: z.string().min(1),
    args: z.array(z.string()),
    /** The arguments that come before a session's id when resuming it. */
    resume: z.array(z.string()),
    /** Which agent the program is, so that its sessions can be followed. */
    follows: z.enum(["claude", "pi"]),
  })
  .partial();
export type Harness = z.infer<typeof Harness>;

export const HostEntry = z
  .strictObject({
    ssh: z
      .string()
      .regex(
        /^[^-\s\p{C}][^\s\p{C}]*$/u,
        "must be a destination such as me@example.com; options belong in ssh's config",
      )
      .optional(),
    /** The program that ssh runs there, if `awb` is not on the PATH. */
    awb: z
      .string()
      .regex(/^[^-'\\!\p{C}][^'\\!\p{C}]*$/u, "must be a path without ', \\ or !")
      .optional(),
    /** In place of `ssh`: a program and arguments that run `awb` there. */
    command: z.array(z.string()).min(1).optional(),
    /** How long the host may be silent before the link counts as cut. */
    timeout_seconds: z.number().min(0.5).max(600).default(10),
  })
  .refine(({ ssh, command }) => !ssh !== !command, "needs either ssh or command")
  .refine(({ awb, command }) => !(awb && command), "awb goes with ssh; put the path in the command");
export type HostEntry = z.infer<typeof HostEntry>;

export const Config = z.strictObject({
  agents: z
    .object({ pi: Program.prefault({}) })
    .catchall(AcpEntry)
    .prefault({}),
  harnesses: z.record(z.string(), Harness).default({}),
  hosts: z.record(HostName, HostEntry).default({}),
  recording: z
    .strictObject({
      observe: z.boolean().default(true),
      ignored_files: z.int().positive().default(5000),
      ignored_megabytes: z.number().positive().default(128),
    })
    .prefault({}),
  snapshots: z
    .strictObject({
      max_files: z.int().positive().default(100_000),
      max_megabytes: z.number().positive().default(1024),
      max_seconds: z.number().positive().max(3600).default(20),
      keep_days: z.number().positive().default(30),
    })
    .prefault({}),
  preset: Preset.default("ask"),
  sandbox: z
    .strictObject({
      enabled: z.boolean().default(true),
      /** Whether the commands of ACP agents are sandboxed under every preset, and not only `auto` and `read-only`. */
      agents: z.boolean().default(false),
      writable: z.array(z.string().regex(/^~?\//, "must start with / or ~/")).default([]),
      hidden: z.array(z.string().regex(/^~?\//, "must start with / or ~/")).default([]),
    })
    .prefault({}),
  worktree: z.strictObject({ setup: z.string().optional() }).prefault({}),
  check: z.strictObject({ max_minutes: z.number().positive().max(1440).default(10) }).prefault({}),
  git: z.strictObject({ max_minutes: z.number().positive().max(1440).default(10) }).prefault({}),
  race: z.strictObject({ at_once: z.int().positive().default(4) }).prefault({}),
  desk: z.strictObject({ editor: z.array(z.string()).min(1).optional() }).prefault({}),
  usage_limit: z
    .strictObject({
      /** Whether every session that reaches a usage limit waits for it to reset, and then goes on by itself. */
      wait: z.boolean().default(false),
      /** How long a session waits when the agent has not said when the limit resets. */
      retry_minutes: z.number().positive().max(10_080).default(30),
    })
    .prefault({}),
  notify: z
    .strictObject({
      command: z.array(z.string()).min(1).optional(),
      desktop: z.boolean().default(true),
    })
    .prefault({}),
  idle_minutes: z.number().positive().max(10_080).default(15),
});
export type Config = z.infer<typeof Config>;

/** Describes the first validation error in one line, such as `agents.pi.args: expected array`. */
export function describeIssue({ issues: [issue] }: z.ZodError): string {
  return [issue?.path.join("."), issue?.message].filter(Boolean).join(": ");
}

let lastValid: Config | undefined;
/** The text that `lastValid` came from. The file is read several times for each tool call, and seldom differs. */
let lastValidText = "";

/** Returns the config. If the file has become invalid, the last valid one stays in force, so running work goes on. */
export function readConfig(): Config {
  try {
    return requireValidConfig();
  } catch (error) {
    if (lastValid) return lastValid;
    throw error;
  }
}

/** Returns the config file's error, if it has one and an earlier valid config is standing in for it. */
export function configFault(): string | undefined {
  try {
    requireValidConfig();
    return undefined;
  } catch (error) {
    return lastValid && messageOf(error);
  }
}

/** Reads the config file, and throws if it is invalid. */
export function requireValidConfig(): Config {
  const file = configFile();
  try {
    const text = existsSync(file) ? new TextDecoder().decode(readFileSync(file)) : "";
    if (!lastValid || text !== lastValidText) lastValid = Config.parse(JSON.parse(text.trim() || "{}"));
    lastValidText = text;
    return lastValid;
  } catch (error) {
    const cause = error instanceof z.ZodError ? describeIssue(error) : messageOf(error).replaceAll(/\s+/g, " ");
    throw new Refusal(`${file}: ${cause}. Correct the file or remove it.`);
  }
}
