import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { SSH_PROXY_COMMAND } from "../../src/sandbox/network/private-network.ts";
import { devServer, serve } from "../support/servers.ts";
import { bash } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const get = async (url) => (await fetch(url, { headers: { connection: "close" } })).text();

test("a command reaches the hosts that were granted, and asks about any other", async () => {
  const world = await createWorld();
  await world.serveUnprivileged();
  const [far, near, other] = await Promise.all([serve("far"), serve("near", "127.0.0.1"), serve("other", "127.0.0.1")]);
  const tunnel = SSH_PROXY_COMMAND.replace("%h %p", far.replace(":", " "));
  world.write("tunnel.sh", `printf 'GET / HTTP/1.0\\r\\n\\r\\n' | ${tunnel} | tail -n 1`);
  const granted = await world.turn(
    [bash(`curl -sS ${far}; curl -sSp ${far}; sh tunnel.sh; curl -sS ${near}; curl -s ${other}; echo " $?"`)],
    ...["--allow-host", `${far},${near.replace("127.0.0.1", "localhost")}`],
  );
  expect(await world.outputs(granted)).toEqual(["farfarfarnear 7\n"]);
  await world.turn([bash(`curl -s ${near}; echo $?`)], "--session", granted);
  await world.turn([bash(`curl -sS ${other}`)], "--session", granted, "--allow-host", "localhost");
  expect((await world.outputs(granted)).slice(1)).toEqual(["7\n", "other"]);
  // A script that allows commands and no host gets no request, and the connection fails.
  const scripted = await world.turn([bash(`curl -sS ${far}`)]);
  expect(await world.outputs(scripted)).toEqual([expect.stringContaining("--allow shell, which allows no host")]);

  const twice = `env -u AWB_JOB curl -sS ${far} && curl -sSp ${far}`;
  const once = bash(`curl -sS ${far}`);
  const { id, request } = await world.propose([bash(twice), once, once, once], "--preset", "auto");
  const offer = `connecting to ${far}`;
  expect(request).toMatchObject({
    kind: "host",
    destination: far,
    detail: twice,
    offers: { session: offer, project: offer },
  });
  expect(request.warning).toBe("127.0.0.2 is on your own machine.");
  const { lines } = await (await world.connect()).call("overview.preview", { session: id });
  expect(lines[0].text).toBe(`Let this command connect to ${far}?`);
  await world.answer(id);
  await world.answer(id, "deny", "--note", "Use the mirror.");
  expect(await world.answer(id, "approve", "--for-session")).toBeUndefined();
  const refusal = expect.stringMatching(/denied it, with a note:\nUse the mirror.\n.*awb grant --host 127.0.0.2/);
  expect(await world.outputs(id)).toEqual(["farfar", refusal, "far", "far"]);
  const decisions = (await world.json("decisions", id)).filter(({ subject }) => subject.startsWith("Connect"));
  expect(decisions.map(({ outcome, rule }) => `${outcome} ${rule?.split(" ")[0] ?? "by the user"}`)).toEqual([
    "allowed by the user",
    "denied by the user",
    "allowed by the user",
    "allowed session",
  ]);
  expect(decisions[0].subject).toBe(`Connect to ${far} for ${twice}`);

  // A grant that is made meanwhile answers the request, and a denial with no note ends the turn.
  const client = await world.connect();
  const hasNoRequest = async () => (await client.call("requests.list", {})).length === 0;
  const waiting = await world.propose([once], "--preset", "auto");
  const grant = await world.json("grant", "--host", far);
  await client.until(hasNoRequest);
  await world.awb("wait", waiting.id);
  expect(await world.outputs(waiting.id)).toEqual(["far"]);
  await world.awb("revoke", grant.id);
  await world.propose([once, once], "--session", waiting.id);
  await world.answer(waiting.id, "deny");
  expect((await world.json("wait", waiting.id)).lastTurn.outcome).toBe("rejected");
  await world.awb("run", "Go on.", "--session", waiting.id);
  expect(world.modelSaw()).toContain(`refused the connection to ${far}: the user denied it.`);

  // A request closes once the program that connected is gone, though its command goes on.
  await world.sh("mkfifo first second");
  await world.propose([bash(`curl -s ${far} & cat first; kill $!; cat second`)], "--preset", "auto");
  await writeFile(join(world.project, "first"), "");
  await client.until(hasNoRequest);
  await writeFile(join(world.project, "second"), "");

  for (const args of [["grant"], ["grant", "ls", "--host", "a.test"], ["run", "x", "--allow-host", "https://a.test/"]])
    expect((await world.awb(...args)).code).toBe(2);
});

test("a server answers later commands and the user, in two sessions at once, until its job is stopped @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const far = await serve("far");
  const steps = [devServer(world, "one"), bash("curl -sS localhost:3000/a localhost:3000/b"), bash(`curl -sp ${far}`)];
  const { id: first } = await world.propose(steps, "--preset", "auto");
  await world.answer(first, "deny", "--note", "Not that one.");
  const outputs = await world.outputs(first);
  expect(outputs.slice(0, 2)).toEqual(["started\n", "oneone"]);
  expect(outputs[2]).toMatch(/refused the connection to 127.0.0.2.*\nNot that one.\n.*awb grant --host/);

  const second = await world.turn([devServer(world, "two", " > /tmp/dev.log 2>&1"), bash("sleep 600 &")]);
  const [[one], [two]] = [await world.json("ports", first), await world.json("ports", second)];
  expect(one).toEqual({
    port: 3000,
    url: expect.stringMatching(/^http:..127.0.0.1:/),
    job: 1,
    command: "sh start.sh one",
  });
  expect([await get(`${one.url}/c`), await get(`${two.url}/d`)]).toEqual(["one", "two"]);
  const printed = async (id) => (await world.json("jobs", id, "1")).output;
  await expect.poll(() => printed(first)).toBe("started\nserved /a\nserved /b\nserved /c");
  expect((await world.awb("show", first)).stdout).toContain(`port 3000 is at ${one.url}`);

  expect(await world.json("jobs", second, "1", "--stop")).toMatchObject({ status: "stopped" });
  expect((await world.json("jobs", second)).map(({ status }) => status)).toEqual(["stopped", "running"]);
  expect(await printed(second)).toBe("==> /tmp/dev.log <==\nstarted\nserved /d");
  await expect(get(two.url)).rejects.toThrow();
  expect((await world.awb("jobs", second, "7")).stderr).toContain("has no job 7");

  expect(await get(one.url)).toBe("one");
  await world.awb("stop", first);
  expect([await world.json("jobs", first), await world.json("ports", first)]).toEqual([[], []]);
  await expect(get(one.url)).rejects.toThrow();
});

test("where no private network can be made, the session says so and a command has none", async () => {
  const world = await createWorld();
  await world.serveUnder("bwrap", "--dev-bind", "/", "/", "--ro-bind", which.sync("false"), which.sync("nsenter"));
  const far = await serve("far");
  const id = await world.turn([bash(`curl -s ${far}; echo $?`)], "--allow-host", far);
  expect(await world.outputs(id)).toEqual(["7\n"]);
  expect((await world.awb("show", id)).stdout).toContain("This session has no private network");
});
