// Lists a session's background jobs with their output, and the ports on which its commands listen.
import { type ReactNode, useEffect, useState } from "react";
import type { Job, Port, SessionInfo } from "../../src/protocol/sessions.ts";
import { counted } from "../../src/protocol/wording.ts";
import { withMarks } from "../code/invisible.ts";
import { Output } from "../code/output.tsx";
import { call } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { useSessions } from "../state/sessions.ts";
import { openTab } from "../state/tabs.ts";
import { Button } from "../ui/button.tsx";
import { CloseFooter, closeDialog, showDialog } from "../ui/dialog.tsx";
import { Problem } from "../ui/empty.tsx";

const REFRESH_MS = 1000;

function JobOutput({ session, job: { id, status } }: { session: string; job: Job }): ReactNode {
  const [tick, setTick] = useState(0);
  useEffect(() => {
    const timer = status === "running" ? setInterval(() => setTick((last) => last + 1), REFRESH_MS) : undefined;
    return () => clearInterval(timer);
  }, [status]);
  const { data, error } = useCall("jobs.output", { session, job: id }, `${status} ${tick}`);
  return (
    <div className="job-output">
      {data && (data.text ? <Output text={data.text} /> : <p className="dim">It has printed nothing.</p>)}
      <Problem text={error} />
    </div>
  );
}

function PortRow({ session, port: { port, url } }: { session: string; port: Port }): ReactNode {
  function open(): void {
    closeDialog();
    openTab(session, { kind: "browser", url: `http://localhost:${port}/` });
  }
  return (
    <div className="bar">
      <span className="grow">
        Port {port}
        {url && " is at "}
        {url && (
          <a href={url} target="_blank" rel="noreferrer">
            {url}
          </a>
        )}
      </span>
      <Button aria-label={`Open port ${port}`} onClick={open}>
        Open
      </Button>
    </div>
  );
}

function Jobs({ session }: { session: string }): ReactNode {
  const { jobs = [], ports: known = [], host } = useSessions(({ byId }) => byId[session]) ?? {};
  const { data, error } = useCall("jobs.list", { session }, host && known.map(({ port }) => port).join());
  // A remote session's ports have an address on this machine only once they have been asked for.
  const ports = host ? (data?.ports ?? known.map((each) => ({ ...each, url: "" }))) : known;
  const portRows = (job?: number) =>
    ports
      .filter((each) => each.job === job)
      .map((port) => <PortRow key={`${port.port} ${port.url}`} session={session} port={port} />);
  return (
    <div className="dialog-body">
      <div className="inventory">
        {jobs.length === 0 && <p className="dim">No command has left anything running.</p>}
        {portRows()}
        {jobs.toReversed().map((job) => (
          <section key={job.id} className="job" aria-label={`Job ${job.id}`}>
            <div className="bar">
              <code className="grow clip" title={job.command}>
                {withMarks(job.command)}
              </code>
              <span className="chip">{job.status}</span>
              {job.status === "running" && (
                <Button shifts onClick={() => call("jobs.stop", { session, job: job.id })}>
                  Stop
                </Button>
              )}
            </div>
            {portRows(job.id)}
            <JobOutput session={session} job={job} />
          </section>
        ))}
      </div>
      <Problem text={error} />
      {data?.limit && <p className="dim">{data.limit}</p>}
      <CloseFooter />
    </div>
  );
}

export function showJobs(session: string): void {
  showDialog("Background jobs and ports", <Jobs session={session} />);
}

/** Shows in a session's header while something of it runs in the background or listens. */
export function JobsChip({ session: { id, jobs, ports } }: { session: SessionInfo }): ReactNode {
  const running = jobs.filter(({ status }) => status === "running").length;
  const words = [...(running > 0 ? [counted(running, "job")] : []), ...ports.slice(0, 3).map(({ port }) => `:${port}`)];
  return (
    words.length > 0 && (
      <button type="button" className="chip" title="Background jobs and ports" onClick={() => showJobs(id)}>
        {words.join(" ")}
      </button>
    )
  );
}
