// Connects the official ACP SDK to the pipes of an agent's process.
import type * as acp from "@agentclientprotocol/sdk";
import { Refusal } from "../../protocol/errors.ts";
import { AgentChild } from "../child.ts";
import type { AgentProcess } from "../process.ts";

const SIGN_IN_REQUIRED = -32000;

export interface Handlers {
  update(notification: acp.SessionNotification): void;
  permission(request: acp.RequestPermissionRequest): Promise<acp.RequestPermissionResponse>;
}

export interface Link {
  child: AgentChild;
  /**
   * Sends a request. An error from the agent becomes a `Refusal` that names the cause, and the remedy if one is known.
   */
  request<M extends acp.AgentRequestMethod>(
    method: M,
    params: acp.AgentRequestParamsByMethod[M],
  ): Promise<acp.AgentRequestResponsesByMethod[M]>;
  cancel(sessionId: string): Promise<void>;
  /** The agent's own instructions for signing in. */
  signIn?: string;
}

/** Loads the ACP SDK on demand, because it is large and most daemons never need it. */
export const loadSdk = (): Promise<typeof acp> => import("@agentclientprotocol/sdk");

export function openLink(
  sdk: typeof acp,
  name: string,
  login: string | undefined,
  started: AgentProcess,
  handlers: Handlers,
): Link {
  let incoming: ReadableStreamDefaultController<acp.AnyMessage>;
  const readable = new ReadableStream<acp.AnyMessage>({
    start(controller) {
      incoming = controller;
    },
  });
  const child = new AgentChild(name, started, (record) => incoming.enqueue(record as acp.AnyMessage));
  const connection = sdk
    .client({ name: "agent-workbench" })
    .onNotification("session/update", ({ params }) => handlers.update(params))
    .onRequest("session/request_permission", ({ params }) => handlers.permission(params))
    .connect({ readable, writable: new WritableStream({ write: (message) => child.send(message) }) });
  void child.exited.then((cause) => connection.close(new Refusal(cause)));

  function explain(error: unknown): never {
    if (!(error instanceof sdk.RequestError)) throw error;
    if (error.code === SIGN_IN_REQUIRED) {
      const how = login ? `Run \`${login}\` in a terminal` : (link.signIn ?? "Do that in its own terminal program");
      throw new Refusal(`${name} needs you to sign in. ${how}, then send the prompt again.`);
    }
    const details = (error.data as { details?: unknown } | undefined)?.details;
    throw new Refusal(`${name}: ${error.message}${typeof details === "string" ? `: ${details}` : ""}`);
  }

  const link: Link = {
    child,
    request: (method, params) => connection.agent.request(method, params).catch(explain),
    cancel: (sessionId) => connection.agent.notify("session/cancel", { sessionId }),
  };
  return link;
}
