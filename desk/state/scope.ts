// Tells a view which session it is about, and so on which machine its paths and addresses are.
import { createContext, useContext } from "react";
import { useSessions } from "./sessions.ts";

export const SessionScope = createContext("");

/** Returns the host of the session in scope. A local session has none. */
export function useHost(): string | undefined {
  const session = useContext(SessionScope);
  return useSessions(({ byId }) => byId[session]?.host);
}

export const useUnreachable = (session: string): string | undefined =>
  useSessions(({ byId }) => byId[session]?.unreachable);
