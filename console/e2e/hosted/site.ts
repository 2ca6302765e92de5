// All that the hosted console's tests share: a provider, two consoles, and two teams' namespaces.

import { randomUUID } from "node:crypto";
import { Namespace, opencodeSpec } from "../cluster";
import { issueCertificate } from "./certificates";
import { installConsole } from "./install";
import { run } from "./programs";
import { TestProvider, type Client } from "./provider";
import { endTls, listen } from "./server";
import { distrust, GROUP_PREFIX, trust } from "./trust";

// One registered domain has them all, so a browser sends a SameSite cookie from each to the others.
const DOMAIN = "ptyard.test";

export const CONSOLE = `https://console.${DOMAIN}`;
/** A console whose client the provider knows, and the API server does not. It is behind a proxy that ends TLS. */
export const UNTRUSTED_CONSOLE = `https://untrusted.${DOMAIN}`;
/** An empty page that is not the console's. */
export const NEIGHBOUR = `https://neighbour.${DOMAIN}`;

export interface Site {
  provider: TestProvider;
  /** Has the running workspace `demo`. The console suggests it first. */
  red: Namespace;
  /** Has the suspended workspace `parked`. The console suggests it second. */
  blue: Namespace;
  /** For Chromium's --host-resolver-rules, since no DNS has the names above. */
  hostRules: string;
}

/** Starts the site, calls `use`, and removes the site. */
export async function withSite(use: (site: Site) => Promise<void>): Promise<void> {
  const [red, blue] = await Promise.all([Namespace.create(), Namespace.create()]);
  const cleanups: (() => unknown)[] = [red.remove, blue.remove];

  try {
    const node = await run("kubectl", ["get", "node/node", "-o=jsonpath={.status.addresses[0].address}"]);
    const certificate = await issueCertificate(`IP:${node},DNS:*.${DOMAIN}`);
    const trusted: Client = { id: "console", secret: randomUUID(), origin: CONSOLE };
    const untrusted: Client = { id: "untrusted", origin: UNTRUSTED_CONSOLE };

    const provider = await TestProvider.start(node, certificate, [trusted, untrusted]);
    cleanups.push(distrust, () => provider.stop());

    const neighbour = await listen(node, certificate);
    neighbour.server.on("request", (_request, response) => response.end("<!doctype html><title>Neighbour</title>"));
    cleanups.push(() => neighbour.stop());

    const shared = { issuer: provider.issuer, certificate, namespaces: [red.name, blue.name] };
    const [trustedAddress, untrustedAddress] = await Promise.all([
      installConsole(red, { ...shared, client: trusted, tls: true }),
      installConsole(blue, { ...shared, client: untrusted, tls: false }),
      trust(provider, certificate.ca, trusted.id),
      furnish(red, blue),
    ]);

    const proxy = await endTls(node, certificate, untrustedAddress);
    cleanups.push(() => proxy.stop());

    const hostRules = [
      `MAP ${new URL(CONSOLE).host} ${trustedAddress}`,
      `MAP ${new URL(UNTRUSTED_CONSOLE).host} ${node}:${proxy.port}`,
      `MAP ${new URL(NEIGHBOUR).host} ${node}:${neighbour.port}`,
    ];
    await use({ provider, red, blue, hostRules: hostRules.join(",") });
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

/** Makes the workspaces, and gives each of the provider's groups its role. */
async function furnish(red: Namespace, blue: Namespace): Promise<void> {
  await red.add("Workspace", "demo", { ...(await opencodeSpec()), storage: { ephemeral: true } });
  await red.add("AgentSession", "demo", { workspace: "demo" });
  await blue.add("Workspace", "parked", { suspend: true, storage: { ephemeral: true } });

  const grant = (namespace: Namespace, role: string, group: string) =>
    namespace.kubectl("create", "rolebinding", group, `--clusterrole=${role}`, `--group=${GROUP_PREFIX}${group}`);
  await grant(red, "ptyard-use", "red-users");
  await grant(red, "ptyard-view", "red-viewers");
  await grant(blue, "ptyard-manage", "blue-managers");

  await red.phase("workspace/demo", "Running");
}
