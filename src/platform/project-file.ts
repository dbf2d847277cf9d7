// Reads the file in which a project names its own commands. Nothing in it may run before the user has trusted it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { messageOf, Refusal } from "../protocol/errors.ts";
import { describeIssue } from "./config.ts";
import { isFile } from "./disk.ts";

export const PROJECT_FILE = ".agent-workbench.json";
const MAX_COMMAND_CHARACTERS = 2000;

/** The user has to be able to read all that they trust, so a command is short and has no hidden characters. */
const Command = z
  .string()
  .regex(/\S/, "must not be empty")
  .max(MAX_COMMAND_CHARACTERS, `holds at most ${MAX_COMMAND_CHARACTERS} characters`)
  .regex(/^[^\p{Cc}\p{Cf}]*$/u, "must be one line with no control characters")
  .optional();

const ProjectFile = z.strictObject({ setup: Command, check: Command });
export type ProjectFile = z.infer<typeof ProjectFile>;

/** Returns the commands of the project whose top folder is `top`. Throws if its file is invalid. */
export function readProjectFile(top: string): ProjectFile {
  const file = join(top, PROJECT_FILE);
  if (!isFile(file)) return {};
  try {
    return ProjectFile.parse(JSON.parse(new TextDecoder().decode(readFileSync(file)).trim() || "{}"));
  } catch (error) {
    const cause = error instanceof z.ZodError ? describeIssue(error) : messageOf(error).replaceAll(/\s+/g, " ");
    throw new Refusal(`${file}: ${cause}. Correct the file or remove it.`);
  }
}
