export const limits = {
  /** Bars of one chart. The largest are drawn, and the filter finds the others. */
  bars: 50,
  brokers: 24,
} as const;
