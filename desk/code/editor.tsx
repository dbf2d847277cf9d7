// A code editor. It is a default export so that it can be loaded on demand. The daemon colours it, as it does all code.
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { indentUnit } from "@codemirror/language";
import { searchKeymap } from "@codemirror/search";
import { Annotation, EditorState, type Range, StateEffect, StateField, type Text } from "@codemirror/state";
import {
  Decoration,
  type DecorationSet,
  EditorView,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { type ReactNode, useEffect, useEffectEvent, useRef } from "react";
import type { Result } from "../../src/protocol/methods.ts";
import { call } from "../daemon/connection.ts";
import { INVISIBLE, labelOf } from "./invisible.ts";

const RECOLOUR_PAUSE_MS = 300;
const CONFLICT_MARKER = /^(<{7}|\|{7}|={7}|>{7})( |$)/m;
const [encoder, decoder] = [new TextEncoder(), new TextDecoder("utf-8", { ignoreBOM: true })];

/** Marks a change that came through the `text` prop, which `change` must not report back. */
const fromOutside = Annotation.define<true>();
const setColours = StateEffect.define<DecorationSet>();
const colours = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (known, { effects, changes }) => effects.find((each) => each.is(setColours))?.value ?? known.map(changes),
  provide: (field) => EditorView.decorations.from(field),
});

/** Colours the syntax, the lines that differ from the original, and conflict markers. */
function coloursOf(doc: Text, { after, changes }: Result<"code.compare">): DecorationSet {
  const marks: Range<Decoration>[] = [];
  for (const [index, { spans = [] }] of after.slice(0, doc.lines).entries()) {
    const { from, text, number } = doc.line(index + 1);
    const isChanged = changes.some(({ after: { start, count } }) => number >= start && number < start + count);
    if (isChanged) marks.push(Decoration.line({ class: CONFLICT_MARKER.test(text) ? "marker" : "added" }).range(from));
    const bytes = encoder.encode(text);
    const placeOf = (byte: number) => from + decoder.decode(bytes.subarray(0, byte)).length;
    for (const [start, end, style] of spans) {
      const [first, last] = [placeOf(start), placeOf(end)];
      if (first < last) marks.push(Decoration.mark({ class: `is-${style}` }).range(first, last));
    }
  }
  return Decoration.set(marks, true);
}

/** Puts the cursor on the first conflict marker that `original` lacks, or else on the first character that differs. */
function goToChange(view: EditorView, original: string): void {
  const text = view.state.doc.toString();
  let anchor = 0;
  while (anchor < text.length && text[anchor] === original[anchor]) anchor++;
  const { from } = view.state.doc.lineAt(anchor);
  const marker = text.slice(from).search(/^<{7} /m);
  // Two emoji can share their first half, and the cursor must not stand inside one.
  anchor = marker >= 0 ? from + marker : anchor - Number(!text.slice(from, anchor).isWellFormed());
  // A margin puts the line near the editor's middle. Asking for the centre would also scroll the page around the editor.
  const yMargin = innerHeight * 0.18;
  view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "nearest", yMargin }) });
}

function markOf(code: number): HTMLElement {
  const mark = document.createElement("span");
  mark.dataset.invisible = labelOf(String.fromCodePoint(code));
  return mark;
}

interface Props {
  label: string;
  /** The file's name tells its language. */
  path: string;
  /** The file as it is on disk. Lines that differ from it are tinted. */
  original: string;
  text: string;
  change(text: string): void;
  takesFocus: boolean;
}

export default function CodeEditor({ label, path, original, text, change, takesFocus }: Props): ReactNode {
  const parent = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(undefined);
  const report = useEffectEvent(change);

  const create = useEffectEvent((): EditorView => {
    const extensions = [
      // A carriage return that stands alone in the file is kept as a character.
      EditorState.lineSeparator.of("\n"),
      EditorView.clipboardInputFilter.of((pasted) => pasted.replaceAll("\r\n", "\n")),
      EditorView.contentAttributes.of({ "aria-label": label }),
      EditorView.lineWrapping,
      indentUnit.of(/^(\t| {2,4})(?=\S)/m.exec(text)?.[1] ?? "  "),
      lineNumbers(),
      highlightActiveLineGutter(),
      highlightSpecialChars({ specialChars: new RegExp(INVISIBLE, "gu"), render: markOf }),
      history(),
      colours,
      // Ctrl Enter is left for whatever is around the editor.
      keymap.of([
        ...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"),
        ...historyKeymap,
        ...searchKeymap,
        indentWithTab,
      ]),
      EditorView.updateListener.of(({ docChanged, transactions, state }) => {
        if (docChanged && !transactions.some((each) => each.annotation(fromOutside))) report(state.doc.toString());
      }),
    ];
    const view = new EditorView({ doc: text, extensions, parent: parent.current ?? undefined });
    goToChange(view, original);
    if (takesFocus) view.focus();
    return view;
  });
  useEffect(() => {
    const view = create();
    editor.current = view;
    return () => view.destroy();
  }, []);

  useEffect(() => {
    const view = editor.current;
    if (!view) return undefined;
    const isReplaced = view.state.doc.toString() !== text;
    if (isReplaced) {
      view.dispatch({
        changes: { from: 0, to: view.state.doc.length, insert: text },
        annotations: fromOutside.of(true),
      });
      goToChange(view, original);
    }
    const { doc } = view.state;
    const recolour = () =>
      call("code.compare", { before: original, after: text, language: path }).then(
        (compared) => view.state.doc === doc && view.dispatch({ effects: setColours.of(coloursOf(doc, compared)) }),
        // Editing goes on without colours while the daemon cannot be reached.
        () => {},
      );
    const timer = setTimeout(recolour, view.state.field(colours).size === 0 || isReplaced ? 0 : RECOLOUR_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text, original, path]);

  return <div className="code-editor" ref={parent} />;
}
