// The verify log, divided at the line with which ptyard begins each attempt's output.

import { harmless } from "../text";
import { limits } from "./limits";

export interface Section {
  heading?: string;
  output: string;
}

const HEADING = /^\[ptyard\] run (\d+, attempt \d+)\n/m;

/** Many test runners colour their output even with no terminal. */
// eslint-disable-next-line no-control-regex
const COLOURS = /\u001b\[[0-9;]*[mK]/g;

/** The end of a log says how things went, so that is the part to keep. */
export function logSections(log: string): { sections: Section[]; isCut: boolean } {
  const end = harmless(log.slice(-limits.shownLogChars).replace(COLOURS, ""));
  const [start = "", ...parts] = end.split(HEADING);

  const sections: Section[] = start ? [{ output: start }] : [];
  for (let index = 0; index < parts.length; index += 2) {
    sections.push({ heading: `Run ${parts[index]}`, output: parts[index + 1] ?? "" });
  }

  const isCut = log.length > limits.shownLogChars || sections.length > limits.logSections;
  return { sections: sections.slice(-limits.logSections), isCut };
}
