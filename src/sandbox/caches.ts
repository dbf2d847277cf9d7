// Gives a session's commands package caches that they can write, and that nothing outside the sandbox ever reads.
import { existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { isFile, isFolder, namesIn, orNothing } from "../platform/disk.ts";
import { findProgram } from "../platform/find-program.ts";
import { isInside, withHome } from "../platform/paths.ts";
import type { Confinement } from "./confinement.ts";
import type { Sandbox } from "./sandbox.ts";

type Environment = Record<string, string | undefined>;

interface Cache {
  name: string;
  folder: string;
  /** A folder that does not exist yet is created only if this program is installed. */
  program?: string;
  /**
   * The variables that move the cache, where the folder cannot be layered. They are given only for caches that a
   * build can do without, because moving one loses sight of what the user has downloaded.
   */
  movedBy?: string[];
}

function cachesOf(env: Environment, home: string, usesPnpm: boolean): Cache[] {
  const at = (variable: string, usual: string) => {
    const path = env[variable]?.split(":")[0];
    return path && isAbsolute(path) ? path : resolve(home, usual);
  };
  const settings = [join(at("XDG_CONFIG_HOME", ".config"), "pnpm/rc"), at("NPM_CONFIG_USERCONFIG", ".npmrc")]
    .map((path) => (isFile(path) && orNothing(() => readFileSync(path, "utf8"))) || "")
    .join("\n");
  const npmSetting = (name: string) =>
    withHome(new RegExp(`^${name} *= *(~?/.*\\S)`, "m").exec(settings)?.[1] ?? "", home);
  const pnpmHome = at("PNPM_HOME", join(at("XDG_DATA_HOME", ".local/share"), "pnpm"));
  return [
    {
      name: "cache",
      folder: at("XDG_CACHE_HOME", ".cache"),
      movedBy: ["PIP_CACHE_DIR", "UV_CACHE_DIR", "POETRY_CACHE_DIR", "GOCACHE", "YARN_CACHE_FOLDER", "CCACHE_DIR"],
    },
    {
      name: "npm",
      folder: at("npm_config_cache", npmSetting("cache") || ".npm"),
      program: "npm",
      movedBy: ["npm_config_cache"],
    },
    {
      name: "pnpm",
      folder: at("npm_config_store_dir", npmSetting("store-dir") || join(pnpmHome, "store")),
      program: "pnpm",
      movedBy: usesPnpm ? ["npm_config_store_dir", "pnpm_config_store_dir"] : [],
    },
    { name: "yarn", folder: join(home, ".yarn/berry"), program: "yarn" },
    {
      name: "bun",
      folder: join(at("BUN_INSTALL", ".bun"), "install/cache"),
      program: "bun",
      movedBy: ["BUN_INSTALL_CACHE_DIR"],
    },
    { name: "cargo", folder: at("CARGO_HOME", ".cargo"), program: "cargo" },
    { name: "go", folder: join(at("GOPATH", "go"), "pkg"), program: "go" },
    { name: "maven", folder: join(home, ".m2"), program: "mvn" },
    { name: "gradle", folder: at("GRADLE_USER_HOME", ".gradle"), program: "gradle" },
    { name: "nuget", folder: join(home, ".nuget/packages"), program: "dotnet" },
  ];
}

/**
 * Returns the caches of a confinement, and the variables that go with them. `store` is the folder that keeps what the
 * session writes in them. A cache inside `writable` is left as it is, since the user has opened the real one.
 */
export async function privateCaches(
  sandbox: Sandbox,
  { env, home, store, usesPnpm }: { env: Environment; home: string; store: string; usesPnpm: boolean },
  { temp, writable }: Pick<Confinement, "temp" | "writable">,
): Promise<Required<Pick<Confinement, "caches" | "env">>> {
  const caches: Record<string, string> = {};
  const variables: Environment = {};
  async function add({ name, folder, program, movedBy = [] }: Cache): Promise<void> {
    if (!existsSync(folder)) {
      if (writable.some((path) => isInside(path, folder))) return;
      if (program && !findProgram(program, env.PATH ?? "")) return;
      // A sandbox can mount only on a folder that exists.
      orNothing(() => mkdirSync(folder, { recursive: true }));
    }
    const real = isFolder(folder) ? realpathSync.native(folder) : undefined;
    // Left alone, pnpm takes the sandbox's mounts for separate disks, and makes a store of its own in the project.
    // npm warns about the variable of pnpm 10, so that is set only where it is needed.
    if (name === "pnpm" && usesPnpm)
      Object.assign(variables, { npm_config_store_dir: folder, pnpm_config_store_dir: folder });
    if (real && writable.some((path) => isInside(path, real))) return;
    // A variable may name a folder that is much more than a cache.
    const isCacheOnly = real && real !== "/tmp" && !isInside(real, home);
    if (isCacheOnly && sandbox.ownsTmp && (namesIn(real).length === 0 || (await sandbox.canLayer(real)))) {
      caches[real] = join(store, name);
      return;
    }
    for (const variable of movedBy) variables[variable] = join(sandbox.ownsTmp ? "/tmp" : temp, ".caches", variable);
  }
  await Promise.all(cachesOf(env, home, usesPnpm).map(add));
  return { caches, env: variables };
}
