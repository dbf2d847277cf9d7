import type { ReactNode } from "react";
import { Stored, useStored } from "../state/stored.ts";
import { useAction } from "../ui/action.tsx";
import { Button } from "../ui/button.tsx";
import { submitOnControlEnter } from "../ui/keys.ts";

export const unsentTexts = new Stored("unsent", "");

interface FieldsProps {
  label: string;
  action: string;
  text: string;
  setText(text: string): void;
  submit(): unknown;
  cancel?(): void;
  /** Shows the form as busy although `submit` was not called here, as when another window began the action. */
  isBusy?: boolean;
  /** More buttons. */
  children?: ReactNode;
}

/** A text box with its buttons. It is busy while the promise that `submit` returns is pending. */
export function RemarkFields({
  label,
  action,
  text,
  setText,
  submit,
  cancel,
  isBusy,
  children,
}: FieldsProps): ReactNode {
  const own = useAction();
  const saving = isBusy ? { ...own, isBusy, isBlocked: true } : own;
  return (
    <form
      className="remark-form"
      onSubmit={(event) => {
        event.preventDefault();
        if (!isBusy) void saving.run(submit);
      }}
    >
      <textarea
        aria-label={label}
        placeholder={label}
        required
        readOnly={saving.isBusy}
        value={text}
        onChange={({ target }) => setText(target.value)}
        onKeyDown={submitOnControlEnter}
      />
      <Button type="submit" className="primary" action={saving}>
        {action}
      </Button>
      {children}
      {cancel && (
        <button type="button" onClick={cancel}>
          Cancel
        </button>
      )}
    </form>
  );
}

interface Props {
  /** What is typed is kept in `unsentTexts` under this id until it is saved or cancelled. */
  id: string;
  label: string;
  action: string;
  save(text: string): unknown;
  close(): void;
}

export function RemarkForm({ id, save, close, ...labels }: Props): ReactNode {
  const text = useStored(unsentTexts, id);
  function finish(): void {
    unsentTexts.set("", id);
    close();
  }
  async function submit(): Promise<void> {
    await save(text);
    finish();
  }
  return (
    <RemarkFields
      {...labels}
      text={text}
      setText={(typed) => unsentTexts.set(typed, id)}
      submit={submit}
      cancel={finish}
    />
  );
}
