// Tells the user that a session needs them: in the window's title, and if they wish on the desktop.

import { create } from "zustand";
import type { Presence } from "../../src/protocol/notifications.ts";
import { onHost } from "../../src/protocol/wording.ts";
import { labelReordering } from "../code/invisible.ts";
import { on, tell, useConnection } from "../daemon/connection.ts";
import { narrowWindow, useLane } from "../state/lanes.ts";
import { notify } from "../state/notices.ts";
import { answerable, nameOf, projectName, projectOf, select, showInbox, useSessions } from "../state/sessions.ts";
import { Stored } from "../state/stored.ts";

export const notifying = new Stored("notifications", false);

/** The id of the session that the inbox previews, or an empty string. */
export const usePreviewed = create(() => "");

let reported = "";
let permission: PermissionStatus | undefined;

/** Tells the daemon what the user sees here, from which it decides whether and where to notify them. */
function reportPresence(): void {
  const { epoch } = useConnection.getState();
  const session = useSessions.getState().current ?? usePreviewed.getState();
  const isBehindList = narrowWindow.matches && useLane.getState() === "sessions";
  const presence: Presence = {
    focused: document.hasFocus() && !document.hidden,
    shown: session && !isBehindList ? [session] : [],
    open: [],
    channel: notifying.get() && permission?.state === "granted" ? "browser" : undefined,
  };
  const report = JSON.stringify([epoch, presence]);
  if (epoch && report !== reported) tell("presence.set", presence);
  reported = report;
}

export async function toggleNotifications(): Promise<void> {
  const isWanted = !notifying.get();
  if (isWanted && (await Notification.requestPermission()) !== "granted")
    throw new Error("The browser blocks notifications from this page. Allow them in its site settings.");
  notifying.set(isWanted);
  reportPresence();
  notify(`Desktop notifications are ${isWanted ? "on" : "off"}.`);
}

useSessions.subscribe(({ byId, requests, current = "" }) => {
  const shown = byId[current];
  const waiting = new Set(answerable({ requests, byId }).map(({ session }) => session)).size;
  const parts = [
    waiting && `(${waiting}) Needs you`,
    shown && onHost(shown.host, nameOf(shown)),
    shown && projectOf(shown) && projectName(shown),
    "Agent Workbench",
  ];
  document.title = labelReordering(parts.filter(Boolean).join(" · "));
});

for (const store of [useSessions, useConnection, useLane, usePreviewed]) store.subscribe(reportPresence);
for (const event of ["focus", "blur", "visibilitychange", "storage"]) addEventListener(event, reportPresence);

void navigator.permissions.query({ name: "notifications" }).then((status) => {
  permission = status;
  permission.onchange = reportPresence;
  reportPresence();
});

on("presence.notify", ({ title, body, session }) => {
  new Notification(labelReordering(title), { body: labelReordering(body) }).onclick = () => {
    focus();
    if (session) select(session);
    else showInbox();
  };
});
