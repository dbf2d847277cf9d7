// Marks what runs on another machine, and says when that machine cannot be reached.
import { Server, ServerOff } from "lucide-react";
import type { ReactNode } from "react";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { call } from "../daemon/connection.ts";
import { useHosts } from "../daemon/hosts.ts";
import { Button } from "../ui/button.tsx";

export function HostChip({ host }: { host?: string }): ReactNode {
  const isDown = useHosts((hosts) => hosts.some(({ name, state }) => name === host && state === "down"));
  return (
    host && (
      <span
        className={`chip host${isDown ? " warning" : ""}`}
        title={isDown ? `${host} cannot be reached` : `On ${host}`}
      >
        {isDown ? <ServerOff /> : <Server />}
        <span className="clip">{host}</span>
      </span>
    )
  );
}

async function reconnect(host: string): Promise<void> {
  const { state, problem } = await call("hosts.connect", { host });
  if (state !== "up") throw new Error(`${host} cannot be reached. ${problem}`);
}

export function HostBanner({ host, text, canRetry }: { host: string; text: string; canRetry: boolean }): ReactNode {
  return (
    <div className="banner warning host-banner" role="status">
      <span className="grow">{text}</span>
      {canRetry && (
        <Button aria-label={`Reconnect to ${host}`} onClick={() => reconnect(host)}>
          Reconnect
        </Button>
      )}
    </div>
  );
}

/** Says that what is shown of a session is outdated, for as long as its host cannot be reached. */
export function Unreachable({ session: { host } }: { session: Pick<SessionInfo, "host"> }): ReactNode {
  const down = useHosts((hosts) => hosts.find(({ name, state }) => name === host && state === "down"));
  return (
    down && (
      <HostBanner
        host={down.name}
        text={`${down.name} cannot be reached, so this is the last that it sent. ${down.problem}`}
        canRetry
      />
    )
  );
}
