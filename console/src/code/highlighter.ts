import { type Highlighter, tagHighlighter, tags } from "@lezer/highlight";
import "../styles/code.css";

/** It gives classes and no colours, so that a change of theme needs no new highlighting. */
export const highlighter: Highlighter = tagHighlighter([
  { tag: [tags.keyword, tags.deleted], class: "syntax-keyword" },
  { tag: [tags.string, tags.regexp, tags.attributeValue, tags.inserted, tags.monospace], class: "syntax-string" },
  { tag: [tags.number, tags.bool, tags.null, tags.atom, tags.escape, tags.url], class: "syntax-constant" },
  { tag: [tags.attributeName, tags.definition(tags.propertyName)], class: "syntax-constant" },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName)], class: "syntax-function" },
  { tag: [tags.macroName, tags.standard(tags.variableName), tags.link], class: "syntax-function" },
  { tag: [tags.typeName, tags.className, tags.namespace, tags.tagName], class: "syntax-type" },
  { tag: [tags.comment, tags.meta, tags.quote], class: "syntax-comment" },
  { tag: [tags.heading, tags.strong], class: "syntax-strong" },
  { tag: tags.emphasis, class: "syntax-emphasis" },
]);
