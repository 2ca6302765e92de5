import type { ComponentChild, VNode } from "preact";
import { useMemo } from "preact/hooks";
import "../styles/diff.css";
import { count } from "../text";
import type { Hunk, Line } from "./hunk";
import { changedWords, type Segment, toSegments } from "./segments";
import { useSyntax } from "./use-syntax";

const SIGNS = { added: "+", removed: "−", context: "" };

function draw({ text, className, isChanged, isInvisible }: Segment): ComponentChild {
  if (isInvisible) return <span class="diff-invisible">{text}</span>;
  if (isChanged) return <mark class={className}>{text}</mark>;
  return className ? <span class={className}>{text}</span> : text;
}

export function LineNumbers({ line }: { line: Line }): VNode {
  return (
    <>
      <span class="diff-number">{line.oldNumber}</span>
      <span class="diff-number">{line.newNumber}</span>
    </>
  );
}

/** A line's sign and text. */
export function LineCode({ path, hunk, line }: { path: string; hunk: Hunk; line: Line }): VNode {
  const syntax = useSyntax(path, hunk);

  // Preact skips a tree that is the same object as before, so a scroll draws only the lines that come into view.
  return useMemo(
    () => (
      <>
        <span class="diff-sign">{SIGNS[line.kind]}</span>
        <span class="diff-code">
          {toSegments(line.text, syntax(line), changedWords(line)).map(draw)}
          {line.cutChars > 0 && <span class="diff-remark">{count(line.cutChars, "more character")} not shown</span>}
          {line.lacksNewline && <span class="diff-remark">No newline at the end</span>}
        </span>
      </>
    ),
    [line, syntax],
  );
}
