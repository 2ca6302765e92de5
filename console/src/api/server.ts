// The routes of the page's server that are not ptyard's API.

import { Connection, type Metadata, UnauthorizedError } from "@ptyard/sdk/web";
import type { Right } from "../state/right";
import { connectionOptions } from "./client";
import { lockedOut, signedOut } from "./token";

/** The most claims that are listed in one namespace. */
const CLAIM_LIMIT = 500;

const server = new Connection(connectionOptions);

export interface Config {
  namespace: string;
  allNamespaces: boolean;
  /** Only in the hosted console. */
  user?: { name: string; id: string };
}

export interface Namespaces {
  namespaces: string[];
  /** False where the person may not list namespaces, so that these are only suggestions. */
  complete: boolean;
}

export interface Verdict {
  allowed: boolean;
  reason?: string;
}

/** The fields of a PersistentVolumeClaim that the console reads. */
export interface Claim {
  metadata: Metadata;
  spec: { storageClassName?: string; resources?: { requests?: { storage?: string } } };
  status?: { phase?: string; capacity?: { storage?: string } };
}

/** This call is what notices a wrong token. On other routes a 401 may be the cluster's, about the kubeconfig. */
export async function getConfig(signal?: AbortSignal): Promise<Config> {
  try {
    const config = await server.call<Config>("GET", "/config", { signal });
    lockedOut.set(false);
    return config;
  } catch (error) {
    if (error instanceof UnauthorizedError && !signedOut.value) lockedOut.set(true);
    throw error;
  }
}

export function getNamespaces(signal?: AbortSignal): Promise<Namespaces> {
  return server.call("GET", "/namespaces", { signal });
}

/** With no scope it has the one that the server was started with. */
export function openLive(scope: { namespace?: string; allNamespaces?: boolean } = {}): WebSocket {
  return server.socket("/live", scope);
}

/** `next` is the fragment to come back to. */
export function signInUrl(next: string): string {
  return `/auth/sign-in?next=${encodeURIComponent(next)}`;
}

export async function signOut(): Promise<void> {
  await server.call("POST", "/auth/sign-out");
  signedOut.set(true);
}

/** Asks the cluster whether the person may do this. With no `group` it is Kubernetes' core group. */
export async function reviewAccess(access: Right, signal?: AbortSignal): Promise<Verdict> {
  const json = {
    apiVersion: "authorization.k8s.io/v1",
    kind: "SelfSubjectAccessReview",
    spec: { resourceAttributes: access },
  };
  const path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
  const { status } = await server.call<{ status: Verdict }>("POST", path, { json, signal });
  return status;
}

export async function listClaims(
  namespace: string,
  labelSelector?: string,
  signal?: AbortSignal,
): Promise<{ claims: Claim[]; more: boolean }> {
  const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/persistentvolumeclaims`;
  const query = { labelSelector, limit: CLAIM_LIMIT };
  const page = await server.call<{ items: Claim[]; metadata: { continue?: string } }>("GET", path, { query, signal });
  return { claims: page.items, more: Boolean(page.metadata.continue) };
}
