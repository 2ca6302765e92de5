import type { VNode } from "preact";

export function UploadTray(): VNode | null {
  return null;
}
