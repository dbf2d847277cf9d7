// Nothing here looks up a name or makes a connection.
import { lookup } from "node:dns/promises";
import { expect, test, vi } from "vitest";
import { HostConsent } from "../../src/consent/network/host-consent.ts";
import { Permissions } from "../../src/consent/permissions.ts";
import { normalHost, normalHostName } from "../../src/protocol/network-hosts.ts";
import { covers, kindOfAddress, usableAddresses } from "../../src/sandbox/network/host-rules.ts";
import { pinnedLookup, upstreamFor } from "../../src/sandbox/network/proxy.ts";

vi.mock("node:dns/promises", () => ({ lookup: vi.fn() }));

test("a host has one spelling, and anything else is refused", () => {
  const spellings = {
    " Example.TEST. ": "example.test",
    "*.example.test:8443": "*.example.test:8443",
    "bücher.test": "xn--bcher-kva.test",
    "0x7f.1:80": "127.0.0.1:80",
    "2130706433": "127.0.0.1",
    "0:0::1": "[::1]",
    "[::1]:80": "[::1]:80",
    npm: "@npm",
    "@pypi": "@pypi",
    "go:80": "go:80",
  };
  for (const [typed, normal] of Object.entries(spellings)) expect(normalHost(typed)).toBe(normal);
  const bad = [
    "",
    "*",
    "*.",
    "a.*.test",
    "*.1.2.3.4",
    "https://a.test",
    "a.test/x",
    "u@a.test",
    "a b",
    "a:0",
    "a:70000",
    "@x",
    "a:b",
  ];
  for (const typed of bad) expect(() => normalHost(typed), typed).toThrow("is not a host");
  expect(normalHostName("*.example.test")).toBeUndefined();
});

test.for([
  ["a.test", "a.test", 22, true],
  ["a.test", "b.a.test", 443, false],
  ["a.test:443", "a.test", 22, false],
  ["*.a.test", "c.b.a.test", 443, true],
  ["*.a.test", "a.test", 443, false],
  ["*.a.test", "nota.test", 443, false],
  ["localhost:80", "[::1]", 80, true],
  ["localhost", "127.0.0.2", 80, false],
  ["@pypi", "files.pythonhosted.org", 443, true],
  ["@npm", "pypi.org", 443, false],
])("the grant %s covers %s:%d: %s", ([granted, host, port, expected]) => {
  expect(covers(granted, { host, port })).toBe(expected);
});

test("only a public address is usable without a grant of its own", () => {
  const kinds = {
    loopback: ["127.8.8.8", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1", "[::ffff:7f00:1]", "64:ff9b::7f00:1"],
    "link-local": ["169.254.7.7", "fe80::1", "::ffff:169.254.7.7"],
    private: ["10.0.0.1", "172.31.0.1", "192.168.0.1", "100.64.0.1", "224.0.0.1", "fd00::1", "2002:a00:1::", "::a00:1"],
    public: ["172.32.0.1", "2a00::1", "::ffff:172.32.0.1", "64:ff9b::ac20:1"],
  };
  for (const [kind, all] of Object.entries(kinds)) for (const each of all) expect(kindOfAddress(each), each).toBe(kind);
  const addresses = ["10.0.0.1", "10.0.0.2", "172.32.0.1", "172.32.0.2"];
  expect(usableAddresses(addresses, (each) => each === "10.0.0.2", ["172.32.0.2"])).toEqual(["10.0.0.2", "172.32.0.1"]);
  const answer = vi.fn();
  pinnedLookup(["172.32.0.1"])("a.test", { all: true }, answer);
  expect(answer).toHaveBeenCalledWith(null, [{ address: "172.32.0.1", family: 4 }]);
});

test("the user's own proxy is used, except for its exceptions and for local addresses", () => {
  const env = {
    HTTPS_PROXY: "proxy.test:3128",
    http_proxy: "http://plain.test",
    no_proxy: "a.test, .b.test,c.test:443",
  };
  const via = (host, port = 443) => upstreamFor({ host, port }, env);
  expect([via("nota.test"), via("c.test", 80)]).toEqual(["http://proxy.test:3128", "http://plain.test"]);
  for (const host of ["a.test", "x.b.test", "c.test", "localhost", "10.0.0.1"]) expect(via(host), host).toBeUndefined();
});

test("a name is looked up only once it is allowed, and a private address behind it asks again", async () => {
  const record = { id: "s", cwd: "/p", preset: "auto" };
  const session = { id: "s", record, env: {}, allowedThisTurn: [], hostsAllowedThisTurn: ["a.test"] };
  const asked = [];
  async function ask({ request, carryOut }) {
    asked.push(request.warning ?? request.reasons[0]);
    return carryOut({ allow: false, scope: "once", note: "No.", lineNotes: [] }, { name: "test" });
  }
  const records = { requests: { ask }, grants: { of: () => [] }, decisions: { add() {} } };
  const consent = new HostConsent(session, new Permissions(session, records));
  const route = (host, key = "one") => consent.route({ host, port: 443 }, async () => ({ key, command: "curl" }));
  const resolves = (...addresses) => lookup.mockResolvedValue(addresses.map((address) => ({ address })));

  for (const _ of [1, 2]) await expect(route("pypi.org")).rejects.toThrow("denied");
  expect(lookup).not.toHaveBeenCalled();
  resolves("10.0.0.1", "172.32.0.1");
  expect(await route("a.test")).toEqual({ addresses: ["172.32.0.1"] });
  resolves("10.0.0.1");
  await expect(route("a.test")).rejects.toThrow("awb grant --host 10.0.0.1:443");
  expect(asked).toEqual([
    "pypi.org has not been allowed. It is in the group @pypi.",
    "a.test leads to 10.0.0.1, which is on a private network.",
  ]);
  session.hostsAllowedThisTurn.push("10.0.0.1");
  expect(await route("a.test")).toEqual({ addresses: ["10.0.0.1"] });
  record.preset = "read-only";
  await expect(route("a.test", "two")).rejects.toThrow("read-only");
});
