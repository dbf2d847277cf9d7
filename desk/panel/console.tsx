// The Console tab, which shows the output of a turn's commands as it arrives.
import { ScrollText } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { ToolOutput } from "../conversation/tool-output.tsx";
import { loadTurns, useFeed } from "../state/feed.ts";
import type { TabProps } from "../state/tabs.ts";
import { Empty } from "../ui/empty.tsx";
import { useTurnChoice } from "./turn-choice.tsx";

export function ConsoleTab(props: TabProps): ReactNode {
  const { session, tab } = props;
  const [turn, bar] = useTurnChoice(props);
  const blocks = useFeed(({ turns }) => turns.get(turn));
  const isMissing = useFeed(({ seq }) => seq !== undefined) && !blocks && tab.turn !== undefined;
  useEffect(() => {
    if (isMissing) void loadTurns(session, turn, turn);
  }, [session, turn, isMissing]);
  const commands = blocks?.filter((block) => block.kind === "tool").filter(({ action }) => action === "execute") ?? [];
  return (
    <>
      {bar}
      {commands.length === 0 ? (
        <Empty icon={ScrollText} title="No commands in this turn">
          <p>Their output appears here as the agent runs them.</p>
        </Empty>
      ) : (
        <div className="feed">
          <div className="console">
            {commands.map((tool) => (
              <section key={tool.id}>
                <header className="bar">
                  <pre className="grow verbatim">$ {tool.title}</pre>
                  <span className={`status ${tool.status}`}>{tool.status}</span>
                </header>
                <ToolOutput tool={tool} />
              </section>
            ))}
          </div>
        </div>
      )}
    </>
  );
}
