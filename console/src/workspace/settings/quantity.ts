// Kubernetes' quantities, as far as the settings need them.

export const QUANTITY = /^(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/;

const FRACTIONS: Record<string, number> = { n: 1e-9, u: 1e-6, m: 1e-3 };

/** NaN if it is no quantity. */
export function toNumber(quantity: string): number {
  const [, digits, suffix = ""] = QUANTITY.exec(quantity) ?? [];
  const power = suffix ? "KMGTPE".indexOf(suffix.charAt(0).toUpperCase()) + 1 : 0;

  if (/\d/.test(suffix)) return Number(quantity);
  return Number(digits) * (FRACTIONS[suffix] ?? (suffix.endsWith("i") ? 1024 : 1000) ** power);
}

/** The API also takes bytes and thousandths of a byte, which nobody means for memory or a volume. */
export function parseSize(text: string): string {
  const [, digits, suffix = ""] = QUANTITY.exec(text) ?? [];
  if (digits === undefined) throw new Error("Write it like 512Mi or 10Gi.");

  const advice = `Write ${digits}Mi for mebibytes or ${digits}Gi for gibibytes.`;
  if (suffix === "" && Number(digits) > 0) throw new Error(`With no unit, this is in bytes. ${advice}`);
  if (suffix in FRACTIONS) throw new Error(`The unit ${suffix} is a fraction of a byte. ${advice}`);
  return text;
}
