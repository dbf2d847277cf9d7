// Remembers what one client follows on one host. It lets only those notifications pass, and follows it all again after a cut.
import { ErrorCode, messageOf, Refusal } from "../../protocol/errors.ts";
import type { CheckedParams, Method, Notify, Params, Result } from "../../protocol/methods.ts";
import type { ReviewState } from "../../protocol/review.ts";
import type { Playhead } from "../../protocol/timeline.ts";
import { plainLine } from "../diagnosis.ts";
import { LineCopy } from "./line-copy.ts";
import type { HostNotification } from "./notifications.ts";
import { terminalFilter } from "./terminal-filter.ts";

/** Of the calls that opened and closed a history's folds, this many are made again after a cut. */
const MAX_FOLDINGS = 200;

/** A call with its parameters and result, which a `switch` on the method tells apart. Ids are as the client knows them. */
export type Answered = { [M in Method]: [method: M, params: CheckedParams<M>, result: Result<M>] }[Method];
export type Asked = { [M in Method]: [method: M, params: CheckedParams<M>] }[Method];

/** Makes a call that fails if the link is cut, because the next reopening then starts afresh. */
type Call = <M extends Method>(method: M, params: Params<M>) => Promise<Result<M>>;

interface History {
  params: CheckedParams<"history.open">;
  lines: LineCopy;
  foldings: Asked[];
  isShown: boolean;
  /** True while the host has no such view. Opening one marks the session as read, so a hidden one waits until it is needed. */
  isLost?: boolean;
  /** The lines of a view that is being opened again. The client gets their difference once all folds are back. */
  next?: LineCopy;
}

/** `current` is the host's handle now, which may differ from the one that the client was given. */
interface Review {
  params: CheckedParams<"review.open">;
  state: ReviewState;
  current: string;
}

interface Worksheet {
  params: CheckedParams<"worksheet.open">;
  lines: LineCopy;
  current: string;
}

const isCut = (error: unknown) => error instanceof Refusal && error.code === ErrorCode.unreachable;

export class Subscriptions {
  readonly #call: Call;
  readonly #notify: Notify;
  // These four are keyed by session.
  readonly #histories = new Map<string, History>();
  readonly #blocks = new Map<string, { seq: number }>();
  readonly #shown = new Set<string>();
  readonly #timelines = new Map<string, { playhead: Playhead; isRenewed?: boolean }>();
  // These four are keyed by the client's handle.
  readonly #reviews = new Map<string, Review>();
  readonly #worksheets = new Map<string, Worksheet>();
  readonly #terminals = new Map<string, { params: CheckedParams<"terminal.attach">; filter(data: string): string }>();
  readonly #files = new Map<string, CheckedParams<"files.follow">>();

  constructor(call: Call, notify: Notify) {
    this.#call = call;
    this.#notify = notify;
  }

  followsFile(key: string): boolean {
    return this.#files.has(key);
  }

  /**
   * Takes note of a call that ends a subscription or says how it is shown, and returns whether it was one. Such a call
   * need not reach a host that is down, since reopening carries it out.
   */
  adjust(...[method, params]: Asked): boolean {
    if (method === "history.close") this.#histories.delete(params.session);
    else if (method === "sessions.unsubscribe") this.#blocks.delete(params.session);
    else if (method === "timeline.close") this.#timelines.delete(params.session);
    else if (method === "review.close") this.#reviews.delete(params.review);
    else if (method === "worksheet.close") this.#worksheets.delete(params.worksheet);
    else if (method === "terminal.detach") this.#terminals.delete(params.terminal);
    else if (method === "files.unfollow") this.#files.delete(params.key);
    else if (method === "sessions.show") this.#shown[params.shown ? "add" : "delete"](params.session);
    else if (method === "history.show")
      Object.assign(this.#histories.get(params.session) ?? {}, { isShown: params.shown });
    else if (method === "history.resize")
      Object.assign(this.#histories.get(params.session)?.params ?? {}, { width: params.width });
    else if (method === "terminal.resize")
      Object.assign(this.#terminals.get(params.terminal)?.params ?? {}, { size: params.size });
    else return false;
    return true;
  }

  /** Returns the parameters with which a call is to be sent, or undefined if the host has no need of it. */
  prepare(...[method, params]: Asked): object | undefined {
    if ("review" in params) return { ...params, review: this.#reviews.get(params.review)?.current ?? params.review };
    if ("worksheet" in params)
      return { ...params, worksheet: this.#worksheets.get(params.worksheet)?.current ?? params.worksheet };
    if (method === "timeline.frame" && params.calls && this.#timelines.get(params.session)?.isRenewed)
      return { ...params, calls: { ...params.calls, revision: -1 } };
    const history = method.startsWith("history.")
      ? this.#histories.get((params as { session: string }).session)
      : undefined;
    if (!history?.isLost || method === "history.open") return params;
    if (method === "history.close" || method === "history.resize" || (method === "history.show" && !params.shown))
      return undefined;
    history.isShown ||= method === "history.show";
    void this.#reopenHistory(history).catch(() => {});
    return params;
  }

  /** Takes note of a call that the host has carried out, and returns whether it began a subscription. */
  answered(...[method, params, result]: Answered): boolean {
    switch (method) {
      case "history.open":
        this.#histories.set(params.session, { params, lines: new LineCopy(result.lines), foldings: [], isShown: true });
        return true;
      case "sessions.subscribe":
        this.#blocks.set(params.session, { seq: result.seq });
        return true;
      case "timeline.open":
        this.#timelines.set(params.session, { playhead: result });
        return true;
      case "review.open":
        if (params.follow) this.#reviews.set(result.id, { params, state: result, current: result.id });
        return params.follow;
      case "worksheet.open":
        for (const [id, { current }] of this.#worksheets)
          if (current === result.worksheet.id) this.#worksheets.delete(id);
        this.#worksheets.set(result.worksheet.id, {
          params,
          lines: new LineCopy(result.lines),
          current: result.worksheet.id,
        });
        return true;
      case "terminal.attach":
        this.#terminals.set(params.terminal, { params, filter: terminalFilter() });
        return true;
      case "files.follow":
        this.#files.set(params.key, params);
        return true;
      case "timeline.frame":
        if (params.calls) Object.assign(this.#timelines.get(params.session) ?? {}, { isRenewed: false });
        return false;
      case "history.fold":
      case "history.foldAll":
      case "history.expand":
      case "history.reveal":
      case "history.earlier": {
        const foldings = this.#histories.get(params.session)?.foldings ?? [];
        foldings.push([method, params] as Asked);
        const oldestFold = foldings.findIndex(([each]) => each === "history.fold");
        if (foldings.length > MAX_FOLDINGS) foldings.splice(Math.max(0, oldestFold), 1);
        return false;
      }
      default:
        return false;
    }
  }

  /** Passes on a notification that belongs to one of the subscriptions, and drops any other. */
  deliver(...[name, params]: HostNotification): void {
    const handleOf = (all: Map<string, { current: string }>, id: string) =>
      all.entries().find(([, { current }]) => current === id)?.[0] ?? "";
    if (name === "history.changed") {
      const history = this.#histories.get(params.session);
      if (history?.next) history.next.apply(params.splices);
      else if (history) this.#notify(name, { ...params, splices: history.lines.apply(params.splices) });
    } else if (name === "history.searched") {
      if (this.#histories.has(params.session)) this.#notify(name, params);
    } else if (name === "blocks.changed") {
      const feed = this.#blocks.get(params.session);
      if (feed) feed.seq = params.seq;
      if (feed) this.#notify(name, params);
    } else if (name === "timeline.changed") {
      const timeline = this.#timelines.get(params.session);
      if (timeline) timeline.playhead = params;
      if (timeline) this.#notify(name, params);
    } else if (name === "review.changed") {
      const id = handleOf(this.#reviews, params.id);
      const review = this.#reviews.get(id);
      if (review) review.state = { ...params, id };
      if (review) this.#notify(name, review.state);
    } else if (name === "worksheet.changed") {
      const id = handleOf(this.#worksheets, params.worksheet.id);
      const splices = this.#worksheets.get(id)?.lines.apply(params.splices);
      if (splices) this.#notify(name, { ...params, worksheet: { ...params.worksheet, id }, splices });
    } else if (name === "worksheet.ended") {
      const worksheet = handleOf(this.#worksheets, params.worksheet);
      if (this.#worksheets.delete(worksheet)) this.#notify(name, { worksheet });
    } else if (name === "terminal.output") {
      const data = this.#terminals.get(params.terminal)?.filter(params.data);
      if (data) this.#notify(name, { ...params, data });
    } else if (name === "terminal.exited") {
      this.#terminals.delete(params.terminal);
      this.#notify(name, params);
    } else if (name === "files.touched" && this.#files.has(params.key)) this.#notify(name, params);
  }

  dropSession(session: string): void {
    for (const all of [this.#histories, this.#blocks, this.#shown, this.#timelines]) all.delete(session);
    for (const [key, file] of this.#files) if (file.session === session) this.#files.delete(key);
  }

  /** Follows everything again on a new connection, and resolves once the client has been sent all that it missed. */
  async reopen(): Promise<void> {
    for (const history of this.#histories.values()) history.isLost = true;
    await Promise.allSettled([
      ...this.#shown.values().map((session) => this.#call("sessions.show", { session, shown: true })),
      ...this.#histories.values().map((history) => history.isShown && this.#reopenHistory(history)),
      ...this.#blocks.entries().map(async ([session, { seq }]) => {
        const batch = await this.#call("sessions.subscribe", { session, since: seq });
        if (batch.reset || batch.changes.length > 0) this.deliver("blocks.changed", { ...batch, session });
      }),
      ...this.#timelines.entries().map(async ([session, timeline]) => {
        const { live, step } = timeline.playhead;
        const opened = await this.#call("timeline.open", { session });
        // The host's revisions have begun anew, so the one that the client holds says nothing.
        timeline.isRenewed = true;
        const playhead = opened.live && !live ? await this.#call("timeline.seek", { session, to: step }) : opened;
        this.deliver("timeline.changed", { ...playhead, session });
      }),
      ...this.#reviews.values().map((review) => this.#reopenReview(review)),
      ...this.#worksheets.values().map((worksheet) => this.#reopenWorksheet(worksheet)),
      ...this.#terminals.entries().map(([terminal, attached]) => {
        attached.filter = terminalFilter();
        return this.#call("terminal.attach", attached.params).catch((error) => {
          if (!isCut(error)) this.deliver("terminal.exited", { terminal, status: 1 });
        });
      }),
      ...this.#files.values().map(async (params) => {
        await this.#call("files.follow", params);
        this.deliver("files.touched", { key: params.key });
      }),
    ]);
  }

  async #reopenHistory(history: History): Promise<void> {
    const { session } = history.params;
    const next = new LineCopy([]);
    Object.assign(history, { next, isLost: false });
    const opened = this.#call("history.open", history.params).then(({ lines }) =>
      next.apply([{ at: 0, remove: 0, lines, all: true }]),
    );
    const folded = history.foldings.map(([method, params]) => this.#call(method, params));
    if (!history.isShown) folded.push(this.#call("history.show", { session, shown: false }));
    const outcomes = await Promise.allSettled([opened, ...folded]);
    if (this.#histories.get(session) !== history || history.next !== next) return;
    history.next = undefined;
    history.isLost = outcomes.some((each, at) => each.status === "rejected" && (at === 0 || isCut(each.reason)));
    if (history.isLost) return;
    const splices = history.lines.splicesTo(next);
    history.lines = next;
    if (splices.length > 0) this.#notify("history.changed", { session, splices });
  }

  async #reopenReview(review: Review): Promise<void> {
    try {
      // The words that the client gave might mean another session or turn by now.
      const state = await this.#call("review.open", { ...review.params, source: review.state.source });
      review.current = state.id;
      this.deliver("review.changed", state);
    } catch (error) {
      if (!isCut(error))
        this.deliver("review.changed", { ...review.state, id: review.current, problem: messageOf(error) });
    }
  }

  /** A worksheet that the host no longer has is followed by a new one under the same handle, so what is being typed stays. */
  async #reopenWorksheet(sheet: Worksheet): Promise<void> {
    try {
      const { worksheet, lines } = await this.#call("worksheet.open", sheet.params);
      const splices = sheet.lines.splicesTo(new LineCopy(lines));
      const hasLostCells = worksheet.id !== sheet.current && splices.some(({ remove }) => remove > 0);
      const notice = `The worksheet's shell and cells are gone from its host. It goes on in ${plainLine(worksheet.cwd)}.`;
      sheet.current = worksheet.id;
      this.deliver("worksheet.changed", { worksheet, splices, notice: hasLostCells ? notice : undefined });
    } catch (error) {
      if (!isCut(error)) this.deliver("worksheet.ended", { worksheet: sheet.current });
    }
  }
}
