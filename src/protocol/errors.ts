// Defines the protocol's error codes, and the error whose message is meant for the user.
export const ErrorCode = {
  parse: -32700,
  invalidRequest: -32600,
  unknownMethod: -32601,
  invalidParams: -32602,
  internal: -32603,
  refused: 1,
  unauthorized: 2,
  disconnected: 3,
  /** Another machine could not be reached. The connection to this daemon is fine. */
  unreachable: 4,
} as const;

/** A failure that is the user's to mend. The message is one line: the cause, then the remedy. */
export class Refusal extends Error {
  readonly code: number;

  constructor(message: string, code: number = ErrorCode.refused) {
    super(message);
    this.code = code;
  }
}

/** Says that another machine cannot be reached. `problem` is the cause, in whole sentences. */
export const describeUnreachable = (host: string | undefined, problem: string | undefined): string =>
  `${host} cannot be reached. ${problem}`;

export function hostUnreachable(host: string | undefined, problem: string | undefined): Refusal {
  return new Refusal(describeUnreachable(host, problem), ErrorCode.unreachable);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
