// Opens a race's comparison, which is a tab in the work panel of each of its entries.
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { formatAge, onHost } from "../../src/protocol/wording.ts";
import { call } from "../daemon/connection.ts";
import { notify } from "../state/notices.ts";
import { select } from "../state/sessions.ts";
import { openTab } from "../state/tabs.ts";
import { pick } from "../ui/picker.tsx";

/** Shows an entry's conversation, with the comparison beside it. */
export function showRace(entry: string): void {
  select(entry);
  openTab(entry, { kind: "race" });
}

/** Shows the race of `session`, or else lets the user choose one. */
export async function chooseRace(session?: SessionInfo): Promise<void> {
  if (session?.race) return showRace(session.id);
  const races = await call("races.list", { host: session?.host });
  if (races.length === 0) return notify("There is no race. /race starts one.");
  const choices = races.map(({ id, title, createdAt, entries: [first] }) => ({
    id,
    label: onHost(session?.host, title),
    hint: formatAge(Date.now() - createdAt),
    run: () => first && showRace(first.id),
  }));
  return pick("Compare a race", choices);
}
