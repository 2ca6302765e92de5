// The entry for web pages. This folder imports nothing from outside itself, so it can be served as it is.
import { Attachment, type AttachOptions, type OpenSocket, SUBPROTOCOL } from "./attachment.js";

export type { AttachEnd, Attachment, AttachOptions, Size } from "./attachment.js";

export interface BrowserAttachOptions extends AttachOptions {
  /**
   * Fetches what `shell.ticket()` answers from your backend. It is called for every connection, since a ticket lasts
   * a minute. If it throws, it is tried again, unless the error has a `code` from 400 to 499 other than 429.
   */
  getTicket: () => Promise<{ url: string; ticket: string }>;
}

/** Attaches to a shell, and resumes after a broken connection with no byte lost or repeated in either direction. */
export function attach(options: BrowserAttachOptions): Attachment {
  const open: OpenSocket = async (query) => {
    const { url, ticket } = await options.getTicket();

    const address = new URL(url, location.href);
    address.protocol = address.protocol.replace("http", "ws");
    for (const [name, value] of Object.entries({ ...query, fieldValidation: "Strict" })) {
      address.searchParams.set(name, value);
    }

    const socket = new WebSocket(address, [SUBPROTOCOL, `ticket.ptyard.dev.${ticket}`]);
    socket.binaryType = "arraybuffer";
    return socket;
  };

  // A page cannot tell a refusal from a network that is down.
  return new Attachment(open, options, { retriesFirstConnection: true });
}
