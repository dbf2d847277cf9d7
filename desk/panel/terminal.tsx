// The Terminal tab. The daemon holds the shell, so it keeps running when this page closes.

import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import { SquareTerminal } from "lucide-react";
import { type ReactNode, type RefObject, useCallback, useEffect, useRef, useState } from "react";
import { ErrorCode, messageOf } from "../../src/protocol/errors.ts";
import { call, on, tell } from "../daemon/connection.ts";
import { useAttempt } from "../daemon/use-call.ts";
import { useUnreachable } from "../state/scope.ts";
import { useSessions } from "../state/sessions.ts";
import { type TabProps, updateTab, workPanels } from "../state/tabs.ts";
import { Empty } from "../ui/empty.tsx";
import { requestClose } from "./close-tab.tsx";

function Screen({
  session,
  terminal,
  wantsFocus,
  onEnd,
}: {
  session: string;
  terminal: string;
  wantsFocus: RefObject<boolean>;
  onEnd(reason: string): void;
}): ReactNode {
  const [attempt, retry] = useAttempt();
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const parent = element.current;
    if (!attempt || !parent) return undefined;
    const { fontFamily, backgroundColor: background, color: foreground } = getComputedStyle(parent);
    const screen = new Terminal({
      fontFamily,
      fontSize: 13,
      theme: { background, foreground },
      minimumContrastRatio: 4.5,
    });
    const fit = new FitAddon();
    screen.loadAddon(fit);
    screen.open(parent);
    fit.fit();
    if (wantsFocus.current) screen.focus();
    wantsFocus.current = false;
    const size = () => ({ columns: screen.cols, rows: screen.rows });
    // Keys are dropped while the host is down, because otherwise only some of a command might reach the shell.
    screen.onData(
      (data) => useSessions.getState().byId[session]?.unreachable || tell("terminal.write", { terminal, data }),
    );
    screen.onResize(() => tell("terminal.resize", { terminal, size: size() }));
    const observer = new ResizeObserver(() => parent.clientWidth > 0 && fit.fit());
    observer.observe(parent);
    const stops = [
      on("terminal.output", (output) => output.terminal === terminal && screen.write(output.data)),
      on("terminal.exited", (exit) => exit.terminal === terminal && onEnd(`It exited with status ${exit.status}.`)),
    ];
    call("terminal.attach", { terminal, size: size(), scrollback: true }).catch(
      (error) => error.code !== ErrorCode.disconnected && !retry(error) && onEnd(error.message),
    );
    return () => {
      for (const stop of stops) stop();
      observer.disconnect();
      tell("terminal.detach", { terminal });
      screen.dispose();
    };
  }, [attempt, retry, session, terminal, wantsFocus, onEnd]);
  return (
    <div className="terminal-frame">
      <div ref={element} />
    </div>
  );
}

export default function TerminalTab({ session, tab }: TabProps): ReactNode {
  const { id, terminal } = tab;
  // Every window gets the new tab, so only the one that has the focus starts a shell for it.
  const [ended, setEnded] = useState(terminal || document.hasFocus() ? undefined : "Start one here.");
  const wantsFocus = useRef(false);
  const onEnd = useCallback(
    (reason: string) => {
      setEnded(reason);
      updateTab(session, id, { terminal: undefined });
    },
    [session, id],
  );

  useEffect(() => {
    if (terminal || ended) return;
    wantsFocus.current = true;
    call("terminal.open", { session, size: { columns: 80, rows: 24 } }).then(
      (opened) =>
        workPanels.get(session).tabs.some((each) => each.id === id)
          ? updateTab(session, id, opened)
          : tell("terminal.close", opened),
      (error) => setEnded(messageOf(error)),
    );
  }, [session, id, terminal, ended]);

  const isDown = useUnreachable(session) !== undefined;
  if (terminal)
    return (
      <>
        {isDown && <p className="banner warning">The shell goes on, but keys are ignored until its host is back.</p>}
        <Screen session={session} terminal={terminal} wantsFocus={wantsFocus} onEnd={onEnd} />
      </>
    );
  return (
    ended && (
      <Empty icon={SquareTerminal} title="No shell is running">
        <p>{ended}</p>
        <div className="bar">
          <button type="button" className="primary" onClick={() => setEnded(undefined)}>
            Start a shell
          </button>
          <button type="button" onClick={() => requestClose(session, tab)}>
            Close the tab
          </button>
        </div>
      </Empty>
    )
  );
}
