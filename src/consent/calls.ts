// Decides about the calls that an agent carries out itself: reads, commands and other tools.
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import type { SandboxRequest, ToolCall, Verdict } from "../agents/agent.ts";
import type { CanWrite } from "../changes/snapshots/watched-tree.ts";
import { nameIn } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";
import { PLAN_MODE } from "../protocol/tools.ts";
import { tmpEntryOf } from "../sandbox/bubblewrap.ts";
import { type Confinement, writableIn } from "../sandbox/confinement.ts";
import { limitsOf } from "../sandbox/hints.ts";
import { SSH_PROXY_COMMAND } from "../sandbox/network/private-network.ts";
import { findSandbox } from "../sandbox/sandbox.ts";
import { sshConfigWithProxy } from "../sandbox/ssh-files.ts";
import { headline } from "../transcript/lines.ts";
import { permitEdits } from "./agent-written-edits.ts";
import { ask } from "./ask.ts";
import {
  type ExtraPath,
  type JudgedCommand,
  judgeCommand,
  onlyHandlesFiles,
  openedFor,
  type SandboxContext,
} from "./command-needs.ts";
import { type GateContext, pathPolicyOf, TURN_OVER } from "./gate-context.ts";
import { rewrittenBy } from "./git-access.ts";
import { needOfPlace } from "./path-policy.ts";
import { projectReading } from "./project-reading.ts";
import { needOf, needsOfDoubts } from "./rules.ts";
import { confinementOf, describeConfinement } from "./sandbox-policy.ts";

const UNSAVED_READ = "[This is the user's Neovim buffer, which has unsaved changes. The file on disk differs.]";
const UNSAVED_UNREAD = "[This is the file on disk. The user has unsaved changes in a Neovim that does not answer.]";

interface Permitted {
  verdict: Verdict;
  writes: boolean;
  /** Says which paths the call's sandbox lets it write. */
  canWrite?: CanWrite;
}

export async function permit(context: GateContext, call: ToolCall): Promise<Verdict> {
  const { session, tracker } = context;
  tracker.callAsks(session, call.call);
  await tracker.settled(session);
  if (!context.isActive()) return TURN_OVER;
  if (call.action === "edit" && call.edits) return permitEdits(context, call);
  const isRead = call.action === "read" || call.action === "search";
  const { verdict, writes, canWrite }: Permitted = isRead
    ? { verdict: await permitRead(context, call), writes: false }
    : call.action === "execute"
      ? await permitCommand(context, call)
      : { verdict: await permitTool(context, call), writes: true };
  if (verdict.allowed && writes && !canWrite) context.newSettings.approve(session);
  // The call starts counting only now, so that what the user edited while deciding is not taken for its work.
  if (verdict.allowed && writes) await tracker.callStarts(session, call.call, { canWrite });
  return verdict.allowed && !context.isActive() ? TURN_OVER : verdict;
}

/** The agent's own rules have allowed this command, and it may be a background job's, so it needs no running turn. */
export async function confineUnasked(context: GateContext, call: ToolCall): Promise<Verdict> {
  const sandboxRequest = { network: false, writable: [], unsandboxed: false };
  return (await permitCommand({ ...context, isActive: () => true }, { ...call, sandboxRequest }, true)).verdict;
}

/** Whether a call that the agent runs without asking could change files, so that its changes must be looked for. */
export function mayWrite(context: GateContext, { title, isPlainCommand, cwd }: ToolCall): boolean {
  const { record, env } = context.session;
  try {
    return (
      !isPlainCommand ||
      judgeCommand(title, {}, { cwd: cwd ?? record.cwd, env, policy: pathPolicyOf(context) }).acting.length > 0
    );
  } catch {
    return true;
  }
}

async function permitRead(
  context: GateContext,
  { call, action, paths = [], resources, edits, doubts, input }: ToolCall,
): Promise<Verdict> {
  const { session, permissions, tracker } = context;
  const policy = pathPolicyOf(context, resources);
  const places = paths.map((path) => policy.locate(path));
  const [{ path } = { path: session.record.cwd }] = places;
  const inSandbox = tmpEntryOf(path) && join(policy.temp, relative("/tmp", path));
  if (inSandbox && !existsSync(path) && existsSync(inSandbox)) {
    throw new Refusal(`That is in the sandbox's own /tmp. Outside commands, its path is ${inSandbox}.`);
  }
  const title = `${action === "read" ? "Read" : "Search"} ${path}`;
  const needs = permissions.logRefusals(title, () => places.flatMap((place) => needOfPlace(place, false) ?? []));
  const unmet = permissions.unmet(title, [...needs, ...needsOfDoubts(doubts, false)], "reading inside the project");
  const verdict = await ask(context, call, title, unmet, {
    kind: "read",
    title,
    detail: "",
    path,
    input: doubts?.length ? input : undefined,
  });
  // Unsaved text is given only to an agent whose edits we write. Any other has to work from the file on disk.
  if (!verdict.allowed || action !== "read" || edits) return verdict;
  const unsaved = await context.editors.unsaved(session, path);
  tracker.reads.read(session.id, path, unsaved?.text);
  const remark = unsaved && (unsaved.text === undefined ? UNSAVED_UNREAD : UNSAVED_READ);
  return { ...verdict, message: [remark, verdict.message].filter(Boolean).join("\n"), unsaved: unsaved?.text };
}

function permitTool(context: GateContext, { call, name, input, title: subject, doubts }: ToolCall): Promise<Verdict> {
  const title = `Use the tool ${name}${/^https?:/.test(subject) ? ` on ${headline(subject, 200)}` : ""}`;
  const needs = [needOf(`tool:${name}`, "What this tool does is not known."), ...needsOfDoubts(doubts)];
  const unmet = context.permissions.unmet(title, needs, "");
  return ask(context, call, title, unmet, { kind: "tool", title, detail: input, sandbox: "Not sandboxed." });
}

async function permitCommand(context: GateContext, call: ToolCall, isUnasked = false): Promise<Permitted> {
  const { session, permissions } = context;
  const sandboxRequest: Partial<SandboxRequest> = call.sandboxRequest ?? {};
  const found = call.sandboxRequest
    ? await findSandbox()
    : {
        missing:
          call.whyUnconfined ??
          (session.record.agent === "pi"
            ? "this shell tool is another extension's"
            : `${session.record.agent} runs it itself`),
      };
  const sandbox = "missing" in found ? undefined : found;
  const policy = pathPolicyOf(context, call.resources);
  const folder = policy.locate(call.cwd ?? session.record.cwd);
  const elsewhere = folder.path === policy.locate(session.record.cwd).path ? undefined : folder.path;
  const commandContext = { cwd: elsewhere ?? session.record.cwd, env: call.env ?? session.env, policy, sandbox };
  const where = elsewhere ? ` in ${nameIn(session.record.cwd, elsewhere)}` : "";
  const subject = `Run ${call.title}${where}`;
  const judge = (more: string[]) =>
    permissions.logRefusals(subject, () =>
      judgeCommand(
        call.title,
        { ...sandboxRequest, writable: [...(sandboxRequest.writable ?? []), ...more] },
        commandContext,
      ),
    );
  const asWritten = judge([]);
  const rewritten = await rewrittenBy(asWritten.acting, policy);
  const whole = rewritten.length > 0 ? judge(rewritten) : asWritten;
  const judged = isUnasked ? withoutConsent(whole, context) : whole;
  // Another extension's shell tool may run the command anywhere, so even a read-only command needs consent.
  if (!call.sandboxRequest && !call.isPlainCommand) judged.needs.push({ ...needOf("shell", ""), project: undefined });

  // Any program may use the folder that it runs in, without naming it.
  const acts = judged.acting.length > 0;
  const needOfFolder = elsewhere && !isUnasked && permissions.logRefusals(subject, () => needOfPlace(folder, acts));
  judged.needs.push(...(needOfFolder ? [needOfFolder] : []), ...needsOfDoubts(call.doubts));

  const confines = sandboxRequest.unsandboxed ? undefined : sandbox;
  const sandboxed = confines && { ...commandContext, sandbox: confines, session: session.id };
  // A command that would ask only because it cannot be analysed may be held to reading the project instead.
  const mayBeHeld = !asksForMore(sandboxRequest) && !needOfFolder && !call.doubts?.length;
  const reading =
    sandboxed && mayBeHeld && !permissions.allows(judged.needs, true)
      ? await projectReading(call.title, judged, sandboxed)
      : undefined;
  const confinement = reading ?? (sandboxed && (await confine(context, judged, sandboxRequest, sandboxed)));
  if (!context.isActive()) return { verdict: TURN_OVER, writes: false };
  const harmless = isUnasked ? "the agent's own rules, inside the sandbox" : "a read-only command";
  const unmet = reading
    ? permissions.unmet(subject, [], "held to reading the project")
    : permissions.unmet(subject, judged.needs, harmless, Boolean(confines));
  const verdict = await ask(context, call.call, subject, unmet, {
    kind: "command",
    title: `Run ${headline(call.title, 80)}${where}`,
    detail: call.title,
    cwd: elsewhere,
    input: (!call.isPlainCommand && call.sandboxRequest) || saysOnlyTheCommand(call) ? undefined : call.input,
    sandbox: confinement && describeConfinement(confinement, policy.roots),
    warning: "missing" in found ? `It is not sandboxed: ${found.missing}.` : undefined,
  });
  if (verdict.allowed && confinement?.writable.length) {
    await context.newSettings.watch(session, call.call, policy.roots);
    context.newSettings.approve(
      session,
      judged.extraPaths.flatMap(({ path, access }) => (access === "read" ? [] : path)),
    );
  }
  const keepsOutput = Boolean(confines?.bubblewrap && (confinement?.network || confinement?.privateNetwork));
  const wrapper = [
    ...context.tracker.escapeFor(session),
    ...(verdict.allowed && call.sandboxRequest ? context.network().mark(call.call, call.title, keepsOutput) : []),
    ...(verdict.allowed && confines && confinement ? confines.wrap({ ...confinement, nests: call.isNested }) : []),
  ];
  return {
    verdict: {
      ...verdict,
      wrapper: wrapper.length > 0 ? wrapper : undefined,
      limits: confinement && limitsOf(confinement),
    },
    writes: !confinement || confinement.writable.length > 0,
    canWrite: confinement && writableIn(confinement),
  };
}

function asksForMore({ network, writable = [], credentials = [] }: Partial<SandboxRequest>): boolean {
  return Boolean(network) || writable.length + credentials.length > 0;
}

/** Returns a command's sandbox, on the session's private network if it has use for that. */
export async function confine(
  context: Pick<GateContext, "permissions" | "network">,
  judged: JudgedCommand,
  sandboxRequest: Partial<SandboxRequest>,
  sandboxed: SandboxContext,
): Promise<Confinement> {
  const rules = context.permissions.allowances().map(({ rule }) => rule);
  const confinement = await confinementOf(judged, sandboxRequest, rules, sandboxed);
  if (confinement.network || onlyHandlesFiles(judged)) return confinement;
  const joined = await context.network().join(sandboxed.sandbox);
  if (!("entry" in joined)) return confinement;
  const replaced = { ...confinement.replaced, ...sshConfigWithProxy(SSH_PROXY_COMMAND) };
  return { ...confinement, privateNetwork: joined.entry, replaced };
}

/** Cuts a command's access down to what nobody has to be asked about, so that its sandbox stops the rest. */
function withoutConsent(judged: JudgedCommand, { session, permissions }: GateContext): JudgedCommand {
  const rules = permissions.allowances().map(({ rule }) => rule);
  const mayChange = session.record.preset !== "read-only" && session.record.mode !== PLAN_MODE;
  const isGranted = (path: ExtraPath) => {
    const need = needOfPlace(path, path.access !== "read", openedFor(path));
    return (mayChange || !need?.changes) && rules.some((rule) => need?.isLiftedBy?.(rule));
  };
  const acting = judged.acting.map((part) => (part.git?.changesSettings ? { ...part, git: undefined } : part));
  return { ...judged, needs: [], acting: mayChange ? acting : [], extraPaths: judged.extraPaths.filter(isGranted) };
}

/** Whether a command's arguments hold nothing that the request does not show anyway. */
function saysOnlyTheCommand({ input }: ToolCall): boolean {
  return Object.keys(Object(JSON.parse(input))).every((key) => key === "command" || key === "cwd");
}
