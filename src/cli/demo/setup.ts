// Sets the demo up in a temporary folder, apart from the user's own daemon, sessions and pi settings.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { git, isolated } from "../../platform/git.ts";
import { RACE_FILES, RACE_MODELS, raceStep } from "./race.ts";
import { demoStep, SAMPLE_FILES } from "./script.ts";
import { startScriptedModel } from "./scripted-model.ts";

export const DEMO_PROMPT = "The cart total is wrong. Fix it and run the test.";

export interface DemoSetup {
  project: string;
  /** The demo's AWB_HOME. */
  home: string;
  env: NodeJS.ProcessEnv;
  /** Removes the demo's state but leaves its project, where the user may have written something of their own. */
  close(): void;
}

export async function setUpDemo(): Promise<DemoSetup> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "awb-demo-")));
  const [project, home] = [join(root, "cart"), join(root, "state")];
  mkdirSync(project);
  for (const [name, text] of Object.entries({ ...SAMPLE_FILES, ...RACE_FILES }))
    writeFileSync(join(project, name), text);
  // A race's worktrees start from a commit.
  const author = ["-c", "user.name=demo", "-c", "user.email=demo@example.com"];
  for (const args of [
    ["init", "--initial-branch=main"],
    ["add", "."],
    [...author, "commit", "--message=Add the cart"],
  ])
    await git(args, { cwd: project, env: isolated() });

  const model = await startScriptedModel((messages, _, name) => raceStep(messages, name) ?? demoStep(messages));
  model.configurePi(join(home, "pi"), "scripted-demo", RACE_MODELS);
  const env = {
    ...process.env,
    // The sample's test needs a Node.
    PATH: `${process.env.PATH}:${dirname(process.execPath)}`,
    AWB_HOME: home,
    PI_CODING_AGENT_DIR: join(home, "pi"),
    PI_CODING_AGENT_SESSION_DIR: undefined,
    PI_OFFLINE: "1",
    no_proxy: "127.0.0.1",
  };
  function close(): void {
    model.close();
    rmSync(home, { recursive: true, force: true });
  }
  return { project, home, env, close };
}
