// Names the two failures that a user can mend, a missing sign-in and a usage limit, in the same words for every agent.
import type { Failure } from "../protocol/blocks.ts";

const LIMIT_WORDS = /usage limit|rate.?limit|quota|too many requests|credit balance/i;
const SIGN_IN_WORDS = /answered 401\b|unauthori[sz]ed|no api key|invalid.{0,9}(api.key|token)/i;

/** Guesses from a provider's own words, for an agent that does not say which kind of failure it met. */
export function failureInWords(words: string): Failure["failure"] | undefined {
  if (LIMIT_WORDS.test(words)) return "usage-limit";
  return SIGN_IN_WORDS.test(words) ? "sign-in" : undefined;
}

export function describeLimit(agent: string, words: string): string {
  const remedy = "Wait for it to reset or choose another model, then retry.";
  return `${agent} has reached a usage limit: ${words.replace(/\.?\s*$/, ".")} ${remedy}`;
}
