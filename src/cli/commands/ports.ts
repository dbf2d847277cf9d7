import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult, remark, table } from "../output.ts";

export default async function ports(session: string, options: JsonOption): Promise<number> {
  const { ports: all, limit } = await withDaemon((client) => client.call("jobs.list", { session }));
  const rows = all.map(({ port, url, job, command }) => [`${port}`, url, `${job ?? ""}`, command]);
  const header = ["PORT", "OPEN IT AT", "JOB", "COMMAND"];
  printResult(
    options,
    all,
    rows.length > 0 ? table([header, ...rows]) : "No command of the session listens on a port.",
  );
  if (limit) remark(limit);
  return Exit.done;
}
