// Serves the page, creates workspaces and hands out tickets. Terminal bytes never pass through it.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import process from "node:process";
import { AlreadyExistsError, ApiError, Client } from "@ptyard/sdk";

/** @param {string} name */
function setting(name) {
  const value = process.env[name];
  if (value) return value;
  console.error(`Set ${name}: see README.md.`);
  process.exit(2);
}

// Where browsers reach the gateway endpoint.
const gateway = new URL(setting("GATEWAY"));
// Its credentials, from a kubeconfig or the pod's service account, stay here: the browser only ever gets tickets.
const ptyard = new Client({ namespace: process.env.NAMESPACE });

/** @param {string} type @param {string} path */
const file = (type, path) => ({ type, body: readFileSync(new URL(path, import.meta.url), "utf8") });
const page = file("text/html", "public/index.html");
const files = new Map([
  ["/", page],
  ["/page.css", file("text/css", "public/page.css")],
  ["/page.js", file("text/javascript", "public/page.js")],
  ["/terminal.js", file("text/javascript", "public/terminal.js")],
  ["/xterm.css", file("text/css", "node_modules/@xterm/xterm/css/xterm.css")],
  ["/xterm.js", file("text/javascript", "node_modules/@xterm/xterm/lib/xterm.mjs")],
  ["/addon-fit.js", file("text/javascript", "node_modules/@xterm/addon-fit/lib/addon-fit.mjs")],
]);
// The SDK's browser entry is a folder of modules that need no bundler.
const sdk = new URL(".", import.meta.resolve("@ptyard/sdk/browser"));
for (const name of readdirSync(sdk)) {
  if (name.endsWith(".js")) files.set(`/sdk/${name}`, file("text/javascript", sdk + name));
}

const importMap = /<script type="importmap">(.*?)<\/script>/s.exec(page.body)?.[1] ?? "";
const policy = [
  "default-src 'none'",
  `script-src 'self' 'sha256-${createHash("sha256").update(importMap).digest("base64")}'`,
  // xterm.js writes its own style elements.
  "style-src 'self' 'unsafe-inline'",
  `connect-src 'self' wss://${gateway.host}`,
  "frame-ancestors 'none'",
].join("; ");

const API = /^\/api\/workspaces\/([a-z0-9](?:[-a-z0-9]{0,57}[a-z0-9])?)(?:\/(attach|watch)-ticket)?$/;

/** @param {object} value */
const json = (value) => ({ type: "application/json", body: JSON.stringify(value) });

/** @param {number} code @param {string} reason @param {string} message */
const refusal = (code, reason, message) => new ApiError({ code, reason, message });

/**
 * There is no need to wait for it: a socket that is opened too early waits at the gateway.
 * @param {Client} client
 * @param {string} name
 */
async function createWorkspace(client, name) {
  try {
    await client.workspaces.create({ name, defaultShell: false, idleTimeout: "30m", wait: false });
  } catch (error) {
    if (!(error instanceof AlreadyExistsError)) throw error;
  }
}

/** @param {import("node:http").IncomingMessage} request */
async function answer({ method, url = "", headers, socket }) {
  // Any site can point its own name at this address, and would then count as the same origin.
  const hosts = ["127.0.0.1", "localhost"].map((name) => `${name}:${socket.localPort}`);
  if (!hosts.includes(headers.host ?? "")) throw refusal(403, "Forbidden", "this server has another name");

  const [path] = url.split("?");
  const found = files.get(path);
  if (method === "GET" && found) return found;

  const [, workspace, access] = API.exec(path) ?? [];
  if (method !== "POST" || !workspace) throw refusal(404, "NotFound", "no such page or workspace name");
  if (headers.origin !== `http://${headers.host}`) {
    throw refusal(403, "Forbidden", "only this server's own page may call it");
  }

  // A real backend finds its signed-in user here, and checks that they may have this access to this workspace.
  const user = "guest";
  const client = ptyard.onBehalfOf(user);

  if (!access) {
    await createWorkspace(client, workspace);
    return json({});
  }

  // The first ticket to type creates the Shell.
  const shell = client.workspace(workspace).shell("ide");
  const signal = AbortSignal.timeout(15_000);
  return json(await shell.ticket({ readOnly: access === "watch", gateway: gateway.origin, signal }));
}

const server = createServer(async (request, response) => {
  const { type, body } = await answer(request).catch((error) => {
    const isRefusal = error instanceof ApiError;
    if (!isRefusal) console.error(`${request.url}: ${error}`);
    response.statusCode = isRefusal ? error.code : 502;
    return json({ message: isRefusal ? error.message : "the backend cannot reach the cluster" });
  });
  response.setHeader("content-type", `${type}; charset=utf-8`);
  response.setHeader("content-security-policy", policy);
  response.setHeader("x-content-type-options", "nosniff");
  response.setHeader("cache-control", "no-store");
  response.end(body);
});

// Loopback only, since there is no login.
await once(server.listen(Number(process.env.PORT ?? 3000), "127.0.0.1"), "listening");
const { address, port } = /** @type {import("node:net").AddressInfo} */ (server.address());
console.log(`Listening on http://${address}:${port}`);
