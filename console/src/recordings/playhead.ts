import type { Size } from "@ptyard/sdk/web";
import type { Cast } from "./cast";

export interface Canvas {
  write(output: string, drawn?: () => void): void;
  resize(size: Size): void;
}

const RESET = "\x1bc";
const BATCH_CHARS = 256 * 1024;

/** Brings a terminal to any moment of a recording. It draws a batch at a time, so fast seeking piles nothing up. */
export class Playhead {
  /** The first event that has not been drawn. */
  private next = 0;
  private target = 0;
  private drawing = false;

  constructor(
    private readonly cast: Cast,
    private readonly canvas: Canvas,
  ) {
    canvas.resize(cast.size);
  }

  seek(time: number): void {
    this.target = time;
    if (!this.drawing) this.draw();
  }

  private draw() {
    const { events, size } = this.cast;
    // A terminal cannot go back, so it starts again.
    if (this.target < (events[this.next - 1]?.at ?? 0)) {
      this.canvas.write(RESET);
      this.canvas.resize(size);
      this.next = 0;
    }
    let batch = "";
    for (let event = events[this.next]; event && event.at <= this.target; event = events[++this.next]) {
      if (batch.length >= BATCH_CHARS || (batch && "size" in event)) break;
      if ("size" in event) this.canvas.resize(event.size);
      else batch += event.output;
    }
    this.drawing = batch !== "";
    if (this.drawing) this.canvas.write(batch, () => this.draw());
  }
}
