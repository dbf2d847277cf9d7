// What must hold in each of the three shells.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { put } from "../support/scratch.ts";
import { openWorksheet } from "../support/worksheet.ts";
import { createWorld, isAlive } from "../support/world.ts";

const POSIX = {
  define: "counter=41; greet_me() { echo hello $1; }",
  readSecret: "printf 'Key: '; read -rs key; echo; echo $(expr length $key) letters",
};
const SHELLS = {
  bash: {
    ...POSIX,
    rc: ".bashrc",
    config: "alias mine='echo from config'\nset -o vi\nPROMPT_COMMAND='PS1=\"fancy> \"; history -a'\necho welcome",
  },
  zsh: {
    ...POSIX,
    rc: ".zshrc",
    config:
      "alias mine='echo from config'\nbindkey -v\nHISTFILE=~/.zsh_history SAVEHIST=9\nsetopt share_history\nprecmd() { PS1='fancy> ' RPS1=right }\necho welcome",
  },
  fish: {
    define: "set counter 41; function greet_me; echo hello $argv; end",
    readSecret: "read -s -P 'Key: ' key; echo (string length $key) letters",
    rc: ".config/fish/config.fish",
    config:
      "abbr mine 'echo from config'\nfish_vi_key_bindings\nfunction fish_prompt; echo 'fancy> '; end\necho welcome",
  },
};

describe.each(Object.entries(SHELLS))("%s", (shell, dialect) => {
  test("keeps its state, loads the user's configuration, and changes none of their files @slow", async () => {
    const world = await createWorld();
    put(join(world.home, dialect.rc), dialect.config);
    world.write("größe 1/inner.txt", "");
    const sheet = await openWorksheet(world, { shell: null, env: { SHELL: shell } });

    expect(await sheet.run("mine")).toMatchObject({ command: "mine", output: "from config", status: 0 });
    expect(sheet.cells()[0]).toMatchObject({ entered: false, output: "welcome" });
    await sheet.run(dialect.define);
    await sheet.run("cd 'größe 1'");
    expect(sheet.info()).toMatchObject({ shell, cwd: join(world.project, "größe 1") });
    expect((await sheet.run("greet_me $counter!; ls")).output).toBe("hello 41!\ninner.txt");
    expect(await sheet.run("printf 'no end'; sh -c 'exit 3'")).toMatchObject({ output: "no end", status: 3 });
    expect((await sheet.run("echo 'a\tb'\necho two")).output).toBe("a\tb\ntwo");

    // A shell loads its completions at the first request, which on a busy machine can outlast the daemon's limit.
    await expect.poll(() => sheet.words("greet_")).toEqual(["greet_me"]);
    expect(await sheet.words("echo $counte")).toEqual(["$counter"]);
    expect(await sheet.words("true && cat ")).toEqual(["inner.txt"]);
    await sheet.run("cd ..");
    expect(await sheet.call("complete", { text: "echo é; ls gr" })).toMatchObject({
      start: 12,
      items: [{ word: "größe\\ 1/" }],
    });
    expect(await sheet.words("cat größe\\ 1/i")).toEqual(["größe\\ 1/inner.txt"]);
    expect((await sheet.run("echo after")).output).toBe("after");

    expect(Object.keys(world.tree(world.home)).filter((name) => /(?<!shell-.*)(history|compdump)/.test(name))).toEqual(
      [],
    );
    await sheet.run(`source ~/${dialect.rc}`);
    await sheet.run("echo private");

    await sheet.call("end");
    expect((await world.exec("grep", ["-rl", "echo private", world.home])).stdout).toBe("");
    expect(world.read(join(world.home, dialect.rc))).toBe(dialect.config);
  });

  test("hard commands end with a status or show that they wait @slow", async () => {
    const world = await createWorld();
    await world.sh("git init -q; for n in $(seq 30); do git commit -q --allow-empty -m commit-$n; done");
    const sheet = await openWorksheet(world, { shell });

    const heredoc = await sheet.run("cat <<EOF\none\n\ttwo\nEOF");
    if (shell === "fish") expect(heredoc).toMatchObject({ status: 1, output: expect.stringContaining("redirection") });
    else expect(heredoc).toMatchObject({ output: "one\n\ttwo", status: 0 });
    expect(await sheet.run("echo kept # note")).toMatchObject({ output: "kept", status: 0 });
    await sheet.run("false");
    expect(await sheet.run("# only a note")).toMatchObject({ output: "", status: 0 });
    expect(await sheet.enter('echo "open')).toBe("incomplete");
    expect((await sheet.run('echo "open\nclosed"')).output).toBe("open\nclosed");
    const wrong = await sheet.run("echo )");
    expect([wrong.status > 0, wrong.output]).toEqual([true, expect.stringMatching(/^\S.*\)/)]);

    expect((await sheet.run("git log --oneline")).lines).toHaveLength(30);
    await sheet.start("GIT_PAGER='less -+F -+X' git log");
    const { terminal } = sheet.info();
    await sheet.until((_, info) => info.fullScreen);
    await sheet.client.call("terminal.write", { terminal, data: "q" });
    expect((await sheet.ended()).status).toBe(0);

    expect((await sheet.run("sleep 300 & echo ok")).output).toMatch(/ok$/);
    const job = (await sheet.run(shell === "fish" ? "echo $last_pid" : "echo $!")).output;
    await sheet.start("sh -c 'echo going; exec sleep 300'");
    await sheet.prints("going");
    await sheet.call("press", { key: "interrupt" });
    expect((await sheet.ended()).status).toBe(130);
    expect((await sheet.run("echo next")).output).toBe("next");
    expect(isAlive(job)).toBe(true);
    await sheet.call("end");
    await expect.poll(() => isAlive(job)).toBe(false);
  });

  test("feeds programs, hides secrets, and starts again after an exit", async () => {
    const world = await createWorld();
    world.write("sub/file", "");
    const sheet = await openWorksheet(world, { shell });

    await sheet.start("env PS1='inner$ ' bash --norc");
    await sheet.prints("inner$");
    expect(await sheet.enter("echo $((6 * 7))")).toBe("fed");
    await sheet.prints("42\ninner$");
    await expect(sheet.enter("hunter2", "secret")).rejects.toThrow("not sent");
    await expect(sheet.enter("ls", "command")).rejects.toThrow("still running");
    await sheet.call("press", { key: "end-of-input" });
    await sheet.ended();

    await sheet.start(dialect.readSecret);
    await sheet.until((cell, info) => cell.output.includes("Key") && info.hidden);
    await expect(sheet.enter("one\nhunter2", "secret")).rejects.toThrow("one line");
    await sheet.enter("hunter2", "secret");
    expect((await sheet.ended()).output).toContain("7 letters");
    await expect(sheet.enter("hunter2", "secret")).rejects.toThrow("not sent");
    expect(JSON.stringify(sheet.client.heard("worksheet.changed"))).not.toContain("hunter2");
    expect((await world.exec("grep", ["-rl", "hunter2", world.root])).stdout).toBe("");

    // The second line is left unread, so the shell takes it.
    await sheet.start("sh -c 'echo asking; read one'");
    await sheet.prints("asking");
    await sheet.enter("first\necho ahead");
    await sheet.until((cell) => cell.command === "echo ahead" && cell.output === "ahead" && !cell.running);

    await sheet.start("sh -c 'echo again; read one'");
    await sheet.prints("again");
    await sheet.enter(`first\nif false${shell === "fish" ? "" : "; then"}`);
    await sheet.ended();
    if (shell === "fish") await expect(sheet.enter("echo body")).rejects.toThrow("incomplete");
    await sheet.until(() => sheet.cells().at(-1).note.includes("incomplete"));

    await sheet.run("cd sub");
    expect((await sheet.run("exit 4")).status).toBe(4);
    expect((await sheet.run("ls")).output).toBe("file");
    expect(sheet.cells().at(-2).note).toContain(`${shell} exited; the next cell starts a new one`);
  });
});

test("bash keeps $_, hides a secret amid other output, and goes on with its errors redirected", async () => {
  const sheet = await openWorksheet(await createWorld());
  await sheet.run("echo made");
  expect((await sheet.run("echo $_")).output).toBe("made");
  await sheet.start("(while :; do printf '\\r'; sleep .01; done) & read -s key; kill $!");
  await sheet.until((_, info) => info.hidden);
  await sheet.enter("hunter2", "secret");
  await sheet.ended();
  await sheet.run("exec 2>errors.log");
  expect((await sheet.run("echo $key")).output).toMatch(/hunter2$/);
});

test("fish does not write its directory again at the prompt, when the daemon may be reading it", async () => {
  const world = await createWorld();
  world.write("sub/file", "");
  const sheet = await openWorksheet(world, { shell: "fish" });
  // This handler runs between fish's two reports of the command's end, and marks the file as the first one left it.
  await sheet.run("function mark --on-event fish_postexec; touch -t 200101010000 $__awb_dir/cwd; end; cd sub");
  const { output } = await sheet.run("date -r $__awb_dir/cwd +%Y");
  expect([output, sheet.info().cwd]).toEqual(["2001", join(world.project, "sub")]);
});
