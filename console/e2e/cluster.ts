// A namespace of the cluster that KUBECONFIG names, and `ptyard ui` on top of it.

import { execFile, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const repository = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

async function program(name: string, args: string[], input = ""): Promise<string> {
  const running = promisify(execFile)(name, args);
  running.child.stdin?.on("error", () => {}).end(input);
  return (await running).stdout;
}

export class Namespace {
  readonly name = `console-${randomBytes(4).toString("hex")}`;

  static async create(): Promise<Namespace> {
    // Without it kubectl would fall back to the user's own cluster.
    if (!process.env.KUBECONFIG) throw new Error("set KUBECONFIG to the test cluster's");
    const namespace = new Namespace();
    const metadata = { name: namespace.name, labels: { "pod-security.kubernetes.io/enforce": "restricted" } };
    await program("kubectl", ["create", "-f", "-"], JSON.stringify({ apiVersion: "v1", kind: "Namespace", metadata }));
    return namespace;
  }

  kubectl = (...args: string[]) => program("kubectl", ["-n", this.name, ...args]);
  ptyard = (...args: string[]) => program("ptyard", ["-n", this.name, ...args]);
  remove = () => this.kubectl("delete", "namespace", this.name, "--wait=false");

  /** Runs a command in a shell that no page shows. */
  run = (command: string) => this.ptyard("run", "demo/checks", command);

  add(kind: string, name: string, spec: object) {
    const object = { apiVersion: "ptyard.dev/v1alpha1", kind, metadata: { name }, spec };
    return program("kubectl", ["-n", this.name, "create", "-f", "-"], JSON.stringify(object));
  }

  phase = (object: string, phase: string) =>
    this.kubectl("wait", object, `--for=jsonpath={.status.phase}=${phase}`, "--timeout=80s");

  /** Writes the kubeconfig of a service account that has one of the chart's roles. */
  async writeKubeconfig(file: string, role: string) {
    await this.addUser(file, role);
    await this.kubectl("create", "rolebinding", role, `--clusterrole=${role}`, `--serviceaccount=${this.name}:${role}`);
  }

  /** Writes the kubeconfig of a service account that has no rights, and gives its user name. */
  async addUser(file: string, account: string) {
    await this.kubectl("create", "serviceaccount", account);
    const config = JSON.parse(await this.kubectl("config", "view", "--minify", "--flatten", "-o", "json")) as {
      users: [{ user: object }];
    };
    config.users[0].user = { token: (await this.kubectl("create", "token", account)).trim() };
    await writeFile(file, JSON.stringify(config), { mode: 0o600 });
    return `system:serviceaccount:${this.name}:${account}`;
  }
}

/** The spec of a workspace with the real opencode. hack/scripted-model says what each prompt makes it do. */
export async function opencodeSpec() {
  const host = await program("kubectl", [
    "-n",
    "ptyard-model",
    "get",
    "service/scripted-model",
    "-o=jsonpath={.spec.clusterIP}",
  ]);
  const config = await readFile(repository("hack/scripted-model/opencode.json"), "utf8");
  const offline = ["DISABLE_MODELS_FETCH", "DISABLE_LSP_DOWNLOAD", "DISABLE_DEFAULT_PLUGINS", "PURE"];
  return {
    env: offline.map((name) => ({ name: `OPENCODE_${name}`, value: "1" })),
    agent: { config: JSON.parse(config.replace("MODEL_HOST", host)) as object },
  };
}

export interface Ui {
  link: string;
  origin: string;
  token: string;
  /** Stops the process without closing its connections, until `thaw`. */
  freeze(): void;
  thaw(): void;
  stop(): void;
}

/** Serves the console in the operator's image, or the folder that CONSOLE_ASSETS names. */
export async function startUi(
  namespace: Namespace,
  kubeconfig = process.env.KUBECONFIG,
  flags: string[] = [],
): Promise<Ui> {
  const assets = process.env.CONSOLE_ASSETS;
  const args = ["ui", "-n", namespace.name, "--no-open", ...flags];
  if (assets) args.push("--assets", assets);

  const child = spawn("ptyard", args, {
    env: { ...process.env, KUBECONFIG: kubeconfig },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let stderr = "";
  child.stderr.on("data", (text) => (stderr += String(text)));
  const [link] = (await Promise.race([
    once(createInterface(child.stdout), "line"),
    once(child, "close").then(() => Promise.reject(new Error(`ptyard ui ended: ${stderr}`))),
  ])) as [string];
  const { origin, hash } = new URL(link);
  return {
    link,
    origin,
    token: hash.slice("#token=".length),
    freeze: () => child.kill("SIGSTOP"),
    thaw: () => child.kill("SIGCONT"),
    stop() {
      child.kill();
      // A frozen process acts on that signal only once it runs again.
      child.kill("SIGCONT");
    },
  };
}
