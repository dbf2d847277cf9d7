// Runs the `awb` command, and turns its errors into a message and an exit code.
import { CommanderError } from "commander";
import { messageOf } from "../protocol/errors.ts";
import { program } from "./arguments.ts";
import { Exit, printJson, remark } from "./output.ts";

// A closed pipe, as with `awb show ID | head`, is not a failure.
process.stdout.on("error", () => process.exit(Exit.done));

try {
  await program.parseAsync();
} catch (error) {
  const isCommanders = error instanceof CommanderError;
  process.exitCode = isCommanders ? error.exitCode && Exit.usage : Exit.failed;
  if (!isCommanders) remark(`awb: ${messageOf(error)}`);
  if (process.exitCode && process.argv.includes("--json"))
    printJson({ error: messageOf(error).replace(/^error: /, "") });
}
