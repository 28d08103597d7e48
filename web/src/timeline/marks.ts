// Where a selection goes on the canvas: the frame of a slice, the arrows of its links, the sides of an area.
import { clamp, lengthPs, type Span } from "../time";
import { hostKey, ROW_HEIGHT, rowOffset, type Screen } from "./lanes";
import type { Point } from "./layout";
import type { Process, Slice } from "./model";

/** The canvas draws badly at huge coordinates. */
const FAR_PX = 20_000;

export function xOf(timePs: bigint, view: Span, width: number): number {
  return clamp(Math.floor((Number(timePs - view.startPs) * width) / lengthPs(view)), -FAR_PX, FAR_PX);
}

export function sidesOf(span: Span, view: Span, width: number): { left: number; right: number } {
  const left = xOf(span.startPs, view, width);
  return { left, right: Math.max(left + 1, xOf(span.endPs, view, width)) };
}

export interface Arrow {
  readonly from: Point;
  readonly to: Point;
}

/** An arrow joins the starts of two slices. One that is folded away is stood in for by its header. */
export function layoutArrows(
  links: readonly (readonly [Slice, Slice])[],
  processOf: (trackKey: string) => Process | undefined,
  screen: Screen,
  view: Span,
  width: number,
): Arrow[] {
  const { byKey } = screen.stack;
  const pointOf = ({ trackKey, host, row, startPs }: Slice): Point | undefined => {
    const lane = byKey.get(trackKey) ?? byKey.get(processOf(trackKey)?.key ?? "") ?? byKey.get(hostKey(host));
    if (!lane) return undefined;
    const y = screen.topOf(lane) + rowOffset(lane, row) + ROW_HEIGHT / 2;
    return {
      x: xOf(startPs, view, width),
      y: lane.top < screen.fixedHeight ? y : clamp(y, screen.fixedHeight || -FAR_PX, FAR_PX),
    };
  };
  return links.flatMap(([cause, effect]) => {
    const [from, to] = [pointOf(cause), pointOf(effect)];
    return from && to ? [{ from, to }] : [];
  });
}
