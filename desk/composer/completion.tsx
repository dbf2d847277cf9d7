// Offers the mentions or commands that fit the text before the cursor.

import { type KeyboardEvent, type ReactNode, type TextareaHTMLAttributes, useId, useState } from "react";
import { useCall } from "../daemon/use-call.ts";
import { Path } from "../ui/path.tsx";
import { reveal } from "../ui/scrolling.ts";

const MAY_COMPLETE = /^\/\S*( \S*)?$|@("[^"\n]*|\S*)$/;

interface Completing {
  list: ReactNode;
  attributes: TextareaHTMLAttributes<HTMLTextAreaElement>;
  /** Handles a key if it is one that the open list uses, and returns whether it was. */
  handleKey(event: KeyboardEvent): boolean;
}

/** `head` is the text before the cursor. When the user accepts an item, `replace` is called with the new `head`. */
export function useCompletion(session: string, head: string, replace: (head: string) => void): Completing {
  const id = useId();
  const [state, setState] = useState({ head, index: 0, closed: false });
  const { index, closed } = state.head === head ? state : { index: 0, closed: false };
  const isWanted = !closed && MAY_COMPLETE.test(head.slice(-300));
  const { data } = useCall("prompts.complete", isWanted && { session, text: head });
  const items = data?.items ?? [];
  const kept = () => new TextDecoder().decode(new TextEncoder().encode(head).subarray(0, data?.start));
  const accept = (word: string) => replace(kept() + word + (word.endsWith("/") ? "" : " "));

  function handleKey({ key, shiftKey }: KeyboardEvent): boolean {
    const item = items[index];
    if (!item || shiftKey) return false;
    const step = { ArrowDown: 1, ArrowUp: items.length - 1 }[key];
    if (step !== undefined) setState({ head, index: (index + step) % items.length, closed: false });
    else if (key === "Escape") setState({ head, index, closed: true });
    else if (key === "Tab" || (key === "Enter" && kept() + item.word !== head)) accept(item.word);
    else return false;
    return true;
  }

  const list = items.length > 0 && (
    <div className="completions" id={id} role="listbox" aria-label="Completions">
      {items.map(({ word, description }, at) => (
        <button
          key={word}
          ref={at === index ? reveal : undefined}
          id={`${id}-${at}`}
          type="button"
          role="option"
          tabIndex={-1}
          aria-selected={at === index}
          onClick={() => accept(word)}
        >
          <Path path={word} />
          <small className="clip">{description}</small>
        </button>
      ))}
    </div>
  );
  return {
    list,
    handleKey,
    attributes: list ? { "aria-controls": id, "aria-activedescendant": `${id}-${index}` } : {},
  };
}
