// Makes review sources of commits, ranges, branches and `git diff` arguments.
import { Refusal } from "../../protocol/errors.ts";
import type { Source } from "../../protocol/review.ts";
import { counted } from "../../protocol/wording.ts";
import { diffEntries, LISTING_FLAGS } from "./git-entries.ts";
import type { Repository } from "./repository.ts";
import { POLL_MS, type ReviewSource } from "./source.ts";

/** These flags only choose how a diff is printed, so a review leaves them out. */
const FORMAT_FLAGS =
  /^(--(stat|name-only|name-status|patch|numstat|shortstat|dirstat|summary|compact-summary|raw|no-patch|quiet|check|exit-code|color|word-diff|ext-diff|textconv|relative|abbrev|unified|binary)\b|-[pusz]$|-U\d)/;
const NEUTRAL_SETTINGS = [
  "orderFile=/dev/null",
  "autoRefreshIndex=false",
  "algorithm=myers",
  "ignoreSubmodules=untracked",
];

type Between = Extract<Source, { kind: "branch" | "commits" | "commit" | "range" }>;

/** Returns the source's title, and a function that resolves the two commits to compare. Each refresh calls it again. */
async function describe(repository: Repository, source: Between): Promise<[string, () => Promise<string[]>]> {
  const last = async (count: number, revision: string) => {
    const commit = await repository.commit(revision);
    return [await repository.commitOrEmptyTree(`${commit}~${count}`), commit];
  };
  const fromBase = async (base: string, tip: string) => [
    await repository.mergeBase(base, tip),
    await repository.commit(tip),
  ];
  if (source.kind === "commits")
    return [`The last ${counted(source.count, "commit")}`, () => last(source.count, "HEAD")];
  if (source.kind === "commit") return [`Commit ${source.revision}`, () => last(1, source.revision)];
  if (source.kind === "branch") {
    const base = source.base ?? (await repository.usualBase());
    const name = (await repository.line(["symbolic-ref", "--short", "HEAD"])) ?? "HEAD";
    return [`${name} against ${base}`, () => fromBase(base, "HEAD")];
  }
  const [, from, dots, to] = /^(.*?)(\.\.\.?)(.*)$/.exec(source.range) ?? [];
  if (!dots) throw new Refusal(`"${source.range}" is no range. Write it as A..B or A...B.`);
  const ends = [from || "HEAD", to || "HEAD"] as const;
  return [
    source.range,
    () => (dots === "..." ? fromBase(...ends) : Promise.all(ends.map((end) => repository.commit(end)))),
  ];
}

export async function commitsSource(repository: Repository, source: Between): Promise<ReviewSource> {
  const [title, ends] = await describe(repository, source);
  return {
    title,
    root: repository.root,
    scope: title,
    pollMs: POLL_MS,
    list: async () => ({
      entries: await diffEntries(repository, ["diff-tree", "-r", ...LISTING_FLAGS, ...(await ends())]),
      uncaptured: [],
    }),
  };
}

/** Reviews what `git diff` prints for `args`. Paths among them are relative to `cwd`. */
export function argumentsSource(repository: Repository, cwd: string, args: string[]): ReviewSource {
  const pathsAt = args.includes("--") ? args.indexOf("--") : args.length;
  const refused = args.slice(0, pathsAt).find((arg) => /^--(output|no-index)/.test(arg));
  if (refused) throw new Refusal(`A review cannot take ${refused}. Save that diff, and review the patch file.`);
  const kept = args.filter((arg, index) => index >= pathsAt || !FORMAT_FLAGS.test(arg));
  const settings = NEUTRAL_SETTINGS.flatMap((setting) => ["-c", `diff.${setting}`]);
  const command = [...settings, "diff", ...LISTING_FLAGS, "--no-color", "--no-relative", ...kept];
  const title = ["git diff", ...args].join(" ");
  return {
    title,
    root: repository.root,
    scope: title,
    pollMs: POLL_MS,
    list: async () => ({ entries: await diffEntries(repository, command, cwd), uncaptured: [] }),
  };
}
