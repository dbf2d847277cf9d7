// Highlights the words of a search in the block where they were found, and scrolls to the first of them.

/** The style sheets colour the highlight of this name. */
const HIGHLIGHT = "search-hit";
const MAX_RANGES = 200;

/** Text that is laid out only once it is in view moves what is around it, so the scrolling is repeated. */
const SETTLING_FRAMES = 4;

/** Finds the whole phrase, or else its words. Either may run across elements, as through a word in bold. */
function rangesOf(block: Element, wanted: string): Range[] {
  const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
  const nodes: { node: Node; start: number }[] = [];
  let text = "";
  while (walker.nextNode()) {
    nodes.push({ node: walker.currentNode, start: text.length });
    text += walker.currentNode.nodeValue;
  }
  function placeOf(index: number): [Node, number] {
    const { node = block, start = index } = nodes.findLast((each) => each.start <= index) ?? {};
    return [node, index - start];
  }
  const words = wanted.match(/\S+/g)?.map((word) => word.replaceAll(/[\\^$.*+?()[\]{}|/]/g, "\\$&")) ?? [];
  const find = (pattern: string) => text.matchAll(new RegExp(pattern, "gi")).take(MAX_RANGES).toArray();
  const phrases = find(words.join("\\s*"));
  return (phrases.length > 0 ? phrases : find(words.join("|"))).map(({ index, 0: found }) => {
    const range = new Range();
    range.setStart(...placeOf(index));
    range.setEnd(...placeOf(index + found.length));
    return range;
  });
}

/** Scrolls each box around `range` that can scroll, the innermost first. */
function scrollTo(range: Range): void {
  for (let box = range.startContainer.parentElement; box; box = box.parentElement) {
    if (getComputedStyle(box).overflowY !== "auto") continue;
    const [hit, frame] = [range.getBoundingClientRect(), box.getBoundingClientRect()];
    const isBeside = hit.left < frame.left || hit.right > frame.right;
    box.scrollBy(isBeside ? hit.left - frame.left - frame.width / 3 : 0, hit.top - frame.top - frame.height / 3);
  }
}

/** Keeps the highlight while the block's output and colours load. Returns the function that removes it. */
export function showHit(block: Element, wanted: string): () => void {
  let first: Range | undefined;
  let frame = 0;
  function settle(framesLeft: number): void {
    if (first) scrollTo(first);
    if (framesLeft > 0) frame = requestAnimationFrame(() => settle(framesLeft - 1));
  }
  function highlight(): void {
    const ranges = rangesOf(block, wanted);
    const isNew = first?.toString() !== ranges[0]?.toString();
    first = ranges[0];
    CSS.highlights.set(HIGHLIGHT, new Highlight(...ranges));
    if (isNew) settle(SETTLING_FRAMES);
  }
  const observer = new MutationObserver(highlight);
  observer.observe(block, { subtree: true, childList: true, characterData: true });
  highlight();
  return () => {
    observer.disconnect();
    cancelAnimationFrame(frame);
    CSS.highlights.delete(HIGHLIGHT);
  };
}
