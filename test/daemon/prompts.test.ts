import { randomBytes } from "node:crypto";
import sharp from "sharp";
import { expect, test } from "vitest";
import { edit, numbered, read, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("mentions add files, lines, folders and git state once each, capped; other words stay as they are", async () => {
  const world = await createWorld();
  world.write("src/größe 1.md", `\uFEFF${numbered(3).replaceAll("\n", "\r\n")}`);
  world.write("a.txt", numbered(50));
  world.write("big.txt", "x".repeat(300_000));
  await world.sh("git init -q; git add -A; git commit -qm 'the subject'; echo added >> a.txt");
  const prompt =
    'See @"src/größe 1.md", (@a.txt#L10-11) @a.txt#L42. @src @git-diff @git-diff @git-log @big.txt me@a.txt @Override\n```\nquoted @a.txt#L7\n```';
  const { id } = await world.json("run", prompt);
  const saw = world.modelSaw();
  for (const text of [
    '1.md">\nline 1;\nline 2;',
    'L10-11">\nline 10;\nline 11;\n</',
    'L42">\nline 42;\n</',
    '"src">\ngröße 1.md',
    "the subject",
  ])
    expect(saw).toContain(text);
  expect(saw.match(/\+added/g)).toHaveLength(1);
  expect(saw).not.toContain('L7">');
  expect(/x{1000,}/.exec(saw)[0]).toHaveLength(256 * 1024);

  const [first] = (await world.json("show", id)).blocks;
  expect(first).toMatchObject({
    text: prompt,
    attached: expect.arrayContaining([expect.stringMatching(/big.txt, cut to 256/)]),
  });
  expect(first.attached).toHaveLength(7);
  expect((await world.json("show", (await world.json("fork", id)).id)).blocks[0].text).toBe(prompt);
  expect((await world.awb("run", "@a.txt#L99")).stderr).toContain("the file has 51 lines");
});

test("an image's type comes from its bytes; it is scaled down or refused before sending, and the next prompt works @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const noise = (width, height) => sharp(randomBytes(width * height * 3), { raw: { width, height, channels: 3 } });
  const client = await world.connect();
  const add = (name, bytes) => client.call("attachments.add", { name, path: world.write(name, bytes) });

  const huge = await noise(2000, 1400).png().toBuffer();
  expect(huge.length).toBeGreaterThan(8_000_000);
  const attachments = [await add("huge.png", huge), await add("photo.png", await noise(30, 20).jpeg().toBuffer())];
  expect(attachments).toMatchObject([
    { label: expect.stringContaining("1568×1098") },
    { mimeType: "image/jpeg", label: expect.stringContaining("30×20") },
  ]);
  await expect(add("empty.png", "")).rejects.toThrow("the file is empty");
  await expect(add("text.png", "hello")).rejects.toThrow("Cannot attach text.png");
  await expect(add("cut.png", huge.subarray(0, 5000))).rejects.toThrow("Cannot attach cut.png");

  const { id } = await client.call("sessions.create", { cwd: world.project });
  await client.call("sessions.prompt", { session: id, text: "look", attachments, launch: world.launch });
  await world.awb("wait", id);
  const urls = world.modelCalls[0].at(-1).content.flatMap(({ image_url }) => image_url?.url ?? []);
  expect(urls).toHaveLength(2);
  expect(urls[0].length).toBeLessThan(5_000_000);
  expect((await world.awb("run", "next", "--session", id)).code).toBe(0);
});

test("pi's tools take a name with an ideographic space as it is, and the plain name only when that alone exists @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.write("会議\u3000メモ.md", "exact\n");
  world.write("会議 メモ.md", "plain\n");
  world.write("only plain.md", "one\n");
  const id = await world.turn([
    read("会議\u3000メモ.md"),
    edit("会議\u3000メモ.md", "exact", "edited"),
    write("新\u3000規/a\u00A0b.md", "new\n"),
    edit("only\u00A0plain.md", "one", "two"),
  ]);
  expect((await world.outputs(id))[0]).toContain("exact");
  expect(await world.sh("grep -r . | LC_ALL=C sort")).toBe(
    "only plain.md:two\n会議 メモ.md:plain\n会議\u3000メモ.md:edited\n新\u3000規/a\u00A0b.md:new\n",
  );
  expect((await world.awb("show", id)).stdout).not.toContain("file://");
});

test("awb run sends its input only when asked to, and awb queue changes and sends what an abort paused @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", "secret\n");
  const piped = (flags) => world.sh(`printf '+ @a.txt\\n' | "$AWB" run "review this" ${flags} 2>&1`);
  expect(await piped("")).toContain("standard input was not read");
  expect(world.modelSaw()).not.toContain("+ @a.txt");
  expect(await piped("--stdin")).not.toContain("not read");
  expect(world.modelSaw()).toMatch(/review this\n\n```\n\+ @a.txt\n```$/);
  expect(await world.sh(`yes | "$AWB" run long --stdin 2>&1 || echo "exit $?"`)).toMatch(/too long.*\nexit 1/);

  const { id } = await world.propose([write("b.txt", "x")]);
  for (const text of ["first", "second", "third"]) await world.awb("run", text, "--session", id, "--detach");
  expect((await world.json("abort", id)).unsent).toEqual(["first", "second", "third"]);
  const [first, second, third] = await world.json("queue", id);
  await world.awb("queue", id, first.id, "--drop");
  await world.awb("queue", id, third.id, "--move", "1", "--text", "!rm a.txt and see @a.txt");
  expect((await world.awb("queue", id)).stdout).toBe(
    `${third.id}  paused  message  !rm a.txt and see @a.txt\n${second.id}  paused  message  second\n`,
  );
  await world.awb("queue", id, "--send");
  expect(await world.json("wait", id)).toMatchObject({ turns: 3, queue: [] });
  expect([world.read("a.txt"), world.modelSaw()]).toEqual(["secret\n", expect.stringMatching(/secret.*second$/s)]);
});

test("several lines after an exclamation mark run only when they are sent again, and /plan is recalled whole", async () => {
  const world = await createWorld();
  const [client, file] = [await world.connect(), world.write("mine.txt", "mine")];
  const { id: session } = await client.call("sessions.create", { cwd: world.project });
  const send = (text, force) => client.call("prompts.send", { session, text, force, launch: world.launch });
  for (const text of ["!important\nrm mine.txt", "!!! urgent\nrm mine.txt"])
    expect(await send(text)).toMatchObject({ outcome: "warning", warning: expect.stringContaining("Every line") });
  expect([world.read(file), await send("!true\ntrue", true)]).toMatchObject([
    "mine",
    { outcome: "sent", kind: "shell" },
  ]);
  await send("/plan a thing");
  expect((await client.call("prompts.recent", { cwd: world.project }))[0]).toBe("/plan a thing");
});
