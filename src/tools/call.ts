// Gives a tool's handler what it needs for one call: the editor, path resolution and consent.

import { resolve } from "node:path";
import type { Verdict } from "../agents/agent.ts";
import type { Blames } from "../changes/blame-methods.ts";
import type { Reviews } from "../changes/review/reviews.ts";
import { ask } from "../consent/ask.ts";
import { type GateContext, pathPolicyOf } from "../consent/gate-context.ts";
import { needOfPlace } from "../consent/path-policy.ts";
import { type Need, needOf } from "../consent/rules.ts";
import type { Editor } from "../editor/editor.ts";
import { nameIn, withHome } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Request } from "../protocol/requests.ts";
import type { ToolInput, ToolName } from "../protocol/tools.ts";

export type Handlers<Name extends ToolName> = {
  [Each in Name]: (input: ToolInput<Each>, call: Call) => Promise<string | object | Outcome>;
};

/** Wraps a ready-made verdict, so that it is not taken for the tool's output. A handler may return or throw it. */
export class Outcome {
  readonly verdict: Verdict;

  constructor(verdict: Verdict) {
    this.verdict = verdict;
  }
}

/** The parts of the daemon that tools read from. */
export interface Features {
  reviews: Reviews;
  blames: Blames;
}

export class Call {
  readonly id: string;
  readonly context: GateContext;
  readonly reviews: Reviews;
  readonly blames: Blames;
  /** The notes that the user gave while allowing this call. */
  readonly remarks: string[] = [];

  constructor(id: string, context: GateContext, { reviews, blames }: Features) {
    this.id = id;
    this.context = context;
    this.reviews = reviews;
    this.blames = blames;
  }

  get editor(): Editor {
    return this.context.editors.ofSession(this.context.session);
  }

  /** Resolves a path as the agent wrote it to an absolute one, with links resolved. */
  locate(written: string): string {
    if (/^[\w+.-]+:\/\//.test(written)) throw new Refusal(`${written} is a plugin's buffer, which is off limits.`);
    const { session } = this.context;
    return pathPolicyOf(this.context).locate(resolve(session.record.cwd, withHome(written, session.env.HOME))).path;
  }

  nameOf(path: string): string {
    return nameIn(this.context.session.record.cwd, path);
  }

  /** Whether the agent may be shown this file's text without asking the user. */
  mayRead(path: string | undefined): boolean {
    const place = path ? pathPolicyOf(this.context).locate(path) : undefined;
    if (place?.area === "hidden") return false;
    const rules = this.context.permissions.allowances();
    return this.#needsOfReading(path).every((need) => rules.some(({ rule }) => need.isLiftedBy?.(rule)));
  }

  /** Gets consent to read a file, or without `path` a buffer that has no file. It throws if consent is refused. */
  async permitReading(path: string | undefined): Promise<void> {
    const title = `Read ${path ?? "a buffer that has no file"}`;
    const needs = this.context.permissions.logRefusals(title, () => this.#needsOfReading(path));
    await this.permit(needs, { kind: "read", title, detail: "", path });
  }

  async permit(needs: Need[], shown: Pick<Request, "kind" | "title" | "detail" | "path">): Promise<void> {
    const unmet = this.context.permissions.unmet(shown.title, needs, "inside the project");
    const verdict = await ask(this.context, this.id, shown.title, unmet, shown);
    if (!verdict.allowed) throw new Outcome(verdict);
    if (verdict.message) this.remarks.push(verdict.message);
  }

  #needsOfReading(path: string | undefined): Need[] {
    if (!path) return [{ ...needOf("unnamed", "It may hold anything."), changes: false }];
    const need = needOfPlace(pathPolicyOf(this.context).locate(path), false);
    return need ? [need] : [];
  }
}
