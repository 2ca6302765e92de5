// The fields of a Workspace's spec that the settings show, and how each reads as text.

import { hasNull, isObject } from "../json";
import { parseSize, QUANTITY } from "./quantity";

export const DEFAULT_VOLUME_SIZE = "10Gi";

export type Control = "text" | "select" | "script" | "json" | "variables" | "sources";

export interface Field {
  /** Where it is in the spec, which also identifies it. */
  path: string;
  label: string;
  control: Control;
  /** What applies if neither the workspace nor its template sets it. */
  fallback?: string;
  hint?: string;
  /** For a select: each value's label. */
  options?: Record<string, string>;
  /** The value for text that is not blank. It throws what is wrong with the text. Default: the text itself. */
  parse?: (text: string) => unknown;
}

export interface Section {
  title: string;
  hint: string;
  fields: Field[];
}

function matching(pattern: RegExp, example: string) {
  return (text: string) => {
    if (!pattern.test(text)) throw new Error(`Write it like ${example}.`);
    return text;
  };
}

const duration = matching(/^(\d+(\.\d+)?(ms|s|m|h))+$/, "90s, 30m or 168h");
const cores = matching(QUANTITY, "500m or 2");
const amount = matching(/^\d{1,9}(\.\d{1,9})?$/, "12.50");
const wholeNumber = (text: string) => Number(matching(/^\d{1,15}$/, "2000000")(text));

function jsonObject(text: string): unknown {
  const value: unknown = JSON.parse(text);
  if (!isObject(value)) throw new Error("Write a JSON object, in braces.");
  // In a merge patch, a null removes its key.
  if (hasNull(value)) throw new Error("A null cannot be saved. Leave it out, or give a value.");
  return value;
}

const text = (path: string, label: string, rest: Partial<Field>): Field => ({ path, label, control: "text", ...rest });

function select(path: string, label: string, options: Record<string, string>, rest: Partial<Field>): Field {
  return { path, label, control: "select", options, ...rest };
}

function toggle(path: string, label: string, fallback: boolean, hint?: string): Field {
  const parse = (text: string) => text === "true";
  return select(path, label, { true: "Yes", false: "No" }, { fallback: fallback ? "Yes" : "No", hint, parse });
}

function permission(kind: string, label: string, fallback?: string): Field {
  return select(`agent.permissions.${kind}`, label, { Allow: "Allow", Ask: "Ask", Deny: "Deny" }, { fallback });
}

const AGENTS = { opencode: "opencode", claude: "Claude", codex: "Codex", gemini: "Gemini" };
const VOLUME_FATES = { Retain: "Keep the volume", Delete: "Delete the volume" };
const EXPIRIES = { Expire: "Keep the workspace, expired", Delete: "Delete the workspace" };

export const SECTIONS: Section[] = [
  {
    title: "Pod",
    hint: "A change to any of these replaces the pod.",
    fields: [
      select("template", "Template", {}, { fallback: "None" }),
      text("image", "Image", { fallback: "ptyard's own" }),
      text("resources.requests.cpu", "CPU request", { parse: cores }),
      text("resources.limits.cpu", "CPU limit", { parse: cores }),
      text("resources.requests.memory", "Memory request", { parse: parseSize }),
      text("resources.limits.memory", "Memory limit", { parse: parseSize }),
      { path: "env", label: "Environment variables", control: "variables" },
    ],
  },
  {
    title: "Repositories and setup",
    hint: "Each folder is cloned once, and then left as it is. A change of Secrets replaces the pod.",
    fields: [
      { path: "sources", label: "Repositories", control: "sources" },
      { path: "setup", label: "Setup script", control: "script", hint: "It runs with sh -e until it has succeeded." },
      text("dotfiles.git", "Dotfiles repository", {}),
      text("dotfiles.secretRef.name", "Dotfiles Secret", {}),
    ],
  },
  {
    title: "Storage",
    hint: "A volume that ptyard makes, a claim of your own, or none. A change between these takes a new pod.",
    fields: [
      text("storage.size", "Volume size", {
        fallback: DEFAULT_VOLUME_SIZE,
        hint: "It can only grow.",
        parse: parseSize,
      }),
      select("storage.whenDeleted", "On deletion or expiry", VOLUME_FATES, { fallback: VOLUME_FATES.Retain }),
      text("storage.existingClaim", "Existing claim", {}),
      toggle("storage.ephemeral", "No volume", false, "The files are then lost with each pod."),
    ],
  },
  {
    title: "Sleep and expiry",
    hint: "Both times count from the last use. A workspace with no volume never sleeps.",
    fields: [
      text("idleTimeout", "Sleep after", { fallback: "never", parse: duration }),
      text("ttl", "Expire after", { fallback: "never", parse: duration }),
      select("ttlAction", "At expiry", EXPIRIES, { fallback: EXPIRIES.Expire }),
      text("evictionGrace", "Hold back a drain for", { fallback: "1h", parse: duration }),
    ],
  },
  {
    title: "Agent",
    hint: "Another agent or broker replaces the pod. The rest applies to later turns.",
    fields: [
      select("agent.name", "Agent", AGENTS, { fallback: "the image's" }),
      text("agent.turnTimeout", "Longest turn", { fallback: "30m", parse: duration }),
      text("broker", "Broker", { hint: "An AccessBroker, which holds the keys." }),
      toggle("agent.projectConfig", "Load a repository's agent settings", false, "They can run code."),
      text("budget.cost", "Budget in money", { fallback: "no limit", hint: "It needs a broker.", parse: amount }),
      text("budget.tokens", "Budget in tokens", { fallback: "no limit", parse: wholeNumber }),
      { path: "agent.config", label: "Agent configuration", control: "json", parse: jsonObject },
    ],
  },
  {
    title: "Agent permissions",
    hint: "What the agent may do without asking. A kind with no value follows “All other kinds”.",
    fields: [
      permission("read", "Read files", "Allow"),
      permission("search", "Search files", "Allow"),
      permission("edit", "Change files"),
      permission("execute", "Run commands"),
      permission("delete", "Delete files"),
      permission("move", "Move files"),
      permission("fetch", "Fetch from the network"),
      permission("think", "Plan"),
      permission("switch_mode", "Change its mode"),
      permission("other", "Use tools of no kind"),
      permission("default", "All other kinds", "Ask"),
    ],
  },
  {
    title: "Terminals",
    hint: "These apply to the running pod.",
    fields: [
      toggle("defaultShell", "Keep a default terminal", true),
      toggle("keepOutput", "Keep output and recordings", true, "Otherwise they go with the pod."),
    ],
  },
];

export const FIELDS: Field[] = SECTIONS.flatMap((section) => section.fields);
