// Runs what a control does as one whole action, however often the control is used meanwhile.
import { createContext, type ReactNode, useContext, useState } from "react";
import { createStore, type StoreApi, useStore } from "zustand";

/** Holds the control whose action is running, if any. */
type Lock = StoreApi<object | undefined>;

const createLock = (): Lock => createStore<object | undefined>(() => undefined);
const GroupLock = createContext<Lock | undefined>(undefined);

/** While one control in here is busy, the others do nothing. Put it around actions that must not overlap. */
export function ActionGroup({ children }: { children: ReactNode }): ReactNode {
  const [lock] = useState(createLock);
  return <GroupLock value={lock}>{children}</GroupLock>;
}

export interface Action {
  /** This control's own action is running. */
  isBusy: boolean;
  /** An action of this control or of its `ActionGroup` is running. */
  isBlocked: boolean;
  /**
   * Calls `task` unless the control is blocked. If `task` returns a promise, the control is busy until it settles, and
   * `run` returns a promise that settles likewise. A rejection that nobody catches is shown as an error.
   */
  run(task: () => unknown): Promise<unknown> | undefined;
}

export function useAction(): Action {
  const [own] = useState(createLock);
  const lock = useContext(GroupLock) ?? own;
  const holder = useStore(lock);
  function run(task: () => unknown): Promise<unknown> | undefined {
    const result = lock.getState() ? undefined : task();
    if (!(result instanceof Promise)) return undefined;
    lock.setState(own, true);
    return result.finally(() => lock.setState(undefined, true));
  }
  return { isBusy: holder === own, isBlocked: holder !== undefined, run };
}
