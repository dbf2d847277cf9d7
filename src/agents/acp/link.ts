// Connects the official ACP SDK to the pipes of an agent's process, and words the agent's errors for the user.
import type * as acp from "@agentclientprotocol/sdk";
import { log } from "../../platform/log.ts";
import type { Failure } from "../../protocol/blocks.ts";
import { Refusal } from "../../protocol/errors.ts";
import { AgentFailure } from "../agent.ts";
import { AgentChild } from "../child.ts";
import { describeLimit, failureInWords } from "../failures.ts";
import type { AgentProcess } from "../process.ts";
import { resetTimeIn } from "../reset-time.ts";
import { type Adapter, type Fields, textAt } from "./adapter.ts";

const FAILURES_BY_CODE: Record<number, Failure["failure"]> = {
  "-32000": "sign-in",
  401: "sign-in",
  429: "usage-limit",
};

export interface Handlers {
  update(notification: acp.SessionNotification): void;
  /** Receives every notification that the protocol does not define. */
  notification(method: string, params: Fields): void;
  permission(request: acp.RequestPermissionRequest, signal: AbortSignal): Promise<acp.RequestPermissionResponse>;
  elicitation(request: acp.CreateElicitationRequest, signal: AbortSignal): Promise<acp.CreateElicitationResponse>;
  /** Returns when the usage limit resets, if the agent has reported that apart from its error. */
  resetsAt?(): number | undefined;
}

export interface Link {
  child: AgentChild;
  /** Sends a request. An error from the agent becomes a `Refusal` that names the cause, and the remedy if one is known. */
  request<M extends acp.AgentRequestMethod>(
    method: M,
    params: acp.AgentRequestParamsByMethod[M],
  ): Promise<acp.AgentRequestResponsesByMethod[M]>;
  /** Sends a request that is not in the stable protocol, as `request` does. */
  extension<Response>(method: string, params: Fields): Promise<Response>;
  cancel(sessionId: string): Promise<void>;
  /** The agent's own instructions for signing in. */
  signIn?: string;
}

/** Loads the ACP SDK on demand, because it is large and most daemons never need it. */
const loadSdk = (): Promise<typeof acp> => import("@agentclientprotocol/sdk");

/** Starts reading the process at once. What it says before the SDK has loaded is kept. */
export async function openLink(
  { name, login, adapter }: { name: string; login?: string; adapter: Adapter },
  started: AgentProcess,
  handlers: Handlers,
): Promise<Link> {
  let incoming: ReadableStreamDefaultController<acp.AnyMessage>;
  const readable = new ReadableStream<acp.AnyMessage>({
    start(controller) {
      incoming = controller;
    },
  });
  const child = new AgentChild(name, started, (record) => {
    // The SDK would end the connection over a message that is not JSON-RPC.
    if (record.jsonrpc === "2.0") incoming.enqueue(record as acp.AnyMessage);
    else log(`${child.label} sent a message that is not JSON-RPC: ${JSON.stringify(record).slice(0, 200)}`);
  });
  const sdk = await loadSdk();
  const connection = sdk
    .client({ name: "agent-workbench" })
    .onNotification("session/update", ({ params }) => handlers.update(params))
    .onNotification("*", ({ method, params }) => handlers.notification(method, Object(params)))
    .onRequest("session/request_permission", ({ params, signal }) => handlers.permission(params, signal))
    .onRequest("elicitation/create", ({ params, signal }) => handlers.elicitation(params, signal))
    .connect({ readable, writable: new WritableStream({ write: (message) => child.send(message) }) });
  void child.exited.then((cause) => connection.close(new Refusal(cause)));

  function explain(error: unknown): never {
    if (!(error instanceof sdk.RequestError)) throw error;
    const details = textAt(error.data, "details") ?? textAt(error.data, "message");
    const words =
      [error.message.replace(/^Internal error:? ?/, ""), details].filter(Boolean).join(": ") || error.message;
    const failure = adapter.readError?.(Object(error.data)) ?? FAILURES_BY_CODE[error.code] ?? failureInWords(words);
    if (failure === "sign-in") {
      const how = login ? `Run \`${login}\` in a terminal` : (link.signIn ?? "Do that in its own terminal program");
      throw new AgentFailure(failure, `${name} needs you to sign in. ${how}, then send the prompt again.`);
    }
    if (failure === "usage-limit")
      throw new AgentFailure(failure, describeLimit(name, words), handlers.resetsAt?.() ?? resetTimeIn(words));
    throw new Refusal(`${name}: ${words}`);
  }

  const link: Link = {
    child,
    request: (method, params) => connection.agent.request(method, params).catch(explain),
    extension: <Response>(method: string, params: Fields) =>
      connection.agent.request<Response>(method, params).catch(explain),
    cancel: (sessionId) => connection.agent.notify("session/cancel", { sessionId }),
  };
  return link;
}
