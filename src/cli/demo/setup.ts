// Sets the demo up in a temporary folder, apart from the user's own daemon, sessions and pi settings.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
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
  for (const [name, text] of Object.entries(SAMPLE_FILES)) writeFileSync(join(project, name), text);

  const model = await startScriptedModel(demoStep);
  model.configurePi(join(home, "pi"), "scripted-demo");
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
