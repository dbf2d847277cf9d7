// Writes a store with this version, and what `awb` reads from it, as a fixture that every later version must open.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { migrations } from "../src/store/migrations.ts";
import { claudeRows } from "../test/support/claude-transcript.ts";
import { createScratch, ROOT } from "../test/support/scratch.ts";

const scratch = await createScratch();
try {
  const calling = (name: string, args: object) => ({ tools: [{ name, args }] });
  scratch.write("notes.txt", "\uFEFFone\r\ntwo\r\n");
  scratch.script("Change the notes", [
    {
      thinking: "Line two.",
      text: "On it: größe 😀",
      ...calling("edit", { path: "notes.txt", edits: [{ oldText: "two", newText: "2" }] }),
    },
    calling("bash", { command: "seq 1900; seq 9000 10000 | tr -d '\\n'; printf 'a\\0b' > binary" }),
    { text: "Changed." },
  ]);
  scratch.script("Add a file", [calling("write", { path: "new.txt", content: "new\n" })]);
  const { id } = await scratch.json("run", "Change the notes", "--allow", "write,shell", "--name", "Notes");
  await scratch.awb("run", "Add a file", "--session", id);
  await scratch.awb("approve", (await scratch.json("requests"))[0].id, "--always", "--note", "Fine");
  await scratch.awb("wait", id);
  await scratch.awb("run", "To be rewound", "--session", id);
  await scratch.awb("rewind", id, "--turn", "3", "--yes");
  const rows = claudeRows(scratch.project);
  const transcript = scratch.write(
    "../t.jsonl",
    rows.prompt("Watched") + rows.bash("ls", "listed") + rows.answer("Seen"),
  );
  const watched = (await scratch.json("watch", transcript)).id;

  await scratch.awb("kill-server");
  const calls = [
    ["show", id],
    ["show", watched],
    ["diff", id],
    ["grants", "--all"],
    ["decisions", "--all"],
    ["search", "größe"],
  ];
  const readings = [];
  for (const args of calls) {
    const prints = await scratch.json(...args);
    // `roots` is left out, because whether a folder exists does not depend on the store.
    readings.push({ args, prints: args[0] === "show" ? { ...prints, roots: undefined } : prints });
  }
  await scratch.awb("kill-server");

  const name = join(ROOT, `test/released/store-${migrations.length}`);
  writeFileSync(`${name}.db.gz`, gzipSync(readFileSync(join(scratch.state, "store.db"))), { flag: "wx" });
  writeFileSync(`${name}.json`, `${JSON.stringify(readings, null, 2)}\n`);
} finally {
  await scratch.remove();
}
