// Runs the example against a real cluster, as its own service account, in a real browser.
// It dials the gateway's Service, so run it inside `hack/cluster exec`.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const namespace = `test-ide-${randomBytes(2).toString("hex")}`;
const folder = mkdtempSync(join(tmpdir(), "ide-backend-"));

/** @param {string} line @param {string} [input] */
function kubectl(line, input) {
  const namespaced = line.includes("namespace ") ? line : `--namespace ${namespace} ${line}`;
  const options = { input, cwd: import.meta.dirname, maxBuffer: Infinity };
  return execFileSync("kubectl", namespaced.split(" "), options).toString();
}

/** Drives the page's shell as the cluster's administrator. @param {string} verb @param {object} body */
function drive(verb, body) {
  const path = `/apis/connect.ptyard.dev/v1alpha1/namespaces/${namespace}/shells/demo.ide/exec/${verb}`;
  return JSON.parse(kubectl(`create --raw ${path} -f -`, JSON.stringify(body)));
}

/** The way to the gateway, which a test can cut. */
const link = {
  up: true,
  /** @type {Set<net.Socket>} */
  sockets: new Set(),
  cut() {
    link.up = false;
    for (const socket of link.sockets) socket.destroy();
  },
};
const gatewayAddress = kubectl("--namespace ptyard-system get service ptyard -o jsonpath={.spec.clusterIP}");
const gatewayCa = kubectl("--namespace ptyard-system get configmap ptyard-ca -o jsonpath={.data.ca\\.crt}");
const relay = net.createServer((near) => {
  if (!link.up) return near.destroy();
  const far = net.connect(443, gatewayAddress);
  for (const [from, to] of [
    [near, far],
    [far, near],
  ]) {
    link.sockets.add(from);
    from.on("error", () => to.destroy()).on("close", () => link.sockets.delete(from));
    from.pipe(to);
  }
});

/** @type {import("node:child_process").ChildProcess | undefined} */
let backend;
/** @type {import("playwright-core").Browser | undefined} */
let browser;
/** @type {import("playwright-core").BrowserContext} */
let context;
/** @type {Page} */
let page;
let origin = "";

async function startBackend() {
  const config = JSON.parse(kubectl("config view --minify --flatten -o json"));
  config.users[0].user = { token: kubectl("create token ide-backend").trim() };
  const kubeconfig = join(folder, "kubeconfig");
  writeFileSync(kubeconfig, JSON.stringify(config));
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const env = {
    KUBECONFIG: kubeconfig,
    GATEWAY: `https://127.0.0.1:${/** @type {net.AddressInfo} */ (relay.address()).port}`,
    NAMESPACE: namespace,
    PORT: "0",
  };
  const child = spawn(process.execPath, ["server.js"], {
    env,
    cwd: import.meta.dirname,
    stdio: ["ignore", "pipe", "inherit"],
  });
  backend = child;
  for await (const line of createInterface(child.stdout)) return line.replace("Listening on ", "");
  throw new Error("the backend did not start");
}

before(async () => {
  kubectl(`create namespace ${namespace}`);
  kubectl(`label namespace ${namespace} pod-security.kubernetes.io/enforce=restricted`);
  kubectl("apply -f rbac.yaml");
  origin = await startBackend();

  browser = await chromium.launch({
    executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic"],
  });
  // The gateway's certificate is from ptyard's own authority.
  context = await browser.newContext({ ignoreHTTPSErrors: true });
  context.setDefaultTimeout(60_000);
  page = await context.newPage();
  await page.goto(origin);
  await page.getByRole("button", { name: "Open" }).click();
  await says(page, "Connected");
});

after(async () => {
  await browser?.close();
  backend?.kill();
  link.cut();
  relay.close();
  rmSync(folder, { recursive: true });
  kubectl(`delete namespace ${namespace} --wait=false`);
});

/** @param {Page} where @param {string | RegExp} text */
const says = (where, text) => where.getByRole("status").getByText(text, { exact: true }).waitFor();

/** @param {Page} where @param {string} text */
const rows = (where, text) => where.locator(".xterm-rows > div").filter({ hasText: new RegExp(`^${text}\\s*$`) });

/** @param {Page} where @param {string} line */
async function enter(where, line) {
  await where.locator(".xterm").click();
  await where.keyboard.type(`${line}\n`);
}

/** @param {string} path @param {Record<string, string>} headers @returns {Promise<{code?: number, body: any}>} */
async function post(path, headers = { origin }) {
  const [response] = await once(http.request(origin + path, { method: "POST", headers }).end(), "response");
  return { code: response.statusCode, body: JSON.parse(Buffer.concat(await response.toArray()).toString()) };
}

/** @param {string} workspace @param {"attach" | "watch"} access @returns {Promise<{url: string, ticket: string}>} */
async function ticketFor(workspace, access) {
  const { code, body } = await post(`/api/workspaces/${workspace}/${access}-ticket`);
  assert.equal(code, 200, body.message);
  return body;
}

/** The status of a WebSocket handshake, which a browser would hide. @param {string} url @param {string} ticket */
async function handshake(url, ticket) {
  const headers = {
    connection: "upgrade",
    upgrade: "websocket",
    "sec-websocket-version": "13",
    "sec-websocket-key": randomBytes(16).toString("base64"),
    "sec-websocket-protocol": `v1.ptyard.dev, ticket.ptyard.dev.${ticket}`,
  };
  const request = https.get(url, { headers, ca: gatewayCa, agent: false });
  const [response] = await Promise.race([once(request, "upgrade"), once(request, "response")]);
  response.socket.destroy();
  return response.statusCode;
}

test("what is typed in the page runs in the workspace, and is there after a reload", async () => {
  await enter(page, "echo typed-$((6 * 7)) in $PWD");
  await rows(page, "typed-42 in /workspace").waitFor();
  await page.reload();
  await rows(page, "typed-42 in /workspace").waitFor();
});

test("the terminal takes the size of the window", async () => {
  const before = drive("run", { command: "stty size" }).output;
  await page.setViewportSize({ width: 900, height: 500 });
  await page
    .locator(".xterm-rows > div")
    .nth(parseInt(before) - 1)
    .waitFor({ state: "detached" });
  assert.equal(
    parseInt(drive("run", { command: "stty size" }).output),
    await page.locator(".xterm-rows > div").count(),
  );
});

test("a broken connection resumes with a new ticket, and nothing is lost or repeated", async () => {
  await enter(page, "clear; echo before-$((1 + 1))");
  await rows(page, "before-2").waitFor();
  link.cut();
  await says(page, "Reconnecting…");
  drive("run", { command: "echo during-$((1 + 2))" });
  await enter(page, "echo kept-$((1 + 4))");

  /** @type {string[]} */
  const textFrames = [];
  page.once("websocket", (socket) => {
    socket.on(
      "framereceived",
      ({ payload }) => typeof payload === "string" && textFrames.push(JSON.parse(payload).type),
    );
  });
  const [reopened, minted] = [page.waitForEvent("websocket"), page.waitForResponse((response) => response.ok())];
  link.up = true;
  assert.match((await minted).url(), /\/attach-ticket$/);
  assert.match((await reopened).url(), /\/attach\?sessionId=.+&offset=[1-9]/);
  await says(page, "Connected");
  await enter(page, "echo after-$((1 + 3))");
  await rows(page, "after-4").waitFor();
  for (const text of ["before-2", "during-3", "kept-5"]) assert.equal(await rows(page, text).count(), 1, text);
  assert.deepEqual([textFrames[0], textFrames.includes("snapshot")], ["hello", false]);
});

test("the page goes on to the next session when the shell exits", async () => {
  await enter(page, "kept=old; echo session-$kept");
  await rows(page, "session-old").waitFor();
  await enter(page, "exit");
  await rows(page, "session-old").waitFor({ state: "detached" });
  await enter(page, "echo session-${kept:-new}");
  await rows(page, "session-new").waitFor();
});

test("after a lost session, the page asks for a new one only at a key", async () => {
  let sockets = 0;
  page.on("websocket", () => sockets++);
  kubectl("delete pod ws-demo");
  await says(page, "The session ended. Press a key for a new one.");
  kubectl("wait --for=condition=Ready shell/demo.ide --timeout=120s");
  assert.equal(sockets, 0);

  await page.locator(".xterm-helper-textarea").press("Control+e");
  await says(page, "Connected");
  await enter(page, "echo again-$((2 + 4))");
  await rows(page, "again-6").waitFor();
});

test("a watcher sees the terminal, and its ticket can neither type nor attach", async () => {
  const opened = context.waitForEvent("page");
  await page.getByRole("link", { name: "Watch only" }).click();
  const watcher = await opened;
  await says(watcher, "Watching");
  await enter(page, "echo seen-$((2 + 3))");
  await rows(watcher, "seen-5").waitFor();

  // The page sends nothing for a watcher, so this is a client that does. It ends on the server's refusal.
  const [watch, attach] = [await ticketFor("demo", "watch"), await ticketFor("demo", "attach")];
  await watcher.evaluate(({ url, ticket }) => {
    const socket = new globalThis.WebSocket(url, ["v1.ptyard.dev", `ticket.ptyard.dev.${ticket}`]);
    socket.onopen = () => socket.send(new TextEncoder().encode("touch by-watcher\n"));
    return new Promise((resolve, reject) => {
      socket.onmessage = ({ data }) => typeof data === "string" && JSON.parse(data).type === "error" && resolve(data);
      socket.onclose = ({ code }) => reject(new Error(`closed with ${code}`));
      setTimeout(() => reject(new Error("the input was not refused")), 30_000);
    });
  }, watch);
  await enter(page, "touch by-writer; echo files: by-*");
  await rows(page, "files: by-writer").waitFor();

  assert.equal(await handshake(attach.url, watch.ticket), 403);
  assert.equal(await handshake(attach.url, attach.ticket), 101);
  await watcher.close();
});

test("a ticket for one shell opens no other, though the backend may open both", async () => {
  const shell = {
    apiVersion: "ptyard.dev/v1alpha1",
    kind: "Shell",
    metadata: { name: "demo.other" },
    spec: { workspace: "demo" },
  };
  kubectl("create -f -", JSON.stringify(shell));
  const token = kubectl("create token ide-backend").trim();
  for (const access of /** @type {const} */ (["attach", "watch"])) {
    const { url, ticket } = await ticketFor("demo", access);
    const other = url.replace("/demo.ide/", "/demo.other/");
    assert.deepEqual([await handshake(url, ticket), await handshake(other, ticket)], [101, 403]);

    const mint = other.replace(/(\/watch)?$/, "/ticket");
    const [response] = await once(
      https.get(mint, { headers: { authorization: `Bearer ${token}` }, ca: gatewayCa }),
      "response",
    );
    assert.equal(await handshake(other, JSON.parse(Buffer.concat(await response.toArray()).toString()).ticket), 101);
  }
});

test("ptyard's call log names the user behind the service account", async () => {
  const { url, ticket } = await ticketFor("demo", "attach");
  assert.equal(await handshake(url, ticket), 101);

  const log = kubectl("--namespace ptyard-system logs --selector app.kubernetes.io/name=ptyard --since 1m --tail -1");
  const calls = log.split("\n").filter((line) => line.includes(`${namespace}:ide-backend`));
  assert.match(calls.join("\n"), /on_behalf_of\W+guest/);
});

test("the backend listens on loopback, and serves no other origin or name", async () => {
  assert.match(origin, /^http:\/\/127\.0\.0\.1:\d+$/);
  const rebound = `other.example:${new URL(origin).port}`;
  /** @type {Record<string, string>[]} */
  const strangers = [
    {},
    { origin: "null" },
    { origin: "http://other.example" },
    { host: rebound, origin: `http://${rebound}` },
  ];
  for (const headers of strangers) {
    assert.equal((await post("/api/workspaces/demo/attach-ticket", headers)).code, 403);
    assert.equal((await post("/api/workspaces/unwanted", headers)).code, 403);
  }
  assert.equal(kubectl("get workspaces -o jsonpath={..metadata.name}"), "demo");
  assert.match((await fetch(origin)).headers.get("content-security-policy") ?? "", /frame-ancestors 'none'/);
});
