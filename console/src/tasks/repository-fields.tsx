// A task has no repository of its own: its working directory picks one of its template's sources. So both fields
// show one value.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Field, Select } from "../ui/fields";
import { sourcePathFor } from "./new-spec";

/** No source has this path, since theirs are relative. */
const NO_SOURCE = "/";

interface Props {
  /** Absent where the template cannot be read. */
  sources?: { git: string; path?: string }[];
  initial?: string;
}

export function RepositoryFields({ sources, initial }: Props): JSX.Element {
  const [chosen, setChosen] = useState(initial);

  const paths = (sources ?? []).map(({ path = "" }) => path);
  const workingDir = chosen ?? paths[0] ?? "";
  const sourcePath = sourcePathFor(workingDir.trim(), paths);

  return (
    <div class="field-row">
      {sources && (
        <Select
          label="Repository"
          value={sourcePath ?? NO_SOURCE}
          disabled={sources.length === 0}
          hint="One of the template's sources"
          onChange={(event) => setChosen(event.currentTarget.value)}
        >
          {sourcePath === undefined && <option value={NO_SOURCE}>None</option>}
          {sources.map(({ git, path = "" }) => (
            <option key={path} value={path}>
              {git}
            </option>
          ))}
        </Select>
      )}
      <Field
        label="Working directory"
        name="workingDir"
        hint="Relative to /workspace"
        value={workingDir}
        onInput={(event) => setChosen(event.currentTarget.value)}
      />
    </div>
  );
}
