// Points the real Claude Code, Codex, Gemini CLI and opencode of test/agents at a world's scripted model.
import { join } from "node:path";
import { put, ROOT, type Scratch } from "./scratch.ts";

const PACKAGES = join(ROOT, "test/agents/node_modules");
const PLATFORM = `${process.platform}-${process.arch}`;
const KEY = "scripted";

export const GEMINI_SETTINGS = {
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  tools: { useRipgrep: false },
};

const codexConfig = (url: string) => `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
wire_api = "responses"
`;

export function addAgents<World extends Scratch>(world: World): World {
  // The packages' install scripts would only link these programs.
  const folders = [`@anthropic-ai/claude-code-${PLATFORM}`, `opencode-${PLATFORM}/bin`, ".bin"];
  const provider = {
    npm: "@ai-sdk/openai-compatible",
    options: { baseURL: `${world.modelUrl}/v1`, apiKey: KEY },
    models: { one: {}, two: {}, "gpt-5": {} },
  };
  const offline = ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"];
  Object.assign(world.env, {
    PATH: [...folders.map((folder) => join(PACKAGES, folder)), world.env.PATH].join(":"),
    ANTHROPIC_BASE_URL: world.modelUrl,
    ANTHROPIC_API_KEY: KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    GEMINI_API_KEY: KEY,
    GOOGLE_GEMINI_BASE_URL: world.modelUrl,
    GEMINI_CLI_TRUST_WORKSPACE: "true",
    // opencode would fetch a package as it starts.
    npm_config_registry: world.modelUrl,
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      enabled_providers: ["scripted"],
      provider: { scripted: provider },
      model: "scripted/one",
    }),
    ...Object.fromEntries(offline.map((name) => [`OPENCODE_DISABLE_${name}`, "1"])),
  });
  const firstRunDone = {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [KEY] },
    projects: { [world.project]: { hasTrustDialogAccepted: true } },
  };
  put(join(world.home, ".claude.json"), JSON.stringify(firstRunDone));
  put(join(world.home, ".codex/config.toml"), codexConfig(world.modelUrl));
  put(join(world.home, ".gemini/settings.json"), JSON.stringify(GEMINI_SETTINGS));
  return world;
}
