// The process behind awb-runner.ts. Each call of the bundled `awb` evaluates all its modules afresh.
import awb from "../../.tools/test-build/awb.js";

process.on("disconnect", () => process.exit());
process.on("message", async ({ args, cwd, env }) => {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env, { PWD: cwd });
  process.chdir(cwd);
  process.argv = [process.execPath, "awb", ...args];
  process.exitCode = 0;
  const printed = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    process[name].write = (text) => {
      printed[name] += text;
      return true;
    };
  }
  await awb();
  for (const name of ["stdout", "stderr"]) delete process[name].write;
  process.stdout.removeAllListeners("error");
  process.removeAllListeners("SIGINT");
  process.chdir("/");
  process.send({ code: process.exitCode, ...printed });
});
