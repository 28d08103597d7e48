// Numbers as people read them.
import { MS, NS, SECOND, toDecimal, US } from "./time";

export interface TimeUnit {
  readonly ps: bigint;
  readonly symbol: string;
}

const TIME_UNITS: readonly TimeUnit[] = [
  { ps: SECOND, symbol: "s" },
  { ps: MS, symbol: "ms" },
  { ps: US, symbol: "µs" },
  { ps: NS, symbol: "ns" },
];

/** The largest unit of which `ps` holds at least one. */
export function unitOf(ps: bigint): TimeUnit {
  const size = ps < 0n ? -ps : ps;
  return TIME_UNITS.find((unit) => size >= unit.ps) ?? { ps: 1n, symbol: "ps" };
}

/** With every digit. */
export function formatTime(ps: bigint, unit = unitOf(ps)): string {
  return ps === 0n ? "0" : `${toDecimal(ps, unit.ps)} ${unit.symbol}`;
}

/** Rounded to four digits. */
export function formatDuration(ps: bigint): string {
  return formatTime(BigInt(Number(Number(ps).toPrecision(4))));
}

export function formatBytes(bytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  let value = Number(bytes.toPrecision(3));
  for (; value >= 1000 && units.length > 1; value /= 1000) units.shift();
  return `${Number(value.toPrecision(3))} ${units[0]}`;
}

const plainNumber = new Intl.NumberFormat("en-US", {
  maximumFractionDigits: 2,
});

export function formatNumber(value: number): string {
  return Math.abs(value) < 1 ? String(Number(value.toPrecision(3))) : plainNumber.format(value);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** As `plural`, with the digits grouped. */
export function formatCount(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}
