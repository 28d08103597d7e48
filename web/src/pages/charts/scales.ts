// Where a chart's ticks go.

/** The least of 1, 2, 5, 10, 20 and so on that is at least `value`. */
export function roundUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

/** About `count` round values from 0, the last of which is at least `most`. */
export function linearTicks(most: number, count: number): number[] {
  const step = roundUp(most / count);
  return Array.from({ length: Math.max(1, Math.ceil(most / step)) + 1 }, (_, index) => index * step);
}

export interface LogScale {
  /** Powers of ten, from one end to the other. */
  readonly ticks: readonly number[];
  readonly low: number;
  readonly high: number;
  readonly place: (value: number) => number;
}

/** Covers `values`, which are positive, in whole decades, and maps them onto `from` to `to`. */
export function logScale(values: readonly number[], from: number, to: number, mostTicks: number): LogScale {
  const first = Math.floor(Math.log10(values.reduce((a, b) => Math.min(a, b))));
  const last = Math.max(first + 1, Math.ceil(Math.log10(values.reduce((a, b) => Math.max(a, b)))));
  const stride = Math.ceil((last - first) / Math.max(1, mostTicks));
  const ticks = Array.from({ length: Math.floor((last - first) / stride) + 1 }, (_, i) => 10 ** (first + i * stride));
  const place = (value: number) => from + ((to - from) * (Math.log10(value) - first)) / (last - first);
  return { ticks, low: 10 ** first, high: 10 ** last, place };
}
