/** Bytes to send. Text is sent as UTF-8. Node.js streams and web streams are async iterables. */
export type Content = string | Uint8Array | AsyncIterable<string | Uint8Array>;

export interface CallOptions {
  signal?: AbortSignal;
}

export interface UpdateOptions extends CallOptions {
  /** The call fails with a `ConflictError` if the object has changed since it had this `metadata.resourceVersion`. */
  resourceVersion?: string;
}

export interface HandleOptions {
  /**
   * The object's `metadata.uid`. With it, no call reaches an earlier object of the same name, and no change to the
   * object itself, such as `update` or `delete`, reaches a later one.
   */
  uid?: string;
}
