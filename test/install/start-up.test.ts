// `awb` starts from Node's start-up snapshot only while the two belong together.
import { expect, test } from "vitest";
import { OLDEST, ROOT } from "../support/scratch.ts";
import { createWorld } from "../support/world.ts";

test("awb uses the snapshot of its Node, and still starts after that Node is replaced", async () => {
  const world = await createWorld();
  await world.sh(`mkdir -p bin dist .tools/bin; cp "${ROOT}/bin/awb" bin; touch dist/build.json
    echo 'console.log(process.version, process.execArgv.some((word) => word.startsWith("--snapshot-blob")))' > dist/awb.js
    cp -p "${ROOT}/.tools/node.snapshot" .tools; ln -s "${ROOT}/.tools/bin/node" .tools/bin/node`);
  expect(await world.sh("NODE_OPTIONS= bin/awb")).toBe(`${process.version} true\n`);

  await world.sh(`ln -sf "${OLDEST}/node" .tools/bin/node`);
  expect(await world.sh("NODE_OPTIONS= bin/awb")).toBe("v22.19.0 false\n");
});
