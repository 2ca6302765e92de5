// The calls to the page's own server that are not about one of ptyard's resources.

import { token } from "../api/token";
import { limits } from "./limits";
import type { Right } from "./right";

function call(path: string, method = "GET", body?: object): Promise<Response> {
  return fetch(path, {
    method,
    headers: { Authorization: `Bearer ${token()}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
    cache: "no-store",
    redirect: "error",
    signal: AbortSignal.timeout(limits.requestTimeoutMs),
  });
}

async function readJson<T>(response: Response): Promise<T> {
  if (!response.ok) throw new Error(`The server answered HTTP ${response.status}.`);
  return (await response.json()) as T;
}

export async function reviewAccess(resourceAttributes: Right): Promise<boolean> {
  const review = {
    apiVersion: "authorization.k8s.io/v1",
    kind: "SelfSubjectAccessReview",
    spec: { resourceAttributes },
  };
  const response = await call("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", "POST", review);
  const { status } = await readJson<{ status: { allowed: boolean } }>(response);
  return status.allowed;
}
