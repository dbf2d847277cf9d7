// Seeded histories in which an agent and a user edit whole functions of one file.

const LANGUAGES = [
  { open: (name) => `function ${name}() {`, close: "}", block: ["if (ready) {", "}"] },
  { open: (name) => `local function ${name}()`, close: "end", block: ["if ready then", "end"] },
  { open: (name) => `int ${name}(void)\n{`, close: "}", block: ["while (more) {", "}"] },
  { open: (name) => `def ${name}`, close: "end", block: ["if ready", "end"], around: ["class Thing", "end"] },
  { open: (name) => `${name}() {`, close: "}", block: ["for (;;) {", "}"], around: ["class Thing {", "}"] },
];

/** The mulberry32 generator. The function that it returns gives a whole number below its argument. */
export function seeded(seed) {
  let state = seed;
  return (below) => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) % below;
  };
}

/**
 * Gives the agent's steps, the file now, and the file with the user's edits alone. `expected` is missing where the
 * user rewrote what the agent wrote, since only a conflict is right there. With `apart`, the user leaves the agent's
 * functions alone. `hasUnknownOrder` says that the user added a function in the gap that the agent had left by deleting
 * one. Unless a later step tells, the texts are then the same whichever of the two comes first.
 */
export function functionHistory(seed, apart = false) {
  const pick = seeded(seed);
  const language = LANGUAGES[pick(LANGUAGES.length)];
  const [gap, lineEnd, lastEnd] = [[1, 1, 0, 2][pick(4)], pick(8) ? "\n" : "\r\n", pick(8) > 0];
  let count = 0;
  const made = () => ({ name: `f${++count}`, shape: pick(4), value: ++count });

  function render(functions) {
    const bodies = functions.map(({ name, shape, value }) => {
      const [head, tail] = language.block;
      const own = `use(${value})`;
      const body = [
        [own],
        [own, "return result"],
        [head, `  ${own}`, tail],
        ["begin()", "", own, head, "  stop()", tail],
      ];
      return [language.open(name), ...body[shape].map((line) => line && `  ${line}`), language.close].join("\n");
    });
    const inner = bodies.join("\n".repeat(gap + 1));
    const [top, bottom] = language.around ?? [];
    const text = top ? [top, inner.replaceAll(/^(?=.)/gm, "  "), bottom].filter(Boolean).join("\n") : inner;
    return `${text}${text && lastEnd ? "\n" : ""}`.replaceAll("\n", lineEnd);
  }

  // A function that the agent deleted keeps its place in this list.
  const all = Array.from({ length: 3 + pick(5) }, made).map((each) => ({ real: each, users: each }));
  const text = (side) => render(all.flatMap((each) => each[side] ?? []));
  /** Where the agent replaced functions by others, the user can only add one above or below them all. */
  function usersPlace(place) {
    const isReplaced = (each) => each && !each.real !== !each.users;
    const isGone = (each) => each && !each.real && !each.users;
    let [start, end] = [place, place];
    while (isReplaced(all[start - 1]) || isGone(all[start - 1])) start--;
    while (isReplaced(all[end]) || isGone(all[end])) end++;
    const [isAbove, isBelow] = [all.slice(place, end), all.slice(start, place)].map((side) =>
      side.some(({ real }) => real),
    );
    return isAbove === isBelow ? place : isAbove ? start : end;
  }
  const steps = [];
  for (let edit = 0, edits = 2 + pick(4); edit < edits; edit++) {
    const byAgent = edit === 0 || (edit < edits - 1 && pick(2) === 0);
    const before = text("real");
    const choices = all.filter(({ real, users }) => real && (byAgent || !apart || real === users));
    const [kind, target] = [choices.length > 0 ? pick(3) : 0, choices[pick(choices.length || 1)]];
    if (kind === 0) {
      const added = made();
      all.splice(byAgent ? pick(all.length + 1) : usersPlace(pick(all.length + 1)), 0, {
        real: added,
        addedAt: edit,
        users: byAgent ? undefined : added,
      });
    } else {
      const changed = kind === 1 ? { ...target.real, value: ++count } : undefined;
      if (!byAgent) target.isRewritten = kind === 1 && (target.isRewritten || target.real !== target.users);
      target.real = changed;
      target.changedAt = edit;
      if (!byAgent) target.users = changed;
    }
    // As in the product, the agent's edits are joined where nobody else's lie between them.
    if (byAgent) steps.push([steps.at(-1)?.[1] === before ? steps.pop()[0] : before, text("real")]);
  }
  const hasUnknownOrder = all.some(({ real, users, changedAt }, at) => {
    const neighbours = [all.slice(0, at).findLast((each) => each.real), all.slice(at + 1).find((each) => each.real)];
    return !real && users && neighbours.some((each) => each?.users && each.addedAt > changedAt);
  });
  const expected = all.some(({ isRewritten }) => isRewritten) ? undefined : text("users");
  return { steps, now: text("real"), expected, hasUnknownOrder };
}
