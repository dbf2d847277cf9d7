// Runs a real sshd on loopback for a scratch home, behind a relay that can delay, lose and cut what passes.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { type AddressInfo, createConnection, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import which from "which";
import { put, ROOT, type Scratch } from "./scratch.ts";

const ID = 4242;

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

function script(path: string, text: string): string {
  chmodSync(put(path, `#!/bin/sh\n${text}\n`), 0o755);
  return path;
}

function makeKey(path: string): string {
  execFileSync("ssh-keygen", ["-qt", "ed25519", "-N", "", "-C", "", "-f", path]);
  return readFileSync(`${path}.pub`, "utf8");
}

/**
 * Makes `far` a machine that `near` reaches as `ssh far`. Its account is made up, and only a login shell there has awb
 * on its PATH. sshd accepts every variable that ssh sends. Neither program reads any of this machine's own ssh files.
 * Call this before `near` starts its daemon.
 */
export async function startSshd(near: Scratch, far: Scratch) {
  const folder = join(far.root, "sshd");
  const [ours, path] = [join(near.home, ".ssh"), { path: near.env.PATH }];
  const { PATH, ...variables } = far.env;
  const shell = script(
    join(folder, "shell"),
    `echo "Welcome to far"; printf 'no line end'; echo "You have mail" >&2
    export ${Object.entries(variables)
      .map(([name, value]) => `${name}='${value}'`)
      .join(" ")}
    case $1 in -l) shift; . "$HOME/.profile" ;; -i) shift ;; esac
    exec /bin/sh "$@"`,
  );
  put(join(far.home, ".profile"), `export PATH='${ROOT}/bin:${PATH}'\n`);
  const passwd = put(join(folder, "passwd"), `tester:x:${ID}:${ID}::${far.home}:${shell}\n`);
  const settings = put(
    join(folder, "config"),
    `HostKey ${folder}/key\nAuthorizedKeysFile ${folder}/authorized\nStrictModes no\nPermitUserRC no\nAcceptEnv *\n`,
  );
  const sshConfig = join(ours, "config");
  put(sshConfig, "");
  put(join(ours, "known_hosts"), `far ${makeKey(join(folder, "key"))}`);
  put(join(folder, "authorized"), makeKey(join(ours, "key")));

  // In a user namespace, sshd runs as the same made-up user whether root or anybody else runs the tests.
  const asTester = [
    ...[
      "--unshare-user",
      "--uid",
      `${ID}`,
      "--gid",
      `${ID}`,
      "--dev-bind",
      "/",
      "/",
      "--ro-bind",
      passwd,
      "/etc/passwd",
    ],
    ...(existsSync("/etc/ssh") ? ["--tmpfs", "/etc/ssh"] : []),
  ];
  const command = [...asTester, which.sync("sshd", path), "-i", "-f", settings, "-E", join(folder, "log")];
  const inetd = createServer({ pauseOnConnect: true, noDelay: true }, (socket) => {
    const sshd = spawn("bwrap", command, { env: { PATH: path.path }, stdio: [socket, socket, "ignore"] });
    sshd.on("spawn", () => socket.destroy());
  });
  const inner = await listen(inetd);

  const open = new Set<Socket>();
  const wire = {
    /** How long bytes take in each direction. */
    delayMs: 0,
    /** The direction in which the open connections lose everything, until they are cut. */
    loses: undefined as "calls" | "replies" | undefined,
    cut(): void {
      for (const socket of open) socket.destroy();
      wire.loses = undefined;
    },
  };
  function pass(from: Socket, to: Socket, direction: string): void {
    const later = (act: () => void) => (wire.delayMs ? setTimeout(act, wire.delayMs) : act());
    open.add(from);
    from.on("data", (chunk) => wire.loses !== direction && later(() => to.write(chunk)));
    from.on("error", () => {}).on("close", () => open.delete(from) && later(() => to.end()));
  }
  const relay = createServer({ noDelay: true }, (client) => {
    const server = createConnection({ host: "127.0.0.1", port: inner, noDelay: true });
    pass(client, server, "calls");
    pass(server, client, "replies");
  });
  const port = await listen(relay);

  /** Writes the user's ssh config. `first` comes before the settings that make `far` work, and so overrides them. */
  const configure = (first = "") =>
    put(
      sshConfig,
      `${first}\nHost *\nHostName 127.0.0.1\nPort ${port}\nUser tester\nHostKeyAlias far\nIdentityFile ${ours}/key
      UserKnownHostsFile ${ours}/known_hosts\nGlobalKnownHostsFile /dev/null\n`,
    );
  configure();
  // ssh finds its files through the password file, and not through HOME.
  script(join(near.root, "ssh-bin/ssh"), `exec '${which.sync("ssh", path)}' -F '${sshConfig}' "$@"`);
  near.env.PATH = `${near.root}/ssh-bin:${near.env.PATH}`;

  return {
    wire,
    configure,
    log: () => readFileSync(join(folder, "log"), "utf8"),
    close(): void {
      relay.close();
      inetd.close();
      wire.cut();
    },
  };
}
