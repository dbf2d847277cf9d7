// A worksheet as a client of the protocol sees it.
import { expect } from "vitest";

export async function openWorksheet(world, { shell = "bash", env = {}, size = { columns: 60, rows: 8 }, client } = {}) {
  client ??= await world.connect();
  const wishes = { launch: { env: { ...world.env, ...env } }, shell: shell ?? undefined, size };
  const session = await client.call("sessions.create", { cwd: world.project, launch: world.launch });
  const opened = await client.call("worksheet.open", { session: session.id, ...wishes });
  const worksheet = opened.worksheet.id;
  const { lines } = opened;
  let info = opened.worksheet;
  let applied = 0;

  function cells() {
    const changes = client.heard("worksheet.changed").filter((change) => change.worksheet.id === worksheet);
    for (const change of changes.slice(applied)) {
      info = change.worksheet;
      for (const splice of change.splices) lines.splice(splice.at, splice.remove, ...splice.lines);
    }
    applied = changes.length;
    const starts = lines.flatMap((line, row) => (line.cell ? [row] : []));
    return starts.map((row, index) => {
      const { cell } = lines[row];
      const text = (some) => some.map((line) => line.text).join("\n");
      const output = lines.slice(row + cell.rows, starts[index + 1]);
      return { ...cell, command: text(lines.slice(row, row + cell.rows)), output: text(output), lines: output };
    });
  }
  const current = () => cells() && info;
  const call = (method, params = {}) => client.call(`worksheet.${method}`, { worksheet, ...params });
  const enter = (text, as) => call("enter", { text, as, ...wishes });
  const last = () => cells().findLast(({ entered }) => entered);
  /** Gives the last cell, once `condition` holds for it and the worksheet. */
  const until = (condition) => client.until(() => condition(last() ?? {}, current()) && (last() ?? true));
  const ended = () => until((cell) => !cell.running);
  async function start(text) {
    const before = last()?.id;
    expect(await enter(text)).toBe("started");
    return until((cell) => cell.id !== before || text === "clear");
  }
  return {
    client,
    call,
    enter,
    cells,
    until,
    start,
    ended,
    info: current,
    run: (text) => start(text).then(ended),
    prints: (text) => until((cell) => cell.output.includes(text)),
    words: async (text) => (await call("complete", { text })).items.map(({ word }) => word),
  };
}
