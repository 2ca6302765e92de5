import type { AgentTask } from "../api/resources";
import type { Right } from "../state/rights";

export function taskRight(verb: "patch" | "delete", { metadata }: AgentTask): Right {
  return { verb, resource: "agenttasks", namespace: metadata.namespace, name: metadata.name };
}

export function createRight(namespace: string): Right {
  return { verb: "create", resource: "agenttasks", namespace };
}
