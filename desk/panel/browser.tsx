// Shows a dev server in a sandboxed frame, which can neither reach the desk nor navigate it.

import { ExternalLink, Globe, RotateCw, Unplug } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { messageOf } from "../../src/protocol/errors.ts";
import { isLoopback, portOf } from "../../src/protocol/loopback.ts";
import type { Port } from "../../src/protocol/sessions.ts";
import { call } from "../daemon/connection.ts";
import { useEpoch } from "../daemon/use-call.ts";
import { useHost, useUnreachable } from "../state/scope.ts";
import { useSessions } from "../state/sessions.ts";
import { type TabProps, updateTab } from "../state/tabs.ts";
import { Empty, Problem } from "../ui/empty.tsx";
import { IconButton } from "../ui/icon-button.tsx";

const RETRY_MS = 1000;
const RENEW_MS = 60_000;

/** Servers print the address that they listen on. These are the names under which a frame may load them. */
const LOOPBACK_NAMES = new Map<string, "localhost" | "127.0.0.1">([
  ["localhost", "localhost"],
  ["127.0.0.1", "127.0.0.1"],
  ["0.0.0.0", "127.0.0.1"],
  ["[::]", "localhost"],
  ["[::1]", "localhost"],
]);

/** Completes a port or a host to a whole URL. Returns nothing if `typed` is not a web address. */
function parseAddress(typed: string): string | undefined {
  const withHost = typed.replace(/^:?(?=\d+([/?#]|$))/, "localhost:");
  const url = URL.parse(/^\w+:\/\//.test(typed) ? typed : `http://${withHost}`);
  if (!url || /\s/.test(typed) || !/^https?:$/.test(url.protocol)) return undefined;
  url.hostname = LOOPBACK_NAMES.get(url.hostname) ?? url.hostname;
  return url.href;
}

const takeFocus = (input: HTMLElement | null) => input?.focus();

/** Where a page is reached from this machine, and whether its server listens. */
interface Server {
  url: string;
  /** The port as the user knows it. */
  port: number;
  listening: boolean;
}

/** Returns where the user reaches `url`, if it names a port of the session's private loopback. */
function forwardedUrl(url: string, ports: Port[]): string | undefined {
  const address = new URL(url);
  const own = LOOPBACK_NAMES.has(address.hostname) && ports.find(({ port }) => port === portOf(address));
  if (!own || own.url.endsWith(`:${own.port}`)) return undefined;
  address.host = new URL(own.url).host;
  return address.href;
}

/** The desk frames a server on the session's loopback, unless that is the desk itself. */
function mayFrame(address: URL, host: string | undefined): boolean {
  return host
    ? isLoopback(address)
    : /^(localhost|127\.0\.0\.1)$/.test(address.hostname) && address.port !== location.port;
}

async function findServer(url: string, remoteSession: string | undefined): Promise<Server> {
  if (remoteSession) return call("ports.forward", { session: remoteSession, url });
  const address = new URL(url);
  const [host, port] = [address.hostname === "localhost" ? "localhost" : "127.0.0.1", portOf(address)] as const;
  return { url, port, listening: await call("desk.listening", { host, port }) };
}

/** Loads the page once its server listens. A frame cannot tell a refused connection from a page that refuses frames. */
function ServerFrame({ session, url, isOwn }: { session: string; url: string; isOwn: boolean }): ReactNode {
  const [epoch, host, isDown] = [useEpoch(), useHost(), useUnreachable(session) !== undefined];
  const [server, setServer] = useState<Server>();
  const [problem, setProblem] = useState<string>();
  const [isShown, setShown] = useState(false);
  // A forward to a host closes when nobody asks for it, and the next daemon gives it another address.
  const pause = !isShown ? RETRY_MS : host && RENEW_MS;
  useEffect(() => {
    if (!epoch || !pause || isDown) return undefined;
    let timer: number | undefined;
    let isWanted = true;
    async function check(): Promise<void> {
      const found = await findServer(url, host && session).catch((error) => void setProblem(messageOf(error)));
      if (!isWanted) return;
      timer = window.setTimeout(check, pause as number);
      if (!found) return;
      setServer(found);
      setProblem(undefined);
      if (found.listening) setShown(true);
    }
    void check();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [epoch, pause, isDown, url, host, session]);

  if (!isShown && isDown) return <Empty icon={Unplug} title={`The page appears once ${host} is back`} />;
  if (!server) return host && problem ? <Problem text={problem} /> : <Empty icon={Globe} title="Connecting…" />;
  if (!isShown)
    return (
      <Empty icon={Unplug} title={`Nothing is listening on port ${server.port}${host ? ` of ${host}` : ""}`}>
        <p>Start your server, and its page appears here.</p>
        <button type="button" className="link" onClick={() => setShown(true)}>
          Load it anyway
        </button>
      </Empty>
    );
  const what = host ? `port ${server.port} of ${host}` : isOwn && "the session's own server";
  return (
    <>
      <iframe
        title="Dev server"
        src={server.url}
        sandbox="allow-scripts allow-forms allow-same-origin allow-modals"
        referrerPolicy="no-referrer"
      />
      <p className="bar link-out">
        <small>
          {what ? `This is ${what}, forwarded to ${new URL(server.url).host}.` : "Some pages refuse to be framed."}
        </small>
        <LinkOut url={server.url} />
      </p>
    </>
  );
}

function LinkOut({ url }: { url: string }): ReactNode {
  return (
    <a href={url} target="_blank" rel="noreferrer">
      Open in a new tab <ExternalLink />
    </a>
  );
}

export function BrowserTab({ session, tab: { id, url } }: TabProps): ReactNode {
  const [typed, setTyped] = useState(url ?? "");
  const [problem, setProblem] = useState<string>();
  const [loads, setLoads] = useState(0);
  const { ports = [], host } = useSessions(({ byId }) => byId[session]) ?? {};
  const forwarded = url && !host && forwardedUrl(url, ports);
  const shown = forwarded || url;
  const isFramed = shown && mayFrame(new URL(shown), host);
  function load(wanted = typed): void {
    const address = parseAddress(wanted.trim());
    setProblem(address ? undefined : `"${typed}" is not a web address. Try localhost:3000.`);
    if (!address) return;
    setTyped(address);
    updateTab(session, id, { url: address });
    setLoads(loads + 1);
  }
  return (
    <>
      <form
        className="bar tools"
        onSubmit={(event) => {
          event.preventDefault();
          load();
        }}
      >
        <input
          className="grow"
          ref={url ? undefined : takeFocus}
          aria-label="Address"
          placeholder="localhost:3000"
          required
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
        <IconButton icon={RotateCw} type="submit" label="Load" />
      </form>
      <Problem text={problem} />
      {!url && (
        <Empty icon={Globe} title="See your dev server">
          <p>Type its address or port above.{host && ` Here, localhost means ${host}.`}</p>
          {ports.map(({ port, command }) => (
            <button key={port} type="button" className="link" title={command} onClick={() => load(`${port}`)}>
              Open this session's port {port}
            </button>
          ))}
        </Empty>
      )}
      {isFramed && <ServerFrame key={`${loads} ${shown}`} session={session} url={shown} isOwn={Boolean(forwarded)} />}
      {url && !isFramed && (
        <Empty icon={Globe} title="This page cannot be framed">
          <p>The desk frames only {host ? `servers on the localhost of ${host}` : "other servers on this machine"}.</p>
          <LinkOut url={url} />
        </Empty>
      )}
    </>
  );
}
