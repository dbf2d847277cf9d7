// Each way of installing runs the main job, outside this checkout.
import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { OLDEST, ROOT } from "../support/scratch.ts";
import { edit } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const LIMIT_MS = 300_000;
const NPM = { npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_fund: "false" };
const RUN_TIME_LIBRARIES = [
  "@agentclientprotocol/sdk",
  "@earendil-works/pi-coding-agent",
  "@lydell/node-pty",
  "koffi",
  "sharp",
];
const folder = realpathSync(mkdtempSync(join(tmpdir(), "awb-test-")));
const origin = join(folder, "origin");

/** npm needs this machine's settings to reach its registry. */
const sh = (script, cwd) =>
  promisify(execFile)("sh", ["-ec", script], { cwd, env: { ...process.env, ...NPM, ROOT, origin } });

// Of the working tree, so that what is not committed yet is tested too.
beforeAll(() =>
  sh(
    `mkdir origin; git -C "$ROOT" ls-files -zco --exclude-standard | tar -C "$ROOT" --null -T - --ignore-failed-read -c | tar -xC origin
    cd origin; git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm all`,
    folder,
  ),
);
afterAll(() => sh("rm -rf ./*", folder).then(() => rmdirSync(folder)), LIMIT_MS);

/**
 * Unpacking the dependencies takes most of an install's time, so each install starts from the packages that the test
 * before it left. npm keeps those that it would have installed, and removes the rest.
 */
async function npmInstall(source) {
  await sh(
    `mkdir -p user; cd user; [ ! -d "../my plugin/node_modules" ] || mv "../my plugin/node_modules" .
    rm -rf node_modules/agent-workbench node_modules/.package-lock.json; npm install --prefix . ${source}`,
    folder,
  );
  return join(folder, "user/node_modules/agent-workbench");
}

/** Those of a manifest's devDependencies that `root` has installed. */
function installedIn(root, manifest) {
  const { devDependencies } = JSON.parse(readFileSync(join(ROOT, manifest), "utf8"));
  return Object.keys(devDependencies).filter((name) => existsSync(join(root, "node_modules", name)));
}

/** With nothing of this checkout's packages on PATH, so that the bundled pi runs, and with Node as users have it. */
async function worldApart() {
  const world = await createWorld({ pi: "real" });
  delete world.env.NODE_OPTIONS;
  delete world.env.NODE_COMPILE_CACHE;
  world.env.PATH = world.env.PATH.split(":")
    .filter((entry) => !entry.includes("node_modules"))
    .join(":");
  return world;
}

async function mainJob(world, editor, plugin) {
  const awb = async (...args) => JSON.parse((await world.exec(join(plugin, "bin/awb"), [...args, "--json"])).stdout);
  world.write("greet.js", "helo\n");
  world.script("fix", [edit("greet.js", "helo", "hello"), { text: "All fixed." }]);
  await editor.open();
  await editor.type("play:fix<CR>");
  await editor.sees(/helo.*│.*hello/);
  await editor.type("\\da");
  await editor.sees(/All fixed[\s\S]*done in/);
  expect(world.read("greet.js")).toBe("hello\n");
  await editor.command("help agent-workbench-options");
  await editor.sees("Give these options to setup()");
  const { checks } = await awb("doctor");
  expect(checks.find(({ name }) => name === "pi").detail).toContain("bundled");
  expect(await world.sh(`ps -o args= -p ${world.discovery().pid}`)).toContain(folder);
  const { url } = await awb("desk", "--no-open");
  expect((await fetch(new URL("/main.js", url))).status).toBe(200);
  return checks;
}

test(
  "a plain clone says that it is not built, and builds while the editor goes on @slow",
  async () => {
    await sh('git clone -q "$origin" "my plugin"', folder);
    const plugin = join(folder, "my plugin");
    const world = await worldApart();
    const builder = await startEditor(world, {
      plugin,
      env: { ...process.env, ...NPM, AWB_HOME: join(world.root, "unused") },
      waitMs: LIMIT_MS,
    });
    await builder.command("AgentWorkbenchSearch anything");
    await builder.sees("not built yet. Run :AgentWorkbenchBuild");
    await builder.command("AgentWorkbenchBuild");
    await builder.sees("Building…");
    await builder.command("echo 6 * 7");
    await builder.sees("42");
    await builder.sees("Built.");
    await builder.kill();
    expect(installedIn(plugin, "test/package.json").filter((name) => !name.startsWith("@types/"))).toEqual([]);
    await mainJob(world, await startEditor(world, { plugin }), plugin);

    await sh("rm -r dist", plugin);
    const early = await startEditor(world, { plugin });
    await early.command("AgentWorkbench");
    await early.sees("not built yet");
    await early.command("AgentWorkbenchBuild");
    await early.sees("● ready");

    await sh("touch src/daemon/main.ts", plugin);
    const updated = await startEditor(world, { plugin });
    await updated.command("AgentWorkbench");
    await updated.sees("The build is outdated");
  },
  LIMIT_MS,
);

test(
  "the packed tarball brings no library that is bundled, and works on Node 22.19 @slow",
  async () => {
    await sh(
      `mkdir packed; cp -r "$origin" source; ln -s "$ROOT/node_modules" source; cd source
    npm pack --silent --pack-destination ../packed`,
      folder,
    );
    const plugin = await npmInstall("../packed/*.tgz");
    // Whatever is left of the bundled libraries is there because pi or the ACP library needs it too.
    const { packages } = JSON.parse(readFileSync(join(folder, "user/package-lock.json"), "utf8"));
    const { "node_modules/agent-workbench": own, ...others } = packages;
    const needed = Object.values(others).flatMap((other) =>
      Object.keys({ ...other.dependencies, ...other.peerDependencies }),
    );
    expect(installedIn(join(folder, "user"), "package.json").filter((name) => !needed.includes(name))).toEqual([]);
    expect(Object.keys(own.dependencies)).toEqual(RUN_TIME_LIBRARIES);

    const world = await worldApart();
    world.env.PATH = `${OLDEST}:${world.env.PATH}`;
    const checks = await mainJob(world, await startEditor(world, { plugin }), plugin);
    expect(checks[0].detail).toMatch(/^22\.19\./);
  },
  LIMIT_MS,
);

test("a global install from a git URL, which npm cannot build, says what to run instead", async () => {
  const prepared = sh("npm_config_global=true scripts/prepare", origin);
  await expect(prepared).rejects.toMatchObject({ code: 1, stderr: expect.stringContaining("npm pack --silent URL") });
});

test.runIf(process.env.AWB_GIT_INSTALL)(
  "npm install from a git URL",
  async () => {
    const plugin = await npmInstall('"git+file://$origin"');
    expect(await sh("cat user/package.json", folder)).toMatchObject({ stdout: expect.stringContaining("git+file:") });
    const world = await worldApart();
    await mainJob(world, await startEditor(world, { plugin }), plugin);
  },
  LIMIT_MS,
);
