import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { TextDiff } from "../review/text-diff";
import { count } from "../text";
import { Notice } from "../ui/states";
import { useFollowEnd } from "../ui/use-follow-end";
import { subject, type Call } from "./acp";
import type { Command } from "./command-log";
import type { Edit } from "./edits";
import { limits } from "./limits";

interface Props {
  call: Call;
  command?: Command;
  /** Whether the heading leaves the command out. */
  showsCommand: boolean;
  isAsking: boolean;
}

export function ToolBody({ call, command, showsCommand, isAsking }: Props): VNode {
  const { edits } = call;
  const isNamed = (edit: Edit) => edits.length > 1 || edit.path !== subject(call);

  // The agent's result is what the model saw, and outlasts the pod. Until there is one, the log is ahead.
  const logged = command && (!command.end || !call.output) ? command : undefined;
  const output = logged ? logged.output : call.output;
  const showsOutput = output && (edits.length === 0 || call.status === "failed");
  const showsInput = call.input && edits.length === 0 && (isAsking || !(output || call.command));

  return (
    <div class="tool-body">
      {showsCommand && <pre class="command">{call.command}</pre>}
      {isAsking && call.command.length > limits.textChars && (
        <Notice tone="attention">
          This command is too long to show in full. <FullHistory />
        </Notice>
      )}
      {call.cwd && <p class="remark">In {call.cwd}</p>}
      {edits.map((edit) => (
        <EditView edit={edit} named={isNamed(edit)} />
      ))}
      {call.omitted > 0 && (
        <Notice tone="attention">
          Not shown: {count(call.omitted, "more part")} of this call. <FullHistory />
        </Notice>
      )}
      {showsInput && (
        <pre class="arguments" tabIndex={0}>
          {call.input}
        </pre>
      )}
      {logged?.isCut && <p class="remark">Earlier output is not shown.</p>}
      {showsOutput && <Output text={output} isGrowing={logged !== undefined && !logged.end} />}
    </div>
  );
}

export const FullHistory = (): VNode => (
  <>
    <code>ptyard agent history -o json</code> has all of it.
  </>
);

function EditView({ edit, named }: { edit: Edit; named: boolean }): VNode {
  if (edit.scope === "tooLarge") {
    return (
      <Notice tone="attention">
        The change to <bdi>{edit.path}</bdi> is too large to show. <FullHistory />
      </Notice>
    );
  }

  return (
    <div class={`edit ${edit.scope}`}>
      <TextDiff path={edit.path} oldText={edit.oldText} newText={edit.newText} named={named} />
      {edit.scope === "written" && (
        <p class="remark">This replaces all that the file held. The turn's changes show what that was.</p>
      )}
    </div>
  );
}

function Output({ text, isGrowing }: { text: string; isGrowing: boolean }): VNode {
  const first = useRef(text);
  const { ref, onScroll } = useFollowEnd<HTMLPreElement>(text, isGrowing || text !== first.current);

  return (
    <pre class="output" tabIndex={0} ref={ref} onScroll={onScroll}>
      {text}
    </pre>
  );
}
