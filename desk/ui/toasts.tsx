import { X } from "lucide-react";
import type { ReactNode } from "react";
import { create } from "zustand";
import { IconButton } from "./icon-button.tsx";

const LIFE_MS = { info: 4000, error: 12_000 };
type Level = keyof typeof LIFE_MS;

const useToasts = create<{ text: string; level: Level }[]>(() => []);
const dismiss = (text: string) => useToasts.setState((all) => all.filter((toast) => toast.text !== text), true);

export function notify(text: string, level: Level = "info"): void {
  dismiss(text);
  useToasts.setState((all) => [...all.slice(-2), { text, level }], true);
  setTimeout(() => dismiss(text), LIFE_MS[level]);
}

/** What a long rewind or merge is doing. */
export const useProgress = create<{ text?: string }>(() => ({}));

export function Toasts(): ReactNode {
  const progress = useProgress(({ text }) => text);
  return (
    <div className="toasts" aria-live="polite">
      {progress && (
        <div className="toast" role="status">
          {progress}
        </div>
      )}
      {useToasts().map(({ text, level }) => (
        <div key={text} className={`toast ${level}`}>
          <span>{text}</span>
          <IconButton icon={X} label="Dismiss" onClick={() => dismiss(text)} />
        </div>
      ))}
    </div>
  );
}
