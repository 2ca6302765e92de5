// A namespace in which tasks can run: a repository on the tests' Gitea, a broker in front of the scripted model, and
// the template `fleet` with the real opencode.

import { randomBytes } from "node:crypto";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import type { AgentTaskSpec } from "@ptyard/sdk/web";
import type { AgentTask } from "../src/api/resources";
import { opencodeSpec, type Namespace } from "./cluster";

const GITEA = "gitea.ptyard-gitea.svc.cluster.local";

type Credentials = Record<"username" | "password" | "ca.crt", string>;

export interface FleetOptions {
  /** The repository's files, by path. */
  files: Record<string, string>;
  /** For a million tokens. The scripted model counts 100 in and 10 out for a call. */
  prices: { input: string; output: string };
  budget: object;
}

export class Fleet {
  /** Its organization on Gitea and its account with the model, which both outlast the namespace. */
  private readonly id = `fleet-${randomBytes(4).toString("hex")}`;

  private constructor(
    readonly ns: Namespace,
    private readonly address: string,
    private readonly credentials: Credentials,
  ) {}

  static async create(ns: Namespace, options: FleetOptions): Promise<Fleet> {
    const fromGitea = (object: string, path: string) =>
      ns.kubectl("-n", "ptyard-gitea", "get", object, `-o=jsonpath={${path}}`);
    const address = await fromGitea("service/gitea", ".spec.clusterIP");
    const encoded = JSON.parse(await fromGitea("secret/gitea", ".data")) as Credentials;
    const decoded = Object.entries(encoded).map(([key, value]) => [key, atob(value)]);

    const fleet = new Fleet(ns, address, Object.fromEntries(decoded) as Credentials);
    await Promise.all([fleet.createRepository(options.files), fleet.createBroker(options), fleet.createTemplate()]);
    return fleet;
  }

  get repository(): string {
    return `https://${GITEA}/${this.id}/app.git`;
  }

  add(name: string, spec: AgentTaskSpec): Promise<string> {
    return this.ns.add("AgentTask", name, { template: "fleet", ...spec });
  }

  async get<T = AgentTask>(object: string): Promise<T> {
    return JSON.parse(await this.ns.kubectl("get", object, "-o=json")) as T;
  }

  patch(object: string, spec: object): Promise<string> {
    return this.ns.kubectl("patch", object, "--type=merge", "-p", JSON.stringify({ spec }));
  }

  fileOn(branch: string, path: string): Promise<string> {
    return this.gitea("GET", `repos/${this.id}/app/raw/${path}?ref=${branch}`);
  }

  private async createRepository(files: Record<string, string>) {
    const organization = this.id;
    const entries = Object.entries(files).map(([path, content]) => ({
      operation: "create",
      path,
      content: btoa(content),
    }));

    await this.gitea("POST", "orgs", { username: organization });
    await this.gitea("POST", `orgs/${organization}/repos`, { name: "app", private: true, default_branch: "main" });
    await this.gitea("POST", `repos/${organization}/app/contents`, { new_branch: "main", files: entries });
  }

  private async createBroker({ prices, budget }: FleetOptions) {
    const { ns } = this;
    const secret = (name: string, data: Record<string, string>) =>
      ns.kubectl(
        "create",
        "secret",
        "generic",
        name,
        ...Object.entries(data).map((it) => `--from-literal=${it.join("=")}`),
      );
    await Promise.all([secret("git", this.credentials), secret("model", { "api-key": `sk-scripted-${this.id}` })]);

    const provider = {
      name: "scripted",
      api: "Anthropic",
      url: `http://scripted-model.ptyard-model/accounts/${this.id}`,
      secretRef: { name: "model", key: "api-key" },
      models: ["scripted"],
      prices: { scripted: prices },
    };
    const git = { url: this.repository, secretRef: { name: "git" }, forge: "Gitea" };
    await ns.add("AccessBroker", "team", { providers: [provider], git: [git], budget });
  }

  private async createTemplate() {
    const workspace = {
      broker: "team",
      env: (await opencodeSpec()).env,
      sources: [{ git: this.repository }],
      storage: { size: "1Gi" },
      agent: { config: { model: "scripted/scripted", snapshot: false }, permissions: { edit: "Allow" } },
    };
    await this.ns.add("WorkspaceTemplate", "fleet", { workspace });
  }

  private gitea(method: string, route: string, body?: object): Promise<string> {
    const { username, password, "ca.crt": ca } = this.credentials;
    const options = { method, ca, auth: `${username}:${password}`, headers: { "content-type": "application/json" } };

    return new Promise((resolve, reject) => {
      const call = request(`https://${this.address}/api/v1/${route}`, options, (response) => {
        const isOk = (response.statusCode ?? 500) < 300;
        text(response).then((answer) => (isOk ? resolve(answer) : reject(new Error(`${route}: ${answer}`))), reject);
      });
      call.on("error", reject).end(JSON.stringify(body));
    });
  }
}
