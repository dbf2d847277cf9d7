import { once } from "node:events";
import { PassThrough } from "node:stream";
import { afterEach, expect, test, vi } from "vitest";
import { Once } from "../../src/daemon/once.ts";
import { keepHeartbeat } from "../../src/hosts/greeting.ts";
import { Link } from "../../src/hosts/link.ts";
import { Multiplexer, WINDOW_BYTES } from "../../src/hosts/multiplexer.ts";
import { Config, HostEntry } from "../../src/platform/config.ts";

afterEach(() => void vi.useRealTimers());

/** Joins two ends with a wire that cuts what it carries into odd pieces. */
function joined() {
  const [up, down, opened] = [new PassThrough(), new PassThrough(), []];
  const broken = vi.fn();
  const near = new Multiplexer(up, { broken });
  const far = new Multiplexer(down, { broken, opened: (stream) => opened.push(stream) });
  const inPieces = (end) => (chunk) => {
    for (let at = 0; at < chunk.length; at += 7001) end.receive(chunk.subarray(at, at + 7001));
  };
  up.on("data", inPieces(far));
  down.on("data", inPieces(near));
  return { near, opened, broken };
}

test("a stream that nobody reads holds back its writer and no other stream, and loses nothing", async () => {
  const { near, opened, broken } = joined();
  const [slow, quick] = [near.open("slow"), near.open("quick")];
  await expect.poll(() => opened.length).toBe(2);
  const large = Buffer.alloc(5 * WINDOW_BYTES, "abcdefg");
  opened[0].end(large, () => opened[0].destroy());
  opened[1].write("small");
  expect(String(await once(quick, "data"))).toBe("small");
  expect([slow.readableLength, opened[0].writableLength]).toEqual([WINDOW_BYTES, large.length]);
  expect(Buffer.concat(await slow.toArray()).equals(large)).toBe(true);

  quick.pause();
  opened[1].resume().write(large);
  quick.destroy();
  await once(opened[1], "close");
  expect(broken).not.toHaveBeenCalled();
});

const frame = (kind, length) =>
  Buffer.concat([Buffer.from([kind, 0, 0, 0, 1, 0, 0, length >> 8, 0]), Buffer.alloc(length)]);

test.each([
  ["opens a stream", [frame(1, 0)]],
  ["sends more than it may", Array(WINDOW_BYTES / 2 ** 15 + 1).fill(frame(2, 2 ** 15))],
  ["prints text", [Buffer.from("You have new mail.")]],
])("a host that %s breaks its link", (_, chunks) => {
  const broken = vi.fn();
  const near = new Multiplexer(new PassThrough(), { broken });
  const stream = near.open("");
  for (const chunk of chunks) near.receive(chunk);
  expect(broken).toHaveBeenCalledOnce();
  expect(stream.readableLength).toBeLessThanOrEqual(WINDOW_BYTES);
});

test("any byte keeps a slow link alive, and silence ends it", () => {
  vi.useFakeTimers();
  const on = { beat: vi.fn(), silent: vi.fn() };
  const heartbeat = keepHeartbeat(10_000, on);
  for (let round = 0; round < 10; round++) {
    vi.advanceTimersByTime(9900);
    heartbeat.heard();
  }
  expect(on.silent).not.toHaveBeenCalled();
  vi.advanceTimersByTime(12_000);
  expect(on.silent).toHaveBeenCalled();
});

test("a repeated call gets the first outcome, or is refused once that is forgotten", async () => {
  const calls = new Once();
  const run = (number, again, call) => calls.run({ sender: "a", number, again }, call);
  const never = () => expect.unreachable();
  const pending = Promise.withResolvers();
  run(1, false, () => pending.promise);
  run(2, false, () => "two");
  expect(() => run(3, false, () => JSON.parse("three"))).toThrow("three");
  expect(run(2, true, never)).toBe("two");
  await expect(run(3, true, never)).rejects.toThrow("three");
  expect(run(4, true, () => "had never arrived")).toBe("had never arrived");

  for (let number = 5; number < 6000; number++) run(number, false, () => null);
  expect(() => run(2, true, never)).toThrow("not known whether this took effect");
  expect(calls.run({ sender: "b", number: 2, again: true }, () => "other")).toBe("other");
  pending.resolve("one");
  expect(await run(1, true, never)).toBe("one");
});

const greeting = (fields, end = "\\n") =>
  `printf '\\nawb-link %s${end}' '${JSON.stringify({ format: 1, version: "9.0.0", instance: "", methods: [], ...fields })}'; cat`;

test.each([
  [`echo "awb: unknown option '--timeout'" >&2; exit 2`, "too old to be a host"],
  ["echo 'bin/awb: 23: exec: node: not found' >&2; exit 127", "Node is not on the PATH there."],
  ["printf 'a\\033]0;title\\007\\033[2Jb\\r\\nc' >&2; exit 3", "sh ended with code 3 before awb answered (ab c)."],
  ['echo "[$SECRET]" >&2', "([])"],
  ["yes", "It printed over 1 MB"],
  ["printf '\\nawb-link {\\n'; cat", "greeting could not be read"],
  [greeting({ format: 2 }), "Its awb 9.0.0 cannot talk to this"],
  [greeting({}, "\\r\\n"), "uses a terminal"],
])("the command %j is explained", async (script, problem) => {
  const entry = HostEntry.parse({ command: ["sh", "-c", script], timeout_seconds: 60 });
  const link = new Link({ name: "big", entry, env: { PATH: process.env.PATH, SECRET: "hunter2" } });
  expect((await link.ended).problem).toContain(problem);
});

test.each([{ ssh: "-oProxyCommand=x" }, { ssh: "a b" }, {}, { ssh: "a", command: ["b"] }, { ssh: "a", awb: "x'y" }])(
  "the entry %j is refused",
  (big) => expect(Config.safeParse({ hosts: { big } }).error.issues[0].path.slice(0, 2)).toEqual(["hosts", "big"]),
);
