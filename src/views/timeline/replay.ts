// Plays the output of commands on a terminal with no program, so that cursor movements and clears do what they did.
import unicode from "@xterm/addon-unicode11";
import xterm from "@xterm/headless";
import type { ToolBlock } from "../../protocol/blocks.ts";
import type { StepLine } from "../../protocol/timeline.ts";
import { joined, readRow } from "../../terminals/shell/rows.ts";
import { rowsOf, styled } from "../../transcript/lines.ts";

/** These limits bound what a seek costs, however long the session is. */
export const REPLAYED_COMMANDS = 10;
const MAX_ROWS = 1000;
const MAX_OUTPUT_CHARACTERS = 100_000;
const SCREEN_ROWS = 50;

const ENDINGS: Partial<Record<ToolBlock["status"], [string, string]>> = {
  running: ["running…", "Working"],
  waiting: ["waiting for you", "Warning"],
  failed: ["failed", "Error"],
  rejected: ["rejected", "Warning"],
  cancelled: ["cancelled", "Dim"],
};

/** Plays one command's output. `cleared` says that it wiped the screen, and with it the earlier commands. */
async function play(output: string, columns: number): Promise<{ lines: StepLine[]; cleared: boolean }> {
  const text = output.slice(-MAX_OUTPUT_CHARACTERS).trimEnd();
  // Most output is plain, and needs no terminal.
  if (!/[^\P{Cc}\n\t]/u.test(text))
    return { lines: text ? rowsOf(text).map((row) => ({ text: row })) : [], cleared: false };

  const settings = { cols: columns, rows: SCREEN_ROWS, scrollback: MAX_ROWS, convertEol: true };
  const screen = new xterm.Terminal({ ...settings, allowProposedApi: true, logLevel: "off" });
  screen.loadAddon(new unicode.Unicode11Addon());
  screen.unicode.activeVersion = "11";
  let firstRow: number | undefined;
  function clears(wholly: boolean): false {
    if (wholly) firstRow = screen.buffer.active.baseY;
    return false;
  }
  screen.parser.registerCsiHandler({ final: "J" }, ([part]) => {
    const { cursorX, cursorY } = screen.buffer.active;
    if (part === 3 && firstRow !== undefined) firstRow = 0;
    return clears(part === 2 || (!part && cursorX + cursorY === 0 && text.includes("\x1b[H")));
  });
  screen.parser.registerEscHandler({ final: "c" }, () => {
    firstRow = 0;
    return false;
  });
  await new Promise<void>((parsed) => screen.write(text, parsed));

  const buffer = screen.buffer.active;
  const [lines, cell]: [StepLine[], ReturnType<typeof buffer.getNullCell>] = [[], buffer.getNullCell()];
  for (let y = firstRow ?? 0; y < buffer.length; y++) {
    const row = buffer.getLine(y) as xterm.IBufferLine;
    const above = row.isWrapped ? lines.pop() : undefined;
    lines.push(above ? joined(above, readRow(row, cell)) : readRow(row, cell));
  }
  screen.dispose();
  return { lines: lines.slice(0, lines.findLastIndex((line) => line.text) + 1), cleared: firstRow !== undefined };
}

/** Renders `commands`, which come newest first with their whole output. Only as many are taken as can be seen. */
export async function replay(commands: Iterable<[step: number, ToolBlock]>, columns: number): Promise<StepLine[]> {
  let screen: StepLine[] = [];
  for (const [step, { title, output, status, subagent }] of commands) {
    const { lines, cleared } = await play(output.text, columns);
    const heading = rowsOf(title).map((row, index) => ({
      ...styled(
        [
          [index > 0 ? "  " : `${subagent ? `[${subagent.replaceAll(/\s/g, " ")}] ` : ""}$ `, "PromptMark"],
          [row, "Bold"],
        ],
        { fill: "Prompt" },
      ),
      step,
    }));
    const ending = ENDINGS[status];
    screen = [...heading, ...lines.slice(-MAX_ROWS), ...(ending ? [styled([ending])] : []), ...screen];
    if (cleared || screen.length >= MAX_ROWS) break;
  }
  return screen;
}
