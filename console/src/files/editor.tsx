// CodeMirror. Load it through `lazy`.

import { defaultKeymap, history, historyField, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { search, searchKeymap } from "@codemirror/search";
import { Compartment, EditorState, type Extension, Transaction } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { highlighter } from "../code/highlighter";
import { languageFor } from "../code/language";
import { limits } from "./limits";
import { difference, indentOf } from "./text-format";

export interface EditorProps {
  /** Names the document among all workspaces. Another one needs a new component. */
  id: string;
  path: string;
  text: string;
  readOnly: boolean;
  /** The id of the element that says how to leave by keyboard. */
  describedBy: string;
  onChange: (text: string) => void;
}

/** Characters that reorder or hide text, beyond those that CodeMirror marks by itself. */
const DIRECTION_MARKS = /[\u202a-\u202c\u2068]/;
const FIELDS = { history: historyField };

const language = new Compartment();
const access = new Compartment();

/** The cursor and undo history of the editors that were closed last. */
const remembered = new Map<string, { doc: string }>();

export function Editor(props: EditorProps): VNode {
  const { id, text, readOnly } = props;
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(undefined);
  const latest = useRef(props);
  useLayoutEffect(() => {
    latest.current = props;
  });

  useLayoutEffect(() => {
    const state = openState(latest.current, (text) => latest.current.onChange(text));
    const scrollTo = EditorView.scrollIntoView(state.selection.main.head, { y: "center" });
    const view = new EditorView({ state, scrollTo, parent: host.current ?? undefined });
    editor.current = view;

    // Without its grammar a file can still be edited.
    languageFor(latest.current.path).then(
      (support) => support && editor.current === view && view.dispatch({ effects: language.reconfigure(support) }),
      () => {},
    );

    return () => {
      remember(id, view.state);
      editor.current = undefined;
      view.destroy();
    };
  }, [id]);

  useLayoutEffect(() => {
    const view = editor.current;
    const changes = view && difference(view.state.doc.toString(), text);
    if (!view || !changes) return;
    view.dispatch({ changes, annotations: [Transaction.remote.of(true), Transaction.addToHistory.of(false)] });
  }, [text]);

  useLayoutEffect(() => {
    editor.current?.dispatch({ effects: access.reconfigure(EditorState.readOnly.of(readOnly)) });
  }, [readOnly]);

  return <div class="editor" ref={host} />;
}

function openState({ id, text, readOnly, describedBy }: EditorProps, onChange: (text: string) => void): EditorState {
  const extensions: Extension = [
    lineNumbers(),
    highlightActiveLine(),
    highlightActiveLineGutter(),
    highlightSpecialChars({ addSpecialChars: DIRECTION_MARKS }),
    history(),
    bracketMatching(),
    search({ top: true }),
    syntaxHighlighting(highlighter),
    indentUnit.of(indentOf(text)),
    language.of([]),
    access.of(EditorState.readOnly.of(readOnly)),
    keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap, indentWithTab]),
    EditorView.contentAttributes.of({ "aria-label": "Contents", "aria-describedby": describedBy, tabindex: "0" }),
    EditorView.updateListener.of(({ transactions, state }) => {
      const isTyped = transactions.some((it) => it.docChanged && !it.annotation(Transaction.remote));
      if (isTyped) onChange(state.doc.toString());
    }),
  ];

  const earlier = remembered.get(id);
  if (earlier?.doc === text) return EditorState.fromJSON(earlier, { extensions }, FIELDS);
  return EditorState.create({ doc: text, extensions });
}

function remember(id: string, state: EditorState) {
  remembered.delete(id);
  remembered.set(id, state.toJSON(FIELDS) as { doc: string });
  for (const oldest of [...remembered.keys()].slice(0, -limits.rememberedEditors)) remembered.delete(oldest);
}
