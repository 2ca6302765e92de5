// Writes comments as the agent's next prompt.

import { describeLines, type QuotedLine } from "./anchor";
import { hasText, type PlacedComment } from "./comment";
import { visible } from "./segments";

const SIGNS = { added: "+", removed: "-", context: " " };

function heading({ anchor, root, turn, isOutdated }: PlacedComment): string {
  const path = visible(anchor.path);
  const parts = [root === "workspace" ? `/workspace/${path}` : path, describeLines(anchor.lines)];

  if (turn !== undefined) parts.push(`as of turn ${turn}`);
  if (isOutdated) parts.push("as of an earlier version");
  return parts.join(", ");
}

export function quoteLine({ kind, text, cutChars }: QuotedLine): string {
  return `${SIGNS[kind]}${visible(text)}${cutChars > 0 ? " […]" : ""}`;
}

/** The fence is longer than any in the lines, so that a file's text cannot pass for the reviewer's. */
function codeBlock(lines: QuotedLine[]): string {
  const code = lines.map(quoteLine).join("\n");
  const longest = Math.max(2, ...Array.from(code.matchAll(/`+/g), ([run]) => run.length));
  const fence = "`".repeat(longest + 1);

  return `${fence}diff\n${code}\n${fence}`;
}

function order(a: PlacedComment, b: PlacedComment): number {
  const start = ({ anchor }: PlacedComment) => anchor.lines[0]?.newNumber ?? anchor.lines[0]?.oldNumber ?? 0;
  return a.anchor.path.localeCompare(b.anchor.path, "en") || start(a) - start(b);
}

export const inOrder = (comments: PlacedComment[]): PlacedComment[] => comments.toSorted(order);

/** Those that a prompt would have, in its order. */
export const toSend = (comments: PlacedComment[]): PlacedComment[] => inOrder(comments.filter(hasText));

export function writePrompt(comments: PlacedComment[], note: string): string {
  const sent = toSend(comments);
  const paragraphs = [note.trim()];

  if (sent.length > 0) paragraphs.push("Please address these review comments on your changes.");
  if (sent.some(({ root }) => root === "repository")) paragraphs.push("Relative paths start at the repository's root.");
  for (const comment of sent) {
    paragraphs.push(`### ${heading(comment)}`, codeBlock(comment.anchor.lines), comment.text.trim());
  }

  return paragraphs.filter((paragraph) => paragraph !== "").join("\n\n");
}
