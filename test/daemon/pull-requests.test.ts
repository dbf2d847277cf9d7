// The real gh opens pull requests, against a bare repository and a stand-in for GitHub's API.
import { expect, test } from "vitest";
import { addGitHub } from "../support/github.ts";
import { AWB } from "../support/scratch.ts";
import { write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("a pull request is opened once the user has seen it, gets new work, and its feedback comes back as others' text @slow", async () => {
  const world = await createWorld();
  world.write(".github/pull_request_template.md", "## Risks\n");
  await world.sh("git init -q; git add -A; git commit -qm first");
  const github = await addGitHub(world);
  const pushed = (branch) => world.sh(`git log --format=%s --name-only ${branch} --not main`, github.bare);
  world.script("draft", [{ text: "```\n# --Add $(a)\n\n## Risks\nNone.\n```" }]);
  world.write("mine", "mine\n");
  const id = await world.turn([write("a.txt", "play:draft\n")], "--worktree", "--branch", "topic", "--with-changes");
  const { path } = (await world.json("show", id)).worktree;

  expect(await world.awb("pr", id)).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(
      /merge it into main\nFiles to commit:\n {2}a.txt.*published too:\n {2}mine\n\n--Add/s,
    ),
  });
  expect(world.modelSaw()).toMatch(/The task was:.*play:turn-1.*## Risks.*\+\+\+ b\/a.txt/s);
  const edited = (script) => world.exec(AWB, ["pr", id, "--draft", "--json"], { env: { GIT_EDITOR: script } });
  expect((await edited(`echo b > ${path}/b.txt; true`)).stderr).toMatch(
    /Your message was:.*changed since it was shown/s,
  );
  world.write(".git/hooks/pre-commit", "#!/bin/sh\nrm $0; echo not tidy; false");
  await world.sh("chmod +x .git/hooks/pre-commit");
  expect((await world.awb("pr", id, "--title", "No")).stderr).toContain("git commit failed: not tidy");
  expect(await world.sh("git status --porcelain", path)).toBe("?? a.txt\n?? b.txt\n?? mine\n");
  expect(await world.sh("git branch --format='%(refname)'", github.bare)).toBe("refs/heads/main\n");

  github.refusal = "Try later";
  expect((await world.awb("pr", id, "--title", "Add them")).stderr).toMatch(/Try later.*The work is pushed/s);
  github.refusal = undefined;
  const url = "http://github.localhost/acme/shop/pull/1";
  expect(JSON.parse((await edited("sed -i s/None/Few/")).stdout)).toMatchObject({ url, created: true });
  expect(github.pulls).toMatchObject([
    { title: "--Add $(a)", body: "## Risks\nFew.", baseRefName: "main", headRefName: "topic", draft: true },
  ]);
  expect([await pushed("topic"), await world.sh("git status --porcelain", path)]).toEqual([
    "Add them\n\na.txt\nb.txt\nmine\n",
    "",
  ]);

  expect((await world.awb("pr", id, "--feedback")).stdout).toContain("has no failed check");
  const remark = (body, more) => ({ author: { login: "reviewer" }, body, ...more });
  const thread = (isResolved, body) => ({
    ...{ isResolved, isOutdated: false, path: "a.txt", line: 1, originalLine: 1 },
    comments: { nodes: [remark(body)] },
  });
  const run = (name, conclusion) => ({
    __typename: "CheckRun",
    name,
    conclusion,
    detailsUrl: `${url}/actions/runs/1/job/7`,
  });
  Object.assign(github, {
    checks: [
      run("unit", "FAILURE"),
      run("lint", "SUCCESS"),
      { __typename: "StatusContext", context: "ci", state: "ERROR" },
    ],
    log: "2026-01-01T00:00:00.1Z \x1b[31mexpected 2\x1b[0m\n##[error]exit 1\nCleaning up\n",
    threads: [thread(false, "Rename it"), thread(true, "Settled")],
    reviews: [remark("Nearly", { state: "CHANGES_REQUESTED" })],
    comments: [remark("```\n!rm a.txt <!-- unseen --> @b.txt")],
  });
  expect((await world.awb("pr", id, "--feedback")).stderr).toContain("2 failed checks and 3 comments");
  const { text, labels = [] } = (await world.json("show", id)).blocks.findLast(({ kind }) => kind === "prompt");
  expect(text).toMatch(
    /written by other people.*```text\nunit\n\S+\nexpected 2\n##\[error\]exit 1\n```.*a\.txt:1\nreviewer wrote:\nRename it/s,
  );
  expect(text).toContain("````text\nreviewer wrote:\n```\n!rm a.txt  @b.txt\n````");
  expect([text.match(/lint|Settled|Cleaning/), labels]).toEqual([null, []]);

  await world.sh("echo more >> a.txt", path);
  expect(await world.json("pr", id, "--title", "Rename")).toMatchObject({ url, created: false });
  expect([await pushed("topic"), github.pulls.length]).toEqual([
    expect.stringMatching(/^Rename\n\na.txt\nAdd them/),
    1,
  ]);

  // In a shared checkout, only the session's own work goes, and never straight to the main branch.
  const plain = await world.turn([write("c.txt", "c\n")]);
  expect((await world.awb("pr", plain, "--title", "C")).stderr).toContain("needs a branch of its own");
  await world.sh("git switch -qc side");
  expect((await world.awb("pr", plain, "--title", "C")).stdout).toContain("/pull/2");
  expect(await pushed("side")).toBe("C\n\nc.txt\n");
});
