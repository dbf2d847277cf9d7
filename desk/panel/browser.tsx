// Shows a dev server in a sandboxed frame, which can neither reach the desk nor navigate it.
import { ExternalLink, Globe, RotateCw, Unplug } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import type { Port } from "../../src/protocol/sessions.ts";
import { call } from "../daemon/connection.ts";
import { useEpoch } from "../daemon/use-call.ts";
import { useSessions } from "../state/sessions.ts";
import { type TabProps, updateTab } from "../state/tabs.ts";
import { Empty, Problem } from "../ui/empty.tsx";
import { IconButton } from "../ui/icon-button.tsx";

const RETRY_MS = 1000;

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

interface Server {
  host: "localhost" | "127.0.0.1";
  port: number;
}

/** Returns the server behind `url` if the desk may frame it: one on this machine that is not the desk itself. */
function serverOf(url: string): Server | undefined {
  const { hostname: host, port, protocol } = new URL(url);
  if ((host !== "localhost" && host !== "127.0.0.1") || port === location.port) return undefined;
  return { host, port: Number(port) || (protocol === "https:" ? 443 : 80) };
}

/** Returns where the user reaches `url`, if it names a port of the session's private loopback. */
function forwardedUrl(url: string, ports: Port[]): string | undefined {
  const address = new URL(url);
  const wanted = Number(address.port) || (address.protocol === "https:" ? 443 : 80);
  const own = LOOPBACK_NAMES.has(address.hostname) && ports.find(({ port }) => port === wanted);
  if (!own || own.url.endsWith(`:${wanted}`)) return undefined;
  address.host = new URL(own.url).host;
  return address.href;
}

/** Loads the page once its server listens. A frame cannot tell a refused connection from a page that refuses frames. */
function ServerFrame({ url, host, port, note }: Server & { url: string; note?: string }): ReactNode {
  const epoch = useEpoch();
  const [state, setState] = useState<"checking" | "stopped" | "shown">("checking");
  const isShown = state === "shown";
  useEffect(() => {
    if (!epoch || isShown) return undefined;
    let timer: number | undefined;
    let isWanted = true;
    async function check(): Promise<void> {
      const isListening = await call("desk.listening", { host, port }).catch(() => false);
      if (!isWanted) return;
      setState(isListening ? "shown" : "stopped");
      if (!isListening) timer = window.setTimeout(check, RETRY_MS);
    }
    void check();
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [epoch, isShown, host, port]);

  if (state === "checking") return <Empty icon={Globe} title="Connecting…" />;
  if (state === "stopped")
    return (
      <Empty icon={Unplug} title={`Nothing is listening on port ${port}`}>
        <p>Start your server, and its page appears here.</p>
        <button type="button" className="link" onClick={() => setState("shown")}>
          Load it anyway
        </button>
      </Empty>
    );
  return (
    <>
      <iframe
        title="Dev server"
        src={url}
        sandbox="allow-scripts allow-forms allow-same-origin allow-modals"
        referrerPolicy="no-referrer"
      />
      <p className="bar link-out">
        <small>{note ?? "Some pages refuse to be framed."}</small>
        <LinkOut url={url} />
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
  const { ports = [] } = useSessions(({ byId }) => byId[session]) ?? {};
  const forwarded = url && forwardedUrl(url, ports);
  const shown = forwarded || url;
  const server = shown ? serverOf(shown) : undefined;
  const note = forwarded && `This is the session's own server, forwarded to ${new URL(forwarded).host}.`;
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
          <p>Type its address or port above.</p>
          {ports.map(({ port, command }) => (
            <button key={port} type="button" className="link" title={command} onClick={() => load(`${port}`)}>
              Open this session's port {port}
            </button>
          ))}
        </Empty>
      )}
      {shown && server && <ServerFrame key={`${loads} ${shown}`} url={shown} note={note} {...server} />}
      {url && !server && (
        <Empty icon={Globe} title="This page cannot be framed">
          <p>The desk frames only other servers on this machine.</p>
          <LinkOut url={url} />
        </Empty>
      )}
    </>
  );
}
