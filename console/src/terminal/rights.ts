import type { Shell } from "../api/resources";
import type { Right } from "../state/rights";

export function rightToCreate(namespace: string): Right {
  return { verb: "create", resource: "shells", namespace };
}

export function rightTo(verb: "patch" | "delete", { metadata }: Shell): Right {
  return { verb, resource: "shells", namespace: metadata.namespace, name: metadata.name };
}

export function rightsToType({ metadata }: Shell): Right[] {
  const { namespace, name } = metadata;
  return ["get", "create"].map((verb) => ({ verb, resource: "shells", subresource: "attach", namespace, name }));
}
