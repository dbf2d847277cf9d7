// What the desk has to tell the user outside any one lane. `Toasts` shows it.
import { create } from "zustand";

const INFO_LIFE_MS = 4000;
const MAX_INFOS = 3;

interface Notice {
  text: string;
  level: "info" | "error";
}

/** The newest comes first. */
export const useNotices = create<Notice[]>(() => []);

/** Says what a long rewind or merge is doing. */
export const useProgress = create<{ text?: string }>(() => ({}));

export function dismiss(notice: Notice): void {
  useNotices.setState((all) => all.filter((other) => other !== notice), true);
}

/** Shows `text` once, however often it is given. An error stays until the user dismisses it. */
export function notify(text: string, level: Notice["level"] = "info"): void {
  const notice = { text, level };
  const all = [notice, ...useNotices.getState().filter((other) => other.text !== text)];
  const crowdedOut = all.filter((each) => each.level === "info").slice(MAX_INFOS);
  useNotices.setState(
    all.filter((each) => !crowdedOut.includes(each)),
    true,
  );
  if (level === "info") setTimeout(() => dismiss(notice), INFO_LIFE_MS);
}
