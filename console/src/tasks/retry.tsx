import { useState } from "preact/hooks";
import { discardDrafts } from "../agent/drafts";
import { formatSpend } from "../spending/spend";
import { inventory } from "../state/live";
import { openDialog } from "../ui/dialog";
import { Check, TextArea } from "../ui/fields";
import { Notice } from "../ui/states";
import { BudgetFields } from "./budget-fields";
import { retryTask } from "./changes";
import { familyOf, type Family } from "./family";
import { hasLostWorkspace, hasSpentBudget, wholePrompt } from "./follow-up";
import { budgetFrom } from "./new-spec";
import { taskRight } from "./rights";
import { budgetObstacle } from "./spent-budget";
import { isFirstPromptCut, isStartingOver } from "./state";
import { UnsentWork } from "./unsent-work";

export function confirmRetry(family: Family): void {
  const { task, workspace, session } = family;

  openDialog({
    title: `Retry ${task.metadata.name}`,
    action: "Retry",
    wide: true,
    right: taskRight("patch", task),
    body: <RetryForm {...family} />,
    async submit(field) {
      const fresh = field("fresh") !== undefined || isStartingOver(task);
      const prompt = field("prompt") ?? "";
      const isNew = fresh || prompt !== task.spec.prompt.trim();
      const budget = budgetFrom(field);
      const isNewWorkspace = fresh || hasLostWorkspace(task, workspace);

      const obstacle = budgetObstacle(familyOf(task, inventory.value).spend, budget, isNewWorkspace);
      if (obstacle) throw new Error(obstacle);

      await retryTask(task, { prompt: isNew ? prompt : undefined, fresh, budget });
      if (isNewWorkspace) discardDrafts(session);
    },
  });
}

function RetryForm({ task, workspace, session, spend }: Family) {
  // A fresh retry that was cancelled has already marked the workspace, and any later run deletes it.
  const mustBeFresh = isStartingOver(task);
  const [fresh, setFresh] = useState(mustBeFresh);
  const [typed, setTyped] = useState<string>();

  const isLost = hasLostWorkspace(task, workspace);
  const isNewConversation = fresh || isLost;
  const budget = workspace?.status?.budget ?? task.spec.budget;
  const isSpent = hasSpentBudget(task, workspace);
  const branch = task.status?.branch;

  return (
    <>
      <TextArea
        label="Prompt"
        name="prompt"
        required
        rows={7}
        value={typed ?? (isNewConversation ? wholePrompt(task) : task.spec.prompt)}
        onInput={(event) => setTyped(event.currentTarget.value)}
        hint={
          isNewConversation
            ? "The agent will remember nothing, so this must hold the whole task."
            : "The agent goes on in the same conversation, with the same files. Keep this, or say what to do next."
        }
      />

      {isNewConversation && isFirstPromptCut(task) && (
        <Notice tone="attention">Only the start of the first prompt has been kept, so add what it lacks.</Notice>
      )}

      {budget && (
        <>
          <BudgetFields inherited={{ ...budget, ...task.spec.budget }} />
          {spend && !isNewConversation && (
            <p class={isSpent ? "bad task-budget-note" : "task-budget-note"}>
              The budget covers earlier runs too. Cost so far: {formatSpend(spend, "cost")}. Tokens:{" "}
              {formatSpend(spend, "tokens")}.{isSpent && " It is spent, so raise it."}
            </p>
          )}
        </>
      )}

      <Check
        name="fresh"
        label={mustBeFresh ? "Start fresh, as the cancelled retry has settled" : "Start fresh, in a new workspace"}
        disabled={mustBeFresh}
        checked={fresh}
        onChange={(event) => setFresh(event.currentTarget.checked)}
      />
      {isNewConversation && task.status?.workspace && (
        <Notice tone="attention">
          {isLost
            ? "The workspace is gone, so the run gets a new one. That deletes the conversation, "
            : "This deletes the workspace with its files, the conversation, "}
          the diffs, the verify logs and the count of what the task has spent.{" "}
          {branch && fresh && `The branch ${branch} keeps its commits, and the next push replaces its files.`}
          {branch && !fresh && `The run starts from the branch ${branch}.`}
          {!branch && "Nothing has been pushed, so the changes are lost."}
        </Notice>
      )}
      {isNewConversation && <UnsentWork session={session} />}
    </>
  );
}
