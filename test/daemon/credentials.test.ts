import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { put } from "../support/scratch.ts";
import { bash, read } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const FILES = {
  ".ssh/id_test": "SECRET-ssh\n",
  ".ssh/id_test.pub": "plain-public-key\n",
  ".ssh/known_hosts": "plain-hosts\n",
  "dotfiles/key": "SECRET-linked\n",
  "dotfiles/config": "Host plain-config\n",
  ".aws/credentials": "SECRET-aws\n",
  ".cargo/credentials.toml": "SECRET-cargo\n",
  ".mozilla/firefox/a b/cookies.sqlite": "SECRET-browser\n",
  ".codex/auth.json": "SECRET-codex\n",
  ".npmrc": "registry=http://plain-registry.invalid/\n//plain-registry.invalid/:_authToken=SECRET-npm\n",
  "notes/own": "SECRET-own\n",
};

const found = (kind, output) => [...new Set(output.match(new RegExp(`(?<=${kind}-)[a-z-]+`, "g")))].sort();

test("credentials are hidden until a request opens one or the command has the network, and settings stay", async () => {
  const world = await createWorld();
  for (const [name, text] of Object.entries(FILES)) put(join(world.home, name), text);
  symlinkSync("../dotfiles/key", join(world.home, ".ssh/id_linked"));
  symlinkSync("../dotfiles/config", join(world.home, ".ssh/config"));
  world.config('{ "sandbox": { "hidden": ["~/notes"] } }');
  Object.assign(world.env, {
    DEPLOY_TOKEN: "SECRET-variable",
    AWS_SECRET_ACCESS_KEY: "SECRET-aws-variable",
    PIP_INDEX_URL: "http://me:SECRET-url@plain-index.invalid/",
  });
  const names = [...Object.keys(FILES), ".ssh/id_linked", ".ssh/config"].map((name) => `"${name}"`);
  world.write(
    "look.sh",
    `cd; cat ${names.join(" ")} /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n' | grep -e SECRET- -e plain-`,
  );
  const look = (more) => bash("sh look.sh", more);
  const steps = [
    look(),
    bash("ls ~ >/dev/null"),
    bash("ls ~ >/dev/null; sh look.sh"),
    bash("cat ~/.ssh/id_test; sh look.sh"),
    read(join(world.home, ".npmrc")),
    look({ credentials: ["aws", "DEPLOY_TOKEN"] }),
    look(),
    look({ network: true }),
    look({ credentials: ["nonsense"] }),
  ];
  const { id } = await world.propose(steps, "--preset", "auto");
  // A grant for the home folder opens nothing that is hidden in it.
  expect((await world.answer(id, "approve", "--for-session")).warning).toMatch(/id_test, which may hold credentials/);
  expect(await world.answer(id)).toMatchObject({ kind: "read" });
  expect((await world.answer(id)).offers.session).toBe("the credential aws, the credential DEPLOY_TOKEN");
  expect((await world.answer(id, "approve", "--for-session")).warning).toBe("Asks for the network.");
  await world.answer(id);

  const outputs = await world.outputs(id);
  const granted = ["aws", "aws-variable", "variable"];
  const all = [...granted, "browser", "cargo", "codex", "linked", "npm", "own", "ssh", "url"].sort();
  expect(outputs.map((output) => found("SECRET", output))).toEqual([
    [],
    [],
    [],
    ["ssh"],
    ["npm"],
    granted,
    granted,
    all,
    [],
  ]);
  expect(found("plain", outputs[0])).toEqual(["config", "hosts", "index", "public-key", "registry"]);
  expect(outputs.at(-1)).toContain('"nonsense" is not a credential');
});
