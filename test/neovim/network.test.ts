import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { devServer, serve } from "../support/servers.ts";
import { bash } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("a host is allowed from its request, and a job's output is followed until the job is stopped @slow", async () => {
  const world = await createWorld();
  const far = await serve("far");
  world.script("work", [bash(`curl -s ${far}`), devServer(world, "page"), { text: "The end." }]);
  const editor = await startEditor(world);
  await editor.open();
  await editor.type("/preset auto<CR>");
  await editor.sees("ready · auto");
  await editor.type("play:work<CR>");
  await editor.sees(new RegExp(`connect to ${far}\\?[^]*curl -s[^]*Always allow connecting to`));
  await editor.type("jj<CR>");
  await editor.sees("1 job :3000");
  await editor.command("AgentWorkbenchGrantHost npm");
  await editor.sees("connecting to @npm");
  expect((await world.json("grants")).map(({ rule }) => rule)).toEqual([`host:${far}`, "host:@npm"]);

  await editor.command("AgentWorkbenchJobs");
  await editor.sees(/Job 1 +running +sh start.sh page[\s\S]*Open port 3000 of job 1 at http/);
  await editor.type("<CR>");
  await editor.sees("Job 1 · running");
  const [{ ports }] = await world.json("ls");
  await fetch(`${ports[0].url}/later`);
  await editor.sees("served /later");
  await editor.type("X");
  await editor.sees("Job 1 · stopped");
});
