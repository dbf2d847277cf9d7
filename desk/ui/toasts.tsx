// Shows messages in the window's corner. Information fades by itself, and an error stays until it is dismissed.
import { Copy, X } from "lucide-react";
import type { ReactNode } from "react";
import { dismiss, useNotices, useProgress } from "../state/notices.ts";
import { IconButton } from "./icon-button.tsx";

export function Toasts(): ReactNode {
  const progress = useProgress(({ text }) => text);
  return (
    <div className="toasts" aria-live="polite">
      {progress && (
        <div className="toast" role="status">
          {progress}
        </div>
      )}
      {useNotices().map((notice) => (
        <div key={notice.text} className={`toast ${notice.level}`}>
          <span className="grow">{notice.text}</span>
          {notice.level === "error" && (
            <IconButton icon={Copy} label="Copy the error" onClick={() => navigator.clipboard.writeText(notice.text)} />
          )}
          <IconButton shifts icon={X} label="Dismiss" onClick={() => dismiss(notice)} />
        </div>
      ))}
    </div>
  );
}
