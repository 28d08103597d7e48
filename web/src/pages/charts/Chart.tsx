// The frame of a chart: it takes the focus, and the arrow keys move through the marks as the pointer does.
import type { ComponentChildren, RefObject } from "preact";
import { clamp } from "../../time";

/** By how much + and - zoom. */
export const KEY_ZOOM = 8;

interface ChartProps {
  frame: RefObject<HTMLDivElement>;
  label: string;
  count: number;
  /** The mark that is pointed at, or -1. */
  active: number;
  /** The mark that the first key goes to. */
  start?: number;
  onActive: (mark: number) => void;
  /** What further keys do. */
  keys?: Readonly<Record<string, () => void>>;
  children: ComponentChildren;
}

export function Chart({ frame, label, count, active, start = 0, onActive, keys, children }: ChartProps) {
  function onKeyDown(event: KeyboardEvent) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const page = Math.ceil(count / 10);
    const moves = { ArrowRight: 1, ArrowLeft: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity };
    const move = (moves as Record<string, number>)[event.key];
    const action = keys?.[event.key];
    if (move !== undefined) onActive(active < 0 && isFinite(move) ? start : clamp(active + move, 0, count - 1));
    else if (event.key === "Escape") onActive(-1);
    else if (action) action();
    else return;
    event.preventDefault();
  }
  return (
    <div
      ref={frame}
      class="chart"
      role="application"
      aria-roledescription="chart"
      aria-label={label}
      tabIndex={0}
      onKeyDown={onKeyDown}
      onFocus={(event) => active < 0 && event.currentTarget.matches(":focus-visible") && onActive(start)}
      onBlur={() => onActive(-1)}
      onPointerLeave={() => onActive(-1)}
    >
      {children}
    </div>
  );
}

interface GridLinesProps {
  ticks: readonly number[];
  left: number;
  right: number;
  yOf: (value: number) => number;
  show: (value: number) => string;
}

/** Inside an svg: a line across the plot at each tick, with its value to the left. */
export function GridLines({ ticks, left, right, yOf, show }: GridLinesProps) {
  return (
    <>
      {ticks.map((value) => (
        <g key={value}>
          <line class="chart-grid" x1={left} x2={right} y1={yOf(value)} y2={yOf(value)} />
          <text x={left - 8} y={yOf(value) + 4} text-anchor="end">
            {show(value)}
          </text>
        </g>
      ))}
    </>
  );
}

interface ReadoutProps {
  x: number;
  /** Half the mark's width. */
  clearPx?: number;
  /** The chart's. */
  width: number;
  children: ComponentChildren;
}

/** What is said of the active mark, on whichever side of it has more room. */
export function Readout({ x, clearPx = 6, width, children }: ReadoutProps) {
  const style = x < width / 2 ? { left: `${x + clearPx + 8}px` } : { right: `${width - x + clearPx + 8}px` };
  return (
    <div class="readout" role="tooltip" aria-live="polite" style={style}>
      {children}
    </div>
  );
}

export function Reading({ label, value, series }: { label: string; value: string; series?: string }) {
  return (
    <p class={series}>
      {series && <span class="swatch" />}
      <span class="muted">{label}</span>
      <span>{value}</span>
    </p>
  );
}
