import { indentWithTab } from "@codemirror/commands";
import { HighlightStyle, StreamLanguage, type StreamParser, syntaxHighlighting } from "@codemirror/language";
import { clike } from "@codemirror/legacy-modes/mode/clike";
import { groovy } from "@codemirror/legacy-modes/mode/groovy";
import { javascript } from "@codemirror/legacy-modes/mode/javascript";
import { powerShell } from "@codemirror/legacy-modes/mode/powershell";
import { python } from "@codemirror/legacy-modes/mode/python";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { yaml } from "@codemirror/legacy-modes/mode/yaml";
import { EditorState } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { minimalSetup } from "codemirror";
import { useEffect, useEffectEvent, useRef } from "react";
import { t } from "../text/t";

const PHP_KEYWORDS =
  "as break case catch class continue echo else elseif exit fn for foreach function if new return switch throw try use while";

const MODES: Record<string, StreamParser<unknown>> = {
  shell,
  python,
  yaml,
  groovy,
  python2: python,
  node: javascript,
  powershell: powerShell,
  php: clike({ name: "php", keywords: Object.fromEntries(PHP_KEYWORDS.split(" ").map((name) => [name, true])) }),
};

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.atom], color: "var(--accent-text)" },
  { tag: [tags.string, tags.special(tags.string)], color: "var(--green-text)" },
  { tag: [tags.number, tags.definition(tags.variableName)], color: "var(--amber-text)" },
  { tag: tags.standard(tags.variableName), color: "var(--violet)" },
  { tag: [tags.comment, tags.meta], color: "var(--muted)" },
]);

const theme = EditorView.theme({
  "&": { maxHeight: "70vh" },
  "&.cm-focused": { outline: 0 },
  ".cm-scroller": { font: "13px / 1.6 var(--mono)" },
  ".cm-content, .cm-gutter": { minHeight: "var(--least-height)" },
  ".cm-gutters": { border: 0, background: "var(--sunken)", color: "var(--muted)" },
  ".cm-gutter": { minWidth: "36px" },
  ".cm-line": { paddingLeft: "12px" },
  ".cm-cursor": { borderColor: "var(--text)" },
  ".cm-selectionLayer": { opacity: 0.35 },
});

interface Props {
  label: string;
  language: string;
  value: string;
  /** Without it, the text can only be read. */
  onChange?(value: string): void;
}

export default function CodeEditor({ label, language, value, onChange }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const known = useRef(value);
  const isEditable = Boolean(onChange);
  const report = useEffectEvent((text: string) => onChange?.(text));
  const stateOf = useEffectEvent(
    (doc: string): EditorState =>
      EditorState.create({
        doc,
        extensions: [
          minimalSetup,
          theme,
          lineNumbers(),
          syntaxHighlighting(colours),
          StreamLanguage.define(MODES[language] ?? shell),
          isEditable ? keymap.of([indentWithTab]) : EditorState.readOnly.of(true),
          EditorView.editable.of(isEditable),
          EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
          EditorView.updateListener.of((update) => {
            if (!update.docChanged) return;
            known.current = update.state.doc.toString();
            report(known.current);
          }),
        ],
      }),
  );

  // biome-ignore lint/correctness/useExhaustiveDependencies: `stateOf` reads them
  useEffect(() => {
    const editor = new EditorView({
      // Outside a shadow root it writes a style element, which a strict content security policy forbids.
      parent: parent.current?.shadowRoot ?? parent.current?.attachShadow({ mode: "open" }),
      state: stateOf(known.current),
    });
    view.current = editor;
    return () => editor.destroy();
  }, [label, language, isEditable]);

  useEffect(() => {
    if (value === known.current) return;
    known.current = value;
    // A new state has no history, so Undo cannot take back what was merged in.
    view.current?.setState(stateOf(value));
  }, [value]);

  return (
    <div className="field">
      <div ref={parent} className={isEditable ? "code editable" : "code"} />
      {isEditable && <p className="hint">{t("Tab indents. To leave the editor, press Escape and then Tab.")}</p>}
    </div>
  );
}
