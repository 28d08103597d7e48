// The vertical layout: a lane for each group's header and for each track of an open group.
import type { GroupOutline, Outline, TrackOutline } from "./outline";

export const HEADER_HEIGHT = 28;
export const ROW_HEIGHT = 18;
export const LANE_PADDING = 3;
const COUNTER_HEIGHT = 40;

export interface Lane {
  readonly key: string;
  readonly top: number;
  readonly height: number;
  readonly group: GroupOutline;
  /** A header has none. */
  readonly track?: TrackOutline;
}

function headerLane(group: GroupOutline, top: number): Lane {
  return { key: group.key, top, height: HEADER_HEIGHT, group };
}

export function stackLanes(outline: Outline, collapsed: ReadonlySet<string>): Lane[] {
  const lanes: Lane[] = [];
  for (const group of outline.groups) {
    lanes.push(headerLane(group, totalHeight(lanes)));
    if (collapsed.has(group.key)) continue;
    for (const track of group.tracks) {
      const height = track.kind === "counter" ? COUNTER_HEIGHT : track.rowCount * ROW_HEIGHT + 2 * LANE_PADDING;
      lanes.push({ key: track.key, top: totalHeight(lanes), height, group, track });
    }
  }
  return lanes;
}

export function totalHeight(lanes: readonly Lane[]): number {
  const last = lanes.at(-1);
  return last ? last.top + last.height : 0;
}

/** The lanes on screen, in painting order, with `top` counted from the screen's top. The header of the
 * first group stays in sight, over its tracks, until the next header pushes it out. */
export function visibleLanes(lanes: readonly Lane[], scrollTop: number, height: number): Lane[] {
  const visible = lanes
    .filter((lane) => lane.top + lane.height > scrollTop && lane.top < scrollTop + height)
    .map((lane) => ({ ...lane, top: lane.top - scrollTop }));
  const group = visible[0]?.group;
  if (!group) return [];
  const tracks = visible.filter((lane) => lane.group === group && lane.track);
  const others = visible.filter((lane) => lane.group !== group);
  const pinned = headerLane(group, Math.min(0, (others[0]?.top ?? Infinity) - HEADER_HEIGHT));
  return [...tracks, pinned, ...others];
}

/** How far the lane that was at `y` has moved; for one that was folded away, how far its header is from `y`. */
export function laneShift(before: readonly Lane[], after: readonly Lane[], y: number): number {
  const old = before.find((lane) => lane.top + lane.height > y);
  if (!old) return 0;
  const same = after.find((lane) => lane.key === old.key);
  return same ? same.top - old.top : (after.find((lane) => lane.key === old.group.key)?.top ?? y) - y;
}
