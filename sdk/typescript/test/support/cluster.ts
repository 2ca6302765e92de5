// The cluster and the namespace that hack/sdk-typescript has prepared.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { Client, type ClientOptions, type CreateOptions, type Workspace, type WorkspaceSpec } from "@ptyard/sdk";
import { Relay } from "./relay.js";

function setting(name: string): string {
  const value = process.env[name];
  assert.ok(value, `${name} is not set; run the tests with hack/sdk-typescript`);
  return value;
}

export const namespace = setting("NAMESPACE");
export const repository = setting("REPOSITORY");

/** The cluster's administrator, with a client certificate, through the API server. */
export const client = new Client({ namespace });

/** A folder for this file's tests. */
export const scratch = mkdtempSync(join(tmpdir(), "ptyard-sdk-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

export function kubectl(line: string, input?: string): string {
  return execFileSync("kubectl", ["--namespace", namespace, ...line.split(" ")], { input, encoding: "utf8" }).trim();
}

export function tokenOf(account: "backend" | "nobody"): string {
  return kubectl(`create token ${account}`);
}

export function gateway(): { host: string; ca: string } {
  return {
    host: kubectl("--namespace ptyard-system get service ptyard -o jsonpath={.spec.clusterIP}"),
    ca: kubectl("--namespace ptyard-system get configmap ptyard-ca -o jsonpath={.data.ca\\.crt}"),
  };
}

/** A client whose session calls go to the gateway through a relay. */
export async function relayed(options: ClientOptions = {}) {
  const { host, ca } = gateway();
  const relay = await Relay.open(host, 443);
  const client = new Client({ namespace, gateway: relay.url, token: tokenOf("backend"), gatewayCa: ca, ...options });
  return { relay, client, [Symbol.dispose]: () => relay.close() };
}

/** A workspace for all of a file's tests. */
export async function sharedWorkspace(options: CreateOptions = {}): Promise<Workspace> {
  const workspace = await client.workspaces.create({ storage: { ephemeral: true }, ...options });
  after(() => workspace.delete());
  return workspace;
}

/** The real opencode, with the scripted model of hack/scripted-model. */
export function opencode(permissions: NonNullable<WorkspaceSpec["agent"]>["permissions"]): WorkspaceSpec {
  const modelHost = kubectl("--namespace ptyard-model get service scripted-model -o jsonpath={.spec.clusterIP}");
  const text = readFileSync(join(repository, "hack/scripted-model/opencode.json"), "utf8");
  const config = JSON.parse(text.replace("MODEL_HOST", modelHost)) as Record<string, unknown>;

  const offline = ["DISABLE_MODELS_FETCH", "DISABLE_LSP_DOWNLOAD", "DISABLE_DEFAULT_PLUGINS", "PURE"];
  return { env: offline.map((name) => ({ name: `OPENCODE_${name}`, value: "1" })), agent: { config, permissions } };
}

/** A named pipe in the workspace, at which a command and its test wait for each other. */
export async function newPipe(workspace: Workspace) {
  const path = `/tmp/pipe-${crypto.randomUUID()}`;
  assert.equal((await workspace.exec(["mkfifo", path])).exitCode, 0);
  return {
    path,
    read: async () => (await workspace.exec(["cat", path])).stdout.trim(),
    write: () => workspace.exec(`echo > ${path}`),
  };
}

export async function isRunning(workspace: Workspace, pid: string | number): Promise<boolean> {
  const { exitCode } = await workspace.exec(["grep", "-Eq", "^State:\\s+[^ZX\\s]\\s\\(", `/proc/${pid}/status`]);
  return exitCode === 0;
}

export async function toArray<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}
