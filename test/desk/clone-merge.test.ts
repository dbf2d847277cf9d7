// A remote session is merged into a local clone from the desk.
import { expect, test } from "vitest";
import { openDesk } from "../support/desk.ts";
import { addHost, cloneHostProject, listedHere } from "../support/hosts.ts";
import { write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("the user chooses a clone once, and merges a remote session into it after a preview @slow", async () => {
  const world = await createWorld();
  const host = await addHost(world);
  await cloneHostProject(world, host, "echo old > a.txt");
  const id = await listedHere(world, await host.turn([write("a.txt", "new\n")], "--worktree"));
  const desk = await openDesk(world, id);
  await desk.command("Merge into a clone");
  await desk.sees("Choose the folder on this machine", desk.dialog);
  const folder = desk.dialog.getByLabel("Clone on this machine");
  await folder.fill(world.project);
  await folder.press("Enter");
  await desk.sees(/on this machine\s+Files:\s+change a\.txt/, desk.dialog);
  expect(world.read("a.txt")).toBe("old\n");
  await desk.press("Merge", desk.dialog);
  await desk.sees(`Merged into ${world.project}`);
  expect(world.read("a.txt")).toBe("new\n");

  await desk.send("/merge");
  await desk.sees("No file changes", desk.dialog);
  expect(await folder.inputValue()).toBe(world.project);

  await desk.press("Merge into the main checkout on big instead", desk.dialog);
  await desk.sees("change a.txt", desk.dialog);
  await desk.press("Merge", desk.dialog);
  await desk.sees("Merged into the main checkout on big");

  // Both machines share one disk, so a local session can have the very path of the remote one.
  await host.sh("git add a.txt");
  const client = await world.connect();
  const [local, remote] = await Promise.all(
    [undefined, "big"].map((name) => client.call("sessions.create", { cwd: host.project, host: name })),
  );
  for (const [session, name] of [
    [remote, "There"],
    [local, "Here"],
  ]) {
    await client.call("sessions.rename", { session: session.id, name });
    await desk.page.goto(`${new URL(desk.url).origin}/#session=${session.id}`);
    await desk.page.getByRole("heading", { level: 1, name }).waitFor();
    await desk.send("/review");
    const message = desk.view.getByLabel("Commit message");
    expect(await message.inputValue()).toBe("");
    await message.fill(`Written for ${name}`);
  }
});
