/** Input that the server may not have taken yet. See "Resuming input" in docs/reference/attach.md. */
export class InputLog {
  private chunks: Uint8Array<ArrayBuffer>[] = [];
  /** The offset of the first byte that is kept. */
  private start = 0;
  /** The offset up to which bytes have been given to a socket. */
  private sent = 0;
  /** How many bytes are kept. */
  length = 0;

  add(bytes: Uint8Array<ArrayBuffer>): void {
    this.chunks.push(bytes);
    this.length += bytes.length;
  }

  get pending(): readonly Uint8Array<ArrayBuffer>[] {
    return this.chunks;
  }

  markSent(): void {
    this.sent = this.start + this.length;
  }

  acknowledge(offset: number): void {
    // An offset out of range means that the server has forgotten us. Losing input is safer than typing it twice.
    const isInRange = offset >= this.start && offset <= this.sent;
    const taken = (isInRange ? offset : this.sent) - this.start;
    const unacknowledged = this.sent - this.start - taken;

    this.drop(taken);
    this.start = offset;
    this.sent = offset + unacknowledged;
  }

  private drop(count: number): void {
    const kept = [];
    let left = count;
    for (const chunk of this.chunks) {
      if (left < chunk.length) kept.push(chunk.subarray(left));
      left = Math.max(left - chunk.length, 0);
    }
    this.chunks = kept;
    this.length -= count;
  }
}
