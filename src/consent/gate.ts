// Builds a session's gate: everything that its agent must ask and wait for. Each entry leads to the file that decides.
import type { Gate, OwnToolCall, Verdict } from "../agents/agent.ts";
import { realTarget } from "../changes/files.ts";
import { currentTurn } from "../changes/session-roots.ts";
import type { Tracker } from "../changes/tracker.ts";
import type { Editors } from "../editor/editors.ts";
import { readConfig } from "../platform/config.ts";
import { log } from "../platform/log.ts";
import { tempDir } from "../platform/paths.ts";
import { nonInteractive } from "../sandbox/non-interactive.ts";
import { findSandbox } from "../sandbox/sandbox.ts";
import type { Session } from "../sessions/session.ts";
import { confineUnasked, mayWrite, permit } from "./calls.ts";
import { reviewEdit } from "./edits.ts";
import type { GateContext } from "./gate-context.ts";
import { projectOf } from "./grants.ts";
import type { SessionNetworks } from "./network/session-network.ts";
import type { NewSettings } from "./new-settings.ts";
import { type ConsentRecords, Permissions } from "./permissions.ts";
import { reviewPlan } from "./plans.ts";
import { askQuestion, askQuestions } from "./questions.ts";

interface GateParts {
  records: ConsentRecords;
  tracker: Tracker;
  editors: Editors;
  newSettings: NewSettings;
  networks: SessionNetworks;
  /** Runs one of our own tools. It is passed in because the tools are a layer above consent. */
  runTool(context: GateContext, call: OwnToolCall): Promise<Verdict>;
  /** Lets a feature above take over some of a gate's decisions. */
  restrict(context: GateContext, gate: Gate): Gate;
  toolServerOf(session: string): ReturnType<Gate["toolServer"]>;
}

export class Gates {
  readonly #parts: GateParts;

  constructor(parts: GateParts) {
    this.#parts = parts;
  }

  create(session: Session): Gate {
    const { records, tracker, editors, networks, newSettings, runTool, restrict, toolServerOf } = this.#parts;
    const context: GateContext = {
      session,
      permissions: new Permissions(session, records),
      tracker,
      editors,
      newSettings,
      network: () => networks.of(session),
      isActive: () => session.isActive,
      turn: () => currentTurn(session),
    };
    const gate: Gate = {
      async launch(words, options) {
        const agent = await tracker.launch(session, words, { ...options, env: nonInteractive(options.env) });
        // The sandbox is tried out while the agent loads, so that the first command does not wait for that.
        findSandbox().catch((error) => log("could not try out the sandbox", error));
        return agent;
      },
      prepareRecording: () => tracker.prepareRecording(session),
      announced: (call) => tracker.callIsAnnounced(session, call.call, mayWrite(context, call)),
      permit: (call) => permit(context, call),
      confinesCommands: () => ["auto", "read-only"].includes(session.record.preset) || readConfig().sandbox.agents,
      confineUnasked: (call) => confineUnasked(context, call),
      tempFolder: () => tempDir(session.id),
      edit: (proposal) => reviewEdit(context, proposal),
      tool: (call) => runTool(contextOfCall(context, call), call),
      toolServer: () => toolServerOf(session.id),
      unsaved: async (path) => (await editors.unsaved(session, realTarget(path)))?.text,
      networkNews: () => context.network().takeNews(),
      question: async (question, signal) =>
        session.record.background ? undefined : askQuestion(records.requests, session.id, question, signal),
      questions: async (title, fields, signal) =>
        session.record.background ? undefined : askQuestions(records.requests, session, title, fields, signal),
      plan: (text) => reviewPlan(context, text),
      trust: (resources, signal) => askForTrust(context, resources, signal),
    };
    return restrict(context, gate);
  }
}

/** A call that is not in the history yet runs outside any turn, until it has something to show. */
function contextOfCall(context: GateContext, { unannounced }: OwnToolCall): GateContext {
  if (!unannounced) return context;
  return {
    ...context,
    isActive: () => !unannounced.signal.aborted,
    turn() {
      unannounced.announce();
      return context.turn();
    },
  };
}

async function askForTrust(
  { session, permissions }: GateContext,
  resources: string[],
  signal: AbortSignal,
): Promise<boolean | undefined> {
  const rules = permissions.allowances().map(({ rule }) => rule);
  if (rules.includes("distrust") || rules.includes("trust")) return !rules.includes("distrust");
  const primary = projectOf(session.record).slice(0, 1);
  const title = `Trust the agent settings of ${primary}`;
  return permissions.ask(title, [], {
    request: {
      session: session.id,
      kind: "trust",
      title,
      detail: resources.join("\n"),
      warning: "They can run any code with your full rights, outside the sandbox. Your answer is remembered.",
    },
    signal,
    carryOut({ allow }, by) {
      permissions.grant(allow ? "trust" : "distrust", "project", by.name, primary);
      return allow;
    },
  });
}
