// Closes a tab at the user's request, and asks first if that would end a running program.
import { call } from "../daemon/connection.ts";
import { showLane } from "../state/lanes.ts";
import { closeTab, type Tab, workPanels } from "../state/tabs.ts";
import { DialogForm, showDialog } from "../ui/dialog.tsx";

export async function requestClose(session: string, tab: Tab): Promise<void> {
  async function close(): Promise<void> {
    await closeTab(session, tab);
    showLane(workPanels.get(session).mode === "hidden" ? "conversation" : "panel", true);
  }
  const programs = tab.terminal ? await call("terminal.programs", { terminal: tab.terminal }) : [];
  if (programs.length === 0) return close();
  showDialog(
    "Close the terminal?",
    <DialogForm action="End and close" danger submit={close}>
      <p>Closing it ends what is still running there:</p>
      <pre className="output plan">{programs.join("\n")}</pre>
    </DialogForm>,
  );
}
