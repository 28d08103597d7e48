// What all the windows seen so far say of a trace. It only grows, so tracks keep their place, their
// height and their scale while the view moves.
import type { Span } from "../time";
import type { Group, Track, TraceWindow } from "./model";

export interface TrackOutline {
  readonly key: string;
  readonly kind: Track["kind"];
  readonly name: string;
  readonly rowCount: number;
  /** A counter's range, which always includes zero. */
  readonly low: number;
  readonly high: number;
}

export interface GroupOutline {
  readonly key: string;
  readonly name: string;
  readonly host: string;
  readonly tracks: readonly TrackOutline[];
}

export interface Outline {
  readonly extent: Span;
  readonly groups: readonly GroupOutline[];
  readonly warnings: readonly string[];
}

/** Known items keep their order, and new ones follow. */
function mergeByKey<Known extends { key: string }, Seen extends { key: string }>(
  known: readonly Known[],
  seen: readonly Seen[],
  merge: (known: Known | undefined, seen: Seen) => Known,
): Known[] {
  const merged = new Map(known.map((item) => [item.key, item]));
  for (const item of seen) merged.set(item.key, merge(merged.get(item.key), item));
  return [...merged.values()];
}

function growTrack(known: TrackOutline | undefined, track: Track): TrackOutline {
  let { rowCount, low, high } = known ?? { rowCount: 1, low: 0, high: 0 };
  if (track.kind === "slices") {
    rowCount = Math.max(rowCount, track.rows.length);
  } else {
    for (const value of track.values) {
      low = Math.min(low, value);
      high = Math.max(high, value);
    }
  }
  return { key: track.key, kind: track.kind, name: track.name, rowCount, low, high };
}

function growGroup(known: GroupOutline | undefined, { key, name, host, tracks }: Group): GroupOutline {
  // A thread whose slices are all async is announced, but never has any.
  const used = tracks.filter((track) => track.kind === "counter" || track.rows.length > 0);
  return { key, name, host, tracks: mergeByKey(known?.tracks ?? [], used, growTrack) };
}

export function growOutline(known: Outline | undefined, data: TraceWindow): Outline {
  return {
    extent: data.extent,
    groups: mergeByKey(known?.groups ?? [], data.groups, growGroup),
    warnings: [...new Set([...(known?.warnings ?? []), ...data.warnings])],
  };
}
