// Tells the user that a session needs them: in the window's title, and if they wish on the desktop.
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { describeEnd } from "../../src/protocol/wording.ts";
import { notify } from "../state/notices.ts";
import { isBusy, nameOf, projectName, projectOf, select, useSessions } from "../state/sessions.ts";
import { Stored } from "../state/stored.ts";

export const notifying = new Stored("notifications", false);

export async function toggleNotifications(): Promise<void> {
  const isWanted = !notifying.get();
  if (isWanted && (await Notification.requestPermission()) !== "granted")
    throw new Error("The browser blocks notifications from this page. Allow them in its site settings.");
  notifying.set(isWanted);
  notify(`Desktop notifications are ${isWanted ? "on" : "off"}.`);
}

const endOf = ({ lastTurn }: SessionInfo): string => (lastTurn && describeEnd(lastTurn)) ?? "The turn has ended.";

useSessions.subscribe(({ byId, requests, current = "" }, before) => {
  const shown = byId[current];
  const project = shown && projectOf(shown);
  const waiting = new Set(requests.map(({ session }) => session)).size;
  const parts = [
    waiting && `(${waiting}) Needs you`,
    shown && nameOf(shown),
    project && projectName(project),
    "Agent Workbench",
  ];
  document.title = parts.filter(Boolean).join(" · ");

  if (!notifying.get() || !before.loaded) return;
  for (const session of Object.values(byId)) {
    const was = before.byId[session.id];
    if (!was || was.status === session.status || (session.id === current && document.hasFocus())) continue;
    const asked = session.status === "attention" && requests.find((request) => request.session === session.id)?.title;
    const body = asked ? `Needs you: ${asked}` : isBusy(was) && !isBusy(session) && endOf(session);
    if (!body) continue;
    new Notification(nameOf(session), { body, tag: session.id }).onclick = () => {
      focus();
      select(session.id);
    };
  }
});
