// Tells the client that asked for a long job how far it has got.
import type { Progress } from "../../platform/slices.ts";
import type { Peer } from "../../protocol/methods.ts";

const QUIET_MS = 1000;
const INTERVAL_MS = 200;

/** Runs `work`, and sends progress once it has taken a second. `title` is a word such as "Rewind". */
export async function withProgress<T>(peer: Peer, title: string, work: (progress: Progress) => Promise<T>): Promise<T> {
  let text = `${title}: working`;
  let told: string | undefined;
  function tell(): void {
    if (text !== told) peer.notify("work.progress", { text });
    told = text;
    timer = setTimeout(tell, INTERVAL_MS);
  }
  let timer = setTimeout(tell, QUIET_MS);
  try {
    return await work((stage, done, total) => {
      text = `${title}: ${stage} ${done} of ${total} files`;
    });
  } finally {
    clearTimeout(timer);
    if (told) peer.notify("work.progress", {});
  }
}
