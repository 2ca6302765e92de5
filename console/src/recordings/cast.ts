// Reads asciicast v2.

import type { Size } from "@ptyard/sdk/web";
import { bytes, cut, harmless } from "../text";
import { limits } from "./limits";

export type CastEvent = { at: number } & ({ output: string } | { size: Size });

export interface Cast {
  size: Size;
  /** In order. Times are seconds of playback, in which long pauses are shortened. */
  events: CastEvent[];
  markers: { at: number; label: string }[];
  duration: number;
}

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    // A recording that is still being written can end in the middle of a line.
    return undefined;
  }
}

export function parseCast(text: string): Cast {
  if (text.length > limits.castChars) {
    throw new Error(`It is larger than ${bytes(limits.castChars)}. Download it, and play it with asciinema.`);
  }

  const lines = text.split("\n");
  const { version, width, height } = (parseLine(lines[0] ?? "") ?? {}) as Record<string, unknown>;
  if (version !== 2) throw new Error("This is not an asciicast v2 recording.");
  const cast: Cast = { size: { cols: Number(width), rows: Number(height) }, events: [], markers: [], duration: 0 };

  let last = 0;
  for (const line of lines.slice(1)) {
    const event = parseLine(line);
    const [time, code, data] = Array.isArray(event) ? (event as unknown[]) : [];
    if (typeof time !== "number" || typeof data !== "string") continue;

    cast.duration += Math.min(Math.max(time - last, 0), limits.pauseSeconds);
    const at = cast.duration;
    last = Math.max(last, time);
    const size = code === "r" && /^(\d+)x(\d+)$/.exec(data);
    if (code === "o") cast.events.push({ at, output: data });
    else if (size) cast.events.push({ at, size: { cols: Number(size[1]), rows: Number(size[2]) } });
    else if (code === "m" && cast.markers.length < limits.markers) {
      cast.markers.push({ at, label: harmless(cut(data, limits.markerChars)) });
    }
  }
  return cast;
}
