import type { PromptItem } from "./items";
import { limits } from "./limits";

/**
 * The prompts that have no place in the transcript yet, in the order in which they were sent. One that is cancelled
 * stays until the turns before it are over, so that their work never appears under it.
 */
export class PromptQueue {
  prompts: PromptItem[] = [];

  add(prompt: PromptItem): void {
    this.prompts = [...this.prompts, prompt].slice(-limits.transcriptItems);
  }

  /** An id comes twice if its prompt was lost and sent again. */
  find(turn: string): PromptItem | undefined {
    return this.prompts.findLast((prompt) => prompt.turn === turn && prompt.state !== "neverRan");
  }

  markNeverRan(prompt: PromptItem, cause: string): void {
    this.prompts = this.prompts.map((it) => (it === prompt ? { ...it, state: "neverRan", cause } : it));
  }

  markUnknown(): void {
    this.prompts = this.prompts.map((it) => (it.state === "queued" ? { ...it, state: "unknown" } : it));
  }

  /** Takes a prompt out, and gives those before it. Turns start in order, so these will not. */
  takeUpTo(prompt: PromptItem | undefined): PromptItem[] {
    // A prompt that is missing from the history is older than those that came after the gap.
    const index = prompt ? this.prompts.indexOf(prompt) : this.indexOf((it) => it.state === "queued");
    const passed = this.prompts.slice(0, index);
    this.prompts = this.prompts.slice(prompt ? index + 1 : index);
    return passed.map((it) => (it.state === "queued" ? { ...it, state: "unknown" } : it));
  }

  /** Takes out the prompts at the front that never ran. */
  takeEnded(): PromptItem[] {
    const index = this.indexOf((it) => it.state !== "neverRan");
    const ended = this.prompts.slice(0, index);
    this.prompts = this.prompts.slice(index);
    return ended;
  }

  private indexOf(matches: (prompt: PromptItem) => boolean): number {
    const index = this.prompts.findIndex(matches);
    return index < 0 ? this.prompts.length : index;
  }
}
