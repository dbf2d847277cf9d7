// Stores values that outlast a reload, and are the same in all of this browser's windows.
import { create } from "zustand";
import { useShallow } from "zustand/react/shallow";
import { notify } from "./notices.ts";

const useValues = create<Record<string, unknown>>(() => ({}));
const parsed = (json: string | null): unknown => JSON.parse(json ?? "null") ?? undefined;
const PREFIX = "desk:";

for (const key of Object.keys(localStorage))
  if (key.startsWith(PREFIX)) useValues.setState({ [key]: parsed(localStorage.getItem(key)) });
addEventListener("storage", ({ key, newValue }) => {
  if (key?.startsWith(PREFIX)) useValues.setState({ [key]: parsed(newValue) });
});

/** Holds one value, or one for each `id`. Setting it to `initial` removes it from the storage. */
export class Stored<T> {
  readonly #prefix: string;
  readonly initial: T;

  constructor(name: string, initial: T) {
    this.#prefix = `${PREFIX}${name}:`;
    this.initial = initial;
  }

  get(id = ""): T {
    return (useValues.getState()[this.#prefix + id] as T | undefined) ?? this.initial;
  }

  set(value: T, id = ""): void {
    const [key, json] = [this.#prefix + id, JSON.stringify(value)];
    const isInitial = json === JSON.stringify(this.initial);
    useValues.setState({ [key]: isInitial ? undefined : value });
    try {
      if (isInitial) localStorage.removeItem(key);
      else localStorage.setItem(key, json);
    } catch {
      notify("The browser's storage is full, so this will not outlast a reload.", "error");
    }
  }

  /** Calls `listener` with the id of each value that another window removes. */
  onRemovedElsewhere(listener: (id: string) => void): void {
    addEventListener("storage", ({ key, newValue }) => {
      if (key?.startsWith(this.#prefix) && newValue === null) listener(key.slice(this.#prefix.length));
    });
  }

  ids(): string[] {
    const values = useValues.getState();
    const keys = Object.keys(values).filter((key) => key.startsWith(this.#prefix) && values[key] !== undefined);
    return keys.map((key) => key.slice(this.#prefix.length));
  }
}

/** Removes every value that is stored under a session's id. */
export function removeStoredOf(session: string): void {
  for (const key of Object.keys(useValues.getState()).filter((each) => each.includes(session))) {
    localStorage.removeItem(key);
    useValues.setState({ [key]: undefined });
  }
}

export function useStored<T>(stored: Stored<T>, id = ""): T {
  return useValues(() => stored.get(id));
}

export function useStoredIds<T>(stored: Stored<T>): string[] {
  return useValues(useShallow(() => stored.ids()));
}
