// From the form for a new task to its spec.

import type { AgentTaskSpec } from "@ptyard/sdk/web";

/** Gives a named input's value, and nothing for a blank one. */
export type Fields = (name: string) => string | undefined;

/** The API's own pattern for an amount of money. */
export const MONEY_PATTERN = "[0-9]{1,9}(\\.[0-9]{1,9})?";

const integer = (text: string | undefined) => (text === undefined ? undefined : Number(text));

export function budgetFrom(field: Fields): AgentTaskSpec["budget"] {
  const cost = field("cost");
  const tokens = integer(field("tokens"));
  return cost === undefined && tokens === undefined ? undefined : { cost, tokens };
}

function deliveryFrom(field: Fields): AgentTaskSpec["deliver"] {
  const delivery = field("delivery");
  if (!delivery) return undefined;

  return {
    branch: field("branch") ?? `agent/${field("name")}`,
    title: field("title"),
    pullRequest: delivery === "pullRequest" ? { base: field("base") } : undefined,
  };
}

/** A blank field is left out, so that the template's value or the default applies. */
export function specFrom(field: Fields): AgentTaskSpec {
  return {
    template: field("template"),
    workingDir: field("workingDir"),
    prompt: field("prompt") ?? "",
    verify: field("verify"),
    deliver: deliveryFrom(field),
    budget: budgetFrom(field),
    maxAttempts: integer(field("maxAttempts")),
    timeout: field("timeout"),
    priority: integer(field("priority")),
  };
}

/** The innermost of a template's sources that holds the working directory, as the operator finds it. */
export function sourcePathFor(workingDir: string, paths: string[]): string | undefined {
  if (workingDir === "" && paths.length === 1) return paths[0];

  const holding = paths.filter((path) => path === "" || `${workingDir}/`.startsWith(`${path}/`));
  return holding.toSorted((a, b) => b.length - a.length)[0];
}
