// A dev server in a frame, which can neither reach the desk nor lead it elsewhere.
import { ExternalLink, Globe, RotateCw } from "lucide-react";
import { type ReactNode, useState } from "react";
import { type TabProps, updateTab } from "../state/tabs.ts";
import { Empty } from "../ui/empty.tsx";
import { IconButton } from "../ui/icon-button.tsx";

function addressOf(typed: string): string {
  const url = URL.parse(
    /^\w+:\/\//.test(typed) ? typed : `http://${/^\d+(\/|$)/.test(typed) ? "localhost:" : ""}${typed}`,
  );
  if (!url || /\s/.test(typed) || !/^https?:$/.test(url.protocol))
    throw new Error(`"${typed}" is no web address. Try localhost:3000.`);
  return url.href;
}

const takeFocus = (input: HTMLElement | null) => input?.focus();

function canFrame(url: string): boolean {
  const { hostname, port } = new URL(url);
  return ["localhost", "127.0.0.1"].includes(hostname) && port !== location.port;
}

export function BrowserTab({ session, tab: { id, url } }: TabProps): ReactNode {
  const [typed, setTyped] = useState(url ?? "");
  const [loads, setLoads] = useState(0);
  async function load(): Promise<void> {
    const address = addressOf(typed.trim());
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
          void load();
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
      {!url && (
        <Empty icon={Globe} title="See your dev server">
          <p>Type its address or port above.</p>
        </Empty>
      )}
      {url &&
        (canFrame(url) ? (
          <iframe
            key={loads}
            title="Dev server"
            src={url}
            sandbox="allow-scripts allow-forms allow-same-origin allow-modals"
            referrerPolicy="no-referrer"
          />
        ) : (
          <Empty icon={Globe} title="This page cannot be framed">
            <p>The desk frames only other servers on this machine.</p>
          </Empty>
        ))}
      {url && (
        <p className="bar link-out">
          <small>Some pages refuse to be framed.</small>
          <a href={url} target="_blank" rel="noreferrer">
            Open in a new tab <ExternalLink />
          </a>
        </p>
      )}
    </>
  );
}
