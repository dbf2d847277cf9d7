// Makes seeded random changes to files, folders and links, in one folder for each seed.
//
//   node file-calls.ts FIRST_SEED COUNT CALLS
import * as fs from "node:fs";
import { seeded } from "./functions.ts";

const [firstSeed, count, calls] = process.argv.slice(2).map(Number);
for (let index = 0; index < count; index++) {
  const pick = seeded(firstSeed + index);
  const name = () => Array.from({ length: 1 + pick(2) }, () => "abc"[pick(3)]).join("/");
  const path = () => `case${index}/${name()}`;
  const text = () => `text ${firstSeed} ${pick(1e6)}\n`;
  const choices = [
    () => fs.writeFileSync(path(), text()),
    () => fs.appendFileSync(path(), text()),
    () => fs.mkdirSync(path()),
    () => fs.rmSync(path(), { recursive: true }),
    () => fs.renameSync(path(), path()),
    () => fs.renameSync(path(), path()),
    () => fs.symlinkSync("abc"[pick(3)], path()),
  ];
  for (let call = 0; call < calls; call++) {
    try {
      choices[pick(choices.length)]();
    } catch {
      // A call that fails must leave no trace in the record either.
    }
  }
}
