import { attach, focusWindow, HOST_SESSION, socketName } from "../../terminals/tmux/tmux.ts";
import { type BenchOptions, open, type Running, running } from "../benches.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, hasTerminal, printResult, remark, shortId, table } from "../output.ts";

function shown({ id, name, workspace, harness, watchOnly, window, current }: Running) {
  return {
    id,
    name,
    workspace,
    harness,
    watchOnly,
    session: current?.id ?? null,
    tmux: { socket: socketName(), session: HOST_SESSION, window },
  };
}

export default async function bench(list: "ls" | undefined, options: BenchOptions): Promise<number> {
  if (list) {
    const benches = (await withDaemon(running)).map(shown);
    const rows = benches.map((each) => [
      each.name,
      each.watchOnly ? "watch-only" : each.harness,
      shortId(each.session ?? "-"),
      each.workspace,
    ]);
    printResult(options, benches, table(rows) || "No bench is running.");
    return Exit.done;
  }
  if (options.watchOnly && !options.session) {
    remark("awb: --watch-only needs the session to watch: -s ID.");
    return Exit.usage;
  }
  const opened = await withDaemon((client) => open(client, options));
  await focusWindow(opened.window);
  const words = `${opened.created ? "Started" : "Focused"} the bench ${opened.name}. To attach: tmux -L ${socketName()} attach`;
  if (options.attach && !options.json && hasTerminal()) await attach();
  else printResult(options, { ...shown(opened), created: opened.created }, words);
  return Exit.done;
}
