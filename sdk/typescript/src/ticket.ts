import type { CallOptions } from "./call-options.js";
import type { Ticket as IssuedTicket } from "./generated/wire.js";

export interface Ticket extends IssuedTicket {
  /** What the ticket opens, at the gateway endpoint. It is only a path if no gateway's address is known. */
  url: string;
}

export interface TicketOptions extends CallOptions {
  /** The gateway's address as a browser knows it. Default: the client's own `gateway`. */
  gateway?: string;
}
