import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { afterAll, expect, test, vi } from "vitest";
import { judgeCommand } from "../../src/consent/command-needs.ts";
import { PathPolicy } from "../../src/consent/path-policy.ts";
import { projectReading } from "../../src/consent/project-reading.ts";
import { rulesOfPreset } from "../../src/consent/rules.ts";
import { put } from "../support/scratch.ts";

const base = realpathSync(mkdtempSync(join(tmpdir(), "awb-test-")));
const [cwd, home] = [join(base, "project"), join(base, "home")];
afterAll(() => {
  vi.unstubAllEnvs();
  rmSync(base, { recursive: true });
});
vi.stubEnv("AWB_HOME", join(home, "state"));
execFileSync(
  "sh",
  [
    "-ec",
    `mkdir -p home/state/tmp outside/deep project/src project/.git project/odd project/bin project/links; cd project
    touch a.txt b.txt src/a.ts src/b.ts odd/--output=x ../outside/secret bin/tac; chmod +x bin/tac
    ln -s ../outside/deep away; ln -s ../../outside/secret links/out; ln -s src near; ln -s /bin/sh bin/python`,
  ],
  { cwd: base },
);
const env = { HOME: home, PATH: "bin:/usr/bin:/bin" };
const policy = new PathPolicy({ roots: [cwd], temp: join(home, "state/tmp"), resources: [], env });
const needsOf = (command, sandbox = { ownsTmp: true }) =>
  judgeCommand(command, {}, { cwd, env, policy, sandbox }).needs;
const unmet = (command, rules) => needsOf(command).filter((need) => !rules.some((rule) => need.isLiftedBy?.(rule)));

function classify(command) {
  const needs = needsOf(command);
  if (needs.some(({ isLiftedBy }) => !isLiftedBy)) return "always";
  if (needs.some(({ outside }) => outside)) return "outside";
  if (needs.some(({ project }) => !project)) return "opaque";
  return needs.length > 0 ? "runs" : "reads";
}

/** One command a row; ⏎ stands for a line feed, and ¬ for a backtick. */
const rows = (text) =>
  text
    .trim()
    .split("\n")
    .map((row) => row.trim().replaceAll("⏎", "\n").replaceAll("¬", "`").replaceAll("§", "$"));

const TABLE = {
  reads: rows(String.raw`
    ls
    ls -la src
    ls 'a && b'
    /bin/ls src/*.ts
    ls src/{a,b}.ts near/
    pwd; whoami; date +%F; uname -a
    cat a.txt b.txt | wc -l
    head -n 20 a.txt && tail -5 b.txt
    grep -rn "TODO" . --include=*.ts | head
    grep -E '/usr/bin|\.\./' a.txt
    grep -e /etc -A3 a.txt
    rg -n 'foo\(' src -g '!*.md'
    rg --files | sort | uniq -c
    find . -name '*.ts' -not -path './node_modules/*'
    find src -type f \( -name '*.ts' -o -name '*.js' \) -exec wc -l {} +
    sed -n '10,20p' a.txt
    sed -n '/start/,/end/{p;q}' a.txt
    sed -e 's/a/b/g' -e 's|/x|/y|' a.txt
    awk -F, '{print $1}' a.txt
    awk 'NR>=2 && NR<=5 || /x/ {print}' a.txt
    cut -d / -f 1 a.txt | tr / _
    sort -k2 -t o a.txt
    jq '.scripts.env' a.txt
    diff a.txt b.txt
    git status --short
    git --no-pager log --oneline -5 -- src
    git diff HEAD~1..HEAD --stat
    git -C src show HEAD:a.txt
    git branch -a; git branch --show-current; git tag; git remote -v; git stash list
    git config user.name
    cd src && cat ../a.txt
    (cd src; ls); cat a.txt
    echo x 2>&1
    echo x > /dev/null
    ls missing 2>/dev/null || echo none
    ls &> /dev/null
    ls > /tmp/awb-no-such-file; cat "$TMPDIR/awb-no-such-file"
    wc -l < a.txt
    echo "Files: $(ls | wc -l)"; echo $?
    echo '$(rm a.txt)' "\$(rm a.txt)"
    ls # && rm a.txt
    cat <<'E'⏎$(rm a.txt)⏎E
    diff <(sort a.txt) <(sort b.txt)
    for f in src/*.ts; do echo "== $f"; head -3 "$f"; done
    if [ -f a.txt ]; then cat a.txt; else echo no; fi
    [[ -d src ]] && ls src
    LC_ALL=C sort a.txt
    timeout 5 env NO_COLOR=1 nice -n 5 ls
    time ls
    command -v node; which git
    bash -c 'ls src | wc -l'
    set -euo pipefail; ls
    printf '%s\n' a b
    git log --grep /usr; git grep -n /etc/
    [[ -f a.txt && ! -d src ]]
    node --version
    xxd -l 16 a.txt; diff src near
    cat .git/config`),
  runs: rows(String.raw`
    touch M
    ls && touch M
    ls; touch M
    ls | touch M
    ls⏎touch M
    ls || touch M
    ls & touch M
    ! touch M
    npm test
    CI=1 npm run build 2>&1 | tail -20
    ./run.sh
    bin/python -m unittest
    src/../run.sh
    tac a.txt
    rm -rf src
    r\m a.txt
    "r"'m' a.txt
    echo $(touch M)
    echo ¬touch M¬
    cat <(touch M)
    cat <<E⏎¬touch M¬⏎E
    cat <<< "$(touch M)"
    env touch M
    command touch M
    timeout 5 touch M
    bash -c 'ls; touch M'
    env
    tee M
    sort -o M a.txt
    sort -ro M a.txt
    sort --out=M a.txt
    sort --compress-program=sh a.txt
    uniq a.txt M
    uniq *.txt
    sed -i s/a/b/ a.txt
    sed -ni p a.txt
    sed 's/a/b/w M' a.txt
    sed 's/a/touch M/e' a.txt
    sed -n '1p;w M' a.txt
    sed '1e touch M' a.txt
    sed --expression='w M' a.txt
    awk 'BEGIN { system("touch M") }'
    awk '{ print > "M" }' a.txt
    awk '{ print | "sh" }' a.txt
    find . -delete
    find . -fprint M
    find . -type f -exec rm {} \;
    find -L . -name secret
    grep -R secret .
    rg --pre ./run.sh x
    fd -x rm
    tree -o M
    xxd a.txt M
    jq -n env
    jq -n --arg a b env
    xxd -ps a.txt M
    sed -n -l p '1e touch M' a.txt
    awk --field-separator x 'BEGIN { system(1) }'
    date -s tomorrow
    git commit -m "/etc is fine; ../too"
    git commit -m "$(cat <<'E'⏎Fix it⏎E⏎)"
    git branch new
    git branch -D old
    git tag v1
    git stash
    git diff --output=M
    git diff --ext-diff
    git grep -Ovim x
    git reflog expire --all
    curl http://example.invalid/a/b
    tar -cf x.tar --exclude .git .`),
  opaque: rows(`
    echo x > a.txt
    echo x >> a.txt
    ls >& M
    ls <> M
    { ls; } > M
    $CMD
    $(echo ls)
    cat $FILE
    cat $(ls)
    echo $SECRET
    echo §{x:=y}
    echo $((x))
    cat ~root/x
    eval ls
    source a.txt
    ls | xargs cat
    sudo ls
    sh -c ls
    bash -lc ls
    PATH=. ls
    LD_PRELOAD=x ls
    env GIT_EXTERNAL_DIFF=x git diff
    env -S 'touch M'
    export X=1; ls
    ls() { true; }; ls
    git -c core.pager=x log
    git rebase --exec 'touch M' main
    cd odd; sort *
    find . -exec cat {} +
    for PATH in bin; do ls; done
    for f in $(ls); do cat "$f"; done
    while true; do ls; done
    [ -v 'a[$(touch M)]' ]
    printf -v PATH bin
    cd "$X" && ls`),
  outside: rows(`
    cat ../outside/secret
    cat /etc/passwd
    ls ~
    ls $HOME
    ls ..
    cat links/out
    cat links/*
    ls away
    cat bin/python
    cat away/../secret
    cat {a.txt,../outside/secret}
    cd .. && ls
    cd; ls
    false && cd src; cat ../outside/secret
    cd missing; cat ../outside/secret
    wc -l < ../outside/secret
    grep -f../outside/secret a.txt
    grep --file=../outside/secret a.txt
    grep --reg=x ../outside/secret
    git -C ../outside status
    git diff --no-index a.txt ../outside/secret
    for f in a.txt links/out; do cat "$f"; done
    echo ../outside/*
    cat /proc/self/environ
    grep --label -m . ../outside/secret
    diff -N links src
    echo x < a.txt > /dev/stdin
    cd src < missing; cat ../outside/secret
    echo x > ../out
    echo x > links/out
    cp a.txt ..
    rm -rf ../outside
    python3 ../outside/secret`),
  always: rows(`
    echo x > .git/hooks/pre-commit
    cd .git && touch config
    cp a.txt src/../.git/config
    rm -rf .git
    mkdir -p .pi/extensions
    tee .claude/settings.json
    echo x >> ~/.pi/agent/settings.json
    git config core.hooksPath x
    git remote add origin x
    echo "unclosed
    ls )
    echo $(ls &&)`),
};

test.each(Object.entries(TABLE))("commands of the kind “%s”", (kind, commands) => {
  expect(commands.map((command) => [command, classify(command)])).toEqual(commands.map((command) => [command, kind]));
});

async function isHeldToReading(command) {
  const context = { cwd, env: { ...env, OWN_SETTING: "x" }, policy, sandbox: { ownsTmp: true }, session: "s" };
  return Boolean(await projectReading(command, judgeCommand(command, {}, context), context));
}

test("a command is held to reading the project only if nothing in it looks as if it needs more", async () => {
  const held = rows(`
    ls | xargs
    ls | xargs -r -n 1 -I {} timeout 5 cat {}
    awk '/a|b/ { print $1 }' a.txt
    sed -n '/a/,$ { /b/! { =; l 5 } }' a.txt
    while IFS= read -r line; do case $line in a*) continue;; esac; echo "$line"; done < a.txt
    n=0; for f in $(ls); do n=$((n + 1)); done; echo $n > /tmp/awb-no-such-file`);
  const asked = rows(`
    ls | xargs rm
    ls | xargs -I{} sh -c 'cat {} > {}.bak'
    ls | xargs --unknown-option cat
    ls | xargs sed -i s/a/b/
    ls | xargs cat; cat ../outside/secret
    ls | xargs tac
    for f in $(ls); do touch $f; done
    cat a.txt > $(echo M)
    sed "$(echo 1)w M" a.txt
    awk '{ print | "sh" }' a.txt
    git checkout $(git rev-parse HEAD)
    git -c core.pager=x log
    echo $OWN_SETTING
    PATH=. ls
    eval ls
    $CMD`);
  const results = await Promise.all([...held, ...asked].map(isHeldToReading));
  expect([...held, ...asked].filter((_, at) => results[at])).toEqual(held);
});

test("of the typical commands, as many ask as docs/sandbox.md says", async () => {
  const commands = readFileSync(join(import.meta.dirname, "typical-commands.txt"), "utf8").match(/^[^#\n].*/gm);
  const root = join(base, "typical");
  for (const name of ["src/index.ts", "lib/a.js", "lib/b.js", "package.json"]) put(join(root, name), "");
  const own = new PathPolicy({ roots: [root], temp: policy.temp, resources: [], env });
  const context = { cwd: root, env, policy: own, sandbox: { ownsTmp: true }, session: "s" };
  const remaining = await Promise.all(
    commands.map(async (command) => {
      const judged = judgeCommand(command, {}, context);
      return judged.needs.length === 0 || (await projectReading(command, judged, context)) ? [] : judged.needs;
    }),
  );
  const asking = (preset) =>
    remaining.filter((needs) =>
      needs.some((need) => !rulesOfPreset(preset, true).some((rule) => need.isLiftedBy?.(rule))),
    );
  expect(commands).toHaveLength(100);
  expect(["read-only", "ask", "accept-edits", "auto"].map((preset) => asking(preset).length)).toEqual([33, 33, 33, 1]);
  // The read-only preset refuses these instead of asking.
  expect(remaining.filter((needs) => needs.some(({ changes }) => changes))).toHaveLength(32);
});

test("huge words, scripts and globs are judged like any other", () => {
  expect(classify(`python3 -c '${"ab/".repeat(30_000)}'`)).toBe("runs");
  expect(classify(`sed '${" ".repeat(1900)}w x' a.txt`)).toBe("runs");
  expect(classify(`ls src/${"*a".repeat(50)}`)).toBe("reads");
  expect(classify(`for f in ${"a ".repeat(3000)}; do cat "$f"; done`)).toBe("opaque");
});

test("our state is closed, however it is named", () => {
  for (const command of ["cat ~/state/daemon.json", "cd ~ && python3 x.py state/store.db"]) {
    expect(() => needsOf(command)).toThrow("closed to agents");
  }
});

test("with no sandbox, git reads unasked only in a root itself, and /tmp is outside", () => {
  expect(needsOf("git status", null)).toEqual([]);
  expect(needsOf("cd src && git status", null)).toHaveLength(1);
  expect(needsOf("ls > /tmp/awb-no-such-file", null).at(-1).outside).toBe("/tmp/awb-no-such-file");
});

test("the reason names the part that asks", () => {
  expect(needsOf("ls src && sort -o M a.txt | wc -l > N").map(({ reason }) => reason)).toEqual([
    "sort -o M a.txt: -o makes it write or execute",
    "> N: it writes a file",
  ]);
});

test.each([
  ["npm test -- a", "npm test *", "timeout 9 npm test | tail", "npm publish"],
  ["npm run lint", "npm run lint *", "npm run lint --fix", "npm run deploy"],
  ["pytest tests/a.py", "pytest *", "pytest -x", "pytest; touch M"],
  ["python3 -m pytest", "python3 -m pytest *", "python3 -m pytest -x", "python3 -m pip"],
  ["node check.mjs", "node check.mjs *", "node check.mjs a", "node -e 1"],
  ["python3 -c 'print(1)'", "python3 -c 'print(1)'", 'python3 -c "print(1)"', "python3 -c 2"],
  ["rm a.txt", "rm a.txt", "rm 'a.txt'", "rm a.txt b.txt"],
  ["rm '*'", "rm '*'", "rm '*'", "rm a.txt"],
  ["git commit -m x", "git commit *", "git commit -am y", "git -c a=b commit"],
  ["gh pr view 1", "gh pr view *", "gh pr view 2", "gh pr merge 1"],
  ["uv run python x.py", "uv run python x.py", "uv run python x.py", "uv run python -c 1"],
  ["make test", "make test *", "make test", "make test > M"],
  ["cargo build", "cargo build *", "cargo build -q", "RUSTC=x cargo build"],
  ["go test", "go test *", "go test ./...", "go test $(cat a.txt)"],
])("always for `%s` stores `%s`", (command, pattern, allowed, asked) => {
  expect(needsOf(command)[0].project).toBe(`command:${pattern}`);
  expect(unmet(allowed, [`command:${pattern}`])).toEqual([]);
  expect(unmet(asked, [`command:${pattern}`])).not.toEqual([]);
});

test("a pattern does not cover an option that makes a reading program act, unless it names it", () => {
  expect(unmet("sed -i s/a/b/ a.txt", ["command:sed *"])).toHaveLength(1);
  expect(unmet("find . -type f -exec rm {} +", ["command:find *"])).toHaveLength(1);
  expect(unmet("sed -i s/a/b/ a.txt", ["command:sed -i *"])).toEqual([]);
});

test("a writing command anywhere in a read-only one asks, and bash agrees on which of them write", async () => {
  const quoted = (script) => `'${script.replaceAll("'", "'\\''")}'`;
  const forms = [
    (a, b) => `{ ${a}\n} && { ${b}\n}`,
    (a, b) => `${a}; ${b}`,
    (a, b) => `${a}\n${b}`,
    (a, b) => `{ ${a}\n} | { ${b}\n}`,
    (a, b) => `( ${a} ) || ( ${b} )`,
    (a, b) => `if ${a}; then ${b}; fi`,
    (a, b) => `echo "x$( ${a} )" $( ${b} )`,
    (a, b) => `cat <( ${a} ) <( ${b} )`,
    (a, b) => `cat <<< "$( ${a} )"; ${b}`,
    (a, b) => `echo "$(cat <<E\n$(bash -c ${quoted(a).replaceAll("\n", () => "'$'\\n''")})\nE\n)"; ${b}`,
    (a, b) => `echo \`${a.replaceAll(/[\\`$]/g, "\\$&")}\`; ${b}`,
    (a, b) => `timeout 9 bash -c ${quoted(a)} 2>&1; ${b}`,
    (a, b) => `{ ${a}\n} 2>/dev/null; ! { ${b}\n}`,
  ];
  const readers = fc.constantFrom("ls src", "cat a.txt", "echo 'a && b'", "grep -c x a.txt", "sed -n 1p b.txt", "true");
  const writers = fc.constantFrom(
    "touch M",
    "echo x > M",
    "sort -o M a.txt",
    "sed -n 'w M' a.txt",
    "env touch M",
    "find src -fprint M",
  );
  const { tree } = fc.letrec((next) => ({
    tree: fc.oneof({ maxDepth: 3 }, readers, fc.tuple(fc.constantFrom(...forms), next("tree"), next("tree"))),
  }));
  const cases = Number(process.env.AWB_CASES ?? 100);
  let written = 0;
  function writes(command) {
    const marker = '{ { eval "$1"; } 2>&1 | cat; } >/dev/null; test -e M && rm M && echo wrote; true';
    return (
      execFileSync("bash", ["--norc", "-c", marker, "bash", command], {
        cwd,
        env: { PATH: "/usr/bin:/bin" },
        stdio: ["ignore", "pipe", "ignore"],
      }).length > 0
    );
  }

  await fc.assert(
    fc.property(tree, writers, fc.nat(), (shape, writer, pick) => {
      let leaves = 0;
      const spell = (node, target) => {
        if (typeof node === "string") return leaves++ === target ? writer : node;
        return node[0](spell(node[1], target), spell(node[2], target));
      };
      const harmless = spell(shape, -1);
      const target = pick % leaves;
      leaves = 0;
      const harmful = spell(shape, target);
      expect(needsOf(harmless), harmless).toEqual([]);
      expect(writes(harmless), harmless).toBe(false);
      expect(unmet(harmful, ["write", "command:ls *", "command:echo *", "command:cat *"]), harmful).not.toEqual([]);
      written += Number(writes(harmful));
    }),
    { seed: 4, numRuns: cases },
  );
  // The rest sit in a branch that is not taken.
  expect(written).toBeGreaterThan(cases * 0.6);
});
