// Knows where the user is, from what each client reports, and shows each piece of news in one place.
import { readConfig } from "../../platform/config.ts";
import { log } from "../../platform/log.ts";
import type { Peer } from "../../protocol/methods.ts";
import type { Presence } from "../../protocol/notifications.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { bannerOf, type News } from "./news.ts";
import { notifyDesktop } from "./programs.ts";
import { sequenceOf, type TmuxTerminal, tmuxTerminals, writeToTerminal } from "./terminal.ts";

/** A client's presence, corrected by what tmux says of its pane. */
interface Viewer extends Presence {
  peer: Peer;
  terminals?: TmuxTerminal[];
}

async function viewerOf([peer, presence]: [Peer, Presence]): Promise<Viewer> {
  const terminals = await tmuxTerminals(peer.launch?.env ?? {});
  if (!terminals) return { ...presence, peer };
  const focused = presence.focused && terminals.some(({ isInPane }) => isInPane);
  return { ...presence, peer, terminals, focused, channel: terminals.length > 0 ? presence.channel : undefined };
}

function raise({ peer, channel, terminals }: Viewer, burst: News[]): void {
  const [banner, env] = [bannerOf(burst), peer.launch?.env ?? {}];
  if (channel === "browser") peer.notify("presence.notify", banner);
  else if (!terminals)
    peer.notify("presence.notify", { ...banner, sequence: sequenceOf(banner, channel, env.TERM, env) });
  for (const { tty, name } of terminals ?? [])
    writeToTerminal(tty, sequenceOf(banner, channel, name, env)).catch((error) =>
      log(`could not notify ${tty}`, error),
    );
}

export class Audience {
  /** The client that reported last comes last, and is preferred. */
  readonly #presences = new Map<Peer, Presence>();
  readonly #onOpen: (sessions: string[]) => void;

  /** `onOpen` is given the sessions that focused clients have open, whenever they may have changed. */
  constructor(onOpen: (sessions: string[]) => void) {
    this.#onOpen = onOpen;
  }

  /** The environment of the client that reported last. */
  get env(): Launch["env"] {
    return [...this.#presences.keys()].at(-1)?.launch?.env ?? {};
  }

  set(peer: Peer, presence: Presence): void {
    const tell = () =>
      this.#onOpen(
        [...this.#presences.values()].flatMap(({ focused, shown, open }) => (focused ? [...shown, ...open] : [])),
      );
    peer.hold("presence", { close: () => this.#presences.delete(peer) && queueMicrotask(tell) });
    if (peer.held("presence")) this.#presences.set(peer, presence);
    tell();
  }

  /** Resolves with whether the user is looking at the session at the moment of this call. */
  async isLookingAt(session: string): Promise<boolean> {
    const showing = [...this.#presences].filter(([, { focused, shown }]) => focused && shown.includes(session));
    return (await Promise.all(showing.map(viewerOf))).some(({ focused }) => focused);
  }

  /**
   * Shows each item through the first of these that can: a client that has its session open, a browser, the desktop,
   * or any terminal. A focused client that has the session open has told the user by itself.
   */
  async show(burst: News[], clientEnv: Launch["env"]): Promise<void> {
    const viewers = await Promise.all([...this.#presences].reverse().map(viewerOf));
    const has = ({ shown, open }: Viewer, session: string) => shown.includes(session) || open.includes(session);
    const untold = burst.filter(({ session }) => !viewers.some((viewer) => viewer.focused && has(viewer, session)));
    const ableFor = ({ host }: News) => viewers.filter(({ channel, peer }) => channel && (!host || peer.knowsHosts));
    const viewerFor = (news: News) =>
      ableFor(news).find(({ shown }) => shown.includes(news.session)) ??
      ableFor(news).find(({ open }) => open.includes(news.session)) ??
      ableFor(news).find(({ channel }) => channel === "browser");
    const byViewer = Map.groupBy(untold, viewerFor);
    for (const [viewer, items] of byViewer) if (viewer) raise(viewer, items);
    const rest = byViewer.get(undefined);
    if (!rest || (readConfig().notify.desktop && (await notifyDesktop(bannerOf(rest), clientEnv)))) return;
    for (const [viewer, items] of Map.groupBy(rest, (news) => ableFor(news)[0])) if (viewer) raise(viewer, items);
  }
}
