import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { join } from "node:path";
import { type Duplex, pipeline } from "node:stream";
import { test, type TestContext } from "node:test";
import { KubeConfig } from "@kubernetes/client-node";
import { Client, ConfigError, ForbiddenError, TransportError, UnauthorizedError } from "@ptyard/sdk";
import { gateway, kubectl, namespace, relayed, scratch, sharedWorkspace, tokenOf } from "./support/cluster.js";

const workspace = await sharedWorkspace();

const admin = JSON.parse(kubectl("config view --minify --flatten -o json")) as {
  clusters: [{ cluster: { server: string; "certificate-authority-data": string } }];
  users: [{ user: { "client-certificate-data": string; "client-key-data": string } }];
};
const { cluster } = admin.clusters[0];
const { user } = admin.users[0];

const decode = (base64: string) => Buffer.from(base64, "base64").toString();

function writeKubeconfig(name: string, user: object, proxyUrl?: string): string {
  const path = join(scratch, `${name}.json`);
  const config = {
    clusters: [{ name, cluster: { ...cluster, "proxy-url": proxyUrl } }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    "current-context": name,
  };
  writeFileSync(path, JSON.stringify(config));
  return path;
}

/** Makes a plain call and opens a WebSocket, since each carries the credentials in its own way. */
async function assertWorks(client: Client): Promise<void> {
  const handle = client.workspace(workspace.name);
  assert.equal((await handle.exec(["echo", "in"])).stdout, "in\n");
  assert.equal((await (await handle.execStream("exit 2")).wait()).exitCode, 2);
}

async function assertRefused(client: Client, kind: new (...parts: never[]) => Error): Promise<void> {
  await assert.rejects(client.workspace(workspace.name).exec(["true"]), kind);
  await assert.rejects(client.workspace(workspace.name).execStream(["true"]), kind);
}

function setVariables(context: TestContext, variables: Record<string, string>): void {
  const before = process.env;
  process.env = { ...before, ...variables };
  context.after(() => {
    process.env = before;
  });
}

test("a kubeconfig with a client certificate, or with a token", async () => {
  await assertWorks(new Client({ kubeconfig: writeKubeconfig("certificate", user) }));
  await assertWorks(new Client({ kubeconfig: writeKubeconfig("token", { token: tokenOf("backend") }) }));
  await assertRefused(
    new Client({ kubeconfig: writeKubeconfig("weak", { token: tokenOf("nobody") }) }),
    ForbiddenError,
  );
});

test("a kubeconfig's proxy carries calls and sockets", async (context) => {
  const server = new URL(cluster.server);
  const tunnels: Duplex[] = [];
  const proxy = createServer().on("connect", (_request, near) => {
    const far = connect(Number(server.port), server.hostname);
    tunnels.push(near);
    near.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(near, far, near, () => {});
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  context.after(() => {
    proxy.close();
    for (const tunnel of tunnels) tunnel.destroy();
  });

  const proxyUrl = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  await assertWorks(new Client({ kubeconfig: writeKubeconfig("proxied", user, proxyUrl) }));
  assert.equal(tunnels.length, 2);
});

test("an exec plugin is run again when its credential has expired, and not before", async () => {
  const answer = join(scratch, "credential.json");
  const runs = join(scratch, "runs");
  const exec = { command: "sh", args: ["-c", `echo >> ${runs}; cat ${answer}`] };
  const client = new Client({ kubeconfig: writeKubeconfig("plugin", { exec }) });
  const issue = (status: object) => writeFileSync(answer, JSON.stringify({ kind: "ExecCredential", status }));
  const past = "2000-01-01T00:00:00Z";

  const clientCertificateData = decode(user["client-certificate-data"]);
  issue({ clientCertificateData, clientKeyData: decode(user["client-key-data"]), expirationTimestamp: past });
  await assertWorks(client);

  // A connection that was opened with the certificate would still be the administrator's.
  issue({ token: tokenOf("nobody"), expirationTimestamp: past });
  await assertRefused(client, ForbiddenError);

  issue({ token: tokenOf("backend"), expirationTimestamp: "2999-01-01T00:00:00Z" });
  writeFileSync(runs, "");
  await Promise.all([assertWorks(client), assertWorks(client)]);
  assert.equal(readFileSync(runs, "utf8"), "\n");
});

test("an exec plugin that fails is named as the cause", async () => {
  const exec = { command: "sh", args: ["-c", "echo please log in >&2; exit 1"] };
  const client = new Client({ kubeconfig: writeKubeconfig("failing", { exec }) });
  await assert.rejects(client.workspaces.list(), { name: "ConfigError", message: /please log in/ });
});

test("a pod's service account, whose token is read again", async (context) => {
  const mount = join(scratch, "var/run/secrets/kubernetes.io/serviceaccount");
  mkdirSync(mount, { recursive: true });
  writeFileSync(join(mount, "ca.crt"), decode(cluster["certificate-authority-data"]));
  writeFileSync(join(mount, "namespace"), namespace);
  writeFileSync(join(mount, "token"), tokenOf("nobody"));

  const server = new URL(cluster.server);
  setVariables(context, { KUBERNETES_SERVICE_HOST: server.hostname, KUBERNETES_SERVICE_PORT: server.port });
  const kubeconfig = new KubeConfig();
  kubeconfig.loadFromCluster(scratch);
  const client = new Client({ kubeconfig });
  await assertRefused(client, ForbiddenError);

  writeFileSync(join(mount, "token"), tokenOf("backend"));
  context.mock.timers.enable({ apis: ["Date"], now: Date.now() + 61_000 });
  await assertWorks(client);
});

test("a gateway and a token make session calls on kept connections, and cannot create anything", async () => {
  using link = await relayed({ kubeconfig: false });
  const handle = link.client.workspace(workspace.name);
  for (let call = 0; call < 10; call++) await handle.exec(["true"]);
  // A call that follows at once may find the last one's connection not yet back in the pool.
  assert.ok(link.relay.connections <= 2, `${link.relay.connections} connections`);
  await assertWorks(link.client);

  const refusal = { name: "ConfigError", message: /only a gateway.*kubeconfig/ };
  await assert.rejects(link.client.workspaces.create(), refusal);
  await assert.rejects(handle.shell("new").run("true"), refusal);
  await assert.rejects(handle.conversation("new").prompt("hello"), refusal);
});

test("a gateway's token is asked for at each call, and its certificate is checked", async () => {
  let token = "wrong";
  using link = await relayed({ kubeconfig: false, token: () => token });
  await assertRefused(link.client, UnauthorizedError);
  token = tokenOf("backend");
  await assertWorks(link.client);

  const untrusting = new Client({ namespace, gateway: link.relay.url, token, retries: 0 });
  await assertRefused(untrusting, TransportError);
});

test("the command line's variables name a gateway", async (context) => {
  const caFile = join(scratch, "gateway.crt");
  writeFileSync(caFile, gateway().ca);
  using link = await relayed();

  setVariables(context, {
    PTYARD_GATEWAY: link.relay.url,
    PTYARD_TOKEN: tokenOf("backend"),
    PTYARD_GATEWAY_CA: caFile,
  });
  await assertWorks(new Client({ namespace, kubeconfig: false }));
  assert.equal(link.relay.connections, 2);
});

test("a program that never closes its client still ends", () => {
  const program = `import { Client } from "@ptyard/sdk";
    const workspace = new Client({ namespace: "${namespace}" }).workspace("${workspace.name}");
    await workspace.exec(["true"]);
    await (await workspace.execStream(["true"])).wait();
    process.on("beforeExit", () => console.log("idle"));
    setTimeout(() => console.log("something keeps it running"), 20_000).unref();`;
  assert.equal(execFileSync(process.execPath, ["--input-type=module", "-e", program], { encoding: "utf8" }), "idle\n");
});

test("settings that cannot work are refused at once", () => {
  const url = "https://gateway.invalid";
  const cases = [
    { kubeconfig: false as const },
    { kubeconfig: join(scratch, "missing") },
    { context: "missing" },
    { token: "token" },
    { gateway: url },
    { gateway: "http://gateway.invalid", token: "token" },
    { gateway: url, token: "token", gatewayCa: join(scratch, "missing") },
  ];
  for (const options of cases) assert.throws(() => new Client(options), ConfigError, JSON.stringify(options));
});
