// A remote session is merged into a local clone from Neovim.
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { addHost, cloneHostProject, listedHere } from "../support/hosts.ts";
import { write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("a remote session's work reaches a buffer with unsaved text, and its conflicts open as markers", async () => {
  const world = await createWorld();
  const host = await addHost(world);
  await cloneHostProject(world, host, "seq 5 > a.txt; echo old > b.txt");
  const steps = [write("a.txt", "one\n2\n3\n4\n5\n"), write("b.txt", "theirs\n")];
  await listedHere(world, await host.turn(steps, "--name", "Far away"));
  world.write("b.txt", "mine\n");
  const editor = await startEditor(world);
  await editor.command("edit a.txt");
  await editor.type("Gounsaved<Esc>");
  await editor.command("split");
  await editor.command("AgentWorkbenchSessions");
  await editor.sees(/Far away[\s\S]*merge here/);
  await editor.type("<C-l>");
  await editor.sees(/Writes to .* on this machine[\s\S]*b\.txt: both big[\s\S]*1: Merge with conflict markers/);
  await editor.type("1<CR>");
  await editor.sees(/change a\.txt[\s\S]*1: Merge, and open the conflicts/);
  await editor.type("1<CR>");
  await editor.sees(/<<<<<<< big\s+theirs\s+=======\s+mine/);
  await editor.sees(/one\s+2\s+3\s+4\s+5\s+unsaved/);
  expect(world.read("a.txt")).toBe("one\n2\n3\n4\n5\n");
});
