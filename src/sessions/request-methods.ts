// Serves the methods that list and answer requests, and tells clients when one opens or closes.
import { Refusal } from "../protocol/errors.ts";
import type { Router } from "../protocol/methods.ts";
import { digestOf, type Requests } from "./requests.ts";

export function serveRequests(router: Router, requests: Requests): void {
  requests.on("opened", (request) => router.broadcast("request.opened", request));
  requests.on("closed", ({ id, session }) => router.broadcast("request.closed", { id, session }));

  router.handle("requests.list", () => requests.list());
  router.handle("requests.proposal", ({ request }, peer) => requests.proposal(request).view(peer));
  router.handle("requests.answer", ({ request, shown, digest, ...answer }, peer) => {
    const proposal = () => requests.proposal(request).view(peer);
    if (
      (shown !== undefined && shown !== proposal().after) ||
      (digest !== undefined && digest !== digestOf(proposal()))
    )
      throw new Refusal("The proposal has changed since it was shown. Look at it again.");
    return requests.answer(request, answer, peer);
  });
  router.handle("requests.revise", ({ request, text, basis }, peer) => {
    requests.proposal(request).revise(text, basis, peer);
    return null;
  });
}
