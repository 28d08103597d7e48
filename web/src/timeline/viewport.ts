// The visible span of time, and how it moves. Positions and distances are fractions of its width.
import { clamp, contains, lengthPs, type Span } from "../time";

/** About a picosecond to the pixel. */
export const MIN_LENGTH_PS = 1000;
const LEAST_REVEALED_SHARE = 0.005;

function spanAt(startPs: bigint, length: number): Span {
  return { startPs, endPs: startPs + BigInt(Math.round(length)) };
}

export function timeAt(view: Span, position: number): bigint {
  return view.startPs + BigInt(Math.round(lengthPs(view) * position));
}

/** `span` with a margin on each side. */
export function frame(span: Span, margin: number): Span {
  const length = Math.max(lengthPs(span) * (1 + 2 * margin), MIN_LENGTH_PS);
  return spanAt(span.startPs - BigInt(Math.round((length - lengthPs(span)) / 2)), length);
}

/** The nearest view inside `bounds`. */
export function confine(view: Span, bounds: Span): Span {
  const length = BigInt(Math.max(lengthPs(view), MIN_LENGTH_PS));
  if (length >= bounds.endPs - bounds.startPs) return bounds;
  const startPs = clamp(view.startPs, bounds.startPs, bounds.endPs - length);
  return { startPs, endPs: startPs + length };
}

/** Multiplies the length by `factor`; the time at `anchor` stays where it is. */
export function zoom(view: Span, factor: number, anchor: number): Span {
  const length = Math.max(lengthPs(view) * factor, MIN_LENGTH_PS);
  return spanAt(timeAt(view, anchor) - BigInt(Math.round(length * anchor)), length);
}

export function pan(view: Span, distance: number): Span {
  return spanAt(timeAt(view, distance), lengthPs(view));
}

export function sameSpan(a: Span, b: Span): boolean {
  return a.startPs === b.startPs && a.endPs === b.endPs;
}

/** Maps the columns of one window to pixels and back. */
export class Scale {
  readonly width: number;
  private readonly start: number;
  private readonly psPerPixel: number;

  constructor(view: Span, originPs: bigint, width: number) {
    this.width = width;
    this.start = Number(view.startPs - originPs);
    this.psPerPixel = lengthPs(view) / width;
  }

  x(time: number): number {
    return (time - this.start) / this.psPerPixel;
  }

  time(x: number): number {
    return this.start + x * this.psPerPixel;
  }
}

/** The view, moved no more than it takes to show `span` at a size that can be seen. */
export function reveal(view: Span, span: Span): Span {
  const [length, own] = [lengthPs(view), lengthPs(span)];
  if (own > 0 && own < length * LEAST_REVEALED_SHARE) return frame(span, 10);
  return bringInto(view, span);
}

/** The view at the same scale, moved so that `span` is in it. */
export function bringInto(view: Span, span: Span): Span {
  const fits = lengthPs(span) <= lengthPs(view);
  if (fits ? contains(view, span) : span.startPs < view.endPs && view.startPs < span.endPs) return view;
  const margin = fits ? (lengthPs(view) - lengthPs(span)) / 2 : lengthPs(view) / 10;
  return spanAt(span.startPs - BigInt(Math.round(margin)), lengthPs(view));
}

/** The span between two times, whichever comes first. */
export function between(a: bigint, b: bigint): Span {
  return a < b ? { startPs: a, endPs: b } : { startPs: b, endPs: a };
}
