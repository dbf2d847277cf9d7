// Weighs one session's needs against the rules in force, asks about the rest, and writes down what was decided.
import type { Decision } from "../protocol/consent.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Answer } from "../protocol/requests.ts";
import { PLAN_MODE } from "../protocol/tools.ts";
import type { Ask, Requests } from "../sessions/requests.ts";
import type { Session } from "../sessions/session.ts";
import { normalPattern } from "./classify/patterns.ts";
import type { Decisions } from "./decisions.ts";
import { type Grants, projectOf } from "./grants.ts";
import { type Allowance, describeRule, type Need, rulesOfPreset } from "./rules.ts";

const MAX_REASONS = 8;

export interface ConsentRecords {
  requests: Requests;
  grants: Grants;
  decisions: Decisions;
}

function distinct<T>(items: (T | undefined)[]): T[] {
  return [...new Set(items)].filter((item) => item !== undefined);
}

function abridged(rows: string[]): string[] {
  return rows.length > MAX_REASONS ? [...rows.slice(0, MAX_REASONS), `and ${rows.length - MAX_REASONS} more`] : rows;
}

export class Permissions {
  readonly #session: Session;
  readonly #records: ConsentRecords;

  constructor(session: Session, records: ConsentRecords) {
    this.#session = session;
    this.#records = records;
  }

  allowances(sandboxed = false): Allowance[] {
    const { record } = this.#session;
    return [
      ...rulesOfPreset(record.preset, sandboxed).map((rule) => ({ rule, source: `the ${record.preset} preset` })),
      ...this.#session.allowedThisTurn.map((rule) => ({ rule, source: `--allow ${rule}` })),
      ...this.#session.hostsAllowedThisTurn.map((host) => ({ rule: `host:${host}`, source: `--allow-host ${host}` })),
      ...this.#records.grants
        .of(record)
        .map(({ rule, scope, allows, id }) => ({ rule, source: `${scope} grant ${id} (${allows})` })),
    ];
  }

  /** Runs `judge`. If it throws a `Refusal`, that is logged as a denial and thrown on. */
  logRefusals<T>(subject: string, judge: () => T): T {
    try {
      return judge();
    } catch (error) {
      if (error instanceof Refusal) this.log({ subject, outcome: "denied", rule: error.message });
      throw error;
    }
  }

  /**
   * Returns the needs that no rule lifts, and throws if the preset forbids one. `harmless` is the reason to log when
   * there are no needs at all.
   */
  unmet(subject: string, needs: Need[], harmless: string, sandboxed = false): Need[] {
    const { background } = this.#session.record;
    const forbidden = this.#forbidden(needs);
    if (forbidden && !background) {
      this.log({ subject, outcome: "denied", rule: "the read-only preset" });
      throw new Refusal(`Refused, because the user has made this session read-only. ${forbidden.reason}`);
    }
    const sources = this.#sourcesOf(needs, sandboxed);
    const unmet = needs.filter((_, index) => !sources[index]);
    // Nobody watches a background session, so it changes nothing and is refused whatever would ask.
    const refused = background && (forbidden ?? unmet[0]);
    if (refused) {
      this.log({ subject, outcome: "denied", rule: "a background session only reads" });
      throw new Refusal(`Refused, because this task may only read the project. ${refused.reason}`);
    }
    if (unmet.length === 0) this.log({ subject, outcome: "allowed", rule: distinct(sources).join("; ") || harmless });
    return unmet;
  }

  /** Whether these needs would pass with no request and no refusal. Nothing is logged. */
  allows(needs: Need[], sandboxed: boolean): boolean {
    return !this.#forbidden(needs) && this.#sourcesOf(needs, sandboxed).every(Boolean);
  }

  #forbidden(needs: Need[]): Need | undefined {
    const { preset, background } = this.#session.record;
    return preset === "read-only" || background ? needs.find(({ changes }) => changes) : undefined;
  }

  /** Says, for each need, where the rule that lifts it comes from. */
  #sourcesOf(needs: Need[], sandboxed: boolean): (string | undefined)[] {
    const allowances = this.allowances(sandboxed);
    // While the agent plans, the user has agreed to nothing yet, so whatever could change something asks.
    const isPlanning = this.#session.record.mode === PLAN_MODE;
    return needs.map((need) =>
      isPlanning && need.changes ? undefined : allowances.find(({ rule }) => need.isLiftedBy?.(rule))?.source,
    );
  }

  /** Asks the user as `Requests.ask` does, adding the needs' reasons and lasting answers, and logs the decision. */
  async ask<T>(subject: string, needs: Need[], { request, carryOut, ...rest }: Ask<T>): Promise<T | undefined> {
    const lasting = (scope: "session" | "project") =>
      needs.length > 0 && needs.every((need) => need[scope]) ? distinct(needs.map((need) => need[scope])) : undefined;
    const offers = { session: lasting("session"), project: lasting("project") };
    const words = (rules?: string[]) => rules && abridged(rules.map(describeRule)).join(", ");
    const reasons = (flagged: boolean) =>
      abridged(
        distinct(needs.filter((need) => Boolean(need.flagged) === flagged).map(({ reason }) => reason || undefined)),
      );

    function rulesFor({ allow, scope, pattern }: Answer): string[] {
      if (!allow || scope === "once") return [];
      const rules = offers[scope];
      if (!rules) throw new Refusal(`This request cannot be allowed for the ${scope}. Allow it once, or deny it.`);
      if (pattern === undefined) return rules;
      const patterned = rules.filter((rule) => /^(command|network):/.test(rule));
      const own = patterned.map((rule) => `${rule.split(":")[0]}:${normalPattern(pattern)}`);
      const fitting = own.every((rule) => needs.some((need) => need.isLiftedBy?.(rule)));
      if (own.length === 0 || !fitting)
        throw new Refusal(`The pattern "${pattern}" fits no part of this request that asks.`);
      return distinct([...own, ...rules.filter((rule) => !patterned.includes(rule))]);
    }

    let isAnswered = false;
    const result = await this.#records.requests.ask({
      ...rest,
      request: {
        ...request,
        reasons: reasons(false),
        warning: distinct([request.warning, ...reasons(true)]).join("\n") || undefined,
        outside: distinct(needs.map(({ outside }) => outside)),
        offers: { session: words(offers.session), project: words(offers.project) },
      },
      carryOut: (answer, by) => {
        const rules = rulesFor(answer);
        const outcome = carryOut(answer, by);
        isAnswered = true;
        this.log({ subject, outcome: answer.allow ? "allowed" : "denied", client: by.name });
        for (const rule of rules) this.grant(rule, answer.scope === "session" ? "session" : "project", by.name);
        return outcome;
      },
    });
    if (!isAnswered) this.log({ subject, outcome: "closed" });
    return result;
  }

  grant(rule: string, scope: "session" | "project", client: string, roots?: string[]): void {
    const { record } = this.#session;
    this.#records.grants.add(rule, roots ?? projectOf(record), scope === "session" ? record.id : undefined);
    this.log({ subject: `Granted for the ${scope}: ${describeRule(rule)}`, outcome: "changed", client });
  }

  log(decision: Omit<Decision, "at" | "session">): void {
    const { record } = this.#session;
    this.#records.decisions.add(projectOf(record)[0] as string, { ...decision, session: record.id });
  }
}
