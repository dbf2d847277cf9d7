import type { ReactNode } from "react";
import { Stored, useStored } from "../state/stored.ts";
import { useAction } from "../ui/action.tsx";
import { Button } from "../ui/button.tsx";
import { submitOnControlEnter } from "../ui/keys.ts";

export const unsentTexts = new Stored("unsent", "");

interface Props {
  /** What is typed is kept under this until it is saved or cancelled. */
  id: string;
  label: string;
  action: string;
  save(text: string): unknown;
  close?(): void;
}

export function RemarkForm({ id, label, action, save, close }: Props): ReactNode {
  const text = useStored(unsentTexts, id);
  const saving = useAction();
  function finish(): void {
    unsentTexts.set("", id);
    close?.();
  }
  return (
    <form
      className="remark-form"
      onSubmit={(event) => {
        event.preventDefault();
        void saving.run(async () => {
          await save(text);
          finish();
        });
      }}
    >
      <textarea
        aria-label={label}
        placeholder={label}
        required
        readOnly={saving.isBusy}
        value={text}
        onChange={({ target }) => unsentTexts.set(target.value, id)}
        onKeyDown={submitOnControlEnter}
      />
      <Button type="submit" className="primary" action={saving}>
        {action}
      </Button>
      {close && (
        <button type="button" onClick={finish}>
          Cancel
        </button>
      )}
    </form>
  );
}
