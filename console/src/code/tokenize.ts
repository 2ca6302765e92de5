// Highlights text that is in no editor.

import { highlightTree } from "@lezer/highlight";
import { highlighter } from "./highlighter";
import { languageFor } from "./language";

/** How long a parse may hold the page before it lets a frame through. */
const SLICE_MS = 4;

export interface Token {
  from: number;
  to: number;
  className: string;
}

/** The tokens of one line, with offsets from its start. */
export type TokensOf = (lineIndex: number) => Token[];

/** Absent for a language that has no grammar. */
export async function tokenize(path: string, lines: string[]): Promise<TokensOf | undefined> {
  const support = await languageFor(path);
  if (!support) return undefined;

  const parse = support.language.parser.startParse(lines.join("\n"));
  let deadline = performance.now() + SLICE_MS;
  let tree = parse.advance();
  while (!tree) {
    if (performance.now() > deadline) {
      await new Promise((resolve) => setTimeout(resolve));
      deadline = performance.now() + SLICE_MS;
    }
    tree = parse.advance();
  }

  const starts = [0];
  for (const line of lines) starts.push(starts.at(-1)! + line.length + 1);

  return (lineIndex) => {
    const start = starts[lineIndex] ?? 0;
    const end = start + (lines[lineIndex]?.length ?? 0);
    const tokens: Token[] = [];
    const add = (from: number, to: number, className: string) => {
      tokens.push({ from: from - start, to: to - start, className });
    };

    highlightTree(tree, highlighter, add, start, end);
    return tokens;
  };
}
