import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, lstatSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { hostIs } from "../support/hosts.ts";
import { put } from "../support/scratch.ts";
import { startSshd } from "../support/sshd.ts";
import { createWorld } from "../support/world.ts";

test("awb host add says what is missing, and ssh then carries the link with nothing of ours", async () => {
  const [world, far] = [await createWorld(), await createWorld()];
  const sshd = await startSshd(world, far);
  onTestFinished(sshd.close);
  const dotfile = put(join(world.home, "dotfiles/awb.json"), '\uFEFF{\r\n\t"preset":   "ask"\r\n}\r\n');
  const config = world.config("");
  symlinkSync(dotfile, `${config}.link`);
  renameSync(`${config}.link`, config);
  const before = world.read(dotfile);
  Object.assign(world.env, {
    DISPLAY: ":99",
    SSH_ASKPASS: put(join(world.root, "askpass"), `#!/bin/sh\ntouch ${world.root}/asked\n`),
  });
  Object.assign(world.env, { LC_SECRET: "hunter2", FOR_PROXY: "yes" });
  await world.sh(
    "chmod +x ../askpass; ssh-keygen -qt ed25519 -N passphrase -f ../locked; mv ~/.ssh/key ../key; mv ~/.ssh/key.pub ..",
  );
  async function refusal(...args) {
    const { code, stderr } = await world.awb("host", "add", "big", ...args);
    expect([code, world.read(dotfile)]).toEqual([1, before]);
    return stderr;
  }

  expect(await refusal("--", "./nothing", "--json")).toContain(`${world.project}/nothing could not be run here`);
  sshd.configure("HostKeyAlias stranger");
  expect(await refusal("far")).toContain("Its host key is not known yet. Run `ssh far` once");
  put(join(world.home, ".ssh/other_hosts"), `far ${world.read("../locked.pub")}`);
  sshd.configure(`UserKnownHostsFile ${world.home}/.ssh/other_hosts`);
  expect(await refusal("far")).toContain("Its host key has changed.");
  // The ssh of a jump host is not in batch mode, and would ask for the key's passphrase.
  await world.sh(`cat ../locked.pub >> ${far.root}/sshd/authorized`);
  sshd.configure(`IdentityFile ${world.root}/locked\nHost far\nProxyJump gate`);
  expect(await refusal("far")).toMatch(/The login failed.*ssh-add/);
  expect(existsSync(join(world.root, "asked"))).toBe(false);

  const socket = join(world.root, "agent");
  const agent = spawn("ssh-agent", ["-D", "-a", socket], { env: world.env });
  onTestFinished(() => void agent.kill());
  await once(agent.stdout, "data");
  // The daemon starts before the agent is known to anybody.
  await world.awb("ls");
  world.env.SSH_AUTH_SOCK = socket;
  await world.sh("ssh-add -q ../key");
  sshd.configure();
  expect(await refusal("far", "--awb", "~/no such/awb")).toContain("There is no program ~/no such/awb there.");

  sshd.configure(`SendEnv LC_* DISPLAY\nForwardAgent yes\nRequestTTY force\nRemoteCommand tmux
    RemoteForward ${far.root}/back ${socket}\nControlMaster auto\nControlPath ${world.root}/shared
    Host far\nProxyCommand sh -c 'test "$FOR_PROXY" && exec ssh -o ControlPath=none -o RemoteCommand=none -W %h:%p gate'`);
  const added = await world.awb("host", "add", "big", "far");
  expect(added.stdout, added.stderr).toMatch(/^✓ +awb +\d.*✓ +node .*✓ +git .* agents .* sandbox .*big is now a host/s);
  expect(world.read(dotfile)).toBe(
    '\uFEFF{\r\n\t"preset":   "ask",\r\n\t"hosts": { "big": { "ssh": "far" } }\r\n}\r\n',
  );
  expect(lstatSync(config).isSymbolicLink()).toBe(true);
  expect((await world.awb("host", "list")).stdout).toMatch(/^big +up +\S+ +far\n$/);
  expect((await world.awb("complete", "--", "host", "remove", "")).stdout).toBe("big\n");
  const { pid } = far.discovery();
  expect(readFileSync(`/proc/${pid}/environ`, "latin1")).not.toMatch(/hunter2|FOR_PROXY|SSH_AUTH_SOCK|DISPLAY|SSH_TTY/);
  expect([join(far.root, "back"), join(world.root, "shared")].filter(existsSync)).toEqual([]);

  const client = await world.connect();
  sshd.wire.cut();
  await client.until(() => client.heard("hosts.changed").some(({ hosts }) => hosts[0].state === "down"));
  await hostIs(world, "big", "up");
  expect(far.discovery().pid).toBe(pid);

  await far.awb("kill-server");
  expect((await hostIs(world, "big", "down")).problem).toContain("Its daemon was stopped.");
  // A shared connection that the user has opened is then the only way in.
  sshd.configure(`ControlPath ${world.root}/shared`);
  const master = spawn("ssh", ["-M", "far", "cat"], { env: world.env });
  onTestFinished(() => void master.kill());
  await once(master.stdout, "data");
  await world.sh("ssh-add -qD");
  expect(await client.call("hosts.connect", { host: "big" })).toMatchObject({ state: "up" });

  expect((await world.awb("host", "remove", "big")).code).toBe(0);
  expect(await client.call("hosts.list", {})).toEqual([]);
  expect((await world.awb("host", "remove", "big")).stderr).toContain('There is no host "big".');
});
