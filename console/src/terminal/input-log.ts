import { limits } from "../limits";

/** Input that the server may not have taken yet. See "Resuming input" in docs/reference/attach.md. */
export class InputLog {
  private buffer = new Uint8Array(1024);
  private length = 0;
  /** The offset of the first byte that is kept. */
  private base = 0;

  get pending(): Uint8Array<ArrayBuffer> {
    return this.buffer.slice(0, this.length);
  }

  /** Keeps all of the bytes or none: half a paste is worse than none. */
  add(bytes: Uint8Array): boolean {
    const length = this.length + bytes.length;
    if (length > limits.unacknowledgedInputBytes) return false;
    if (length > this.buffer.length) {
      const kept = this.pending;
      this.buffer = new Uint8Array(Math.min(2 * length, limits.unacknowledgedInputBytes));
      this.buffer.set(kept);
    }
    this.buffer.set(bytes, this.length);
    this.length = length;
    return true;
  }

  acknowledge(offset: number) {
    const taken = offset - this.base;
    // An offset out of range means that the server has forgotten us. Losing input is safer than typing it twice.
    const dropped = taken >= 0 && taken <= this.length ? taken : this.length;
    this.buffer.copyWithin(0, dropped, this.length);
    this.length -= dropped;
    this.base = offset;
  }
}
