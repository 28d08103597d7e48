// From a window of data and a view to a draw list in whole pixels, which hit testing reads too.
// The work follows the size of the canvas: rows off screen and slices that share a pixel are skipped.
import { clamp, type Span } from "../time";
import { LANE_PADDING, ROW_HEIGHT, type Lane } from "./lanes";
import { detachSlice, firstAbove } from "./model";
import type { CounterTrack, Group, Intervals, Slice, SliceRow, SliceTrack, TraceWindow } from "./model";
import type { TrackOutline } from "./outline";
import { Scale } from "./viewport";

/** How far the pointer may miss a thin slice. */
const HIT_SLACK_PX = 3;

export interface Box {
  readonly left: number;
  readonly right: number;
  /** Of the first interval in it. */
  readonly index: number;
}

export interface RowDrawing {
  readonly top: number;
  readonly row: SliceRow;
  readonly boxes: readonly Box[];
}

/** A stretch of a counter's graph. One that holds several samples reaches from the least to the greatest. */
export interface Level {
  readonly left: number;
  readonly right: number;
  readonly top: number;
  readonly bottom: number;
}

export type LaneDrawing = { readonly lane: Lane } & (
  | { readonly kind: "header"; readonly busy: readonly Box[] }
  | { readonly kind: "slices"; readonly group: Group; readonly track: SliceTrack; readonly rows: readonly RowDrawing[] }
  | {
      readonly kind: "counter";
      readonly track: CounterTrack;
      readonly zeroY: number;
      readonly levels: readonly Level[];
    }
  | { readonly kind: "empty" }
);

export interface Size {
  readonly width: number;
  readonly height: number;
}

export interface Scene extends Size {
  readonly originPs: bigint;
  readonly scale: Scale;
  readonly lanes: readonly LaneDrawing[];
}

export function layoutBoxes({ starts, ends }: Intervals, scale: Scale): Box[] {
  const boxes: Box[] = [];
  let right = 0;
  let index = firstAbove(ends, scale.time(0));
  while (index < starts.length) {
    const left = Math.max(Math.floor(scale.x(starts[index]!)), right);
    if (left >= scale.width) break;
    right = clamp(Math.floor(scale.x(ends[index]!)), left + 1, scale.width);
    boxes.push({ left, right, index });
    index = firstAbove(ends, scale.time(right), index + 1);
  }
  return boxes;
}

function layoutRows(track: SliceTrack, lane: Lane, scale: Scale, height: number): RowDrawing[] {
  const top = lane.top + LANE_PADDING;
  const first = Math.max(0, Math.floor(-top / ROW_HEIGHT));
  const end = Math.max(0, Math.ceil((height - top) / ROW_HEIGHT));
  return track.rows
    .slice(first, end)
    .map((row, offset) => ({ top: top + (first + offset) * ROW_HEIGHT, row, boxes: layoutBoxes(row, scale) }));
}

/** A value holds until the next sample, and the last one until `end`. */
function layoutLevels({ times, values }: CounterTrack, end: number, scale: Scale, y: (value: number) => number) {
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

function counterAxis(lane: Lane, { low, high }: TrackOutline): (value: number) => number {
  const bottom = lane.top + lane.height - LANE_PADDING - 1;
  const reach = lane.height - 2 * LANE_PADDING - 1;
  return (value) => Math.round(bottom - ((value - low) / (high - low || 1)) * reach);
}

function layoutLane(lane: Lane, data: TraceWindow, scale: Scale, height: number): LaneDrawing {
  const group = data.groups.find(({ key }) => key === lane.group.key);
  if (!lane.track) return { kind: "header", lane, busy: group ? layoutBoxes(group.busy, scale) : [] };
  const track = group?.tracks.find(({ key }) => key === lane.key);
  if (!group || !track) return { kind: "empty", lane };
  if (track.kind === "slices")
    return { kind: "slices", lane, group, track, rows: layoutRows(track, lane, scale, height) };
  const y = counterAxis(lane, lane.track);
  const levels = layoutLevels(track, Number(data.extent.endPs - data.originPs), scale, y);
  return { kind: "counter", lane, track, zeroY: y(0), levels };
}

export function layoutScene(lanes: readonly Lane[], data: TraceWindow, view: Span, size: Size): Scene {
  const scale = new Scale(view, data.originPs, size.width);
  return {
    ...size,
    originPs: data.originPs,
    scale,
    lanes: lanes.map((lane) => layoutLane(lane, data, scale, size.height)),
  };
}

export interface Point {
  readonly x: number;
  readonly y: number;
}

export type Hit =
  | { readonly kind: "header"; readonly groupKey: string }
  | { readonly kind: "slice"; readonly slice: Slice }
  | { readonly kind: "sample"; readonly track: CounterTrack; readonly timePs: bigint; readonly value: number };

function nearestBox(boxes: readonly Box[], x: number): Box | undefined {
  const distance = (box: Box) => Math.max(box.left - x, x - (box.right - 1), 0);
  return boxes.filter((box) => distance(box) <= HIT_SLACK_PX).sort((a, b) => distance(a) - distance(b))[0];
}

export function hitTest(scene: Scene, { x, y }: Point): Hit | undefined {
  const drawing = scene.lanes.filter(({ lane }) => lane.top <= y && y < lane.top + lane.height).at(-1);
  if (drawing?.kind === "header") return { kind: "header", groupKey: drawing.lane.key };
  if (drawing?.kind === "slices") {
    const row = drawing.rows.find(({ top }) => top <= y && y < top + ROW_HEIGHT);
    const box = row && nearestBox(row.boxes, Math.floor(x));
    const slice = box && row.row.slices[box.index];
    return slice && { kind: "slice", slice: detachSlice(slice, scene.originPs, drawing.group, drawing.track) };
  }
  if (drawing?.kind === "counter") {
    const { track } = drawing;
    const index = firstAbove(track.times, scene.scale.time(x)) - 1;
    if (index < 0) return undefined;
    return { kind: "sample", track, timePs: scene.originPs + BigInt(track.times[index]!), value: track.values[index]! };
  }
  return undefined;
}

export interface Mark {
  readonly left: number;
  readonly right: number;
  readonly top: number;
}

/** Where `slice` is, if its row is on screen. It may reach a little past the sides. */
export function locate(scene: Scene, slice: Slice): Mark | undefined {
  const drawing = scene.lanes.find(({ lane }) => lane.key === slice.trackKey);
  if (drawing?.kind !== "slices") return undefined;
  const start = Number(slice.startPs - scene.originPs);
  const found = drawing.rows.find(({ row }) => {
    const candidate = row.slices[firstAbove(row.ends, start)];
    return candidate?.start === start && candidate.uid === slice.uid;
  });
  const x = (time: number) => clamp(Math.floor(scene.scale.x(time)), -ROW_HEIGHT, scene.width + ROW_HEIGHT);
  const left = x(start);
  return found && { left, right: Math.max(left + 1, x(Number(slice.endPs - scene.originPs))), top: found.top };
}
