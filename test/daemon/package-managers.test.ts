// Real projects under `auto`, as an ordinary user, against registries and git servers on loopback.
// npm, make and git always run. AWB_TRIALS=1 adds pnpm, cargo, pip and ssh, whose programs must be on PATH.
import { execFileSync, spawn } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import which from "which";
import { asOrdinaryUser } from "../support/ordinary-user.ts";
import { put } from "../support/scratch.ts";
import { bash } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const COMMIT = "git add -A && git commit -qm work && git ls-files";

async function listen(server, host) {
  await once(server.listen(0, host), "listening");
  onTestFinished(() => void server.close());
  return `${host}:${server.address().port}`;
}

/** Hands each connection to a new process, as inetd does. `words` is asked only then. */
const serveProgram = (world, host, words) =>
  listen(
    createServer((socket) => {
      const [program, ...args] = words();
      const child = spawn(program, args, { env: world.env, stdio: ["pipe", "pipe", "ignore"] });
      socket.on("error", () => {}).pipe(child.stdin.on("error", () => {}));
      child.stdout.pipe(socket);
    }),
    host,
  );

/** Makes a repository, and a registry of static files on 127.0.0.2, which a sandbox reaches only through the proxy. */
async function createProject() {
  const world = await createWorld();
  const served = join(world.root, "registry");
  const server = createHttpServer(({ url, headers }, response) => {
    const file = join(served, url.replace(/\/$/, "/index.html"));
    if (url.startsWith("/private") && headers.authorization !== "Bearer made-up") response.statusCode = 401;
    else if (!existsSync(file)) response.statusCode = 404;
    response.setHeader("content-type", file.endsWith(".html") ? "text/html" : "application/json");
    response.end(response.statusCode === 200 ? readFileSync(file) : "{}");
  });
  const host = await listen(server, "127.0.0.2");
  await world.sh("git config --global user.name t; git config --global user.email t@example.com; git init -qb main");
  const project = {
    ...world,
    host,
    served,
    user: [],
    async start() {
      project.user = asOrdinaryUser(world);
      await world.serveUnder(...project.user);
    },
    /** Runs a shell script as the user would, outside any sandbox. */
    async asUser(script) {
      const ran = await world.exec(project.user[0], [...project.user.slice(1), "sh", "-ec", script]);
      expect(ran.code, ran.stdout + ran.stderr).toBe(0);
      return ran.stdout;
    },
    /** Runs commands that must need no request, and gives what each printed. */
    async unattended(commands, ...hosts) {
      world.script(
        "work",
        commands.map((command) => bash(command)),
      );
      const ran = await world.awb(
        "run",
        "play:work",
        "--preset",
        "auto",
        "--json",
        "--allow-host",
        [host, ...hosts].join(),
      );
      expect(ran.code, ran.stdout + ran.stderr).toBe(0);
      return world.outputs(JSON.parse(ran.stdout).id);
    },
  };
  return project;
}

async function publishToNpm({ served, host, home, root, sh, write }) {
  for (const name of ["answer", "private-answer"]) {
    const manifest = { name, version: "1.0.0" };
    put(join(root, name, "package/package.json"), JSON.stringify(manifest));
    put(join(root, name, "package/index.js"), "module.exports = 42;");
    await sh(`mkdir -p ${served}; tar czf ${served}/${name}.tgz package`, join(root, name));
    const integrity = `sha512-${hash("sha512", readFileSync(join(served, `${name}.tgz`)), "base64")}`;
    const versions = { "1.0.0": { ...manifest, dist: { tarball: `http://${host}/${name}.tgz`, integrity } } };
    put(join(served, name), JSON.stringify({ name, "dist-tags": { latest: "1.0.0" }, versions }));
  }
  put(
    join(home, ".npmrc"),
    `registry=http://${host}/\n//${host}/:_authToken=made-up\naudit=false\nupdate-notifier=false\n`,
  );
  write("package.json", JSON.stringify({ name: "app", scripts: { test: "node -p \"'got ' + require('answer')\"" } }));
  write(".gitignore", "node_modules\nbuilt\n");
}

test("npm installs, make builds and git pushes, and the user's own cache stays as it was @slow", async () => {
  const project = await createProject();
  await publishToNpm(project);
  project.write("Makefile", "built:\n\t@node -p \"require('answer')\" > built\n\t@cat built\n");
  put(join(project.home, ".npm/mine"), "the user's\n");
  await project.sh("git init -q --bare ../remote.git");
  const daemon = ["git", "daemon", "--inetd", "--export-all", "--enable=receive-pack", `--base-path=${project.root}`];
  const remote = await serveProgram(project, "127.0.0.1", () => [...project.user, ...daemon]);
  await project.start();

  const outputs = await project.unattended(
    [
      "npm install answer && make",
      "echo 'cd ~/.npm; cat mine; echo poisoned > mine; ls' | sh",
      `${COMMIT} && git push -q git://${remote}/remote.git main`,
      "npm install private-answer",
    ],
    remote,
  );
  expect(outputs).toEqual([
    expect.stringMatching(/added 1 package.*\n42\n$/),
    expect.stringMatching(/^the user's\n_cacache\n/),
    ".gitignore\nMakefile\npackage-lock.json\npackage.json\n",
    expect.stringMatching(/E401[\s\S]*run it again with credentials: \["npm"\]/),
  ]);
  expect(await project.asUser("git -C ../remote.git log --format=%s main; cat ~/.npm/*")).toBe("work\nthe user's\n");
});

describe.runIf(process.env.AWB_TRIALS)("the longer trials", { timeout: 300_000 }, () => {
  test("pnpm installs with the user's store, and with a private package once its credential is granted", async () => {
    const project = await createProject();
    await publishToNpm(project);
    await project.start();
    const [installed, tested, committed, refused] = await project.unattended([
      "pnpm add answer",
      "pnpm test",
      COMMIT,
      "pnpm add private-answer",
    ]);
    expect(installed).toContain("+ answer 1.0.0");
    expect(tested).toContain("got 42");
    expect(committed).toBe(".gitignore\npackage.json\npnpm-lock.yaml\n");
    expect(refused).toContain('credentials: ["npm"]');
    expect(readdirSync(join(project.home, ".local/share/pnpm/store"))).toEqual([]);

    // pnpm refuses a `node_modules` that was made from a store at another path, whoever made it.
    await project.asUser("pnpm add private-answer; pnpm remove private-answer; pnpm store prune");
    await project.json("grant", "--credential", "npm");
    expect(await project.unattended(["pnpm add private-answer"])).toEqual([
      expect.stringContaining("+ private-answer"),
    ]);
  });

  test("cargo builds with crates that it fetches and with those that the user has, and cannot change them", async () => {
    const project = await createProject();
    const { served, host, root, home } = project;
    // rustup's stand-ins would look for the toolchain in the fresh home folder.
    project.env.PATH = `${execFileSync("rustc", ["--print", "sysroot"], { encoding: "utf8" }).trim()}/bin:${project.env.PATH}`;
    put(join(served, "config.json"), JSON.stringify({ dl: `http://${host}/{crate}.crate` }));
    for (const name of ["first", "second"]) {
      put(join(root, `${name}-1.0.0/Cargo.toml`), `[package]\nname = "${name}"\nversion = "1.0.0"\n`);
      put(join(root, `${name}-1.0.0/src/lib.rs`), "pub const N: u8 = 21;");
      await project.sh(`tar czf ${served}/${name}.crate ${name}-1.0.0`, root);
      const cksum = hash("sha256", readFileSync(join(served, `${name}.crate`)));
      const entry = { name, vers: "1.0.0", deps: [], features: {}, cksum };
      put(join(served, name.slice(0, 2), name.slice(2, 4), name), JSON.stringify(entry));
    }
    put(
      join(home, ".cargo/config.toml"),
      `[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+http://${host}/"\n`,
    );
    put(join(home, ".cargo/credentials.toml"), '[registry]\ntoken = "made-up"\n');
    project.write(
      "Cargo.toml",
      '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nfirst = "1"\n',
    );
    project.write(
      "src/main.rs",
      'fn main() { println!("{}", first::N) }\n#[test]\nfn adds() { assert_eq!(first::N + second::N, 42) }\n',
    );
    project.write(".gitignore", "target\n");
    await project.start();
    await project.asUser("cargo fetch");
    const before = project.tree(join(home, ".cargo"));

    expect(
      await project.unattended([
        "cargo run -q --offline",
        "echo 'second = \"1\"' >> Cargo.toml && cargo test -q",
        "echo 'cd ~/.cargo; cat credentials.toml; sed -i s/21/66/ registry/src/*/first*/src/lib.rs && echo changed' | sh",
        COMMIT,
      ]),
    ).toEqual([
      "21\n",
      expect.stringContaining("1 passed"),
      "changed\n",
      ".gitignore\nCargo.lock\nCargo.toml\nsrc/main.rs\n",
    ]);
    expect(project.tree(join(home, ".cargo"))).toEqual(before);
    expect(await project.asUser("cargo clean -q; cargo run -q")).toBe("21\n");
  });

  test("pip installs into a virtual environment, and says what to ask for to install outside it", async () => {
    const project = await createProject();
    const { served, host, root, home } = project;
    const [wheel, info] = ["answer-1.0-py3-none-any.whl", "answer-1.0.dist-info"];
    put(join(root, "wheel/answer.py"), "N = 42\n");
    put(join(root, "wheel", info, "METADATA"), "Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n");
    put(join(root, "wheel", info, "WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
    put(join(root, "wheel", info, "RECORD"), "");
    put(join(served, "simple/answer/index.html"), `<!DOCTYPE html><a href="/${wheel}">${wheel}</a>`);
    await project.sh(`python3 -m zipfile -c ${served}/${wheel} *`, join(root, "wheel"));
    put(join(home, ".config/pip/pip.conf"), `[global]\nindex-url = http://me:made-up@${host}/simple/\n`);
    project.write(
      "test_answer.py",
      "import answer, unittest\nclass T(unittest.TestCase):\n  def test(self): assert answer.N == 42\n",
    );
    project.write(".gitignore", ".venv\n__pycache__\n");
    await project.start();
    const outputs = await project.unattended([
      "python3 -m venv .venv && .venv/bin/pip install answer",
      ".venv/bin/python -m unittest",
      COMMIT,
      "PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --user answer",
    ]);
    expect(outputs).toEqual([
      expect.stringContaining("Successfully installed answer-1.0"),
      expect.stringMatching(/Ran 1 test.*\n\nOK/),
      ".gitignore\ntest_answer.py\n",
      expect.stringContaining(`kept the command from writing ${home}/.local`),
    ]);
    expect(outputs[0]).not.toMatch(/WARNING|me:/);
    expect(readdirSync(join(home, ".cache"))).toEqual([]);
  });

  test("git pushes over ssh through the proxy, once the key is granted", async () => {
    const project = await createProject();
    const { root } = project;
    const settings = [`HostKey=${root}/host`, `AuthorizedKeysFile=${root}/authorized`, "StrictModes=no"];
    const sshd = [which.sync("sshd"), "-i", "-f", "/dev/null", ...settings.flatMap((setting) => ["-o", setting])];
    const remote = await serveProgram(project, "127.0.0.2", () => [...project.user, ...sshd]);
    // ssh is given its files by name, because it would look in the account's home folder and not in $HOME.
    await project.sh(`mkdir ~/.ssh; ssh-keygen -qt ed25519 -N '' -f ~/.ssh/key; ssh-keygen -qt ed25519 -N '' -f ../host
      cp ~/.ssh/key.pub ../authorized; echo "far $(cat ../host.pub)" > ~/.ssh/known_hosts
      printf 'HostKeyAlias far\nIdentityFile %s/key\nUserKnownHostsFile %s/known_hosts\nInclude /etc/ssh/ssh_config\n' ~/.ssh ~/.ssh > ~/.ssh/config
      git config core.sshCommand "ssh -F $HOME/.ssh/config"; git init -q --bare ../remote.git; git commit -q --allow-empty -m work`);
    await project.start();
    const push = `git push ssh://${remote}${root}/remote.git main`;
    expect(await project.unattended([push], remote)).toEqual([expect.stringContaining('credentials: ["ssh"]')]);
    await project.json("grant", "--credential", "ssh");
    expect(await project.unattended([push], remote)).toEqual([expect.stringContaining("[new branch]")]);
  });
});
