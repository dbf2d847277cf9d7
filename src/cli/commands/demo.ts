import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { awbCommand } from "../../platform/install.ts";
import { stopDaemon } from "../client/connect.ts";
import { DEMO_RACE } from "../demo/race.ts";
import { DEMO_PROMPT, setUpDemo } from "../demo/setup.ts";
import { runNeovim } from "../neovim.ts";
import { Exit, hasTerminal, print } from "../output.ts";

export default async function demo(): Promise<number> {
  const setup = await setUpDemo();
  // These signals are ignored here. They reach the child as well, and its exit leads to the clean-up.
  for (const signal of ["SIGINT", "SIGHUP"]) process.on(signal, () => {});
  try {
    if (hasTerminal())
      return await runNeovim(setup.project, ["show", { draft: DEMO_PROMPT }], {
        ...setup.env,
        AWB_DEMO_PROMPT: DEMO_PROMPT,
        AWB_DEMO_RACE: JSON.stringify(DEMO_RACE),
      });
    print(`With no terminal for Neovim, the scripted demo plays here with everything allowed.\n\n❯ ${DEMO_PROMPT}\n`);
    const play = async (...args: string[]) =>
      (await once(spawn(awbCommand, args, { cwd: setup.project, env: setup.env, stdio: "inherit" }), "exit"))[0] === 0;
    if (!(await play("run", DEMO_PROMPT, "--allow", "write,shell"))) return Exit.failed;
    const { text, agents, check, attempts } = DEMO_RACE;
    print(
      `\nNow three scripted models race, each in a worktree of its own, and \`${check}\` judges them.\n\n❯ ${text}\n`,
    );
    const flags = ["--agents", agents.join(), "--check", check, "--attempts", `${attempts}`, "--allow", "write,shell"];
    return (await play("race", text, ...flags)) ? Exit.done : Exit.failed;
  } finally {
    await stopDaemon(join(setup.home, "daemon.json"));
    setup.close();
    print(`\nThat was a scripted model, on a sample project in ${setup.project}.`);
    print("For a real one, run `awb login`, then `awb` in your own project.");
  }
}
