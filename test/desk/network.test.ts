import { test } from "vitest";
import { openDesk } from "../support/desk.ts";
import { devServer, serve } from "../support/servers.ts";
import { bash } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("a host is allowed and revoked, and a job's port opens in the Browser tab until the job is stopped @slow", async () => {
  const world = await createWorld();
  const far = await serve("far");
  const { id } = await world.propose([devServer(world, "its-page"), bash(`curl -s ${far}`)], "--preset", "auto");
  const { page, press, sees, loses, dialog, command } = await openDesk(world, id);
  await sees(`Let this command connect to ${far}?`);
  await press(`Allow connecting to ${far} for this session`);
  await command("Grants and allowed hosts");
  await press("Revoke");
  await sees("no grants");
  await dialog.getByLabel("Host to allow").fill("PyPI.org");
  await press("Allow in this project");
  await sees("connecting to pypi.org");
  await press("Close", dialog);

  await press("1 job :3000");
  await press("Open port 3000");
  await sees("its-page", page.frameLocator("iframe"));
  await press("1 job :3000");
  await sees("served /", dialog);
  await press("Stop", dialog);
  await sees("stopped", dialog);
  await loses("1 job");
});
