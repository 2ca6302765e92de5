// The bounds of the page's shared state. docs/reference/console.md lists them too.

export const limits = {
  /** Frames from `/live` are gathered for this long, so that a burst draws the page once. */
  frameBatchMs: 40,
  /** A batch is applied at once at this size, since timers run late in a background tab. */
  frameBatchSize: 2000,
  /** The server sends a heartbeat every 3 s, or after its probe of the cluster has waited for 5 s. */
  heartbeatDeadlineMs: 12_000,
  /** For `/config`, `/namespaces`, an access review and a sign-out. */
  requestTimeoutMs: 8000,
  /** For what a page reads again and again. */
  pollTimeoutMs: 15_000,

  /** How long the answer to an access review is believed. */
  rightsTtlMs: 30_000,
  cachedRights: 2000,
  /** A browser has six connections to a host, and streams need some of them. */
  concurrentReviews: 3,

  /** A draft that has not been edited for this long is deleted. */
  draftTtlMs: 30 * 86_400_000,
} as const;
