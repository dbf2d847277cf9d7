// What some changes of one file add up to, with everything that happened between and after them left in.
import { type Content, isText, kindOf, sameContent } from "./versions.ts";
import { Weave } from "./weave.ts";

export interface Step {
  before: Content;
  after: Content;
}

export interface NetChange {
  /** The file as it would be without the steps. */
  without: Content;
  with: Content;
  /** Why `without` is not safe to write. */
  conflict?: string;
}

/** `steps` is not empty. With `now`, what happened after the last step is followed too. */
export function netChange(steps: Iterable<Step>, now?: Content): NetChange {
  let net: NetChange | undefined;
  /** Made only once someone else has changed the file, which is rare. */
  let weave: Weave | undefined;

  function othersChanged(state: NetChange, next: Content): NetChange {
    const { without, with: current } = state;
    if (sameContent(current, next)) return state;
    if (sameContent(without, next) || sameContent(without, current)) {
      weave = undefined;
      return { without: next, with: next };
    }
    if (!next || !current || ![without, current, next].every(isText)) {
      weave = undefined;
      const verb = next ? (current ? "changed" : "made again") : "deleted";
      return { without: next, with: next, conflict: `it was ${verb} since` };
    }
    const mode = kindOf(next.mode) === kindOf(current.mode) ? (without?.mode ?? next.mode) : next.mode;
    if (!weave) {
      weave = new Weave(without?.bytes);
      weave.advance(current.bytes, "us");
    }
    weave.advance(next.bytes, "others");
    const bytes = weave.withoutOurs();
    if (!without && bytes.length === 0) return { ...state, with: next };
    const overlap = weave.entangled ? "the same lines were changed since" : undefined;
    const conflict = without ? overlap : "it is new, but has others' lines in it";
    return { without: { bytes, mode }, with: next, conflict: state.conflict ?? conflict };
  }

  for (const { before, after } of steps) {
    net = net ? othersChanged(net, before) : { without: before, with: before };
    net = { ...net, with: after };
    if (isText(after)) weave?.advance(after?.bytes, "us");
    else weave = undefined;
  }
  if (!net) throw new Error("netChange needs a step");
  return now === undefined ? net : othersChanged(net, now);
}
