// What a host's work becomes in a clone, and what a hostile host cannot do to it.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Repository } from "../../src/changes/review/repository.ts";
import { changesSomething } from "../../src/changes/rewind/reversal.ts";
import { planArrival } from "../../src/hosts/clones/plan.ts";

const [PLAIN, LINK] = [0o100644, 0o120777];
const version = (text, mode = PLAIN) => (text === null ? null : { data: Buffer.from(text).toString("base64"), mode });
const changed = (name, before, after, more = {}) => ({ name, before: version(before), after: version(after), ...more });
const created = (name, text = "x\n", mode = PLAIN) => ({ name, before: null, after: version(text, mode) });
const link = (name, target) => created(name, target, LINK);

/** Makes a repository with a shell script. `plan` plans a merge into it, and `apply` then counts that as done. */
function cloneWith(script) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "awb-clone-")));
  onTestFinished(() => rmSync(home, { recursive: true }));
  const [root, env] = [join(home, "clone"), { PATH: process.env.PATH, HOME: home, GIT_CONFIG_NOSYSTEM: "1" }];
  mkdirSync(root);
  execFileSync("sh", ["-ec", `git init -q; ${script}`], { cwd: root, env });
  const earlier = new Map();
  async function plan(files, options = {}) {
    const made = await planArrival({
      host: "big",
      clone: Repository.at(root, { env }),
      work: { files, refused: [], leftOut: [], lastAction: 0 },
      earlierOf: (name) => earlier.get(name) ?? [],
      hasBase: true,
      markers: false,
      ...options,
    });
    const writes = made.writes.filter(changesSomething);
    const nameOf = (path) => (path.startsWith('"') ? JSON.parse(path) : relative(root, path));
    return {
      ...made,
      wanted: Object.fromEntries(writes.map(({ path, wanted }) => [nameOf(path), wanted && `${wanted.bytes}`])),
      reasons: Object.fromEntries(made.conflicts.map(({ path, reason }) => [nameOf(path), reason])),
      apply() {
        for (const { path, wanted } of writes) wanted ? writeFileSync(path, wanted.bytes) : rmSync(path);
        for (const [name, step] of made.brought) earlier.set(name, [...(earlier.get(name) ?? []), step]);
      },
    };
  }
  return { root, home, plan, write: (name, text) => writeFileSync(join(root, name), text) };
}

test("nothing that a host sends leaves the clone's own files, or replaces an ignored one", async () => {
  const { home, plan } = cloneWith(`
    mkdir ../outside docs; echo secret > ../outside/file; ln -s ../outside out; ln -s docs inside; ln -s docs/a turned
    git init -q nested; git update-index --add --cacheinfo 160000,${"1".repeat(40)},module
    printf '.env\\nbuild/\\n' > .gitignore; echo KEY=1 > .env; git config core.hooksPath hooks`);
  const hostile = {
    "not a plain relative path": ["", ".", `${home}/outside/file`, "a//b", "./a", "a/", "a\0b", "\uD800"].map((name) =>
      created(name),
    ),
    "leads out of its folder": ["..", "../outside/new", "docs/../../outside/file", "a\\..\\..\\b"].map((name) =>
      created(name),
    ),
    "git's own files": [
      ".git",
      ".git/config",
      "a/.GiT/hooks/x",
      ".g\u200Cit/x",
      "GIT~1/x",
      ".git. /x",
      "a\\.git\\x",
    ].map((name) => created(name)),
    "too long": [created("x".repeat(256)), created(`${"x/".repeat(600)}x`)],
    "is a link, and nothing": [changed("out/file", "secret\n", null), created("out/new/x"), created("inside/x")],
    "both a folder and a file": [created("fine-link/x"), created("fine/x/y")],
    "may lead out": [
      link("l1", "/etc/passwd"),
      link("l2", "../outside"),
      link("l3", "out/file"),
      link("l4", ".git/hooks"),
      link("l5", "docs/.."),
      link("l6", "HERE/out"),
      link("l7", "l7"),
      link("l8", ""),
      link("l9", "turned"),
      link("l10", "here/out"),
    ],
    submodule: [created("module"), created("module/file")],
    "repository of its own": [created("nested/file")],
    "make its folder a git repository": [created("bare/HEAD", "ref: refs/heads/main\n")],
    "neither a file nor a link": [created("gitlink", "", 0o160000), created("fifo", "", 0o010644)],
    "over the limit of 16 MB": [created("huge", "x".repeat(16 * 2 ** 20 + 1))],
    "sent it twice": [created("twice"), created("twice")],
    "git ignores it here": [changed(".env", "KEY=1\n", "KEY=2\n")],
  };
  const harmless = [
    created("fine"),
    link("fine-link", "docs"),
    link("here", "."),
    link("docs/up", "../inside/a"),
    { name: "turned", before: version("docs/a", LINK), after: version("fine", LINK) },
    created("setuid", "x\n", 0o106777),
    ...["__proto__", "-rf", ":(glob)*", "a\\x2db", "new\nline", "größe 😀", ".github/x", "build/x"].map((name) =>
      created(name),
    ),
    ...[".agent-workbench.json", "app/.Claude/settings.json", "hooks/pre-commit"].map((name) => created(name)),
  ];
  const made = await plan([...Object.values(hostile).flat(), ...harmless]);

  for (const [reason, files] of Object.entries(hostile))
    for (const { name } of files) expect(made.reasons[name], JSON.stringify(name)).toContain(reason);
  expect(Object.keys(made.wanted)).toEqual(harmless.map(({ name }) => name));
  expect(made.writes.find(({ path }) => path.endsWith("setuid")).wanted.mode).toBe(0o100755);
  expect(made.ignored).toEqual(["build/x"]);
  expect(made.runnable).toEqual([".agent-workbench.json", "app/.Claude/settings.json", "hooks/pre-commit"]);
});

test("files get the line ends that they have in the clone, unless the session itself changed them", async () => {
  const { plan } = cloneWith(`
    printf '*.bat eol=crlf\\n' > .gitattributes
    printf '\\357\\273\\277one\\r\\ntwo\\r\\nmine\\r\\n' > crlf; printf 'one\\ntwo\\n' | tee lf converted > same`);
  const made = await plan([
    changed("crlf", "\uFEFFone\ntwo\nthree\n", "\uFEFF1\ntwo\nthree\n"),
    changed("lf", "one\r\ntwo\r\n", "1\r\ntwo\r\n", { crlf: true }),
    changed("converted", "one\ntwo\n", "one\r\ntwo\r\n"),
    changed("same", "one\r\ntwo\r\n", "one\ntwo\n", { crlf: true }),
    changed("new.bat", null, "a\nb\n"),
    changed("new", null, "a\r\nb\r\n", { crlf: true }),
    changed("kept", null, "a\r\nb\n"),
    changed("binary", null, "\0\r\n", { crlf: true }),
  ]);
  expect(made.conflicts).toEqual([]);
  expect(made.wanted).toEqual({
    crlf: "\uFEFF1\r\ntwo\r\nmine\r\n",
    lf: "1\ntwo\n",
    converted: "one\r\ntwo\r\n",
    "new.bat": "a\r\nb\r\n",
    new: "a\nb\n",
    kept: "a\r\nb\n",
    binary: "\0\r\n",
  });
});

test("merge after merge, a clone has the session's lines and the user's, and nobody else's", async () => {
  const [SLOTS, ROUNDS, FILES] = [9, 4, Number(process.env.AWB_CASES ?? 25)];
  let seed = Number(process.env.AWB_SEED ?? 1);
  const random = (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  const clone = cloneWith("true");
  const original = (slot) => [`line ${slot}`];
  const files = Array.from({ length: FILES }, (_, index) => ({
    name: `f${index}`,
    end: random(3) === 0 ? "\r\n" : "\n",
    slots: Array.from({ length: SLOTS }, (_, slot) => ({
      owner: ["session", "user", "other"][random(3)],
      lines: original(slot),
    })),
  }));
  /** The file with the changes of these owners. Lines that nobody changes stand between the others. */
  const textOf = ({ slots }, owners, end = "\n") =>
    slots
      .flatMap(({ owner, lines }, slot) => [...(owners.includes(owner) ? lines : original(slot)), `between ${slot}`])
      .map((line) => line + end)
      .join("");
  const merged = new Map(files.map((file) => [file, structuredClone(file.slots)]));

  for (let round = 0; round < ROUNDS; round++) {
    const expected = {};
    for (const file of files) {
      for (const [slot, part] of file.slots.entries()) {
        const fresh = `${part.owner} ${round} ${slot}`;
        const edits = [[], [fresh], [...part.lines, fresh], part.lines.slice(1), original(slot)];
        part.lines = edits[random(8)] ?? part.lines;
      }
      const slots = file.slots.map((part, slot) => (part.owner === "session" ? merged.get(file)[slot] : part));
      const [now, wanted] = [{ slots }, file].map((each) => textOf(each, ["session", "user"], file.end));
      clone.write(file.name, now);
      if (wanted !== now) expected[file.name] = wanted;
      merged.set(file, structuredClone(file.slots));
    }
    const work = files.map((file) => changed(file.name, textOf(file, ["other"]), textOf(file, ["other", "session"])));
    const made = await clone.plan(work);
    expect(made.reasons).toEqual({});
    expect(made.wanted).toEqual(expected);
    made.apply();
  }
});
