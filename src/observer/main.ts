// Runs the observer, a process of its own for each agent. It starts the agent under a seccomp filter, which pauses the
// agent and everything that it starts just before they change a file, and it copies that file first. Usage: node
// observer.cjs INSTALLATION
import { messageOf } from "../protocol/errors.ts";
import { Control } from "./control.ts";
import { Listener } from "./listener.ts";
import { Observer } from "./observer.ts";

// The observer catches an error for every missing file and ended process, and never shows a stack, so none is collected.
Error.stackTraceLimit = 0;

const control = new Control();
process.on("uncaughtException", (error) => {
  control.send({ type: "crashed", message: messageOf(error) });
  process.exit(1);
});

async function main(): Promise<void> {
  const listener = await Listener.open().catch((error) => control.send({ type: "refused", reason: messageOf(error) }));
  const start = listener && control.next();
  if (!listener || start?.type !== "start") return;
  const standIn = `${process.argv[2]}/bin/awb-unobserved`;
  await new Observer(listener, control, standIn).run(start);
}

void main().then(() => process.exit(0));
