import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { privateCaches } from "../../src/sandbox/caches.ts";
import { hiddenVariables, withoutSecrets } from "../../src/sandbox/credentials.ts";
import { hintFor, sandboxDescription } from "../../src/sandbox/hints.ts";
import { put } from "../support/scratch.ts";

test.each([
  ["@a:registry=https://h/\r\n//h/:_authToken=SECRET\r\n_auth = SECRET\r\n", "@a:registry=https://h/\r\n\r\n\r\n"],
  ['npmRegistryServer: "https://h"\n  npmAuthToken: SECRET\n', 'npmRegistryServer: "https://h"\n\n'],
  ['[registries]\na = { index = "x", token = "SECRET" }', '[registries]\na = { index = "x", token = "" }'],
  ['[url "https://SECRET@h/"]\n\textraHeader = SECRET\n', '[url "https://h/"]\n\n'],
  ["<id>a</id><password>SECRET</password>", "<id>a</id><password></password>"],
  ['{ "apiKey": "SE\\"CRET", "baseUrl": "x" }', '{ "apiKey": "", "baseUrl": "x" }'],
  ['[user]\n\tsigningkey = A1\n\temail = a@b\n[url "ssh://git@h/"]\n', undefined],
])("a file of settings loses only its secrets: %j", (text, redacted = text) => {
  expect(withoutSecrets(text)).toBe(redacted);
});

test("variables are hidden by their names, and URLs lose their logins", () => {
  const secret = ["GH_TOKEN", "OPENAI_API_KEY", "PGPASSWORD", "npm_config__authToken", "STRIPE_KEY", "GIT_ASKPASS"];
  const plain = ["PWD", "OLDPWD", "SSH_AUTH_SOCK", "GIT_AUTHOR_NAME", "GIT_CONFIG_KEY_0", "MAX_TOKENS", "TOKEN_FILE"];
  const env = Object.fromEntries([...secret, ...plain].map((name) => [name, "x"]));
  expect(Object.keys(hiddenVariables(env, []))).toEqual(secret);
  expect(hiddenVariables({ DB: "postgres://a:b@h/d", GH_TOKEN: "x" }, ["github"])).toStrictEqual({
    DB: "postgres://h/d",
  });
});

test.each([
  ["touch: cannot touch '/opt/x': Read-only file system", true, "writing /opt/x."],
  ["error: could not lock config file .git/config: Read-only file system", false, "writing .git."],
  ["KeyError: 'DEPLOY_TOKEN'", true, 'credentials: ["DEPLOY_TOKEN"]'],
  ["curl: (7) Failed to connect to localhost port 5432: Connection refused", true, "--host localhost:5432"],
  ["Error: getaddrinfo EAI_AGAIN example.invalid", true, "run it again with network"],
  ["Cannot connect to the Docker daemon at unix:///var/run/docker.sock", true, "unsandboxed"],
  ["src/a.ts:3: if (code === 'EROFS')", false, undefined],
  ["npm error code E401", true, undefined],
  ["1 test failed", true, undefined],
])("the hint for %j", (output, failed, expected) => {
  const limits = { network: "hosts", readsProjectOnly: false, credentials: { DEPLOY_TOKEN: ["DEPLOY_TOKEN"] } };
  expect(hintFor({ output, failed }, limits)?.forModel).toEqual(expected && expect.stringContaining(expected));
});

test("on macOS, the model is promised neither a private /tmp nor a loopback", () => {
  expect(sandboxDescription("linux")).toMatch(/\/tmp .* private.*private localhost/);
  expect(sandboxDescription("darwin")).toMatch(/\$TMPDIR.*not even localhost/);
  expect(sandboxDescription("darwin")).not.toContain("private");
});

test("with no overlays, an empty cache is still private, npm's is moved, and cargo's is left in sight", async () => {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "awb-test-")));
  onTestFinished(() => rmSync(home, { recursive: true }));
  for (const name of [".npm", ".cargo"]) put(join(home, name, "entry"), "");
  const session = { env: { PATH: "/nowhere" }, home, store: "/store", usesPnpm: false };
  const sandbox = { ownsTmp: true, canLayer: async () => false };
  expect(await privateCaches(sandbox, session, { temp: "/temp", writable: [] })).toEqual({
    caches: { [join(home, ".cache")]: "/store/cache" },
    env: { npm_config_cache: "/tmp/.caches/npm_config_cache" },
  });
  expect(await privateCaches(sandbox, session, { temp: "/temp", writable: [home] })).toEqual({ caches: {}, env: {} });
});
