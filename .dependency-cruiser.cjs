// Imports point one way. Each folder of src/ lists the others that it may use.
const base = ["protocol", "platform"];
const allowed = {
  protocol: [],
  platform: ["protocol"],
  transcript: ["protocol"],
  store: ["protocol"],
  demo: [],
  client: base,
  sandbox: base,
  agents: [...base, "transcript"],
  sessions: [...base, "transcript", "store", "agents"],
  history: [...base, "transcript", "store", "sessions"],
  changes: [...base, "transcript", "store", "agents", "sessions"],
  rewind: [...base, "transcript", "store", "agents", "sessions", "changes"],
  editor: [...base, "sessions", "changes"],
  tools: [...base, "transcript", "agents", "sessions", "changes", "consent", "editor", "review"],
  review: [...base, "transcript", "store", "sessions", "changes", "rewind"],
  worktrees: [...base, "transcript", "store", "sessions", "changes", "rewind"],
  consent: [...base, "transcript", "store", "agents", "sessions", "changes", "sandbox", "editor"],
  prompts: [...base, "transcript", "store", "sessions", "changes", "editor"],
  overview: [...base, "transcript", "store", "sessions", "changes"],
  shell: [...base, "transcript", "sessions"],
  projects: [...base, "agents", "sessions", "changes", "consent"],
  daemon: [
    ...base,
    "store",
    "sessions",
    "history",
    "changes",
    "rewind",
    "review",
    "worktrees",
    "consent",
    "projects",
    "prompts",
    "overview",
    "shell",
    "editor",
    "tools",
    "agents/agent\\.ts",
  ],
  cli: [...base, "client", "transcript", "demo", "sandbox", "agents/pi/(setup|program)\\.ts"],
};

const forbid = (name, from, to) => ({ name, severity: "error", from, to });

module.exports = {
  forbidden: [
    ...Object.entries(allowed).map(([folder, others]) =>
      forbid(
        `${folder}-imports`,
        { path: `^src/${folder}/` },
        { path: "^src/", pathNot: `^src/(${[folder, ...others].join("|")})(/|$)` },
      ),
    ),
    forbid("unlisted-folder", { path: "^src/", pathNot: `^src/(${Object.keys(allowed).join("|")})/` }, {}),
    forbid("protocol-uses-only-zod", { path: "^src/protocol/" }, { pathNot: "^(src/protocol|node_modules/zod)/" }),
    forbid(
      "vendor-types-stay-in-agents",
      { pathNot: "^src/agents/" },
      { path: "@earendil-works|@agentclientprotocol" },
    ),
    forbid("no-test-only-packages", { path: "^src/" }, { dependencyTypes: ["npm-dev"], pathNot: "@types" }),
    forbid("no-cycles", {}, { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } }),
    forbid("resolvable", {}, { couldNotResolve: true }),
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "node", "default"] },
  },
};
