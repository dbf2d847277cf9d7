import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { asOrdinaryUser } from "../support/ordinary-user.ts";
import { put } from "../support/scratch.ts";
import { bash } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const IDENTITY = "git config --global user.name t; git config --global user.email t@example.com";

const notices = async (world, id) =>
  (await world.json("show", id)).blocks.filter(({ kind }) => kind === "notice").map(({ text }) => text);

/** Starts a program that the test ends, and resolves once it has printed something. */
async function start(world, [program, ...args]) {
  const child = spawn(program, args, { env: world.env });
  onTestFinished(() => void child.kill());
  await once(child.stdout, "data");
}

test("for an ordinary user, git waits for no editor, ssh reads root's config, and a new cache is writable", async () => {
  const world = await createWorld();
  await world.sh(`${IDENTITY}; git config --global sequence.editor 'sleep 300;'; git init -qb main
    echo 1 > a; git add a; git commit -qm 1; git checkout -qb side; echo 2 > a; git commit -qam 2
    git checkout -q main; echo 3 > a; git commit -qam 3`);
  put(join(world.home, ".ssh/config"), "Include /etc/ssh/ssh_config\nHost far\n  Port 2222\n");
  world.config('{ "sandbox": { "writable": ["~/new/cache"] } }');
  Object.assign(world.env, { EDITOR: "sleep 300;", GIT_EDITOR: "sleep 300;", GIT_PAGER: "sleep 300" });
  await world.serveUnder(...asOrdinaryUser(world));
  world.script("work", [
    bash(
      "git rebase side >/dev/null 2>&1; echo 4 > a; git add a; git rebase --continue >/dev/null 2>&1; git rebase -qi side; git log --format=%s",
    ),
    bash("printf 'url=http://example.invalid\\n\\n' | git credential fill"),
    bash("echo 'id -u; ssh -TG -F ~/.ssh/config far | grep ^port; touch ~/new/cache/made' | sh"),
  ]);
  // With the whole network, ssh gets no config for the proxy, which would be a copy in any case.
  const { id } = await world.json("run", "play:work", "--preset", "auto", "--allow", "network");
  expect(await world.outputs(id)).toEqual([
    "3\n2\n1\n",
    expect.stringContaining("terminal prompts disabled"),
    expect.stringMatching(/^[1-9]\d*\nport 2222\n$/),
  ]);
  expect(existsSync(join(world.home, "new/cache/made"))).toBe(true);
});

test("a commit that needs a key agent says what to ask for, and is signed once that is allowed @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.env.SSH_AUTH_SOCK = join(world.root, "agent.sock");
  await start(world, ["ssh-agent", "-D", "-a", world.env.SSH_AUTH_SOCK]);
  onTestFinished(() => world.exec("gpgconf", ["--kill", "all"]));
  await world.sh(`${IDENTITY}; git init -q; mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key; ssh-add -q ~/.ssh/key
    git config gpg.format ssh; git config user.signingkey ~/.ssh/key.pub; git config commit.gpgsign true
    gpg -q --batch --passphrase '' --quick-generate-key 't <t@example.com>' ed25519; gpgconf --kill all`);
  const commit = (options) => `git ${options} commit -q --allow-empty -m x && git cat-file commit HEAD | grep BEGIN`;
  const [ssh, gpg] = [commit(""), commit("-c gpg.format=openpgp -c user.signingkey=t@example.com")];
  const { id, request } = await world.propose(
    [bash(ssh), bash(gpg), bash(ssh, { credentials: ["ssh-agent"] }), bash(gpg)],
    ...["--preset", "auto"],
  );
  expect(request.warning).toBe("Asks for the credential ssh-agent.");
  await world.json("grant", "--credential", "gpg");
  await world.answer(id);
  expect(await world.outputs(id)).toEqual([
    expect.stringContaining('run it again with credentials: ["ssh-agent"]'),
    expect.stringContaining('run it again with credentials: ["gpg"]'),
    expect.stringContaining("BEGIN SSH SIGNATURE"),
    expect.stringContaining("BEGIN PGP SIGNATURE"),
  ]);
  expect(await notices(world, id)).toEqual(
    ["ssh-agent", "gpg"].map((name) => expect.stringContaining(`awb grant --credential ${name}`)),
  );
});

test("a command that cannot be analysed runs unasked, and can only read the project @slow", async () => {
  const world = await createWorld();
  const outside = put(join(world.home, "notes"), "private\n");
  world.write("lib/a.js", "1\n2\n");
  world.write("names", `${outside}\n/etc/hosts\n`);
  world.write("option", "-o M names");
  await world.sh(`${IDENTITY}; git init -q; git add .; git commit -qm first`);
  world.env.OWN_SETTING = "private";
  world.script("look", [
    bash("find . -name '*.js' | xargs wc -l"),
    bash('for f in lib/*.js; do echo "$f: $(wc -l < $f)"; done'),
    bash("git ls-files lib | xargs rg -Hc 2; git log --format=%s $(git rev-parse HEAD)"),
    bash("xargs cat < names"),
    bash("xargs sort < option"),
    bash("echo /proc/self/environ | xargs grep -c private; echo end"),
  ]);
  for (const preset of ["ask", "read-only"]) {
    const { id } = await world.json("run", "play:look", "--preset", preset);
    expect(await world.outputs(id)).toEqual([
      "2 ./lib/a.js\n",
      "lib/a.js: 2\n",
      "lib/a.js:1\nfirst\n",
      expect.stringMatching(/^(cat: .*: No such file.*\n){2}[\s\S]*could only read the project/),
      expect.stringMatching(/Read-only file system[\s\S]*could only read the project/),
      "0\nend\n",
    ]);
  }
});

test("commands run while a socket in the home folder comes and goes", async () => {
  const world = await createWorld();
  const flicker = `const again = () => { const s = net.createServer().listen(process.argv[1], () => setTimeout(() => s.close(() => setTimeout(again, 4)), 4)) }; again(); console.log("on")`;
  await start(world, ["node", "-e", flicker, join(world.home, "flicker.sock")]);
  const id = await world.turn(Array(12).fill(bash("echo ran")));
  expect(await world.outputs(id)).toEqual(Array(12).fill("ran\n"));
});
