// Joins xterm.js to the SDK's `attach`. This is the file to copy into an IDE.
import { attach } from "@ptyard/sdk/browser";
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";

const NEXT_SESSION_PAUSE_MS = 1000;
const WATCHER_PAUSE_MS = 5000;

/**
 * Shows a shell in the element, one session after another, until access to it is revoked.
 * @param {HTMLElement} element
 * @param {object} options
 * @param {boolean} options.watchOnly
 * @param {() => Promise<{url: string, ticket: string}>} options.getTicket
 * @param {(status: string) => void} options.report
 */
export async function embed(element, { watchOnly, getTicket, report }) {
  const terminal = new Terminal({ disableStdin: watchOnly });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(element);
  terminal.focus();

  /** @type {import("@ptyard/sdk/browser").Attachment} */
  let attachment;
  const connected = watchOnly ? "Watching" : "Connected";

  function wantedSize() {
    // A hidden panel would shrink the terminal for everyone.
    const isVisible = element.clientWidth > 0 && element.clientHeight > 0;
    return isVisible ? fit.proposeDimensions() : undefined;
  }

  terminal.onData((text) => attachment.write(text));
  terminal.onBinary((bytes) => attachment.write(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))));
  // This only asks. The terminal takes its size from the server, which may be following another writer.
  new ResizeObserver(() => {
    const size = wantedSize();
    if (size) attachment.resize(size);
  }).observe(element);

  for (;;) {
    report("Connecting…");
    attachment = attach({
      getTicket,
      readOnly: watchOnly,
      size: wantedSize(),
      onOutput: (data) => new Promise((drawn) => terminal.write(data, () => drawn(undefined))),
      // xterm.js draws later, and what it has been given so far was printed at the old size.
      onResize: ({ cols, rows }) => terminal.write("", () => terminal.resize(cols, rows)),
      onState: (state) => report(state === "connected" ? connected : "Reconnecting…"),
      onNotice: (message) => report(message || connected),
    });

    const end = await attachment.ended;
    if (end.reason === "revoked") return report("Access was revoked");

    const cause = end.reason === "failed" ? `Cannot connect: ${messageOf(end.error)}.` : "The session ended.";
    if (end.reason === "exited" || watchOnly) {
      report(`${cause} Waiting for the next…`);
      await pause(end.reason === "exited" ? NEXT_SESSION_PAUSE_MS : WATCHER_PAUSE_MS);
    } else {
      // Attaching afresh wakes a workspace. So that is left to a person, and not to a forgotten tab.
      report(`${cause} Press a key for a new one.`);
      await nextKey(terminal);
    }
  }
}

/** @param {unknown} error */
function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {number} milliseconds */
function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** @param {Terminal} terminal */
function nextKey(terminal) {
  return new Promise((resolve) => {
    const listener = terminal.onKey(() => {
      listener.dispose();
      resolve(undefined);
    });
  });
}
