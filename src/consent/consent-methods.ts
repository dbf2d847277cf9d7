// Serves presets, grants and the log of decisions.
import { realTarget } from "../changes/files.ts";
import { ErrorCode, Refusal } from "../protocol/errors.ts";
import type { Router } from "../protocol/methods.ts";
import { byPrefix } from "../sessions/prefix.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { normalPattern } from "./classify/patterns.ts";
import { credentialRule } from "./credential-access.ts";
import { projectOf } from "./grants.ts";
import { type ConsentRecords, Permissions } from "./permissions.ts";

export function serveConsent(router: Router, sessions: Sessions, records: ConsentRecords): void {
  const { grants, decisions } = records;
  const recordOf = (session: string) => sessions.find(session).record;

  router.handle("consent.preset", async ({ session: ref, preset }, peer) => {
    const session = sessions.find(ref);
    session.setPreset(preset);
    new Permissions(session, records).log({ subject: `Preset: ${preset}`, outcome: "changed", client: peer.name });
    await session.presetApplied();
    return session.info();
  });

  router.handle("grants.list", ({ session, cwd }) =>
    session ? grants.of(recordOf(session)) : grants.all().filter(({ roots }) => !cwd || roots[0] === realTarget(cwd)),
  );

  router.handle("grants.add", ({ pattern, host, credential, cwd, session }, peer) => {
    const [rule, ...others] = [
      pattern !== undefined && `command:${normalPattern(pattern)}`,
      host !== undefined && `host:${host}`,
      credential !== undefined && credentialRule(credential),
    ].filter((each) => each !== false);
    if (!rule || others.length > 0)
      throw new Refusal("Give one of a pattern, a host and a credential.", ErrorCode.invalidParams);
    const roots = session ? projectOf(recordOf(session)) : [realTarget(cwd)];
    const grant = grants.add(rule, roots);
    const subject = `Granted for the project: ${grant.allows}`;
    decisions.add(roots[0] as string, { session: "", subject, outcome: "changed", client: peer.name });
    return grant;
  });

  router.handle("grants.revoke", ({ grant: ref }, peer) => {
    const grant = byPrefix(grants.all(), ref, "grant", "awb grants --all");
    const { id, roots, scope, allows, session = "" } = grant;
    grants.revoke(id);
    const subject = `Revoked for the ${scope}: ${allows}`;
    decisions.add(roots[0] as string, { session, subject, outcome: "changed", client: peer.name });
    // Agents are restarted when trust changes, because they read the project's settings only as they start.
    if (grant.rule.endsWith("trust")) {
      for (const each of sessions.all()) if (projectOf(each.record)[0] === roots[0]) each.restartAgent();
    }
    return grant;
  });

  router.handle("decisions.list", ({ session, cwd, limit }) =>
    decisions.last(limit, session && recordOf(session).id, cwd && realTarget(cwd)),
  );
}
