// Confines a session's check. The user chose the command, so it needs no consent. It does run code that the agent wrote,
// so it reaches no further than the agent's own commands could without asking.
import { mkdirSync } from "node:fs";
import { tempDir } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";
import { findSandbox } from "../sandbox/sandbox.ts";
import { availableFolders } from "../sessions/roots.ts";
import type { Session } from "../sessions/session.ts";
import { headline } from "../transcript/lines.ts";
import { confine } from "./calls.ts";
import { judgeCommand } from "./command-needs.ts";
import type { SessionNetworks } from "./network/session-network.ts";
import { guardSettings } from "./new-settings.ts";
import { PathPolicy } from "./path-policy.ts";
import { type ConsentRecords, Permissions } from "./permissions.ts";

export interface CheckToConfine {
  command: string;
  cwd: string;
  env: Record<string, string>;
  signal: AbortSignal;
}

export class CheckSandbox {
  readonly #records: ConsentRecords;
  readonly #networks: SessionNetworks;

  constructor(records: ConsentRecords, networks: SessionNetworks) {
    this.#records = records;
    this.#networks = networks;
  }

  /** Gives `run` the words that start the sandbox. Where there is none, it asks as for any command, and throws on a denial. */
  async around<T>(session: Session, check: CheckToConfine, run: (wrapper: string[]) => Promise<T>): Promise<T> {
    const { command, cwd, env } = check;
    const permissions = new Permissions(session, this.#records);
    const [roots, temp] = [availableFolders(session.record), tempDir(session.id)];
    mkdirSync(temp, { recursive: true });
    const policy = new PathPolicy({ roots, temp, resources: [], env });
    const sandbox = await findSandbox();
    if ("missing" in sandbox) {
      await askToRunUnconfined(session, permissions, policy, check, sandbox.missing);
      return run([]);
    }

    const context = { cwd, env, policy, sandbox, session: session.id };
    const { acting, extraPaths } = judgeCommand(command, {}, context);
    const judged = {
      needs: [],
      // Without this, a check that names git would let the agent's code write in the repository.
      acting: acting.map((part) => ({ ...part, git: undefined })),
      extraPaths: extraPaths.filter(({ access, credential }) => access === "read" && !credential),
    };
    const network = () => this.#networks.of(session);
    const confinement = await confine({ permissions, network }, judged, {}, context);
    permissions.log({ subject: `Run ${command}`, outcome: "allowed", rule: "the session's check, in the sandbox" });
    return guardSettings(session, roots, () => run(sandbox.wrap(confinement)));
  }

  /** Closes the ports of the user's loopback that were allowed only until the check had ended. */
  closePorts(session: Session): void {
    void this.#networks.of(session).applyRules();
  }
}

async function askToRunUnconfined(
  session: Session,
  permissions: Permissions,
  policy: PathPolicy,
  { command, cwd, env, signal }: CheckToConfine,
  missing: string,
): Promise<void> {
  const subject = `Run ${command}`;
  const unmet = permissions.unmet(
    subject,
    judgeCommand(command, {}, { cwd, env, policy }).needs,
    "a read-only command",
  );
  if (unmet.length === 0) return;
  signal.throwIfAborted();
  const isAllowed = await permissions.ask(subject, unmet, {
    request: {
      session: session.id,
      kind: "command",
      title: `Run the check ${headline(command, 80)}`,
      detail: command,
      warning: `It is not sandboxed: ${missing}.`,
    },
    signal,
    carryOut: ({ allow }) => allow,
  });
  if (!isAllowed) throw new Refusal("you did not allow it to run without a sandbox");
}
