// The vertical layout: pinned tracks, then a lane for each host, process and track that is not folded away.
import type { HostState } from "./hosts";
import type { Process, Track } from "./model";

export const HEADER_HEIGHT = 24;
export const ROW_HEIGHT = 18;
export const LANE_PADDING = 3;
const COUNTER_HEIGHT = 44;
/** Room for a second line, which names the process. */
const LEAST_PINNED_HEIGHT = 38;

export type Lane = {
  readonly key: string;
  readonly top: number;
  readonly height: number;
  readonly folded: boolean;
} & (
  | { readonly kind: "host"; readonly state: HostState; readonly process?: undefined }
  | { readonly kind: "process"; readonly process: Process; readonly tracks: readonly Track[] }
  | { readonly kind: "track"; readonly process: Process; readonly track: Track; readonly pinned: boolean }
);

export interface Arrangement {
  readonly folded: ReadonlySet<string>;
  readonly pins: ReadonlySet<string>;
  /** Words, each of which must be in the name of the track, its process or its host. */
  readonly filter: string;
  /** A track that passes any filter. */
  readonly spared?: string;
}

export interface Stack {
  readonly lanes: readonly Lane[];
  readonly byKey: ReadonlyMap<string, Lane>;
  readonly pinnedCount: number;
  readonly height: number;
}

export function hostKey(name: string): string {
  return `${name}/`;
}

function bottomOf(lane: Lane | undefined): number {
  return lane ? lane.top + lane.height : 0;
}

export function stackLanes(hosts: readonly HostState[], { folded, pins, filter, spared }: Arrangement): Stack {
  const lanes: Lane[] = [];
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  const place = (key: string, height: number) => ({
    key,
    top: bottomOf(lanes.at(-1)),
    height,
    folded: folded.has(key),
  });
  const addTrack = (process: Process, track: Track) => {
    const rows = folded.has(track.key) ? 1 : track.rowCount;
    const height = track.unit === undefined ? rows * ROW_HEIGHT + 2 * LANE_PADDING : COUNTER_HEIGHT;
    const pinned = pins.has(track.key);
    lanes.push({
      ...place(track.key, Math.max(height, pinned ? LEAST_PINNED_HEIGHT : 0)),
      kind: "track",
      process,
      track,
      pinned,
    });
  };
  const passes = (process: Process, track: Track) => {
    const text = `${hosts.length > 1 ? track.host : ""} ${process.name} ${track.name}`.toLowerCase();
    return track.key === spared || words.every((word) => text.includes(word));
  };

  for (const process of hosts.flatMap(({ host }) => host?.processes ?? []))
    for (const track of process.tracks) if (pins.has(track.key)) addTrack(process, track);
  const pinnedCount = lanes.length;

  for (const state of hosts) {
    if (hosts.length > 1) {
      lanes.push({ ...place(hostKey(state.name), HEADER_HEIGHT), kind: "host", state });
      if (folded.has(hostKey(state.name))) continue;
    }
    for (const process of state.host?.processes ?? []) {
      const tracks = process.tracks.filter((track) => !pins.has(track.key) && passes(process, track));
      if (tracks.length === 0) continue;
      lanes.push({ ...place(process.key, HEADER_HEIGHT), kind: "process", process, tracks });
      if (!folded.has(process.key)) for (const track of tracks) addTrack(process, track);
    }
  }
  return { lanes, byKey: new Map(lanes.map((lane) => [lane.key, lane])), pinnedCount, height: bottomOf(lanes.at(-1)) };
}

/** The place of the lane at `y`, or of the last. */
function indexAt({ lanes }: Stack, y: number): number {
  let low = 0;
  for (let high = lanes.length - 1; low < high;) {
    const middle = (low + high) >>> 1;
    if (bottomOf(lanes[middle]) > y) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The part of a stack that is in sight. */
export class Screen {
  /** The height of the pinned lanes, which stay put. If they would take most of the screen, they scroll. */
  readonly fixedHeight: number;
  /** In painting order, with `top` counted from the screen's top. The header of the first process stays in
   * sight, over its tracks, until the next header pushes it out. */
  readonly lanes: readonly Lane[];

  constructor(
    readonly stack: Stack,
    readonly scrollTop: number,
    readonly height: number,
  ) {
    const pinnedHeight = bottomOf(stack.lanes[stack.pinnedCount - 1]);
    this.fixedHeight = pinnedHeight <= height * 0.6 ? pinnedHeight : 0;
    const fixed = stack.lanes.slice(0, this.fixedHeight > 0 ? stack.pinnedCount : 0);
    const moving = stack.lanes
      .slice(
        Math.max(fixed.length, indexAt(stack, scrollTop + this.fixedHeight)),
        indexAt(stack, scrollTop + height) + 1,
      )
      .map((lane) => ({ ...lane, top: lane.top - scrollTop }));
    const first = moving[0];
    const header = first?.process && !(first.kind === "track" && first.pinned) && stack.byKey.get(first.process.key);
    if (!header) {
      this.lanes = [...moving, ...fixed];
      return;
    }
    const tracks = moving.filter((lane) => lane.process === header.process && lane.kind === "track");
    const others = moving.filter((lane) => lane.process !== header.process);
    const top = Math.min(this.fixedHeight, (others[0]?.top ?? Infinity) - HEADER_HEIGHT);
    this.lanes = [...tracks, { ...header, top }, ...others, ...fixed];
  }

  inReadingOrder(): Lane[] {
    const top = ({ key }: Lane) => this.stack.byKey.get(key)!.top;
    return [...this.lanes].sort((a, b) => top(a) - top(b));
  }

  /** Where a lane of the stack is on the screen, or beyond it. */
  topOf(lane: Lane): number {
    return lane.top < this.fixedHeight ? lane.top : lane.top - this.scrollTop;
  }

  /** From the screen to the stack. */
  stackY(y: number): number {
    return y < this.fixedHeight ? y : y + this.scrollTop;
  }

  /** The nearest scroll position that shows this row with a little room around it. */
  scrollToShow(lane: Lane, row: number): number {
    if (lane.top < this.fixedHeight) return this.scrollTop;
    const top = lane.top + rowOffset(lane, row);
    const [least, most] = [top + 2 * ROW_HEIGHT - this.height, top - LANE_PADDING - HEADER_HEIGHT - this.fixedHeight];
    return Math.min(Math.max(this.scrollTop, least), most);
  }
}

/** From the top of a lane to that of a row. What is folded away is on the first. */
export function rowOffset(lane: Lane, row: number): number {
  return LANE_PADDING + (lane.kind === "track" && !lane.folded ? row * ROW_HEIGHT : 0);
}

/** The tracks of slices between two heights in the stack; a folded process stands for all of its own. */
export function tracksBetween(stack: Stack, a: number, b: number): Track[] {
  if (Math.min(a, b) >= stack.height) return [];
  return stack.lanes
    .slice(indexAt(stack, Math.min(a, b)), indexAt(stack, Math.max(a, b)) + 1)
    .flatMap((lane) =>
      lane.kind === "track" ? [lane.track] : lane.kind === "process" && lane.folded ? lane.tracks : [],
    )
    .filter((track) => track.unit === undefined);
}

/** How far the lane that was at `y` has moved; for one that was folded away, how far its header is from `y`. */
export function laneShift(before: Stack, after: Stack, y: number): number {
  const old = before.lanes[indexAt(before, y)];
  if (!old) return 0;
  const same = after.byKey.get(old.key);
  if (same && same.top >= bottomOf(after.lanes[after.pinnedCount - 1]))
    return same.top - old.top - (y - old.top >= same.height ? y - old.top : 0);
  const header = !same && old.process && after.byKey.get(old.process.key);
  return header ? header.top - y : 0;
}
