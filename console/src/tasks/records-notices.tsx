import type { Archived } from "@ptyard/sdk/web";
import type { JSX } from "preact";
import { harmless } from "../text";
import { Notice } from "../ui/states";
import type { Records } from "./use-records";

/** Says so if the records could not be read, or may be behind. */
export function RecordsNotices({ records }: { records: Records<{ archived?: Archived }> }): JSX.Element {
  const { value, error } = records;
  const archived = value?.archived;

  return (
    <>
      {error && (
        <Notice>
          {value ? "This may be out of date" : "The task's records cannot be read"}: {harmless(error)}
        </Notice>
      )}
      {archived && !archived.isComplete && (
        <Notice tone="attention">{harmless(archived.warning ?? "The archive's copy may lack the latest part.")}</Notice>
      )}
    </>
  );
}
