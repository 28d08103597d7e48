// Which rows of a long table are on screen.
import { clamp } from "../../time";

export const ROW_PX = 28;
/** Browsers lay out no element above some 17 million pixels, so a longer table scrolls faster than the bar. */
const MOST_PX = 8_000_000;
const SPARE_ROWS = 6;

export function scrollHeight(count: number): number {
  return Math.min(count * ROW_PX, MOST_PX);
}

function speed(count: number, viewPx: number): number {
  return count * ROW_PX > MOST_PX ? (count * ROW_PX - viewPx) / (MOST_PX - viewPx) : 1;
}

export interface RowWindow {
  readonly first: number;
  readonly end: number;
  /** Where `first` is drawn. */
  readonly topPx: number;
}

export function rowWindow(count: number, viewPx: number, scrollPx: number): RowWindow {
  const scrolled = clamp(scrollPx, 0, Math.max(0, scrollHeight(count) - viewPx));
  const offset = scrolled * speed(count, viewPx);
  const first = Math.max(0, Math.floor(offset / ROW_PX) - SPARE_ROWS);
  const end = Math.min(count, Math.ceil((offset + viewPx) / ROW_PX) + SPARE_ROWS);
  return { first, end, topPx: scrolled + first * ROW_PX - offset };
}

/** The nearest scroll position at which the row at `position` is whole on screen. */
export function scrollToShow(count: number, viewPx: number, scrollPx: number, position: number): number {
  const factor = speed(count, viewPx);
  return clamp(scrollPx, ((position + 1) * ROW_PX - viewPx) / factor, (position * ROW_PX) / factor);
}
