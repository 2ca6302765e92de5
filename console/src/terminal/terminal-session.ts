// One session of a Shell in an xterm.js that can leave the page and come back. While it is away it is detached, so
// that it keeps no workspace awake, and on its return it goes on from its offset.

import type { AttachEnd, Attachment, Shell, Size } from "@ptyard/sdk/web";
import { Cell } from "../state/cell";
import { connection, isCutOff } from "../state/connection";
import { cut, harmless, messageOf } from "../text";
import { reportFailure } from "../ui/toasts";
import { limits } from "./limits";
import { Screen } from "./screen";

export type Link = { state: "connecting" | "connected" | "reconnecting" } | { state: "ended"; end: AttachEnd };

export interface TerminalState {
  link: Link;
  size?: Size;
  title?: string;
  /** What the server wants a person to know, such as that a drain is waiting. */
  notice?: string;
  /** Why the last input was not sent. */
  warning?: string;
  hasOutput?: boolean;
  /** Whether a snapshot has replaced the scrollback, because the page had fallen too far behind. */
  hasSkipped?: boolean;
}

const READ_ONLY = "This terminal is read-only, so what you typed was not sent.";
const ENDED = "What you typed was not sent.";

const label = (text: string) => harmless(cut(String(text), limits.labelChars));

export class TerminalSession {
  readonly state = new Cell<TerminalState>({ link: { state: "connecting" } });
  private readonly host = document.createElement("div");
  private readonly screen: Screen;
  private readonly unsubscribe: () => void;
  private attachment?: Attachment;
  private offset?: number;
  private isWritable = false;
  private hasWaitingInput = false;
  private typedAt = 0;
  private linger?: ReturnType<typeof setTimeout>;

  /** xterm.js measures its font at once, so `parent` must be on the page. */
  constructor(
    private readonly shell: Shell,
    readonly sessionId: string,
    parent: HTMLElement,
  ) {
    this.host.className = "viewport-host";
    parent.append(this.host);
    this.screen = new Screen(this.host);

    const { terminal } = this.screen;
    terminal.onData((text) => this.type(text));
    terminal.onBinary((text) => this.type(Uint8Array.from(text, (byte) => byte.charCodeAt(0))));
    terminal.onTitleChange((title) => this.update({ title: label(title) }));
    terminal.onKey(() => this.warnIfReadOnly());
    terminal.textarea?.addEventListener("paste", () => this.warnIfReadOnly());

    // A socket can look open for minutes after a cut, which the heartbeat of `/live` notices in seconds.
    let wasCutOff = isCutOff(connection.value);
    this.unsubscribe = connection.subscribe((state) => {
      if (wasCutOff && !isCutOff(state)) this.attachment?.reconnect();
      wasCutOff = isCutOff(state);
    });
  }

  show(parent: HTMLElement, isWritable: boolean): void {
    clearTimeout(this.linger);
    parent.append(this.host);

    if (isWritable !== this.isWritable) this.detach();
    this.isWritable = isWritable;
    this.screen.setOnRoom(isWritable ? (room) => this.attachment?.resize(room) : undefined);
    this.attach();

    // A shell that restarts by itself must not take keys that are meant for a prompt or a form.
    const isTyping = document.activeElement?.matches("input, textarea, select, [contenteditable]");
    if (isWritable && !isTyping) this.screen.terminal.focus();
  }

  hide(): void {
    this.host.remove();
    this.detachSoon();
  }

  /** Does nothing while it is attached. */
  attach(): void {
    const { link } = this.state.value;
    if (this.attachment || (link.state === "ended" && isFinal(link.end))) return;
    this.update({ link: { state: "connecting" }, warning: undefined, notice: undefined });

    const attachment = this.shell.connect({
      // Naming the session keeps it from waking a workspace.
      sessionId: this.sessionId,
      offset: this.offset,
      readOnly: !this.isWritable,
      size: this.isWritable ? this.screen.room() : undefined,
      retries: Infinity,
      onOutput: (data, isSnapshot) => this.draw(data, isSnapshot),
      onNotice: (notice) => this.update({ notice: label(notice) }),
      onResize: (size) => {
        this.screen.resize(size);
        this.update({ size });
      },
      onState: (state) => {
        if (state === "connected") this.hasWaitingInput = false;
        this.update({ link: { state } });
      },
    });
    this.attachment = attachment;

    void attachment.ended.then((end) => {
      if (this.attachment !== attachment) return;
      this.detach();
      this.update({ link: { state: "ended", end } });
    });
  }

  dispose(): void {
    clearTimeout(this.linger);
    this.unsubscribe();
    this.detach();
    this.screen.dispose();
    this.host.remove();
  }

  private get isConnected(): boolean {
    return this.state.value.link.state === "connected" && !isCutOff(connection.value);
  }

  private detachSoon(): void {
    this.linger = setTimeout(() => {
      const isInputRecent = Date.now() - this.typedAt < limits.inputGraceMs;
      if (this.attachment && (isInputRecent || !this.isConnected)) this.detachSoon();
      else this.detach();
    }, limits.lingerMs);
  }

  private detach(): void {
    if (!this.attachment) return;
    this.offset = this.attachment.offset;
    this.attachment.close();
    this.attachment = undefined;

    if (this.hasWaitingInput) reportFailure(`What you last typed into ${this.shell.name} may not have arrived.`);
    this.hasWaitingInput = false;
  }

  private draw(data: Uint8Array, isSnapshot: boolean): Promise<void> {
    if (!this.state.value.hasOutput) this.update({ hasOutput: true });
    else if (isSnapshot) this.update({ hasSkipped: true });

    return new Promise((drawn) => this.screen.write(data, drawn));
  }

  private type(input: string | Uint8Array): void {
    // A program may ask to be told of the focus, and nobody typed that.
    const isTyped = input !== "\x1b[I" && input !== "\x1b[O";
    let warning = this.attachment ? undefined : ENDED;

    try {
      this.attachment?.write(input);
      if (isTyped) this.typedAt = Date.now();
      if (isTyped && this.attachment && !this.isConnected) this.hasWaitingInput = true;
    } catch (error) {
      warning = `That input was not sent: ${messageOf(error)}.`;
    }
    if (isTyped && warning !== this.state.value.warning) this.update({ warning });
  }

  private warnIfReadOnly(): void {
    if (!this.isWritable) this.update({ warning: READ_ONLY });
  }

  private update(changes: Partial<TerminalState>): void {
    this.state.set({ ...this.state.value, ...changes });
  }
}

/** Whether the session itself is over, so that attaching again would bring nothing. */
export function isFinal(end: AttachEnd): boolean {
  return end.reason === "exited" || end.reason === "lost";
}
