import { useMemo } from "preact/hooks";
import type { Identified } from "./client";

/** A handle that stays the same while the object changes, so that effects which depend on it do not run again. */
export function useHandle<Handle>(handleOf: (object: Identified) => Handle, object: Identified): Handle {
  const { namespace, name, uid } = object.metadata;
  return useMemo(() => handleOf({ metadata: { namespace, name, uid } }), [handleOf, namespace, name, uid]);
}
