// Stacks the slices of a track into rows.
import type { Intervals, SliceRow, WindowSlice } from "./model";

/** A slice goes below the deepest one that contains it, on the first row that is free there. */
export function stackRows(slices: readonly WindowSlice[]): SliceRow[] {
  const rows: WindowSlice[][] = [];
  const rowEnds: number[] = [];
  for (const slice of [...slices].sort((a, b) => a.start - b.start || b.end - a.end || a.uid - b.uid)) {
    let depth = rowEnds.length;
    while (depth > 0 && rowEnds[depth - 1]! < slice.end) depth--;
    while (depth < rowEnds.length && rowEnds[depth]! > slice.start) depth++;
    rowEnds[depth] = slice.end;
    (rows[depth] ??= []).push(slice);
  }
  return rows.map((row) => ({ slices: row, ...toIntervals(row) }));
}

export function busyIntervals(slices: readonly WindowSlice[]): Intervals {
  const merged: { start: number; end: number }[] = [];
  for (const { start, end } of [...slices].sort((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else merged.push({ start, end });
  }
  return toIntervals(merged);
}

function toIntervals(items: readonly { start: number; end: number }[]): Intervals {
  return {
    starts: new Float64Array(items.map((item) => item.start)),
    ends: new Float64Array(items.map((item) => item.end)),
  };
}
