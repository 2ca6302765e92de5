import assert from "node:assert/strict";
import { test } from "node:test";
import { AlreadyExistsError, BadRequestError, CommandLostError, type CreateOptions } from "@ptyard/sdk";
import { NotFoundError, ServerTimeoutError, StalledError, SuspendedError } from "@ptyard/sdk";
import { client, kubectl, newPipe } from "./support/cluster.js";

/** It needs no pod, and so no time. */
const suspended = { suspend: true, storage: { ephemeral: true } };

test("a workspace is suspended and resumed, loses what was running, and takes its volume with it", async () => {
  await using workspace = await client.workspaces.create();
  assert.match(workspace.name, /^sdk-/);
  await workspace.files.write("kept", "yes");

  const started = await newPipe(workspace);
  const call = assert.rejects(workspace.exec(`echo > ${started.path}; sleep 600`), CommandLostError);
  await started.read();
  const process = await workspace.execStream(["sleep", "600"]);

  assert.equal((await workspace.suspend()).phase, "Suspended");
  await call;
  await assert.rejects(process.wait(), CommandLostError);
  await assert.rejects(workspace.exec(["true"]), SuspendedError);

  assert.equal((await workspace.resume()).phase, "Running");
  assert.equal(await workspace.files.readText("kept"), "yes");

  const claim = (await workspace.refresh()).status?.volumeClaim;
  assert.equal(kubectl(`get pvc ${claim} -o jsonpath={.metadata.name}`), claim);
  await workspace.delete();
  kubectl(`wait --for=delete pvc/${claim} --timeout=120s`);
});

test("only a handle from create deletes its workspace, and only that very one", async () => {
  const first = await client.workspaces.create({ ...suspended, name: "named", labels: { team: "a" } });
  await assert.rejects(client.workspaces.create({ ...suspended, name: "named" }), AlreadyExistsError);

  const listed = await client.workspaces.list({ labelSelector: "team=a" });
  assert.deepEqual(
    listed.map((workspace) => workspace.name),
    ["named"],
  );
  for (const handle of [...listed, await client.workspaces.get("named"), client.workspace("named")]) {
    await handle[Symbol.asyncDispose]();
  }
  assert.equal((await first.refresh()).metadata.deletionTimestamp, undefined);

  await client.workspaces.delete("named");
  await client.workspaces.delete("named");
  await using second = await client.workspaces.create({ ...suspended, name: "named" });
  await assert.rejects(first.waitReady(), NotFoundError);
  await assert.rejects(first.shell("late").run("true"), NotFoundError);
  await first.delete();
  assert.equal((await second.waitReady()).phase, "Suspended");
});

test("a workspace with a name of its own keeps its volume", async () => {
  await using workspace = await client.workspaces.create({ name: "keeper", suspend: true, wait: false });
  assert.equal(workspace.resource?.spec.storage, undefined);
});

test("a generated name does not override the template's form of storage", async () => {
  const metadata = { name: "ephemeral" };
  const template = { apiVersion: "ptyard.dev/v1alpha1", kind: "WorkspaceTemplate", metadata };
  kubectl("create -f -", JSON.stringify({ ...template, spec: { workspace: suspended } }));

  await using inheriting = await client.workspaces.create({ template: "ephemeral" });
  assert.equal(inheriting.resource?.spec.storage, undefined);
  await using sized = await client.workspaces.create({ template: "ephemeral", storage: { size: "1Gi" } });
  assert.deepEqual(sized.resource?.spec.storage, { size: "1Gi", whenDeleted: "Delete" });
});

test("a workspace that does not get ready is not left behind", async () => {
  const labels = { fate: "doomed" };
  const stalled = client.workspaces.create({ labels, podTemplate: { spec: { nonsense: true } } });
  await assert.rejects(stalled, (error) => error instanceof StalledError && /nonsense/.test(error.message));
  await assert.rejects(
    client.workspaces.create({ labels, name: "slow", template: "missing", timeoutMs: 1 }),
    ServerTimeoutError,
  );
  await assert.rejects(client.workspaces.create({ labels, template: "missing" }), NotFoundError);

  const abort = new AbortController();
  const aborted = client.workspaces.create({ labels, name: "aborted", template: "missing", signal: abort.signal });
  abort.abort(new Error("enough"));
  await assert.rejects(aborted, /enough/);

  assert.deepEqual(await client.workspaces.list({ labelSelector: "fate=doomed" }), []);
});

test("a misspelt field is refused, and so is a name that would lead elsewhere", async () => {
  await assert.rejects(client.workspaces.create({ tempalte: "x" } as CreateOptions), BadRequestError);
  await assert.rejects(client.workspaces.delete(""), RangeError);
  assert.throws(() => client.workspace(".."), RangeError);
});
