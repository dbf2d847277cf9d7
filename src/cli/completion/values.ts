// Lists what each argument and option of `awb` can be. Nothing here starts the daemon, so ids come only from a running
// one.

import { relative } from "node:path";
import type { Argument, Command, Option } from "commander";
import { readConfig } from "../../platform/config.ts";
import { asUser, gitLine } from "../../platform/git.ts";
import type { Method, Params, Result } from "../../protocol/methods.ts";
import { HOST_GROUP_NAMES } from "../../protocol/network-hosts.ts";
import { Capability, type SessionInfo } from "../../protocol/sessions.ts";
import { USAGE_GROUPS } from "../../protocol/usage.ts";
import { onHost } from "../../protocol/wording.ts";
import { connectIfRunning, ownLaunch } from "../client/connect.ts";
import { shortId } from "../output.ts";
import type { CommandLine } from "./command-line.ts";

const MAX_SESSIONS = 1000;

export type Candidate = [word: string, meaning?: string];

/** The kind of path that the shell completes when none of our words fits. */
type Paths = "files" | "folders";

export interface Values {
  /** `typed` is the start of the value. The caller drops the words that do not begin with it. */
  words?(line: CommandLine, typed: string): Candidate[] | Promise<Candidate[]>;
  paths?: Paths | ((line: CommandLine) => Paths | undefined);
}

async function askDaemon<M extends Method>(method: M, params: Params<M>): Promise<Result<M> | undefined> {
  const client = await connectIfRunning();
  return client?.call(method, params).finally(() => client.close());
}

/** Returns the short form of an id, unless the user has typed past it or another id has the same one. */
function idsOf<T extends { id: string; host?: string }>(
  items: T[] = [],
  typed: string,
  describe: (item: T) => string,
): Candidate[] {
  const byShortId = Map.groupBy(items, ({ id }) => shortId(id));
  return items.map((item) => {
    const short = shortId(item.id);
    return [
      typed.length > short.length || byShortId.get(short)?.length !== 1 ? item.id : short,
      onHost(item.host, describe(item)),
    ];
  });
}

const numbersUpTo = (count = 0): Candidate[] => Array.from({ length: count }, (_, index) => [`${index + 1}`]);

const allSessions = async () =>
  (await askDaemon("sessions.overview", { limit: MAX_SESSIONS, launch: ownLaunch() })) ?? [];

function sessions(fits: (session: SessionInfo) => unknown = () => true): Required<Pick<Values, "words">> {
  return {
    words: async (_, typed) => idsOf((await allSessions()).filter(fits), typed, ({ name, title }) => name ?? title),
  };
}

/** Returns the session that the command's first argument names. */
const sessionOf = async ({ given: [session] }: CommandLine) =>
  session ? askDaemon("sessions.get", { session }) : undefined;

const roots: Values["words"] = async (line) =>
  (await sessionOf(line))?.roots.map(({ path }): Candidate => [path]) ?? [];

async function models({ command, given, options }: CommandLine): Promise<Candidate[]> {
  const session = command.name() === "handoff" && !options.has("agent") ? given[0] : options.get("session");
  const agent = (session && (await askDaemon("sessions.get", { session }))?.agent) || options.get("agent") || "pi";
  if (agent === "pi") {
    const { availableModels } = await import("../../agents/pi/setup.ts");
    return (await availableModels(ownLaunch())).map(({ provider, id }) => [`${provider}/${id}`]);
  }
  // Other agents list their models only inside a session, so the ones that were used before are offered.
  return (await allSessions()).flatMap((each): Candidate[] =>
    each.agent === agent && each.model ? [[each.model]] : [],
  );
}

/** Completes a branch or a tag, also as the end of a range such as `main..`. */
async function revisions(typed: string): Promise<Candidate[]> {
  const start = /^.*?\.\.\.?/.exec(typed)?.[0] ?? "";
  const args = ["for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/tags", "refs/remotes"];
  const names = await gitLine(args, { cwd: process.cwd(), env: asUser(process.env) });
  return names ? ["HEAD", ...names.split("\n")].map((name) => [start + name]) : [];
}

const REVIEW_SOURCES: Candidate[] = [
  ["working", "everything that is not committed"],
  ["staged", "the staged changes"],
  ["unreviewed", "what agents changed that you have not reviewed"],
  ["branch", "this branch's commits"],
  ["pr", "a GitHub pull request"],
  ["commits", "the last commits"],
  ["commit", "one commit"],
  ["patch", "a patch file"],
  ["git", "what git diff compares"],
  ["session", "what a session changed"],
  ["between", "how two sessions' worktrees differ"],
  ["turn", "what a turn of the latest session changed"],
];

async function reviewSources(line: CommandLine, typed: string): Promise<Candidate[]> {
  const [source, ...rest] = line.given;
  if (!source) return [...REVIEW_SOURCES, ...(typed ? await revisions(typed) : [])];
  if (source === "git" || source === "diff") return revisions(typed);
  if (source === "session" && rest.length === 1) return numbersUpTo((await sessionOf({ ...line, given: rest }))?.turns);
  if (source === "between" && rest.length < 2) return sessions(({ worktree }) => worktree).words(line, typed);
  if (rest.length > 0) return [];
  if (source === "session") return sessions().words(line, typed);
  if (source !== "turn") return ["branch", "commit", "range"].includes(source) ? revisions(typed) : [];
  const here = await askDaemon("sessions.list", { cwd: process.cwd(), launch: ownLaunch() });
  return numbersUpTo(here?.find(({ title }) => title)?.turns);
}

const queueOf = async (line: CommandLine) => (await sessionOf(line))?.queue;

/** Completes a list with commas between its items. */
const someOf = (choices: readonly string[]): Values => ({
  words(_, typed) {
    const chosen = typed.split(",").slice(0, -1);
    return choices.filter((name) => !chosen.includes(name)).map((name) => [[...chosen, name].join(",")]);
  },
});

const evenArchived: Values = {
  async words(_, typed) {
    const archived = (await askDaemon("sessions.list", { archived: true, launch: ownLaunch() })) ?? [];
    const all = new Map([...(await allSessions()), ...archived].map((session) => [session.id, session]));
    return idsOf([...all.values()], typed, ({ name, title }) => name ?? title);
  },
};

const FREE_TEXT: Values = {};

const hostNames: Values = { words: async () => Object.keys(readConfig().hosts).map((name) => [name]) };

/**
 * The keys name an argument or an option, with or without its command. An option that has no entry of its own goes by
 * its placeholder, such as `dir` in `--root <dir>`.
 */
const VALUES: Record<string, Values> = {
  dir: { paths: "folders" },
  file: { paths: "files" },
  "file:line": { paths: "files" },
  place: { paths: "files" },
  "--pi": { paths: "files" },
  prompt: FREE_TEXT,
  question: FREE_TEXT,
  text: FREE_TEXT,
  pattern: FREE_TEXT,
  "--name": FREE_TEXT,
  "--branch": FREE_TEXT,
  ref: { words: (_, typed) => revisions(typed) },
  "--check": FREE_TEXT,
  "check command": FREE_TEXT,
  "--attempts": FREE_TEXT,
  "--limit": FREE_TEXT,
  "--days": FREE_TEXT,
  seconds: FREE_TEXT,
  day: FREE_TEXT,
  "--port": FREE_TEXT,

  id: sessions(),
  "retry id": sessions(
    ({ lastTurn }) => lastTurn && lastTurn.outcome !== "completed" && lastTurn.outcome !== "rejected",
  ),
  "archive id": evenArchived,
  "delete id": evenArchived,
  "pick id": sessions(({ race }) => race),
  "--against": sessions(({ worktree }) => worktree),
  race: { words: async (_, typed) => idsOf(await askDaemon("races.list", {}), typed, ({ title }) => title) },
  "isolate id": sessions(({ worktree, capabilities }) => !worktree && capabilities.prompts),
  "merge id": sessions(({ worktree, host }) => worktree || host),
  "pr --base": { words: (_, typed) => revisions(typed) },
  "update id": sessions(({ worktree }) => worktree),
  "remove-worktree id": sessions(({ worktree }) => worktree),
  "--turn": { words: async (line) => numbersUpTo((await sessionOf(line))?.turns) },
  "diff --root": { words: roots, paths: "folders" },
  "roots --remove": { words: roots, paths: "folders" },
  "roots --primary": { words: roots, paths: "folders" },
  "roots --from": { words: roots },
  "revert path": {
    async words({ given: [session = "", ...chosen] }) {
      const paths = (await askDaemon("sessions.files", { session })) ?? [];
      const info = await askDaemon("sessions.find", { session, launch: ownLaunch() });
      const names = paths.map((path) => relative(info?.host ? info.cwd : process.cwd(), path));
      return names.filter((name) => !chosen.includes(name)).map((name) => [name]);
    },
    paths: "files",
  },
  "queue prompt": { words: async (line, typed) => idsOf(await queueOf(line), typed, ({ title }) => title) },
  "queue --move": { words: async (line) => numbersUpTo((await queueOf(line))?.length) },

  request: { words: async (_, typed) => idsOf(await askDaemon("requests.list", {}), typed, ({ title }) => title) },
  "--reply": {
    async words({ given: [id] }) {
      const request = (await askDaemon("requests.list", {}))?.find((each) => id && each.id.startsWith(id));
      return request?.options?.map((option) => [option]) ?? [];
    },
  },
  grant: { words: async (_, typed) => idsOf(await askDaemon("grants.list", {}), typed, ({ allows }) => allows) },
  job: { words: async (line) => (await sessionOf(line))?.jobs.map(({ id, command }) => [`${id}`, command]) ?? [] },
  host: { words: () => HOST_GROUP_NAMES.map((name) => [name]) },
  "add name": hostNames,
  "remove name": hostNames,
  destination: FREE_TEXT,
  "--awb": FREE_TEXT,
  "run --host": hostNames,
  "race --host": hostNames,
  "--dir": {
    async words({ options }) {
      const host = options.get("host");
      return ((host && (await askDaemon("overview.folders", { host }))) || []).map((folder) => [folder]);
    },
    paths: ({ options }) => (options.has("host") ? undefined : "folders"),
  },
  "--credential": {
    words: async () => (await import("../../sandbox/credentials.ts")).CREDENTIAL_NAMES.map((name) => [name]),
  },
  "--allow": someOf(Capability.options),
  "--by": someOf(USAGE_GROUPS),

  "--agent": { words: async () => (await import("../../agents/drivers.ts")).agentNames().map((name) => [name]) },
  "race --agents": {
    async words(_, typed) {
      const chosen = typed.slice(0, typed.lastIndexOf(",") + 1);
      return (await import("../../agents/drivers.ts")).agentNames().map((name) => [chosen + name]);
    },
  },
  "--model": { words: models },
  "--model-harness": {
    words: async () => (await import("../../terminals/tmux/harnesses.ts")).harnessNames().map((name) => [name]),
  },
  provider: {
    async words() {
      const { signInProviders } = await import("../../agents/pi/setup.ts");
      return (await signInProviders()).map(({ value, label }) => [value, label]);
    },
  },
  source: {
    words: reviewSources,
    paths: ({ given: [source = "patch"] }) => (["patch", "git", "diff"].includes(source) ? "files" : undefined),
  },
};

/** Returns what an argument or an option's value can be, or nothing if the table above does not know it. */
export function valuesOf(command: Command, wanted: Argument | Option): Values | undefined {
  const { argChoices } = wanted;
  if (argChoices) return { words: () => argChoices.map((choice) => [choice]) };
  const [name, placeholder] = "flags" in wanted ? [wanted.long, /<(.*)>/.exec(wanted.flags)?.[1]] : [wanted.name()];
  return VALUES[`${command.name()} ${name}`] ?? VALUES[name ?? ""] ?? VALUES[placeholder ?? ""];
}
