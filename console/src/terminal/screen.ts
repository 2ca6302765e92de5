// xterm.js as both live terminals and recordings use it. It has no clipboard add-on, so output cannot copy or paste.

import type { Size } from "@ptyard/sdk/web";
import { FitAddon } from "@xterm/addon-fit";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { Terminal, type ITheme } from "@xterm/xterm";
import { webAddress } from "../text";
import { limits } from "./limits";

const FONT_SIZE = { normal: 13, smallest: 7 };

/** Ctrl-J, which Claude Code, Codex and opencode all take for a new line. To a shell or an editor it is Enter. */
const NEW_LINE = "\n";

/** Dark in both themes, because the sidecar tells programs that their background is dark. */
const COLOURS: ITheme = {
  background: "#0e1016",
  foreground: "#d9dde7",
  cursor: "#a9a6ff",
  selectionBackground: "#3a3f6b",
  black: "#2a2e3b",
  red: "#f4777f",
  green: "#6fd49a",
  yellow: "#e9c46f",
  blue: "#7aa7ff",
  magenta: "#c99bf7",
  cyan: "#63cfdc",
  white: "#c5cad6",
  brightBlack: "#747c91",
  brightRed: "#ff9aa0",
  brightGreen: "#8ee6b2",
  brightYellow: "#f6d98f",
  brightBlue: "#9dbfff",
  brightMagenta: "#dcb8ff",
  brightCyan: "#8ae3ed",
  brightWhite: "#ffffff",
};

const clamp = (value: number, least: number, most: number) => Math.max(least, Math.min(most, value || least));
const bounded = ({ cols, rows }: Size): Size => ({
  cols: clamp(Math.floor(cols), 1, limits.cols),
  rows: clamp(Math.floor(rows), 1, limits.rows),
});

export class Screen {
  readonly terminal: Terminal;
  private readonly fit = new FitAddon();
  private readonly observer: ResizeObserver;
  private disposed = false;

  /** With `onRoom` it takes input and reports how many cells fit. Without, it shrinks its text to fit. */
  constructor(
    host: HTMLElement,
    private onRoom?: (size: Size) => void,
  ) {
    this.terminal = new Terminal({
      allowProposedApi: true,
      disableStdin: !onRoom,
      fontFamily: getComputedStyle(host).getPropertyValue("--mono"),
      fontSize: FONT_SIZE.normal,
      lineHeight: 1.1,
      scrollback: limits.scrollbackLines,
      theme: COLOURS,
      linkHandler: {
        // A link's text can say anything, so its address shows first and a plain click is not enough.
        hover: (_, address) => (host.title = `${address}\nCtrl-click or ⌘-click to open`),
        leave: () => host.removeAttribute("title"),
        activate(event, text) {
          const address = webAddress(text);
          if (address && (event.ctrlKey || event.metaKey)) open(address, "_blank", "noopener,noreferrer");
        },
      },
    });
    this.terminal.loadAddon(this.fit);
    this.terminal.loadAddon(new Unicode11Addon());
    this.terminal.unicode.activeVersion = "11";
    this.terminal.attachCustomKeyEventHandler((event) => this.isForProgram(event, host));
    this.terminal.open(host);
    this.observer = new ResizeObserver(() => {
      // A host that is leaving the page has no size, and reporting that would squash the terminal for everyone.
      if (host.clientWidth === 0 || host.clientHeight === 0) return;
      if (this.onRoom) this.onRoom(this.room());
      else this.shrink();
    });
    this.observer.observe(host);
  }

  /** Switches between taking input and only watching, as the constructor's `onRoom` does. */
  setOnRoom(onRoom: ((size: Size) => void) | undefined) {
    this.onRoom = onRoom;
    this.terminal.options.disableStdin = !onRoom;
    if (onRoom) this.terminal.options.fontSize = FONT_SIZE.normal;
    else this.shrink();
  }

  room(): Size {
    return bounded(this.fit.proposeDimensions() ?? this.terminal);
  }

  write(data: string | Uint8Array, drawn?: () => void) {
    this.terminal.write(data, () => this.disposed || drawn?.());
  }

  /** Takes effect after the output that came before it, which was meant for the old size. */
  resize(size: Size) {
    this.write(new Uint8Array(), () => {
      const { cols, rows } = bounded(size);
      this.terminal.resize(cols, rows);
      if (!this.onRoom) this.shrink();
    });
  }

  dispose() {
    this.disposed = true;
    this.observer.disconnect();
    this.terminal.dispose();
  }

  private shrink() {
    for (let size = FONT_SIZE.normal; size >= FONT_SIZE.smallest; size -= 0.5) {
      this.terminal.options.fontSize = size;
      const { cols, rows } = this.room();
      if (cols >= this.terminal.cols && rows >= this.terminal.rows) return;
    }
  }

  private isForProgram(event: KeyboardEvent, host: HTMLElement): boolean {
    if (event.key === "Tab" && !this.onRoom) return false;
    if (event.type !== "keydown" || event.altKey || event.metaKey || event.isComposing) return true;

    if (event.key === "Enter" && event.shiftKey && !event.ctrlKey && this.onRoom) {
      this.terminal.input(NEW_LINE);
    } else if (event.ctrlKey && event.key === "]") {
      // Tab belongs to the program, so the keyboard needs another way out.
      host.closest(".pane")?.querySelector<HTMLElement>("[aria-current=page]")?.focus();
    } else if (event.ctrlKey && event.shiftKey && event.code === "KeyC") {
      if (this.terminal.hasSelection()) void navigator.clipboard.writeText(this.terminal.getSelection());
    } else {
      return true;
    }
    event.preventDefault();
    return false;
  }
}
