import { Upload } from "lucide-preact";
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { Verdict } from "../state/rights";
import { bytes, messageOf } from "../text";
import { Button } from "../ui/button";
import { reportFailure } from "../ui/toasts";
import { limits } from "./limits";
import { type Place, rightsTo } from "./place";
import { uploads } from "./uploads";

export function UploadButton({ place, verdict }: { place: Place; verdict?: Verdict }): VNode {
  const picker = useRef<HTMLInputElement>(null);

  function start(input: HTMLInputElement) {
    const { route, path, workspace } = place;
    const destination = { namespace: route.namespace, workspace: route.name, folder: path, files: workspace.files };
    try {
      uploads.add(destination, [...(input.files ?? [])]);
    } catch (error) {
      reportFailure(messageOf(error));
    }

    // Otherwise choosing the same file again would not count as a change.
    input.value = "";
  }

  return (
    <>
      <Button
        right={rightsTo("write", place)}
        verdict={verdict}
        title={`Up to ${bytes(limits.transferBytes)} a file`}
        onClick={() => picker.current?.click()}
      >
        <Upload /> Upload
      </Button>
      <input ref={picker} type="file" multiple hidden onChange={(event) => start(event.currentTarget)} />
    </>
  );
}
