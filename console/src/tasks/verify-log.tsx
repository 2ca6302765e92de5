import type { Task } from "@ptyard/sdk/web";
import { Download, ShieldCheck } from "lucide-preact";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { IconButton } from "../ui/controls";
import { save } from "../ui/save";
import { Empty, Loading } from "../ui/states";
import { useFollowEnd } from "../ui/use-follow-end";
import type { Family } from "./family";
import { logSections } from "./log-sections";
import { RecordsNotices } from "./records-notices";
import { useRecords } from "./use-records";

const readLog = (task: Task, signal: AbortSignal) => task.readVerifyLog({ signal });

export function VerifyLog({ family }: { family: Family }): JSX.Element {
  const { metadata, spec } = family.task;
  const records = useRecords(family, readLog);
  const text = records.value?.text ?? "";
  const { sections, isCut } = useMemo(() => logSections(text), [text]);
  const { ref, onScroll } = useFollowEnd(text);

  return (
    <section class="pane" aria-label="Verify log">
      <div class="bar">
        <h2 class="grow">What verify printed</h2>
        {text && (
          <IconButton
            icon={Download}
            label="Download the log"
            onClick={() => save(`${metadata.name}-verify.log`, new Blob([text]))}
          />
        )}
      </div>
      <RecordsNotices records={records} />
      {records.isLoading && <Loading />}
      {!records.isLoading && !records.error && !text && (
        <Empty icon={ShieldCheck} title={spec.verify ? "Verify has printed nothing" : "This task has no verify"}>
          <p>
            {spec.verify
              ? "Its output shows here. It runs after each turn that ends normally."
              : "Nothing checks the agent's work."}
          </p>
        </Empty>
      )}
      {text && (
        <div class="scroll task-log" ref={ref} tabIndex={0} role="region" aria-label="Output" onScroll={onScroll}>
          {isCut && <p class="hint">The start is not shown. The download has all of it.</p>}
          {sections.map(({ heading, output }, index) => (
            <div key={index}>
              {heading && <h3>{heading}</h3>}
              <pre class="verbatim">{output}</pre>
            </div>
          ))}
        </div>
      )}
    </section>
  );
}
