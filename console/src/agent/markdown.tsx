// Only the parser's tokens are used, never its HTML. Raw HTML shows as written, and images are not loaded.

import { decodeHTMLStrict } from "entities/decode";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren, VNode } from "preact";
import "../styles/prose.css";
import { harmless, webAddress } from "../text";
import { limits } from "./limits";

export function Markdown({ text }: { text: string }): VNode {
  try {
    if (text.length <= limits.markdownChars) return <div class="prose">{draw(Lexer.lex(harmless(text)))}</div>;
  } catch {
    // Deep nesting overflows the parser's stack.
  }
  return <p class="verbatim">{harmless(text)}</p>;
}

const draw = (tokens: Token[]): ComponentChildren => (tokens as MarkedToken[]).map(node);

function node(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{draw(token.tokens)}</p>;
    case "heading":
      return <h3 class={`depth-${token.depth}`}>{draw(token.tokens)}</h3>;
    case "blockquote":
      return <blockquote>{draw(token.tokens)}</blockquote>;
    case "code":
      return <pre tabIndex={0}>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "strong":
      return <strong>{draw(token.tokens)}</strong>;
    case "em":
      return <em>{draw(token.tokens)}</em>;
    case "del":
      return <del>{draw(token.tokens)}</del>;
    case "br":
      return <br />;
    case "hr":
      return <hr />;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "escape":
      return token.text;
    case "text":
      // An entity can stand for a character that changes the direction of text.
      return token.tokens ? draw(token.tokens) : harmless(decodeHTMLStrict(token.text));
    case "list": {
      const items = token.items.map((item) => <li>{draw(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table":
      return table(token);
    case "link":
      return link(token);
    default:
      return token.raw;
  }
}

function table({ header, rows }: Tokens.Table): VNode {
  return (
    <div class="table" role="group" aria-label="Table" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {header.map((cell) => (
              <th class={cell.align ?? undefined}>{draw(cell.tokens)}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {row.map((cell) => (
                <td class={cell.align ?? undefined}>{draw(cell.tokens)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function link(token: Tokens.Link): ComponentChildren {
  // A bare address is taken as written.
  const address = webAddress(token.autolink ? token.href : decodeHTMLStrict(token.href));
  if (!address) return token.raw;

  return (
    <a href={address} title={address} target="_blank" rel="noopener noreferrer">
      {token.autolink ? token.text : draw(token.tokens)}
    </a>
  );
}
