import { formatAge } from "../../protocol/wording.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult, remark, table } from "../output.ts";

export default function jobs(
  session: string,
  job: number | undefined,
  options: JsonOption & { stop?: boolean },
): Promise<number> {
  return withDaemon(async (client) => {
    if (job !== undefined && options.stop) {
      const stopped = await client.call("jobs.stop", { session, job });
      printResult(
        options,
        stopped,
        stopped.status === "ended" ? `Job ${job} had ended already.` : `Stopped job ${job}.`,
      );
    } else if (job !== undefined) {
      const { job: found, text } = await client.call("jobs.output", { session, job });
      printResult(options, { ...found, output: text }, text || `Job ${job} has printed nothing.`);
    } else {
      const { jobs: all, ports, limit } = await client.call("jobs.list", { session });
      const rows = all.map(({ id, status, startedAt, command }) => [
        `${id}`,
        status,
        formatAge(Date.now() - startedAt),
        ports.flatMap((each) => (each.job === id ? each.port : [])).join(","),
        command,
      ]);
      const header = ["JOB", "STATUS", "STARTED", "PORTS", "COMMAND"];
      printResult(options, all, rows.length > 0 ? table([header, ...rows]) : "No background jobs.");
      if (limit) remark(limit);
    }
    return Exit.done;
  });
}
