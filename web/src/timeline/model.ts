// What the timeline draws, whatever route it came from. Times in columns count picoseconds from
// the origin of their TraceWindow.
import type { Span } from "../time";

/** Sorted, and never overlapping. */
export interface Intervals {
  readonly starts: Float64Array;
  readonly ends: Float64Array;
}

export interface WindowSlice {
  readonly name: string;
  readonly start: number;
  readonly end: number;
  /** Tells apart the slices of one host that start together. */
  readonly uid: number;
}

export interface SliceRow extends Intervals {
  readonly slices: readonly WindowSlice[];
}

export interface SliceTrack {
  readonly kind: "slices";
  readonly key: string;
  readonly name: string;
  readonly rows: readonly SliceRow[];
}

export interface CounterTrack {
  readonly kind: "counter";
  readonly key: string;
  readonly name: string;
  readonly unit: string;
  readonly times: Float64Array;
  readonly values: Float64Array;
}

export type Track = SliceTrack | CounterTrack;

/** A process: a device, or the CPU of a host. */
export interface Group {
  readonly key: string;
  readonly name: string;
  readonly host: string;
  readonly tracks: readonly Track[];
  /** When any of its tracks has a slice. */
  readonly busy: Intervals;
}

/** One part of a trace at one level of detail. Keys are the same in all windows of a run and its hosts. */
export interface TraceWindow {
  readonly originPs: bigint;
  /** Of the whole trace. */
  readonly extent: Span;
  readonly groups: readonly Group[];
  readonly warnings: readonly string[];
}

/** A slice on its own, which outlives the window that it was found in. */
export interface Slice extends Span {
  readonly name: string;
  readonly uid: number;
  readonly host: string;
  readonly groupName: string;
  readonly trackName: string;
  readonly trackKey: string;
}

export function detachSlice(slice: WindowSlice, originPs: bigint, group: Group, track: Track): Slice {
  return {
    name: slice.name,
    startPs: originPs + BigInt(slice.start),
    endPs: originPs + BigInt(slice.end),
    uid: slice.uid,
    host: group.host,
    groupName: group.name,
    trackName: track.name,
    trackKey: track.key,
  };
}

/** The first index, from `from` on, whose value is above `limit`; the length if there is none. */
export function firstAbove(sorted: Float64Array, limit: number, from = 0): number {
  let low = from;
  for (let high = sorted.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (sorted[middle]! > limit) high = middle;
    else low = middle + 1;
  }
  return low;
}
