// Stops a daemon in the middle of a transaction, so that a test can kill it or change a file at just that point.
import { writeFileSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";

/**
 * Starts a daemon that can be stopped once it has written this many files of the project.
 * `pause` resolves there, with the way to go on.
 */
export async function pausableDaemon(world, files: number) {
  const [trap, reached, resumed] = ["trap", "reached", "resumed"].map((name) => join(world.root, name));
  await world.sh(`mkfifo ${reached} ${resumed}`);
  const preload = `const fs = require("fs"), { renameSync } = fs;
    let count = 0;
    fs.renameSync = (from, to) => {
      renameSync(from, to);
      if (!to.startsWith("${world.project}/") || !fs.existsSync("${trap}") || ++count < ${files}) return;
      count = 0;
      fs.rmSync("${trap}");
      fs.writeFileSync("${reached}", "");
      fs.readFileSync("${resumed}");
    };`;
  const options = `NODE_OPTIONS=${world.env.NODE_OPTIONS} --require ${world.write("../pause.cjs", preload)}`;
  return {
    serve: () => world.serveUnder("env", options),
    async pause() {
      writeFileSync(trap, "");
      await readFile(reached);
      return () => writeFile(resumed, "");
    },
  };
}
