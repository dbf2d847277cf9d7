// Answers a request at the terminal.
import { cancel, confirm, isCancel, select, text } from "@clack/prompts";
import { messageOf } from "../protocol/errors.ts";
import type { Params } from "../protocol/methods.ts";
import type { Request } from "../protocol/requests.ts";
import type { Client } from "./client/client.ts";
import { print, printPatch, printReasons, sanitize } from "./output.ts";

type Reply = Omit<Params<"requests.answer">, "request">;

/** Asks the user about a request. Ctrl-C aborts the turn, and `signal` says that it was answered elsewhere. */
export async function askAtTerminal(client: Client, request: Request, signal: AbortSignal): Promise<void> {
  try {
    await show(client, request);
    const reply = await (request.kind === "question" || request.kind === "trust"
      ? askQuestion(request, signal)
      : askConsent(request, signal));
    if (reply) await client.call("requests.answer", { request: request.id, ...reply });
    else if (!signal.aborted) await client.call("sessions.abort", { session: request.session });
  } catch (error) {
    cancel(sanitize(messageOf(error)));
  }
}

async function show(client: Client, request: Request): Promise<void> {
  const { id, kind, detail } = request;
  if (kind === "edit") {
    printPatch((await client.call("requests.proposal", { request: id })).patch);
  } else if (detail) {
    print(detail, "bold");
  }
  printReasons(request);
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
