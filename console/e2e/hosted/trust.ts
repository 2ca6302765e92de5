import { expect } from "@playwright/test";
import { run } from "./programs";
import type { TestProvider } from "./provider";

/** What the API server puts before the provider's groups. Users are named by their email addresses. */
export const GROUP_PREFIX = "oidc:";

/** Has the local API server accept the provider's ID tokens for one client, and waits until it does. */
export async function trust(provider: TestProvider, authority: string, clientId: string): Promise<void> {
  const authenticator = {
    issuer: { url: provider.issuer, audiences: [clientId], certificateAuthority: authority },
    claimMappings: { username: { claim: "email", prefix: "" }, groups: { claim: "groups", prefix: GROUP_PREFIX } },
  };
  await run("hack/cluster", ["trust", JSON.stringify([authenticator])]);

  const token = await provider.idToken(clientId);
  const review = JSON.stringify({ apiVersion: "authentication.k8s.io/v1", kind: "TokenReview", spec: { token } });
  const status = () =>
    run("kubectl", ["create", "--raw", "/apis/authentication.k8s.io/v1/tokenreviews", "-f", "-"], review);
  await expect.poll(status, { timeout: 90_000, intervals: [500] }).toContain('"authenticated":true');
}

export async function distrust(): Promise<void> {
  await run("hack/cluster", ["trust", "[]"]);
}
