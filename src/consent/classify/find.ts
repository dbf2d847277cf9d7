// Judges a find command.
import { type Arg, type Finding, opaque, reads, runs, touching } from "./finding.ts";

const BARE =
  /^(-(print0?|prune|ls|empty|not|a|and|o|or|true|false|depth|xdev|mount|quit|readable|writable|executable)|[!()])$/;
const VALUED =
  /^-(i?(name|path|wholename|regex|lname)|regextype|x?type|(max|min)depth|size|[acm](time|min)|perm|user|group|links|printf)$/;
const COMPARING = /^-([ac]?newer|samefile)$/;

/**
 * Judges `find`, and returns the commands that it would `-exec`. With `-type f`, `{}` stands for the starting points.
 * Otherwise it is unknown, because it may be a symlink.
 */
export function judgeFind(args: Arg[]): { finding: Finding; commands: Arg[][] } {
  const end = args.findIndex(({ text }) => /^[-!(]/.test(text));
  const rest = [...args];
  const starts = rest.splice(0, end < 0 ? args.length : end);
  const touches = touching([...starts, ...args.filter(({ matches }) => matches)], "read");
  const commands: Arg[][] = [];
  /** True once `-type f` limits the search to regular files. Without it, `{}` may be a symlink that leads anywhere. */
  let onlyFiles = false;
  let depth = 0;
  const branches = args.some(({ text }, at) => /^-or?$/.test(text) && depthAt(args, at) === 0);

  for (let arg = rest.shift(); arg; arg = rest.shift()) {
    const { text } = arg;
    if (BARE.test(text)) {
      depth += Number(text === "(") - Number(text === ")");
    } else if (COMPARING.test(text)) {
      touches.push(...touching(rest.splice(0, 1), "read"));
    } else if (VALUED.test(text)) {
      const isNegated = /^(!|-not)$/.test(args[args.indexOf(arg) - 1]?.text ?? "");
      const value = rest.shift()?.text;
      onlyFiles ||= text === "-type" && value === "f" && depth === 0 && !isNegated && !branches;
    } else if (text === "-exec") {
      const stop = rest.findIndex(
        (word, at) => word.text === ";" || (word.text === "+" && rest[at - 1]?.text === "{}"),
      );
      if (stop < 1) return { finding: opaque(args, "its -exec has no end"), commands };
      const names = (starts.length > 0 ? starts : [{ text: "." }]).flatMap((start) => start.matches ?? start.text);
      // The extra dots make `{}` count as several operands, since any number of files may be found.
      const found: Arg = onlyFiles ? { text: "{}", matches: [...names, ".", "."] } : { text: "{}", unknown: true };
      const words = rest.splice(0, stop + 1).slice(0, -1);
      commands.push(
        words.map((word) =>
          word.text === "{}" ? found : word.text.includes("{}") ? { ...word, unknown: true } : word,
        ),
      );
    } else {
      return { finding: runs(args, `${text} may make it write, execute or follow links`, arg), commands };
    }
  }
  return { finding: reads(touches), commands };
}

function depthAt(args: Arg[], index: number): number {
  return args.slice(0, index).reduce((depth, { text }) => depth + Number(text === "(") - Number(text === ")"), 0);
}
