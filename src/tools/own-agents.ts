// Serves our tools to the agents that we run and that call them through `awb mcp`.
import { randomUUID } from "node:crypto";
import type { Reviews } from "../changes/review/reviews.ts";
import type { GateContext } from "../consent/gate-context.ts";
import type { CheckedParams, Result } from "../protocol/methods.ts";
import { runTool } from "./run.ts";

/** The calls that are being served, each as its session's id and its own. */
const taken = new Set<string>();

export async function callForOwnAgent(
  context: GateContext,
  reviews: Reviews,
  { name, input }: CheckedParams<"tools.call">,
): Promise<Result<"tools.call">> {
  const { id, ledger } = context.session;
  // MCP does not carry the id under which the agent has announced the call.
  const announced = ledger.journal
    .blocks(ledger.journal.turns)
    .filter((block) => block.kind === "tool")
    .find((block) => block.name === name && block.status === "running" && !taken.has(id + block.call));
  const call = announced?.call ?? randomUUID();
  taken.add(id + call);
  const verdict = await runTool(context, reviews, { call, name, input }).finally(() => taken.delete(id + call));
  return { text: verdict.message, failed: !verdict.allowed };
}
