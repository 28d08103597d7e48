// Moves the selection from slice to slice, among those that are loaded.
import type { Stack } from "./lanes";
import type { Data } from "./layout";
import { firstAbove, sliceAt, type Slice, type Track, type TrackWindow } from "./model";
import { timeAt } from "./viewport";
import { overlaps, type Span } from "../time";

export type Heading = "left" | "right" | "up" | "down";

/** Of the slices of a row, the one at `timePs`, or else the nearest. */
function nearest(track: Track, data: TrackWindow, row: number, timePs: bigint): Slice | undefined {
  const slices = data.rows[row];
  if (!slices) return undefined;
  const time = Number(timePs - data.span.startPs);
  const after = firstAbove(slices.starts, time);
  const [gapBefore, gapAfter] = [
    time - (slices.ends[after - 1] ?? -Infinity),
    (slices.starts[after] ?? Infinity) - time,
  ];
  return sliceAt(track, data, row, gapBefore < gapAfter ? after - 1 : after);
}

function beside(track: Track, data: TrackWindow, from: Slice, step: 1 | -1): Slice | undefined {
  const slices = data.rows[from.row];
  if (!slices) return undefined;
  const own = slices.ids.indexOf(from.id);
  const after = firstAbove(slices.starts, Number(from.startPs - data.span.startPs));
  return sliceAt(track, data, from.row, own >= 0 ? own + step : step > 0 ? after : after - 1);
}

/** Every row that has data, from the top. */
function loadedRows(lanes: Stack["lanes"], source: Data) {
  return lanes.flatMap((lane) => {
    const data = lane.kind === "track" && source.windowOf(lane.track);
    if (!data) return [];
    return Array.from({ length: lane.folded ? 1 : lane.track.rowCount }, (_, row) => ({
      track: lane.track,
      data,
      row,
    }));
  });
}

/** Up and down lead to the nearest row that overlaps `from` in its track, and then to what is in view in the next. */
export function walk(stack: Stack, source: Data, view: Span, from: Slice, heading: Heading): Slice | undefined {
  const rows = loadedRows(stack.lanes, source);
  const at = rows.findIndex(({ track, row }) => track.key === from.trackKey && row === from.row);
  const own = rows[at];
  if (!own) return undefined;
  if (heading === "left" || heading === "right") return beside(own.track, own.data, from, heading === "left" ? -1 : 1);
  const timePs = from.startPs > view.startPs ? from.startPs : view.startPs;
  for (const { track, data, row } of heading === "up" ? rows.slice(0, at).reverse() : rows.slice(at + 1)) {
    const near = nearest(track, data, row, timePs);
    const candidates = track === own.track && near ? [near, beside(track, data, near, 1)] : [near];
    const found = candidates.find((slice) => slice && overlaps(slice, track === own.track ? from : view));
    if (found) return found;
  }
  return undefined;
}

/** Where a walk begins: in the first of these lanes with a slice in view, the one nearest the middle. */
export function firstInView(lanes: Stack["lanes"], source: Data, view: Span): Slice | undefined {
  return loadedRows(lanes, source)
    .map(({ track, data, row }) => nearest(track, data, row, timeAt(view, 0.5)))
    .find((slice) => slice && overlaps(slice, view));
}
