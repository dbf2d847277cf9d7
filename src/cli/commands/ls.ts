import { formatAge } from "../../protocol/wording.ts";
import { headline } from "../../transcript/lines.ts";
import { withDaemon } from "../daemon.ts";
import { hostNotices, remarkOnHosts } from "../host-notices.ts";
import { Exit, type JsonOption, printResult, shortId, table } from "../output.ts";

/** A large repository does not hold up the list. `awb worktrees` waits for every answer. */
const STATUS_WAIT_MS = 300;

export default async function ls(
  options: JsonOption & { all?: boolean; archived?: boolean; agent?: string },
): Promise<number> {
  const { agent, archived } = options;
  const cwd = options.all ? undefined : process.cwd();
  const [sessions, worktrees, notices] = await withDaemon(async (client) => {
    const notices = options.all ? await hostNotices(client, true) : [];
    const found = await (agent && cwd
      ? client.call("sessions.discover", { cwd, agent })
      : client.call("sessions.list", { cwd, archived }));
    const showsWorktrees = !options.json && found.some(({ worktree, host }) => worktree && !host);
    const statuses = showsWorktrees ? await client.call("worktree.list", { cwd, waitMs: STATUS_WAIT_MS }) : [];
    return [found, statuses, notices] as const;
  });
  function describeWorktree(path: string): string {
    const status = worktrees.find((each) => each.path === path);
    return status ? [status.branch, status.summary].filter(Boolean).join(", ") : "removed";
  }

  const hasHosts = sessions.some(({ host }) => host);
  const sharing = Map.groupBy(sessions, ({ id }) => shortId(id));
  const rows = sessions.map(
    ({
      id,
      host,
      unreachable,
      status,
      updatedAt,
      cwd: directory,
      name,
      title,
      worktree,
      overlaps,
      recovery,
      handedFrom,
      handedTo,
      check,
    }) => [
      sharing.get(shortId(id))?.length === 1 ? shortId(id) : id,
      ...(hasHosts ? [host ?? "-"] : []),
      unreachable ? `unreachable (was ${status})` : status,
      formatAge(Date.now() - updatedAt),
      ...(options.all ? [directory] : []),
      [
        headline(name ?? title, 60),
        worktree && `[worktree] ${host ? worktree.branch : describeWorktree(worktree.path)}`,
        check && `[${check.summary}]`,
        recovery && recovery.summary !== status && `[${recovery.summary}]`,
        handedFrom && `[took over from ${shortId(handedFrom.id)}]`,
        handedTo && `[handed over to ${shortId(handedTo.id)}]`,
        overlaps && `[shares files with ${overlaps.slice(0, 3).map(shortId).join(", ")}]`,
      ]
        .filter(Boolean)
        .join("  "),
    ],
  );
  const header = [
    "ID",
    ...(hasHosts ? ["HOST"] : []),
    "STATUS",
    "UPDATED",
    ...(options.all ? ["DIRECTORY"] : []),
    "TITLE",
  ];
  const none = archived
    ? `No archived sessions${options.all ? "" : " in this directory"}.`
    : `No sessions ${options.all ? "yet" : "in this directory"}. Start one with \`awb\` or \`awb run PROMPT\`.`;
  printResult(options, sessions, rows.length > 0 ? table([header, ...rows]) : none);
  remarkOnHosts(notices);
  return Exit.done;
}
