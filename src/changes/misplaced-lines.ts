// Finds a line that a merge has put into another block than its own. Where blocks have no closing line, as in Python
// and YAML, nothing else shows that.
import { isCloser, type Outline, stemOf } from "./alignment.ts";

/** The key of the block that is the whole file. */
const TOP = -1;

/** A line, and the lines that any version has directly under it. */
interface Block {
  header: string;
  body: Set<string>;
  /** A bit for each version that has the block. */
  versions: number;
}

const placesIn = ({ lines, filled, keys, headers }: Outline) =>
  filled.map((index, at) => ({
    line: lines[index] as string,
    key: keys[at] as number,
    block: keys[headers[at] as number] ?? TOP,
  }));

/** Whether `result` has a line in a block where no version had it, and that is not its block under another name. */
export function hasMisplacedLine(versions: Outline[], result: Outline): boolean {
  const known = new Set(versions.flatMap(({ keys }) => keys));
  const strays = placesIn(result).filter(({ line, key }) => !known.has(key) && !isCloser(line));
  if (strays.length === 0) return false;

  const blocks = new Map<number, Block>([[TOP, { header: "", body: new Set(), versions: -1 }]]);
  const homes = new Map(strays.map(({ line }) => [line, new Set<Block>()]));
  for (const [index, version] of versions.entries())
    for (const { line, key, block } of placesIn(version)) {
      const own = blocks.get(key) ?? { header: line, body: new Set(), versions: 0 };
      own.versions |= 1 << index;
      blocks.set(key, own);
      const home = blocks.get(block) as Block;
      if (!isCloser(line)) home.body.add(line);
      homes.get(line)?.add(home);
    }
  // A block that no version has is itself a stray, and is judged as one.
  return strays.some(({ line, block }) => {
    const found = blocks.get(block);
    return (
      found &&
      !homes
        .get(line)
        ?.values()
        .some((home) => mayBeRenamed(home, found, line))
    );
  });
}

/** Two blocks that stand side by side in some version are not the same one, however alike they are. */
function mayBeRenamed(home: Block, found: Block, line: string): boolean {
  if (home.versions & found.versions) return false;
  const others = [...home.body].filter((each) => each !== line);
  return (
    others.length === 0 || stemOf(home.header) === stemOf(found.header) || others.some((each) => found.body.has(each))
  );
}
