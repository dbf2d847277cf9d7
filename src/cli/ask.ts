// Answers a request at the terminal.
import { cancel, confirm, isCancel, multiselect, select, text } from "@clack/prompts";
import { messageOf } from "../protocol/errors.ts";
import { KEY_REST_MS } from "../protocol/limits.ts";
import type { Params } from "../protocol/methods.ts";
import type { QuestionField, Reply as QuestionReply, Request } from "../protocol/requests.ts";
import { Preset } from "../protocol/sessions.ts";
import { onHost } from "../protocol/wording.ts";
import type { Client } from "./client/client.ts";
import { oneLine, print, printPatch, printReasons, sanitize } from "./output.ts";

type Reply = Omit<Params<"requests.answer">, "request">;

const CONTROL_C = 3;

/** Drops keys until none has come for a moment, so that a repeated Enter approves nothing. Ctrl-C gives false. */
function keysRest(): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => end(true), KEY_REST_MS);
    const drop = (keys: Buffer) => (Buffer.from(keys).includes(CONTROL_C) ? end(false) : timer.refresh());
    function end(hasRested: boolean): void {
      clearTimeout(timer);
      process.stdin.setRawMode(false).off("data", drop).pause();
      resolve(hasRested);
    }
    process.stdin.setRawMode(true).on("data", drop).resume();
  });
}

/** Asks the user about a request. `signal` says that it was answered elsewhere, and Ctrl-C leaves it pending. */
export async function answerAtTerminal(
  client: Client,
  request: Request,
  signal: AbortSignal,
  followsAnswer = false,
): Promise<"cancelled" | "over"> {
  try {
    const shown = await show(client, request);
    if (followsAnswer && !(await keysRest())) return "cancelled";
    const reply = await askerOf(request)(markedWithHost(request), signal);
    if (!reply) return signal.aborted ? "over" : "cancelled";
    await client.call("requests.answer", { request: request.id, ...reply, shown: reply.allow ? shown : undefined });
  } catch (error) {
    cancel(sanitize(messageOf(error)));
  }
  return "over";
}

/** Asks as `answerAtTerminal` does, but Ctrl-C aborts the turn. */
export async function askAtTerminal(client: Client, request: Request, signal: AbortSignal): Promise<void> {
  if ((await answerAtTerminal(client, request, signal)) === "cancelled")
    await client.call("sessions.abort", { session: request.session });
}

/** Puts the host before each question, so that it is in sight however much text the request has printed. */
function markedWithHost(request: Request): Request {
  const { host, title, questions } = request;
  if (!host) return request;
  const mark = (question: string) => onHost(host, oneLine(question));
  return { ...request, title: mark(title), questions: questions?.map((each) => ({ ...each, text: mark(each.text) })) };
}

function askerOf({ kind, questions }: Request): (request: Request, signal: AbortSignal) => Promise<Reply | undefined> {
  if (kind === "plan") return askAboutPlan;
  if (questions) return askQuestions;
  return kind === "question" || kind === "trust" ? askQuestion : askConsent;
}

/** Prints a request, and returns the text of its proposal, if it has one. */
async function show(client: Client, request: Request): Promise<string | undefined> {
  const { id, kind, detail } = request;
  const hasProposal = kind === "edit" || kind === "plan";
  const proposal = hasProposal ? await client.call("requests.proposal", { request: id }) : undefined;
  if (proposal && kind === "edit") printPatch(proposal.patch);
  else if (proposal) print(proposal.after.trimEnd());
  else if (detail && !request.questions) print(detail, "bold");
  printReasons(request);
  return proposal?.after;
}

async function askConsent({ title, offers }: Request, signal: AbortSignal): Promise<Reply | undefined> {
  const options = [
    { value: "once", label: "Allow once" },
    ...(offers?.session ? [{ value: "session", label: sanitize(`Allow ${offers.session} for this session`) }] : []),
    ...(offers?.project
      ? [{ value: "project", label: sanitize(`Always allow ${offers.project} in this project`) }]
      : []),
    { value: "note", label: "Deny with a note", hint: "the turn goes on" },
    { value: "deny", label: "Deny", hint: "ends the turn" },
  ];
  const choice = await select({ message: sanitize(title), options, signal });
  if (isCancel(choice)) return undefined;
  if (choice === "once" || choice === "session" || choice === "project") return { allow: true, scope: choice };
  const note = choice === "note" ? await text({ message: "Note for the agent", signal }) : undefined;
  return isCancel(note) ? undefined : { allow: false, note };
}

async function askQuestion(
  { title, kind, form, options = [] }: Request,
  signal: AbortSignal,
): Promise<Reply | undefined> {
  const message = sanitize(title);
  if (form === "confirm" || kind === "trust") {
    const allow = await confirm({ message, signal, initialValue: kind !== "trust" });
    return isCancel(allow) ? undefined : { allow };
  }
  const choices = options.map((value) => ({ value, label: sanitize(value) }));
  const reply = await (form === "select" ? select({ message, options: choices, signal }) : text({ message, signal }));
  return isCancel(reply) ? undefined : { allow: true, reply };
}

async function askAboutPlan({ title }: Request, signal: AbortSignal): Promise<Reply | undefined> {
  const presets = Preset.options.filter((preset) => preset !== "read-only");
  const options = [
    ...presets.map((value) => ({ value: value as string, label: `Approve, with the preset ${value}` })),
    { value: "note", label: "Keep planning, with a note" },
  ];
  const choice = await select({ message: sanitize(title), options, signal });
  if (isCancel(choice)) return undefined;
  if (choice !== "note") return { allow: true, preset: Preset.parse(choice) };
  const note = await text({ message: "Note for the agent", signal });
  return isCancel(note) ? undefined : { allow: false, note };
}

async function askQuestions({ questions = [] }: Request, signal: AbortSignal): Promise<Reply | undefined> {
  const replies: QuestionReply[] = [];
  for (const question of questions) {
    const reply = await askField(question, signal);
    if (!reply) return undefined;
    replies.push(reply);
  }
  return { allow: true, replies };
}

async function askField(question: QuestionField, signal: AbortSignal): Promise<QuestionReply | undefined> {
  const { options: offered, multiple, freeText, required } = question;
  const message = sanitize(question.text);
  const options = [
    ...offered.map(({ label, description = "" }, value) => ({
      value,
      label: sanitize(label),
      hint: sanitize(description),
    })),
    ...(freeText ? [{ value: offered.length, label: "Write my own answer" }] : []),
  ];
  const ask = () =>
    multiple ? multiselect({ message, options, required, signal }) : select({ message, options, signal });
  const picked = offered.length === 0 ? 0 : await ask();
  if (isCancel(picked)) return undefined;
  const indices = [picked].flat();
  const written = indices.includes(offered.length) ? await text({ message, signal }) : undefined;
  return isCancel(written)
    ? undefined
    : { choices: indices.flatMap((index) => offered[index]?.label ?? []), text: written };
}
