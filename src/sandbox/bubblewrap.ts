// Turns a confinement into arguments for bubblewrap.
import { hash } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isFolder, namesIn, writeWhole } from "../platform/disk.ts";
import { requireProgram } from "../platform/find-program.ts";
import { maskedCommand, pathWithTools } from "../platform/install.ts";
import { type Confinement, layersOf, type Mode, modeAt } from "./confinement.ts";

const ISOLATION = ["--unshare-all", "--cap-drop", "ALL"];

/** Returns the top-level entry of /tmp that holds `path`, or undefined if it is not under /tmp. */
export function tmpEntryOf(path: string): string | undefined {
  return /^\/tmp\/[^/]+/.exec(path)?.[0];
}

/** Returns the words that run `program`, which is bubblewrap, up to the command itself. */
export function bubblewrapCommand(program: string, confinement: Confinement): string[] {
  const { cwd, temp, store, network, visible, writable, sockets, replaced = {}, caches = {} } = confinement;
  mkdirSync(store, { recursive: true });
  const layers = layersOf(confinement);
  const rootMode = layers.get("/") ?? "visible";
  const ownsTmp = !layers.has("/tmp") && !visible.includes("/tmp");

  for (const path of [cwd, temp, ...visible, ...writable]) {
    const entry = tmpEntryOf(path);
    if (!ownsTmp || !entry || !existsSync(entry)) continue;
    if (!layers.has(entry)) layers.set(entry, rootMode === "hidden" ? "hidden" : "visible");
    // A link that an earlier command left at the mount point is removed, because bubblewrap would follow it.
    const mountPoint = join(temp, entry.slice("/tmp/".length));
    if (lstatSync(mountPoint, { throwIfNoEntry: false })?.isSymbolicLink()) rmSync(mountPoint);
  }
  // A mount point cannot be renamed, so no folder above a protected path can be moved away and replaced.
  for (const [path, mode] of [...layers]) {
    if (mode !== "readOnly" && mode !== "hidden") continue;
    for (let above = dirname(path); above !== "/"; above = dirname(above)) {
      if (modeAt(layers, above) === "writable") layers.set(above, "writable");
    }
  }

  const isCovered = (path: string) => {
    const entry = ownsTmp && tmpEntryOf(path);
    return modeAt(layers, path) === "hidden" || (entry && !layers.has(entry));
  };
  const ordered = [...layers].filter(([path]) => path !== "/").sort(([a], [b]) => a.length - b.length);
  const foreign = listeningSockets([cwd, ...visible]).filter((path) => !sockets.includes(path) && !isCovered(path));
  const hiddenFolders = ordered.filter(([path, mode]) => mode === "hidden" && isFolder(path)).map(([path]) => path);

  function mount(path: string, mode: Mode): string[] {
    if (mode === "cache") return cacheMount(path, caches[path] as string);
    if (mode !== "hidden") return [mode === "writable" ? "--bind" : "--ro-bind", path, path];
    if (hiddenFolders.includes(path)) return ["--tmpfs", path];
    return Object.hasOwn(replaced, path) ? [] : ["--ro-bind", fileWith("", store), path];
  }

  const words = [
    program,
    ...ISOLATION,
    // The superuser needs this capability to make another user namespace.
    ...(confinement.nests && process.getuid?.() === 0 ? ["--cap-add", "CAP_SETFCAP"] : []),
    ...(network || confinement.privateNetwork ? ["--share-net"] : []),
    // bubblewrap starts from an empty root.
    ...(rootMode === "hidden" ? [] : mount("/", rootMode)),
    ...["--dev", "/dev", "--proc", "/proc"],
    ...(ownsTmp ? ["--bind", temp, "/tmp"] : []),
    ...ordered.flatMap(([path, mode]) => mount(path, mode)),
    ...sockets.filter((path) => isCovered(path) && existsSync(path)).flatMap((path) => mount(path, "visible")),
    ...Object.entries(replaced).flatMap(([path, text]) => ["--ro-bind", fileWith(text, store), path]),
    ...hiddenFolders.flatMap((path) => ["--remount-ro", path]),
    ...(rootMode === "hidden" ? ["--remount-ro", "/"] : []),
    ...["--chdir", cwd],
  ];
  if (foreign.length === 0) return [...words, "--"];
  // Other programs' Unix sockets are masked, because having no network does not keep a command from them.
  const bash = [requireProgram("bash", pathWithTools()), "--norc", "-p"];
  return [
    ...[...bash, maskedCommand, store, `${foreign.length}`, ...foreign],
    ...[...words, "--args", "7", "--"],
    ...[...bash, "-c", 'echo started >&2; exec "$@" 2>&8 8>&-', "bash"],
  ];
}

/** Shows the user's cache at `path`, and sends all changes to `own`. */
function cacheMount(path: string, own: string): string[] {
  mkdirSync(own, { recursive: true });
  return namesIn(path).length === 0 ? ["--bind", own, path] : overlay(path, own);
}

/** Each mount gets a work folder of its own, because mounting empties it while an earlier command may still use it. */
export function overlay(path: string, own: string): string[] {
  return ["--overlay-src", path, "--overlay", own, mkdtempSync(`${own}.work-`), path];
}

function fileWith(text: string, store: string): string {
  const file = join(store, `text-${hash("sha256", text)}`);
  if (!existsSync(file)) writeWhole(file, text);
  return file;
}

/** Lists the system's Unix socket files. One that was bound by a relative name is looked for in `folders`. */
function listeningSockets(folders: string[]): string[] {
  const names = readFileSync("/proc/net/unix", "utf8").matchAll(/^\w+: (?:\w+ +){6}([^@\n].*)$/gm);
  const candidates = new Set([...names].flatMap(([, name = ""]) => folders.map((folder) => resolve(folder, name))));
  const real = [...candidates].flatMap((path) => {
    try {
      return lstatSync(path).isSocket() ? realpathSync(path) : [];
    } catch {
      return []; // The socket is gone, or is out of our reach and so out of the command's too.
    }
  });
  return [...new Set(real)].filter((path) => !path.startsWith("/dev/"));
}
