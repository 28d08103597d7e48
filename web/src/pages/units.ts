// A number as people read it, by the unit that ends its column's name.
import { isNumeric, type Cell } from "../api/tables";
import { formatBytes } from "../format";

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const fourDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 4 });

/** Each unit is a thousand of the one before. */
function scaled(value: number, units: readonly string[], digits: number): string {
  if (value === 0) return "0";
  let rounded = Number(value.toPrecision(digits));
  let unit = 0;
  for (; Math.abs(rounded) >= 1000 && unit < units.length - 1; unit++) rounded /= 1000;
  return `${Number(rounded.toPrecision(digits))} ${units[unit]}`;
}

export function showTime(ps: number, digits = 4): string {
  return scaled(ps, ["ps", "ns", "µs", "ms", "s"], digits);
}

export function showBytes(bytes: number): string {
  return bytes < 0 ? `-${formatBytes(-bytes)}` : formatBytes(bytes);
}

export function showPercent(pct: number): string {
  if (pct >= 1000) return ">999%";
  return pct > 0 && pct < 0.05 ? "<0.1%" : `${pct.toFixed(1)}%`;
}

export function showNumber(value: number): string {
  if (Math.abs(value) >= 1e21 || (value !== 0 && Math.abs(value) < 1e-6)) return value.toExponential(3);
  return (Math.abs(value) >= 1000 ? whole : fourDigits).format(value);
}

export function showFlopRate(gflopPerS: number): string {
  return scaled(gflopPerS * 1e9, ["FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s"], 3);
}

export function showBandwidth(gbPerS: number): string {
  return scaled(gbPerS * 1e9, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s", "PB/s", "EB/s"], 3);
}

const IDENTIFIER = /(^|_)(id|num|address)$/;

/** The first that matches counts. A moment needs more digits than a duration to be told from its neighbours. */
const UNITS: readonly (readonly [RegExp, (value: number) => string])[] = [
  [/(^|_)(start|end|peak_time)_ps$|^time_ps$/, (ps) => showTime(ps, 7)],
  [/_ps$/, showTime],
  [/(^|_)bytes$/, showBytes],
  [/_pct$/, showPercent],
  [/(^|_)gflop_per_s$/, showFlopRate],
  [/(^|_)gb_per_s$/, showBandwidth],
  [/(^|_)flops$/, (flops) => scaled(flops, ["FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"], 3)],
  [/^(uses_tensor_core|op_tensor_core_eligible)$/, (flag) => (flag === 1 ? "yes" : flag === 0 ? "no" : String(flag))],
];

export function isIdentifier(column: string): boolean {
  return IDENTIFIER.test(column);
}

/** NULL shows as nothing. */
export function formatterOf(column: string): (cell: Cell | undefined) => string {
  if (isIdentifier(column)) return (cell) => String(cell ?? "");
  const show = UNITS.find(([pattern]) => pattern.test(column))?.[1];
  return (cell) =>
    typeof cell === "number" || (show && isNumeric(cell)) ? (show ?? showNumber)(Number(cell)) : (cell ?? "");
}
