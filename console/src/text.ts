// How values read on the page.

import { TransportError } from "@ptyard/sdk/web";

// eslint-disable-next-line no-control-regex
const DECEPTIVE = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;

/** Shows control and direction characters as marks, since they could make a name or a command read as another. */
export const harmless = (text: string): string => text.replaceAll("\r\n", "\n").replace(DECEPTIVE, "\ufffd");

export const cut = (text: string, limit: number): string =>
  text.length > limit ? `${text.slice(0, limit)}… [cut]` : text;

export const count = (number: number, noun: string): string =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const compact = (number: number): string => number.toLocaleString("en", { notation: "compact" });

export function bytes(size: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  return `${Number((size / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function duration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 2 * 86_400 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

export const clock = (seconds: number): string =>
  `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

/** The server's messages begin in lower case. Names of fields and programs must stay so. */
export const capitalized = (message: string): string =>
  message.replace(/^(?!ptyard\b|git\b)[a-z](?=[a-z]*(?:[ ,]|$))/, (letter) => letter.toUpperCase());

/** A message of the server's, which has no full stop, as a sentence. */
export const sentence = (message: string): string => capitalized(/[.?!]$/.test(message) ? message : `${message}.`);

export function messageOf(error: unknown): string {
  // Each browser has its own words for a request that the network has failed, and none of them gives a cause.
  const isNetworkFailure = error instanceof TransportError && error.cause instanceof TypeError;
  if (isNetworkFailure) return "the connection to the console's server failed";

  return error instanceof Error ? error.message : String(error);
}

/** The address, if it is one that is safe to open in a new tab. */
export function webAddress(text: string): string | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  return url?.protocol === "https:" || url?.protocol === "http:" ? url.href : undefined;
}

/** The operator's messages send people to the CLI for the setup log, which the page shows itself. */
export function withoutCliHint(message: string): string {
  return message.replace(/; see `ptyard logs \S+ --setup`/, "");
}
