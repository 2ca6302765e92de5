import { clientFor } from "../api/client";
import { writeDraft } from "../state/drafts";
import { findObject } from "../state/inventory";
import { inventory } from "../state/live";
import { go, taskRoute } from "../state/route";
import { openDialog } from "../ui/dialog";
import { limits } from "./limits";
import { specFrom } from "./new-spec";
import { explainRefusal } from "./refusal";
import { TaskForm, type TaskFormProps } from "./task-form";

export function newTask(options: TaskFormProps): void {
  openDialog({
    title: "New task",
    action: "Create",
    wide: true,
    body: <TaskForm {...options} />,
    async submit(field) {
      const namespace = field("namespace") ?? options.namespace;
      const name = field("name") ?? "";

      try {
        await clientFor(namespace).tasks.create({ name, ...specFrom(field) });
      } catch (error) {
        const explanation = explainRefusal(error, name);
        throw explanation ? new Error(explanation, { cause: error }) : error;
      }

      writeDraft(options.draftKey, "");
      await untilListed(namespace, name);
      go(taskRoute(namespace, name));
    },
  });
}

/** Until the page has heard of a new task, it would say that there is none. */
function untilListed(namespace: string, name: string): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(finish, limits.listedWaitMs);
    const unsubscribe = inventory.subscribe(check);
    check();

    function check() {
      if (findObject(inventory.value.AgentTask, namespace, name)) finish();
    }

    function finish() {
      clearTimeout(timer);
      unsubscribe();
      resolve();
    }
  });
}
