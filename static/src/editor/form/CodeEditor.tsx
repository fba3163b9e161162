import { autocompletion, closeBrackets, type CompletionContext } from "@codemirror/autocomplete";
import { defaultKeymap, indentWithTab } from "@codemirror/commands";
import { javascript } from "@codemirror/lang-javascript";
import { python } from "@codemirror/lang-python";
import { bracketMatching, indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorState, Transaction } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { useContext, useEffect, useLayoutEffect, useRef } from "react";
import { page } from "../page";
import type { Problem } from "../store";
import { FormContext } from "./context";

type Props = { label: string; text: string; problems: Problem[]; onChange: (text: string) => void };

// Undo is the editor's own, Ctrl+Enter tries the block, and Escape leaves for the canvas.
const KEYS = [...defaultKeymap.filter(({ key }) => key !== "Mod-Enter" && key !== "Escape"), indentWithTab];

export default function CodeEditor({ label, text, problems, onChange }: Props) {
  const { language, inputs, columns } = useContext(FormContext);
  const holder = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const latest = useRef({ onChange, inputs, columns });
  latest.current = { onChange, inputs, columns };

  useLayoutEffect(() => {
    function names(context: CompletionContext) {
      const before = context.matchBefore(/\w+\[["'][^"']*/);
      if (!before) return null;
      const known = before.text.startsWith("input[") ? latest.current.inputs : latest.current.columns;
      return { from: before.from + before.text.indexOf("[") + 2, options: known.map((name) => ({ label: name })) };
    }
    view.current = new EditorView({
      parent: holder.current!,
      doc: text,
      extensions: [
        language === "javascript" ? javascript() : language === "python" ? python() : [],
        indentUnit.of(language === "javascript" ? "  " : "    "),
        [lineNumbers(), lintGutter(), bracketMatching(), closeBrackets(), indentOnInput(), syntaxHighlighting(classHighlighter), keymap.of(KEYS)],
        autocompletion({ override: [names], icons: false }),
        EditorView.lineWrapping,
        EditorView.cspNonce.of(document.querySelector<HTMLElement>("meta[name=style-nonce]")?.nonce ?? ""),
        EditorState.readOnly.of(!page.canEdit),
        EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          if (docChanged && !transactions.some((change) => change.annotation(Transaction.remote))) latest.current.onChange(state.doc.toString());
        }),
      ],
    });
    return () => view.current!.destroy();
  }, [language]);

  useLayoutEffect(() => {
    const shown = view.current!.state.doc.toString();
    if (shown === text) return;
    let from = 0; // replacing only from the first difference leaves the cursor near an undone change
    while (shown[from] === text[from]) from++;
    view.current!.dispatch({ changes: { from, to: shown.length, insert: text.slice(from) }, annotations: Transaction.remote.of(true) });
  }, [text]);

  useEffect(() => {
    const { state } = view.current!;
    const marks = problems.flatMap(({ code_line, message }) => {
      if (!code_line) return [];
      const { from, to } = state.doc.line(Math.min(code_line, state.doc.lines));
      return { from, to, message, severity: "error" as const };
    });
    view.current!.dispatch(setDiagnostics(state, marks));
  }, [JSON.stringify(problems), language]);

  return <div ref={holder} className="code-editor" />;
}
