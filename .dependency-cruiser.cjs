// The layers of src/, from the top down. A folder imports only from the rows below it, and never from its own row.
const layers = [
  ["daemon"],
  ["cli"],
  ["tools", "views", "deletion"],
  ["hosts", "races"],
  ["checks"],
  ["consent", "prompts"],
  ["editor"],
  ["changes", "terminals"],
  ["sessions"],
  ["agents"],
  ["sandbox", "store", "transcript", "observer"],
  ["platform"],
  ["protocol"],
];

const forbid = (name, from, to) => ({ name, severity: "error", from, to });
const anyOf = (folders) => `^src/(${folders.join("|")})/`;

module.exports = {
  forbidden: [
    ...layers.flatMap((row, index) =>
      row.map((folder) =>
        forbid(
          `${folder}-imports-only-lower-layers`,
          { path: anyOf([folder]) },
          { path: "^src/", pathNot: anyOf([folder, ...layers.slice(index + 1).flat()]) },
        ),
      ),
    ),
    forbid("every-folder-has-a-layer", { path: "^src/", pathNot: anyOf(layers.flat()) }, {}),
    forbid("desk-uses-only-the-protocol", { path: "^desk/" }, { path: "^src/", pathNot: "^src/protocol/" }),
    forbid("protocol-uses-only-zod", { path: "^src/protocol/" }, { pathNot: "^(src/protocol|node_modules/zod)/" }),
    forbid(
      "vendor-types-stay-in-agents",
      { pathNot: "^src/agents/" },
      { path: "@earendil-works|@agentclientprotocol" },
    ),
    // The test tools are installed beside the rest, but only test/package.json names them.
    forbid("no-test-only-packages", { path: "^(src|desk)/" }, { dependencyTypes: ["npm-no-pkg"], pathNot: "@types" }),
    forbid("no-cycles", {}, { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } }),
    forbid("resolvable", {}, { couldNotResolve: true }),
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] },
  },
};
