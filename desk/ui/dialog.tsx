// Shows one modal dialog at a time.
import { type ReactNode, useState } from "react";
import { create } from "zustand";
import { messageOf } from "../../src/protocol/errors.ts";
import { useAction } from "./action.tsx";
import { Button } from "./button.tsx";
import { Problem } from "./empty.tsx";

const useDialog = create<{ id: number; title?: string; content?: ReactNode }>(() => ({ id: 0 }));

export function showDialog(title: string, content: ReactNode): void {
  closeDialog();
  useDialog.setState(({ id }) => ({ id: id + 1, title, content }));
}

export function closeDialog(): void {
  // The element is closed rather than removed, because only closing gives the focus back.
  document.querySelector("dialog")?.close();
}

function showModal(dialog: HTMLDialogElement | null): void {
  dialog?.showModal();
  dialog?.querySelector("input")?.focus();
}

export function Dialog(): ReactNode {
  const { id, title, content } = useDialog();
  const forget = () => useDialog.getState().id === id && useDialog.setState({ content: undefined });
  return (
    content && (
      <dialog key={id} ref={showModal} aria-label={title} closedby="any" onClose={forget}>
        <h2>{title}</h2>
        {content}
      </dialog>
    )
  );
}

/** Ends a dialog that only informs. */
export function CloseFooter(): ReactNode {
  return (
    <footer>
      <button type="button" onClick={closeDialog}>
        Close
      </button>
    </footer>
  );
}

interface FormProps {
  action: string;
  danger?: boolean;
  disabled?: boolean;
  /** The dialog closes when this succeeds, and otherwise shows the error. */
  submit(field: (name: string) => string): Promise<unknown>;
  children?: ReactNode;
}

export function DialogForm({ action, danger, disabled, submit, children }: FormProps): ReactNode {
  const [error, setError] = useState<string>();
  const submitting = useAction();
  async function run(form: HTMLFormElement): Promise<void> {
    const data = new FormData(form);
    setError(undefined);
    try {
      await submit((name) => String(data.get(name) ?? ""));
      form.closest("dialog")?.close();
    } catch (cause) {
      setError(messageOf(cause));
    }
  }
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (!disabled) void submitting.run(() => run(event.currentTarget));
      }}
    >
      {children}
      <Problem text={error} />
      <footer>
        <button type="button" onClick={closeDialog}>
          Cancel
        </button>
        <Button type="submit" className={danger ? "danger" : "primary"} disabled={disabled} action={submitting}>
          {action}
        </Button>
      </footer>
    </form>
  );
}

export function confirm(title: string, text: string, action: string, run: () => Promise<unknown>): void {
  showDialog(
    title,
    <DialogForm action={action} danger submit={run}>
      <p>{text}</p>
    </DialogForm>,
  );
}

export function askText(title: string, label: string, value: string, run: (text: string) => Promise<unknown>): void {
  showDialog(
    title,
    <DialogForm action="Save" submit={(field) => run(field("text"))}>
      <label>
        {label}
        <input name="text" defaultValue={value} required onFocus={({ target }) => target.select()} />
      </label>
    </DialogForm>,
  );
}
