// Highlights a hunk when the first of its lines is drawn. The grammars are fetched only then.

import { useEffect, useState } from "preact/hooks";
import type { Token } from "../code/tokenize";
import type { Hunk, Line } from "./hunk";
import { limits } from "./limits";

type Syntax = (line: Line) => Token[];

const PLAIN: Syntax = () => [];

const started = new WeakMap<Hunk, Promise<void>>();
const finished = new WeakMap<Hunk, Syntax>();

async function highlightSide(path: string, lines: Line[]): Promise<Syntax> {
  const chars = lines.reduce((sum, line) => sum + line.text.length, 0);
  if (chars === 0 || chars > limits.highlightChars) return PLAIN;

  const { tokenize } = await import("../code/tokenize");
  const texts = lines.map((line) => line.text);
  const tokensOf = await tokenize(path, texts);
  if (!tokensOf) return PLAIN;

  const indexes = new Map(lines.map((line, index) => [line, index]));
  return (line) => tokensOf(indexes.get(line) ?? lines.length);
}

/** The old and the new text are parsed apart, since the two mixed are no valid code. */
async function highlight(path: string, hunk: Hunk): Promise<void> {
  const oldLines = hunk.lines.filter((line) => line.kind !== "added");
  const newLines = hunk.lines.filter((line) => line.kind !== "removed");

  try {
    const newSide = await highlightSide(path, newLines);
    const oldSide = await highlightSide(path, oldLines);
    finished.set(hunk, (line) => (line.kind === "removed" ? oldSide(line) : newSide(line)));
  } catch {
    // A grammar that cannot be fetched costs only the colours.
    finished.set(hunk, PLAIN);
  }
}

/** It gives no tokens until the hunk has been parsed. */
export function useSyntax(path: string, hunk: Hunk): Syntax {
  const [, setParsed] = useState<Hunk>();
  const syntax = finished.get(hunk);

  useEffect(() => {
    if (syntax) return;

    const parsing = started.get(hunk) ?? highlight(path, hunk);
    started.set(hunk, parsing);
    void parsing.then(() => setParsed(hunk));
  }, [path, hunk, syntax]);

  return syntax ?? PLAIN;
}
