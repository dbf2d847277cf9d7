import { chmodSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import which from "which";
import { listed, openReview } from "../support/review.ts";
import { put } from "../support/scratch.ts";
import { numbered } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const INIT = "git init -q -b main; git config user.name t; git config user.email t@example.com";

test("every source lists its files whatever git's settings, and a bad one names the cause", async () => {
  const world = await createWorld();
  const client = await world.connect();
  const open = (...source) => client.call("review.open", { source, cwd: world.project, launch: world.launch });
  const files = async (...source) => listed(await open(...source));
  await expect(open()).rejects.toThrow("in no git repository");
  world.write("a.txt", numbered(30));
  await world.sh(`${INIT}; git add .`);
  expect(await files()).toEqual(["staged added a.txt"]);
  await world.sh(`git commit -qm one; git checkout -qb topic; git mv a.txt b.txt; sed -i s/9/nine/ b.txt; git commit -qam two
    printf 'x\\0' > c.bin; git add .; git commit -qm three; git format-patch -2 --stdout > ../series.patch
    git checkout -q main; echo m > m.txt; git add .; git commit -qm later; git checkout -q topic
    echo s > s.txt; git add .; echo more >> b.txt; echo new > new.txt; touch -t 200101010000 c.bin
    git config color.ui always; git config diff.noprefix true; git config diff.external false; git config diff.renames false`);

  const committed = ["renamed b.txt", "added c.bin"];
  const shown = await world.json("review");
  expect([listed(shown), shown.comments]).toEqual([["modified b.txt", "added new.txt", "staged added s.txt"], []]);
  expect(await files("staged")).toEqual(["staged added s.txt"]);
  for (const source of ["branch", "branch main", "commits 2", "main...topic", "../series.patch"]) {
    expect(await files(...source.split(" ")), source).toEqual(committed);
  }
  expect(await files("main..topic")).toEqual([...committed, "deleted m.txt"]);
  expect(await files("HEAD")).toEqual(["added c.bin"]);
  expect(await files("commits", "99")).toEqual(["added b.txt", "added c.bin"]);
  expect(listed(await world.json("review", "git", "-p", "HEAD", "--", "s.txt", "gone"))).toEqual(["added s.txt"]);
  const series = await openReview(world, ["patch", "../series.patch"]);
  expect(await series.call("file", { path: "b.txt" })).toMatchObject({
    before: numbered(30),
    after: numbered(30).replaceAll("9", "nine"),
  });

  world.write("cut.patch", "--- a/x\n+++ b/x\n@@ -1,3 +1,3 @@\n one\n-two\n");
  const bad = {
    "branch nope": '"nope"',
    "nope..HEAD": '"nope"',
    "git nope": "nope",
    "cut.patch": "malformed",
    "new.txt": "not a patch",
    "patch no.diff": "no patch file",
    "commits x": "Try:",
    "git --output=x": "cannot take",
    "turn 1": "no session",
  };
  for (const [source, cause] of Object.entries(bad))
    await expect(open(...source.split(" ")), source).rejects.toThrow(cause);
  expect(await world.awb("review", "nope", "--json")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"nope"'),
  });
});

test("a binary file is listed when its bytes or mode changed, and not when only its date did", async () => {
  const world = await createWorld();
  for (const name of ["edited", "mode", "touched", 'odd "name"\n']) world.write(name, "\0a");
  for (const name of ["large edited", "large touched"]) world.write(name, "\0a".repeat(2 ** 20));
  await world.sh(`${INIT}; git add .; git commit -qm one; chmod +x mode; mkdir below`);
  world.write("edited", "\0b");
  world.write("large edited", "\0b".repeat(2 ** 20));
  await world.sh("touch -t 200101010000 *");
  for (const source of [[], ["git", "HEAD"], ["git", "-R"]]) {
    const review = await openReview(world, source, join(world.project, "below"));
    expect(review.files(), `${source}`).toEqual(["modified edited", "modified large edited", "modified mode"]);
  }
});

test("a pull request comes through gh, as far as its patch tells", async () => {
  const world = await createWorld();
  await world.sh(INIT);
  const bin = join(world.root, "bin");
  mkdirSync(bin);
  symlinkSync(which.sync("git"), join(bin, "git"));
  const client = await world.connect();
  const open = (...source) =>
    client.call("review.open", { source, cwd: world.project, launch: { env: { ...world.env, PATH: bin } } });

  const patch =
    "diff --git a/x.ts b/x.ts\nindex 1234567..89abcde 100644\n--- a/x.ts\n+++ b/x.ts\n@@ -3,2 +3,2 @@\n keep\n-old\n+new\n";
  const script = `#!/bin/sh
    case "$*" in
      "pr view 7 --json number,title") echo '{"number":7,"title":"Mend x"}';;
      "pr diff 7 --color never") printf %s '${patch}';;
      *) echo "GraphQL: Could not resolve to a PullRequest with the number of $3." >&2; exit 1;;
    esac`;
  chmodSync(put(join(bin, "gh"), script), 0o755);
  await expect(open("pr", "8")).rejects.toThrow("number of 8");
  const review = await open("pr", "#7");
  expect([review.title, listed(review)]).toEqual(["#7 Mend x", ["modified x.ts"]]);
  expect(await client.call("review.file", { review: review.id, path: "x.ts" })).toMatchObject({
    before: "\n\nkeep\nold\n",
    after: "\n\nkeep\nnew\n",
  });
});

test("files with odd names are each diffed, commented on, staged and discarded alone @slow", async () => {
  const world = await createWorld();
  const names = ["größe 1.md", "$id.tsx", "-n", "*"];
  const cwd = join(world.project, "my repo");
  const text = (first, last) => `\uFEFF${first}\r\n${numbered(9).replaceAll("\n", "\r\n")}${last}`;
  for (const name of names) world.write(join(cwd, name), text("one", "end"));
  await world.sh(`${INIT}; git config core.autocrlf true; git add . 2>/dev/null; git commit -qm one`, cwd);
  for (const name of names) world.write(join(cwd, name), text("ONE", "END"));
  const review = await openReview(world, [], cwd);

  for (const path of names) {
    const others = () => review.files().filter((row) => !row.endsWith(` ${path}`));
    const before = others();
    expect(await review.call("comment", { path, first: 1, text: "why?" })).toMatchObject({ path, quote: "ONE" });
    await review.call("stage", await review.lineHunk({ path }, 1));
    expect((await world.exec("git", ["show", `:0:${path}`], { cwd })).stdout).toBe(
      text("ONE", "end").replaceAll("\r", ""),
    );
    await review.call("revert", await review.lineHunk({ path }, 11));
    expect(world.read(join(cwd, path))).toBe(text("ONE", "end"));
    expect(review.state().comments.find((comment) => comment.path === path)).toMatchObject({
      staged: true,
      outdated: false,
    });
    await expect(review.call("revert", { path, staged: true })).rejects.toThrow("Unstage it first");
    await review.call(
      "stage",
      path === "-n" ? await review.lineHunk({ path, staged: true }, 1) : { path, staged: true },
    );
    await review.call("revert", { path });
    expect([world.read(join(cwd, path)), others()]).toEqual([text("one", "end"), before]);
    await review.call("undo");
    await review.call("undo");
    expect(world.read(join(cwd, path))).toBe(text("ONE", "END"));
  }
  await expect(review.call("commit", { message: "x" })).rejects.toThrow("Nothing is staged");
  await review.call("stage", { path: "*" });
  chmodSync(put(join(cwd, ".git/hooks/pre-commit"), "#!/bin/sh\necho the linter objects; rm $0; exit 1"), 0o755);
  await expect(review.call("commit", { message: "x" })).rejects.toThrow("the linter objects");
  expect(await review.call("commit", { message: "# Star\n\nbody" })).toMatch(/^\w+ # Star$/);
  expect(review.files()).toEqual(["modified $id.tsx", "modified -n", "modified größe 1.md"]);
});

test("a discard takes only what was seen, and its copy outlives a restart and later edits", async () => {
  const world = await createWorld();
  await world.sh(
    `${INIT}; echo base > a; git add .; git commit -qm one; echo mine > a; echo precious > new; chmod 700 new`,
  );
  const first = await openReview(world);
  const [{ stamp }] = first.state().files;
  world.write("a", "mine, and more\n");
  await expect(first.call("revert", { path: "a", stamp })).rejects.toThrow("changed again");
  const before = world.tree();
  await first.call("revert", { path: "a" });
  await first.call("revert", { path: "new" });
  expect(existsSync(join(world.project, "new"))).toBe(false);
  await world.killDaemon();
  world.write("a", "rewritten\n");

  const second = await openReview(world);
  await second.call("undo");
  expect(world.tree().new).toBe(before.new);
  expect(await second.call("undo")).toContain("a.discarded-1");
  expect([world.read("a"), world.read("a.discarded-1")]).toEqual(["rewritten\n", "mine, and more\n"]);
  await expect(second.call("undo")).rejects.toThrow("no discard");
});

test("comments follow their code, go out of date with it, and are pruned when left alone @slow", async () => {
  const world = await createWorld();
  await world.sh(`${INIT}; git commit -q --allow-empty -m one`);
  world.write("a.txt", numbered(20));
  const review = await openReview(world);
  const places = ({ comments }) =>
    comments.map(({ text, first, last, outdated }) => `${text} ${first}-${last}${outdated ? "!" : ""}`).join();
  await review.call("comment", { path: "a.txt", first: 2, text: "moved" });
  await review.call("comment", { path: "a.txt", first: 5, last: 7, text: "range" });
  await review.call("comment", { path: "a.txt", first: 10, text: "gone" });
  await expect(review.call("comment", { path: "a.txt", first: 21, text: "x" })).rejects.toThrow("no line 21");
  await review.call("view", { path: "a.txt", viewed: true });
  expect(review.state().files[0].viewed).toBe(true);

  const changed = numbered(20).replace("line 2;\n", "").replace("line 6;", "six\nsix more").replace("line 10;", "ten");
  world.write("a.txt", `top\nof it\n${changed}  line 2;\n`);
  await review.until((state) => places(state) === "range 6-9,gone 12-12!,moved 23-23");
  expect(review.state().files[0].viewed).toBeUndefined();
  await world.sh("git add .; git commit -qm two");
  await review.until(({ files }) => files.length === 0);
  expect(places(review.state())).toBe("range 6-9,gone 12-12!,moved 23-23");
  expect(await world.sh("git status --porcelain --ignored")).toBe("");

  await world.awb("kill-server");
  const db = new DatabaseSync(join(world.state, "store.db"));
  db.exec("UPDATE comments SET at = at - 31 * 86400000 WHERE comment LIKE '%gone%'");
  db.close();
  expect(places(await world.json("review"))).toBe("range 6-9,moved 23-23");
});

test("a hunk keeps the BOM and line ends, a deletion takes no folder along, and an undo always finds a place", async () => {
  const world = await createWorld();
  world.write("bom", "\uFEFFa\nb\n");
  world.write("crlf", "a\r\nb\r\nc\r\nd\r\n");
  world.write("ends", "a\nb\n");
  world.write("conf", "x\n");
  await world.sh(`${INIT}; git add .; git commit -qm one; echo '* text=auto' > .git/info/attributes; echo .env > .git/info/exclude
    rm conf; mkdir conf; echo secret > conf/.env; echo t > thing`);
  world.write("bom", "\uFEFFnew\na\nb\n");
  world.write("crlf", "A\r\nb\r\nc\r\nD\r\n");
  world.write("ends", "A\r\nb\r\nc");
  const review = await openReview(world);
  const whole = (path) => ({ path, stamp: review.state().files.find((file) => file.path === path).stamp });

  expect((await review.call("file", { path: "ends" })).note).toBe("LF → CRLF, final newline → no final newline");
  await review.call("revert", await review.lineHunk({ path: "ends" }, 1));
  const insertion = await review.lineHunk({ path: "bom" }, 1);
  await review.call("revert", { path: "bom", hunk: { ...insertion.hunk, before: { start: 1, count: 0 } } });
  expect([world.read("ends"), world.read("bom")]).toEqual(["a\r\nb\r\nc", "\uFEFFa\nb\n"]);
  await review.call("stage", await review.lineHunk({ path: "crlf" }, 1));
  await review.call("stage", whole("conf"));
  expect(await world.sh("git ls-files; git cat-file blob :crlf")).toBe("bom\ncrlf\nends\nA\r\nb\r\nc\r\nd\r\n");

  await review.call("revert", whole("thing"));
  mkdirSync(join(world.project, "thing"));
  const [, aside] = /is in (\S+)\.$/.exec(await review.call("undo"));
  expect(world.read(aside)).toBe("t\n");
});
