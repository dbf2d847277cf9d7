// A repository in which each entry of a race does something else, though all are given the same steps.
import { bash } from "./steps.ts";

export const RACE_CHECK = "grep -q right a.txt";

/** The prompt `play:race` has the entries write these texts to `a.txt`, in the order in which their worktrees were made. */
export async function prepareRace(world, texts: string[]) {
  world.write("a.txt", "old\n");
  await world.sh("git init -q && git add . && git commit -qm first");
  world.config(JSON.stringify({ race: { at_once: 1 } }));
  const waiting = [...texts];
  // With one entry at work at a time, they ask for their first step in order.
  world.script("race", (_, step) => (step === 0 ? [bash(`echo ${waiting.shift()} > a.txt`)] : []));
}
