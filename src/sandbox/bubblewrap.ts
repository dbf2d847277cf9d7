// Turns a confinement into arguments for bubblewrap.
import { existsSync, lstatSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { type Confinement, layersOf, type Mode, modeAt } from "./confinement.ts";

const ISOLATION = ["--unshare-all", "--cap-drop", "ALL"];

/** Returns the top-level entry of /tmp that holds `path`, or undefined if it is not under /tmp. */
export function tmpEntryOf(path: string): string | undefined {
  return /^\/tmp\/[^/]+/.exec(path)?.[0];
}

export function bubblewrapArguments(confinement: Confinement): string[] {
  const { cwd, temp, network, visible, writable, sockets } = confinement;
  const layers = layersOf(confinement);
  const ownsTmp = !layers.has("/tmp") && !visible.includes("/tmp");

  for (const path of [cwd, temp, ...visible, ...writable]) {
    const entry = tmpEntryOf(path);
    if (!ownsTmp || !entry || !existsSync(entry)) continue;
    if (!layers.has(entry)) layers.set(entry, "visible");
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
  return [
    ...ISOLATION,
    ...(network ? ["--share-net"] : []),
    ...mount("/", layers.get("/") ?? "visible"),
    ...["--dev", "/dev", "--proc", "/proc"],
    ...(ownsTmp ? ["--bind", temp, "/tmp"] : []),
    ...ordered.flatMap(([path, mode]) => mount(path, mode)),
    ...sockets.filter((path) => isCovered(path) && existsSync(path)).flatMap((path) => mount(path, "visible")),
    // Other programs' Unix sockets are masked, because having no network does not keep a command from them.
    ...foreign.flatMap((path) => ["--ro-bind", "/dev/null", path]),
    ...ordered.flatMap(([path, mode]) => (mode === "hidden" ? ["--remount-ro", path] : [])),
    ...["--chdir", cwd, "--"],
  ];
}

function mount(path: string, mode: Mode): string[] {
  return mode === "hidden" ? ["--tmpfs", path] : [mode === "writable" ? "--bind" : "--ro-bind", path, path];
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
