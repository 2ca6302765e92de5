export const limits = {
  /** A recording that is played. A larger one can only be downloaded. */
  castChars: 32 * 1024 * 1024,
  /** Fetching one. */
  fetchMs: 120_000,
  /** Playback shortens longer pauses to this. */
  pauseSeconds: 2,
  markers: 200,
  markerChars: 256,
} as const;
