// Greets an ACP agent, and opens the session's conversation in it: resumed, loaded, forked or new.
import type * as acp from "@agentclientprotocol/sdk";
import { currentBuild } from "../../platform/install.ts";
import { messageOf } from "../../protocol/errors.ts";
import { TOOL_SERVER_NAME } from "../../protocol/tools.ts";
import { AgentFailure, type AgentHost, type Bookmark, type ListedConversation, type StartOptions } from "../agent.ts";
import { warning } from "../notices.ts";
import { type Adapter, at, type Fields } from "./adapter.ts";
import type { Link } from "./link.ts";
import type { OpenedSession } from "./settings.ts";
import type { AcpUpdates } from "./updates.ts";

const PROTOCOL_VERSION = 1;
const CLIENT_CAPABILITIES: acp.ClientCapabilities = {
  elicitation: { form: {} },
  subagents: {},
  plan: {},
  session: { notices: {} },
};
/** Matches how agents say that they no longer have a conversation. */
const GONE =
  /(resource|session|thread|conversation).{0,60} not found|no (such |previous )?(session|conversation|rollout)|invalid session/i;
const MAX_LISTED = 500;

export interface Offers {
  images: boolean;
  steering: boolean;
  list: boolean;
  fork: boolean;
  resume: boolean;
  load: boolean;
  delete: boolean;
}

interface Parts {
  name: string;
  link: Link;
  adapter: Adapter;
  host: AgentHost;
  updates: AcpUpdates;
  /** The `_meta` with which each conversation is opened. */
  meta: Fields | undefined;
}

/** Resolves with what the agent advertises, once `updates.session` is open. */
export async function openConversation(parts: Parts, options: StartOptions): Promise<Offers> {
  const { link, adapter } = parts;
  const greeting = await link.request("initialize", {
    protocolVersion: PROTOCOL_VERSION,
    clientInfo: { name: "agent-workbench", version: currentBuild().version },
    clientCapabilities: CLIENT_CAPABILITIES,
  });
  const { agentCapabilities: can, authMethods, _meta } = greeting;
  link.signIn = authMethods?.[0]?.description ?? undefined;
  const has = (capability: string) => Boolean(at(can, "sessionCapabilities", capability));
  const offers = {
    images: can?.promptCapabilities?.image === true,
    steering: at(_meta, "steering", "supported") === true,
    list: has("list"),
    fork: has("fork"),
    resume: has("resume"),
    delete: has("delete"),
    load: can?.loadSession === true,
  };
  await open(parts, offers, options).catch(async (error) => {
    const methodId = adapter.authMethod?.(options.launch.env);
    if (!methodId || !(error instanceof AgentFailure) || error.failure !== "sign-in") throw error;
    await link.request("authenticate", { methodId });
    await open(parts, offers, options);
  });
  return offers;
}

export async function listConversations(link: Link, cwd: string): Promise<ListedConversation[]> {
  const listed: ListedConversation[] = [];
  let cursor: string | null | undefined;
  do {
    const page = await link.request("session/list", { cwd, cursor });
    for (const { sessionId, title, updatedAt, cwd: folder } of page.sessions)
      if (folder === cwd)
        listed.push({
          conversation: sessionId,
          title: title ?? undefined,
          updatedAt: Date.parse(updatedAt ?? "") || undefined,
        });
    cursor = page.sessions.length > 0 ? page.nextCursor : undefined;
  } while (cursor && listed.length < MAX_LISTED);
  return listed;
}

async function open(parts: Parts, offers: Offers, { cwd, ref, bookmark, unloaded }: StartOptions): Promise<void> {
  const { link, adapter, host, updates } = parts;
  const place = placeOf(parts, cwd);

  function opened(sessionId: string, response: OpenedSession): void {
    updates.session = sessionId;
    updates.settings.note(response);
  }

  /** Resolves with why the conversation cannot go on, if it cannot. A failure that may be temporary is thrown instead. */
  async function resume(sessionId: string): Promise<string | undefined> {
    if (!offers.resume && !offers.load) return "it offers no way to";
    const loads = offers.load && (unloaded || !offers.resume);
    [updates.session, updates.replayed] = [sessionId, unloaded && loads ? [] : undefined];
    try {
      opened(sessionId, await link.request(loads ? "session/load" : "session/resume", { ...place, sessionId }));
      if (unloaded)
        host.imported([...(updates.replayed ?? []), { type: "turn_ended", outcome: "completed", at: Date.now() }]);
      return undefined;
    } catch (error) {
      updates.session = "";
      if (error instanceof AgentFailure || unloaded) throw error;
      const isListed = async () => (await listConversations(link, cwd)).some((each) => each.conversation === sessionId);
      if (isGone(error) || (offers.list && !(await isListed()))) return messageOf(error);
      throw error;
    } finally {
      updates.replayed = undefined;
    }
  }

  /** Resolves with why the conversation could not be forked, if it could not. The reason is empty if no fork is offered. */
  async function fork({ conversation, after, totalCost }: Bookmark): Promise<string | undefined> {
    if (!offers.fork || (after && !adapter.forkMeta)) return "";
    const _meta = { ...place._meta, ...(after && adapter.forkMeta?.(after)) };
    try {
      const params = { ...place, sessionId: conversation, _meta };
      const response = await link.extension<acp.NewSessionResponse>("session/fork", params);
      opened(response.sessionId, response);
      host.report({ conversation: response.sessionId, totalCost, bookmark: after ? bookmark : undefined });
      return undefined;
    } catch (error) {
      if (error instanceof AgentFailure) throw error;
      return messageOf(error);
    }
  }

  const obstacle = ref ? await resume(ref) : bookmark ? await fork(bookmark) : "";
  if (obstacle !== undefined) await startAfresh(parts, cwd, ref || bookmark ? obstacle : undefined);
}

/** Whether this error says that the agent no longer has the conversation. */
export function isGone(error: unknown): boolean {
  return GONE.test(messageOf(error));
}

/** Opens a new conversation. `lostBecause` is given if it replaces another, and is empty if the user knows that already. */
export async function startAfresh(parts: Parts, cwd: string, lostBecause?: string): Promise<void> {
  const { name, link, host, updates } = parts;
  const response = await link.request("session/new", placeOf(parts, cwd));
  updates.session = response.sessionId;
  updates.settings.note(response);
  const recap = lostBecause !== undefined && { needsRecap: true };
  host.report({ conversation: undefined, bookmark: undefined, totalCost: 0, ...recap });
  if (lostBecause)
    host.emit(
      warning(`${name} cannot resume, so it starts afresh and is given the turns above as text: ${lostBecause}`),
    );
}

/** Returns the parameters with which every conversation is opened. */
function placeOf({ host, meta }: Parts, cwd: string) {
  const { command, args, env } = host.toolServer();
  const variables = Object.entries(env).map(([key, value]) => ({ name: key, value }));
  return {
    cwd,
    mcpServers: [{ name: TOOL_SERVER_NAME, command, args, env: variables }],
    _meta: meta,
  };
}
