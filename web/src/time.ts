// Times are whole picoseconds on the trace's clock. A double holds only two and a half hours of
// them exactly, so an absolute time is a bigint, and becomes a number once an origin is subtracted.

/** A half-open range of time. */
export interface Span {
  readonly startPs: bigint;
  readonly endPs: bigint;
}

export const NS = 1_000n;
export const US = 1_000_000n;
export const MS = 1_000_000_000n;
export const SECOND = 1_000_000_000_000n;

export function lengthPs(span: Span): number {
  return Number(span.endPs - span.startPs);
}

export function contains(outer: Span, inner: Span): boolean {
  return outer.startPs <= inner.startPs && inner.endPs <= outer.endPs;
}

export function clamp<T extends number | bigint>(value: T, low: T, high: T): T {
  return value < low ? low : value > high ? high : value;
}

/** The greatest multiple of `grid` that is not after `time`. */
export function floorTo(time: bigint, grid: bigint): bigint {
  return time - (((time % grid) + grid) % grid);
}

/** Rounds a count of `unit`s to picoseconds. Scaling the fraction apart keeps every digit the double has. */
export function toPs(value: number, unit: bigint): bigint {
  const whole = Math.floor(value);
  return BigInt(whole) * unit + BigInt(Math.round((value - whole) * Number(unit)));
}

/** The exact decimal count of `unit`s (a power of ten) in `ps`, without trailing zeros. */
export function toDecimal(ps: bigint, unit: bigint): string {
  if (ps < 0n) return "-" + toDecimal(-ps, unit);
  const fraction = (unit + (ps % unit)).toString().slice(1).replace(/0+$/, "");
  return `${ps / unit}${fraction && "."}${fraction}`;
}

/** The inverse of `toDecimal`; undefined if `text` is no plain decimal. */
export function fromDecimal(text: string, unit: bigint): bigint | undefined {
  const [, sign, whole, fraction = ""] = /^(-?)(\d+)(?:\.(\d+))?$/.exec(text) ?? [];
  if (whole === undefined) return undefined;
  const ps = (BigInt(whole + fraction) * unit) / 10n ** BigInt(fraction.length);
  return sign ? -ps : ps;
}

/** Whether the two have a time in common, or touch. */
export function overlaps(a: Span, b: Span): boolean {
  return a.startPs <= b.endPs && b.startPs <= a.endPs;
}

/** The part of `span` inside the other; empty, at its nearer end, if there is none. */
export function within(span: Span, { startPs, endPs }: Span): Span {
  return { startPs: clamp(span.startPs, startPs, endPs), endPs: clamp(span.endPs, startPs, endPs) };
}
