import { randomBytes } from "node:crypto";
import sharp from "sharp";
import { expect, test } from "vitest";
import { numbered } from "../support/steps.ts";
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

test("an image's type comes from its bytes; it is scaled down or refused before sending, and the next prompt works", async () => {
  const world = await createWorld();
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
