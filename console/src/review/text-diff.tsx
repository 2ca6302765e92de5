import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Notice } from "../ui/states";
import { compare } from "./compare";
import { LineCode, LineNumbers } from "./line-code";
import { visible } from "./segments";

export interface TextDiffProps {
  path: string;
  /** Absent for a new file. */
  oldText?: string | null;
  newText: string;
  /** Whether the path is shown above it. */
  named?: boolean;
}

/** What a tool call does to one file. */
export function TextDiff({ path, oldText, newText, named }: TextDiffProps): VNode {
  const { hunks, omittedLines, isCrlf } = useMemo(() => compare(oldText, newText), [oldText, newText]);
  const isCut = omittedLines > 0 || hunks.some((hunk) => hunk.lines.some((line) => line.cutChars > 0));

  return (
    <>
      {named && <bdi class="text-diff-path">{visible(path)}</bdi>}
      <div class="text-diff" role="group" tabIndex={0} aria-label={`Changes to ${visible(path)}`}>
        {isCrlf && <div class="diff-gap">Lines end in CRLF.</div>}
        {hunks.length === 0 && <div class="diff-gap">{oldText ? "The text is unchanged." : "The file is empty."}</div>}
        {hunks.map((hunk, index) => (
          <>
            {index > 0 && <div class="diff-gap">⋯</div>}
            {hunk.lines.map((line) => (
              <div class={`diff-line ${line.kind}`}>
                <span class="diff-gutter">
                  <LineNumbers line={line} />
                </span>
                <LineCode path={path} hunk={hunk} line={line} />
              </div>
            ))}
          </>
        ))}
      </div>
      {isCut && (
        <Notice tone="attention">
          This change is too large to show in full. <code>ptyard agent history -o json</code> has all of it.
        </Notice>
      )}
    </>
  );
}
