// The agent is tests/agent/agent.py, which follows the directives in its prompt.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ConflictError, NotFoundError, StalledError, type WorkspaceSpec } from "@ptyard/sdk";
import { client, kubectl, repository } from "./support/cluster.js";

function createTemplate(name: string, workspace: WorkspaceSpec): string {
  const template = { apiVersion: "ptyard.dev/v1alpha1", kind: "WorkspaceTemplate", metadata: { name } };
  kubectl("create --filename -", JSON.stringify({ ...template, spec: { workspace } }));
  return name;
}

const template = createTemplate("tasks", {
  setup: "git init -q app && git -C app -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a",
  agent: { command: ["python3", "-c", readFileSync(join(repository, "tests/agent/agent.py"), "utf8"), "--prose"] },
});
const inApp = { template, workingDir: "app", maxAttempts: 1 };

test("a failed task is read and retried", async () => {
  const prompt = "append /workspace/app/answer wrong\nsay tried";
  const verify = "echo checking; grep right answer";
  const task = await client.tasks.run({ ...inApp, name: "retried", labels: { test: "retried" }, prompt, verify });

  assert.deepEqual([task.status.phase, task.status.reason], ["Failed", "VerifyFailed"]);
  assert.equal((await task.summary()).attempts[0]?.message, "tried");
  assert.match(await task.verifyLog(), /checking/);
  const listed = await client.tasks.list({ labelSelector: "test=retried" });
  assert.equal(listed.map(({ name }) => name).join(), "retried");

  await assert.rejects(task.retry({ prompt: "stale", resourceVersion: "1" }), ConflictError);
  await task.retry({ prompt: "append /workspace/app/answer right" });
  assert.equal(task.resource?.metadata.annotations?.["ptyard.dev/firstPrompt"], prompt);
  assert.deepEqual(task.status, {});
  assert.equal((await task.wait()).phase, "Succeeded");
  assert.equal((await client.tasks.get("retried")).status.reason, "Verified");
  assert.match((await client.task("retried").diff()).patch.toString(), /^\+wrong\n\+right$/m);

  await task.delete();
  await assert.rejects(task.wait(), NotFoundError);
});

test("templates are listed with their specs", async () => {
  const found = (await client.templates.list()).find(({ metadata }) => metadata.name === template);
  assert.match(found?.spec.workspace?.setup ?? "", /^git init/);
});

test("a cancelled task starts afresh", async () => {
  const task = await client.tasks.create({ ...inApp, name: "cancelled", prompt: "until-cancel" });
  await assert.rejects(task.wait({ signal: AbortSignal.timeout(200) }), { name: "TimeoutError" });

  await task.cancel();
  assert.equal((await task.wait()).phase, "Cancelled");

  await task.retry({ prompt: "append /workspace/app/answer new", fresh: true });
  const annotations = task.resource?.metadata.annotations ?? {};
  assert.equal(annotations["ptyard.dev/fresh"], annotations["ptyard.dev/restartedAt"]);
  assert.equal((await task.wait()).phase, "Succeeded");
  await client.tasks.delete("cancelled");
});

test("a task that cannot start says why", async () => {
  const template = createTemplate("without-volume", { storage: { ephemeral: true } });
  const task = await client.tasks.create({ name: "stalled", template, prompt: "say hello" });

  await assert.rejects(task.wait(), (error) => error instanceof StalledError && error.message.includes("ephemeral"));
  await assert.rejects(task.summary(), /has not started/);
});
