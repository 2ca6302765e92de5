// The API server names a field by its path, and the form by its label.

import { ApiError } from "@ptyard/sdk/web";

const BRANCH = "must be a name that git takes for a branch, such as agent/fix-typos, without refs/heads/.";

const RULES = new Map([
  ["spec.template", "Template must be a name of up to 63 characters."],
  [
    "spec.workingDir",
    "Working directory must be a path inside /workspace, such as app/src, with no leading / and no .. part.",
  ],
  ["spec.prompt", "Prompt must have some text, and at most 250,000 characters."],
  ["spec.verify", "Verify must be a script of at most 32,000 characters."],
  ["spec.deliver.branch", `Branch ${BRANCH}`],
  ["spec.deliver.pullRequest.base", `Merge into ${BRANCH}`],
  ["spec.deliver.title", "Title must be one line of at most 200 characters."],
  ["spec.timeout", "Timeout must be at least a second, in s, m or h, such as 90s, 30m or 24h."],
]);

/** Nothing where the server's own words are the best that there are. */
export function explainRefusal(error: unknown, name: string): string | undefined {
  if (!(error instanceof ApiError)) return undefined;
  if (error.reason === "AlreadyExists") return `Name must be new, and there is already a task named ${name}.`;
  if (error.code !== 422) return undefined;

  const faults = error.message.matchAll(/(spec\.[\w.]+): (?:Invalid value|Too long|Required value)/g);
  const rules = Array.from(faults, ([, path = ""]) => RULES.get(path));
  if (rules.length === 0 || rules.includes(undefined)) return undefined;

  return [...new Set(rules)].join(" ");
}
