// Runs what the chart renders for the console, in a namespace of the tests. The cluster's release stays as it is.

import { once } from "node:events";
import { connect } from "node:net";
import { resolve } from "node:path";
import { expect } from "@playwright/test";
import type { Namespace } from "../cluster";
import type { Certificate } from "./certificates";
import { run } from "./programs";
import type { Client } from "./provider";

interface Settings {
  client: Client;
  issuer: string;
  /** The console's own. Its authority is the provider's too. */
  certificate: Certificate;
  /** Whether the pod serves that certificate. If not, it speaks HTTP. */
  tls: boolean;
  namespaces: string[];
}

/** Gives the address of the console's Service, once it answers. */
export async function installConsole(home: Namespace, settings: Settings): Promise<string> {
  const { client, certificate } = settings;
  const secret = (name: string, stringData: object) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name },
    stringData,
  });
  const items = [
    secret("certificate", { "tls.crt": certificate.cert, "tls.key": certificate.key }),
    secret("client", { "client-secret": client.secret ?? "" }),
    { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "provider" }, data: { "ca.crt": certificate.ca } },
  ];
  await create(home, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  await create(home, await render(home, settings));

  const assets = process.env.CONSOLE_ASSETS;
  if (assets) await mountAssets(home, resolve(assets));

  await home.kubectl("rollout", "status", "deployment/ptyard-console", "--timeout=80s");
  const address = await home.kubectl("get", "service/ptyard-console", "-o=jsonpath={.spec.clusterIP}");

  // kube-proxy routes to a pod a moment after it is ready.
  await expect(() => dial(address, settings.tls ? 443 : 80)).toPass({ timeout: 30_000, intervals: [200] });
  return address;
}

function create(home: Namespace, manifests: string): Promise<string> {
  return run("kubectl", ["-n", home.name, "create", "-f", "-"], manifests);
}

async function render(home: Namespace, { client, issuer, tls, namespaces }: Settings): Promise<string> {
  const imagePath = "-o=jsonpath={.spec.template.spec.containers[0].image}";
  const image = await run("kubectl", ["-n", "ptyard-system", "get", "deployment/ptyard", imagePath]);
  const colon = image.lastIndexOf(":");

  const values = {
    image: { repository: image.slice(0, colon), tag: image.slice(colon + 1) },
    console: {
      enabled: true,
      host: new URL(client.origin).host,
      certificateSecret: tls ? "certificate" : "",
      namespaces,
      oidc: {
        issuer,
        clientId: client.id,
        clientSecret: { name: client.secret ? "client" : "" },
        scopes: ["email", "groups", "offline_access"],
        // This provider grants offline_access only with it.
        authParams: { prompt: "consent" },
        caConfigMap: "provider",
      },
    },
  };
  const args = ["template", "ptyard", "charts/ptyard", "-n", home.name, "--show-only=templates/console.yaml"];
  return run("helm", [...args, "--values=-"], JSON.stringify(values));
}

/** Puts a folder of the node in place of the image's page. */
async function mountAssets(home: Namespace, path: string): Promise<void> {
  await home.kubectl("label", "namespace", home.name, "pod-security.kubernetes.io/enforce-");

  const spec = {
    volumes: [{ name: "assets", hostPath: { path, type: "Directory" } }],
    containers: [{ name: "console", volumeMounts: [{ name: "assets", mountPath: "/console", readOnly: true }] }],
  };
  await home.kubectl("patch", "deployment/ptyard-console", "-p", JSON.stringify({ spec: { template: { spec } } }));
}

async function dial(address: string, port: number): Promise<void> {
  const socket = connect(port, address);
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(1000) });
  } finally {
    socket.destroy();
  }
}
