// From windows of data and a view to a draw list in whole pixels, which hit testing reads too.
// The work follows the size of the canvas: rows off screen are skipped, and a window has few slices to a pixel.
import { clamp, type Span } from "../time";
import { LANE_PADDING, ROW_HEIGHT, type Lane, type Screen } from "./lanes";
import { firstAbove, sliceAt } from "./model";
import type { Activity, Intervals, Series, Slice, SliceRow, Track, TrackWindow } from "./model";
import { Scale, timeAt } from "./viewport";

/** How far the pointer may miss a thin slice. */
const HIT_SLACK_PX = 3;
/** Narrower boxes that touch cannot be told apart. */
export const THIN_PX = 3;

export interface Stretch {
  readonly left: number;
  right: number;
  /** Of the events that it stands for. */
  count: number;
}

export interface Box extends Stretch {
  /** Of the first interval in it. */
  readonly index: number;
}

export interface RowDrawing {
  readonly top: number;
  readonly depth: number;
  readonly row: SliceRow;
  readonly boxes: readonly Box[];
  /** Where boxes are merged, or too thin to tell apart. */
  readonly crowds: readonly Stretch[];
}

/** A stretch of a counter's graph. One that holds several samples reaches from the least to the greatest. */
export interface Level {
  readonly left: number;
  readonly right: number;
  readonly top: number;
  readonly bottom: number;
}

export interface Bar {
  readonly left: number;
  readonly right: number;
  readonly share: number;
}

interface TrackDrawing {
  readonly track: Track;
  readonly data: TrackWindow;
  /** The pixels that `data` reaches. */
  readonly loaded: readonly [number, number];
}

export type LaneDrawing = { readonly lane: Lane } & (
  | { readonly kind: "header"; readonly bars: readonly Bar[] }
  | { readonly kind: "unloaded" }
  | ({ readonly kind: "slices"; readonly rows: readonly RowDrawing[] } & TrackDrawing)
  | ({
      readonly kind: "counter";
      readonly series: Series | undefined;
      readonly zeroY: number;
      readonly levels: readonly Level[];
    } & TrackDrawing)
);

export interface Size {
  readonly width: number;
  readonly height: number;
}

export interface Scene extends Size {
  readonly view: Span;
  readonly lanes: readonly LaneDrawing[];
}

export interface Data {
  readonly extent: Span;
  windowOf(track: Track): TrackWindow | undefined;
  activityOf(host: string): Activity | undefined;
}

/** Intervals that fall into one pixel share a box. */
export function layoutBoxes({ starts, ends, counts }: Intervals, scale: Scale): Box[] {
  const boxes: Box[] = [];
  let last: Box | undefined;
  for (let index = firstAbove(ends, scale.time(0) - 1); index < starts.length; index++) {
    const from = Math.max(0, Math.floor(scale.x(starts[index]!)));
    if (from >= scale.width) break;
    const right = clamp(Math.floor(scale.x(ends[index]!)), from + 1, scale.width);
    const count = counts ? counts[index]! : 1;
    if (last && right <= last.right) last.count += count;
    else boxes.push((last = { left: Math.max(from, last?.right ?? 0), right, index, count }));
  }
  return boxes;
}

export function findCrowds(boxes: readonly Box[]): Stretch[] {
  const crowds: Stretch[] = [];
  let last: Stretch | undefined;
  for (const { left, right, count } of boxes) {
    if (count === 1 && right - left >= THIN_PX) {
      last = undefined;
    } else if (last && left <= last.right + 1) {
      last.right = right;
      last.count += count;
    } else {
      crowds.push((last = { left, right, count }));
    }
  }
  return crowds.filter(({ count }) => count > 1);
}

function layoutRows(data: TrackWindow, lane: Lane, scale: Scale, height: number): RowDrawing[] {
  const first = lane.top + LANE_PADDING;
  const end = Math.min(lane.folded ? 1 : data.rows.length, (height - first) / ROW_HEIGHT);
  const rows: RowDrawing[] = [];
  for (let depth = Math.max(0, Math.floor(-first / ROW_HEIGHT)); depth < end; depth++) {
    const row = data.rows[depth];
    if (!row) continue;
    const boxes = layoutBoxes(row, scale);
    rows.push({ top: first + depth * ROW_HEIGHT, depth, row, boxes, crowds: findCrowds(boxes) });
  }
  return rows;
}

/** A value holds until the next sample, and the last one until `end`. */
function layoutLevels({ times, values }: Series, end: number, scale: Scale, y: (value: number) => number) {
  const levels: Level[] = [];
  const column = (index: number) => clamp(Math.floor(scale.x(times[index] ?? end)), 0, scale.width);
  let index = Math.max(0, firstAbove(times, scale.time(0)) - 1);
  while (index < times.length && column(index) < scale.width) {
    const left = column(index);
    let [top, bottom] = [y(values[index]!), y(values[index]!)];
    const first = index;
    while (++index < times.length && column(index) === left) {
      top = Math.min(top, y(values[index]!));
      bottom = Math.max(bottom, y(values[index]!));
    }
    const crowded = index - first > 1;
    if (crowded) levels.push({ left, right: left + 1, top, bottom });
    const held = y(values[index - 1]!);
    const from = crowded ? left + 1 : left;
    if (column(index) > from) levels.push({ left: from, right: column(index), top: held, bottom: held });
  }
  return levels;
}

function counterAxis(lane: Lane, { low, high }: Pick<Series, "low" | "high">): (value: number) => number {
  const bottom = lane.top + lane.height - LANE_PADDING - 1;
  const reach = lane.height - 2 * LANE_PADDING - 1;
  return (value) => Math.round(bottom - ((value - low) / (high - low || 1)) * reach);
}

/** `shares` are those of equal parts of `span`. */
export function layoutBars(shares: readonly number[], span: Span, view: Span, width: number): Bar[] {
  const scale = new Scale(view, span.startPs, width);
  const bucketPs = Number(span.endPs - span.startPs) / shares.length;
  const x = (index: number) => clamp(Math.round(scale.x(index * bucketPs)), 0, width);
  return shares
    .map((share, index) => ({ left: x(index), right: x(index + 1), share }))
    .filter(({ left, right, share }) => share > 0 && left < right);
}

function layoutLane(lane: Lane, source: Data, view: Span, { width, height }: Size): LaneDrawing {
  if (lane.kind !== "track") {
    const activity = lane.process && lane.folded ? source.activityOf(lane.process.host) : undefined;
    const shares = lane.process && activity?.busy.get(lane.process.id);
    return { kind: "header", lane, bars: activity && shares ? layoutBars(shares, activity.span, view, width) : [] };
  }
  const { track } = lane;
  const data = source.windowOf(track);
  if (!data) return { kind: "unloaded", lane };
  const { span } = data;
  const scale = new Scale(view, span.startPs, width);
  const x = (timePs: bigint) => clamp(Math.round(scale.x(Number(timePs - span.startPs))), 0, width);
  const loaded = [
    span.startPs > source.extent.startPs ? x(span.startPs) : 0,
    span.endPs < source.extent.endPs ? x(span.endPs) : width,
  ] as const;
  if (track.unit === undefined)
    return { kind: "slices", lane, track, data, loaded, rows: layoutRows(data, lane, scale, height) };
  const series = data.counters.get(track.name);
  const y = counterAxis(lane, series ?? { low: 0, high: 0 });
  const levels = series ? layoutLevels(series, Number(source.extent.endPs - span.startPs), scale, y) : [];
  return { kind: "counter", lane, track, data, loaded, series, zeroY: y(0), levels };
}

export function layoutScene(screen: Screen, source: Data, view: Span, width: number): Scene {
  const size = { width, height: screen.height };
  return { ...size, view, lanes: screen.lanes.map((lane) => layoutLane(lane, source, view, size)) };
}

export interface Point {
  readonly x: number;
  readonly y: number;
}

export type Hit =
  | { readonly kind: "header"; readonly lane: Lane }
  /** `span` is the slice's, or for a merged one that of its box. */
  | { readonly kind: "slice"; readonly slice: Slice; readonly count: number; readonly span: Span }
  | { readonly kind: "sample"; readonly track: Track; readonly timePs: bigint; readonly value: number };

export function nearestBox(boxes: readonly Box[], x: number): Box | undefined {
  const distance = (box: Box) => Math.max(box.left - x, x - (box.right - 1), 0);
  return boxes.filter((box) => distance(box) <= HIT_SLACK_PX).sort((a, b) => distance(a) - distance(b))[0];
}

export function hitTest({ lanes, view, width }: Scene, { x, y }: Point): Hit | undefined {
  const drawing = lanes.filter(({ lane }) => lane.top <= y && y < lane.top + lane.height).at(-1);
  if (drawing?.kind === "header") return { kind: "header", lane: drawing.lane };
  if (drawing?.kind === "slices") {
    const row = drawing.rows.find(({ top }) => top <= y && y < top + ROW_HEIGHT);
    const box = row && nearestBox(row.boxes, Math.floor(x));
    const slice = box && sliceAt(drawing.track, drawing.data, row.depth, box.index);
    if (!slice) return undefined;
    const span = box.count > 1 ? { startPs: slice.startPs, endPs: timeAt(view, (box.right + 1) / width) } : slice;
    return { kind: "slice", slice, count: box.count, span };
  }
  if (drawing?.kind === "counter" && drawing.series) {
    const { times, values } = drawing.series;
    const originPs = drawing.data.span.startPs;
    const index = firstAbove(times, Number(timeAt(view, x / width) - originPs)) - 1;
    if (index < 0) return undefined;
    return { kind: "sample", track: drawing.track, timePs: originPs + BigInt(times[index]!), value: values[index]! };
  }
  return undefined;
}
