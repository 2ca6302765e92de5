// A client of the attach protocol (docs/reference/attach.md) on xterm.js. This is the file to copy into an IDE.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";

const EXITED = 1000;
const REVOKED = 4403;
const LOST = 4410;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 10_000;

/**
 * Shows a shell in the element, and keeps it connected until access to it is revoked.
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

  /** @type {WebSocket | undefined} */
  let socket;
  /** Where the output on the screen ends. @type {{sessionId: string, offset: number} | undefined} */
  let position;
  let pause = FIRST_PAUSE_MS;
  /** Ends the pause between two attempts. @type {(value?: unknown) => void} */
  let retry = () => {};

  /** @param {string | Uint8Array<ArrayBuffer>} message */
  function send(message) {
    if (!watchOnly && socket?.readyState === WebSocket.OPEN) socket.send(message);
  }

  // Only asks. The terminal takes its size from the server, which may be following another writer.
  function askForSize() {
    // A hidden panel would shrink the terminal for everyone.
    const size = element.clientWidth > 0 && element.clientHeight > 0 && fit.proposeDimensions();
    if (size) send(JSON.stringify({ type: "resize", ...size }));
  }

  terminal.onData((text) => send(new TextEncoder().encode(text)));
  // Resuming never wakes a workspace, and attaching afresh does. So that is left to a person, and not to a forgotten tab.
  terminal.onKey(() => {
    if (socket?.readyState !== WebSocket.CLOSED) return;
    position = undefined;
    retry();
  });
  terminal.onBinary((bytes) => send(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))));
  new ResizeObserver(askForSize).observe(element);

  /** @param {{url: string, ticket: string}} access @returns {Promise<number>} the close code */
  function attach({ url, ticket }) {
    const resume = position ? `?sessionId=${position.sessionId}&offset=${position.offset}` : "";
    socket = new WebSocket(url + resume, ["v1.ptyard.dev", `ticket.ptyard.dev.${ticket}`]);
    socket.binaryType = "arraybuffer";
    let sessionId = "";

    socket.addEventListener("message", ({ data }) => {
      if (typeof data !== "string") {
        if (position) position.offset += data.byteLength;
        return terminal.write(new Uint8Array(data));
      }
      const frame = JSON.parse(data);
      if (frame.type === "hello") {
        sessionId = frame.sessionId;
        pause = FIRST_PAUSE_MS;
        report(watchOnly ? "Watching" : "Connected");
        askForSize();
      }
      // xterm.js draws later, and what it has been given so far was printed at the old size.
      if (frame.type === "hello" || frame.type === "resize")
        terminal.write("", () => terminal.resize(frame.cols, frame.rows));
      if (frame.type === "snapshot") {
        position = { sessionId, offset: frame.offset };
        terminal.write(frame.data);
      }
    });

    return new Promise((resolve) => {
      socket?.addEventListener("close", ({ code }) => {
        // A browser hides why a handshake failed, and the session may be gone. Watching afresh only costs a redraw.
        if (code === EXITED || (watchOnly && (!sessionId || code === LOST))) position = undefined;
        resolve(code);
      });
    });
  }

  report("Connecting…");
  for (;;) {
    try {
      // A ticket lasts a minute, so every attempt gets a new one.
      const code = await attach(await getTicket());
      if (code === REVOKED) return report("Access was revoked");
      if (code === LOST && position) report("The session ended. Press a key for a new one.");
      else report(code === EXITED || code === LOST ? "The session ended. Waiting for the next…" : "Reconnecting…");
    } catch (error) {
      report(`Trying again: ${error instanceof Error ? error.message : error}`);
    }
    await new Promise((resolve) => setTimeout((retry = resolve), pause));
    pause = Math.min(pause * 2, LONGEST_PAUSE_MS);
  }
}
