// Everything that an agent waits on consent for, as one session's gate.
import type { Gate, Question } from "../agents/agent.ts";
import { realTarget } from "../changes/files.ts";
import { Refusal } from "../protocol/errors.ts";
import { mayWrite, permit } from "./calls.ts";
import { reviewEdit } from "./edits.ts";
import type { GateContext } from "./gate-context.ts";
import { projectOf } from "./grants.ts";
import type { ConsentRecords } from "./permissions.ts";

export function createGate(context: GateContext, records: ConsentRecords): Omit<Gate, "tool" | "toolServer"> {
  const { session, permissions, editors, tracker } = context;

  function question(asked: Question, signal?: AbortSignal): Promise<string | undefined> {
    return records.requests.ask({
      request: { session: session.id, kind: "question", ...asked },
      signal,
      carryOut({ allow, reply = "" }) {
        if (allow && asked.options && !asked.options.includes(reply)) {
          throw new Refusal(`The reply must be one of: ${asked.options.join(", ")}.`);
        }
        return allow ? reply : undefined;
      },
    });
  }

  async function trust(resources: string[], signal: AbortSignal): Promise<boolean | undefined> {
    const rules = permissions.allowances().map(({ rule }) => rule);
    if (rules.includes("distrust") || rules.includes("trust")) return !rules.includes("distrust");
    const primary = projectOf(session.ledger.record).slice(0, 1);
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

  return {
    launch: (words, options) => tracker.launch(session, words, options),
    permit: (call) => permit(context, call),
    standBy: () => tracker.standBy(session),
    unasked: (call) => tracker.callIsAnnounced(session, call.call, mayWrite(context, call)),
    edit: (proposal) => reviewEdit(context, proposal),
    unsaved: async (path) => (await editors.unsaved(session, realTarget(path)))?.text,
    question,
    trust,
  };
}
