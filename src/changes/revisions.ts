// Counts the revisions of a proposal, so that one client's stale copy never replaces what another has saved.
import { Refusal } from "../protocol/errors.ts";

export class Revisions {
  #basis = 0;
  /** Who revised the proposal last, and the basis that they began from. Their own revisions never outdate them. */
  #reviser: { by: object; basis: number } | undefined;

  /** Returns the number that `viewer` has to send back with a revision. */
  basisFor(viewer: object): number {
    return this.#reviser?.by === viewer ? this.#reviser.basis : this.#basis;
  }

  requireCurrent(basis: number, by: object): void {
    if (basis === this.basisFor(by)) return;
    const cause = this.#reviser ? "was changed in another editor" : "was brought up to the file on disk";
    throw new Refusal(`The proposal ${cause} since you opened it. Look at it again.`);
  }

  /** Counts a revision. Without `reviser`, it was the daemon's own, which outdates every client. */
  add(reviser?: { by: object; basis: number }): void {
    this.#reviser = reviser;
    this.#basis++;
  }
}
