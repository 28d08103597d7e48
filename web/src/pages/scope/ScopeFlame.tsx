// The scopes as a flame graph, the root on top. Only frames that can be seen are drawn.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { numberOf, textOf } from "../../api/tables";
import { layoutFlame, type FlameCell } from "../../flame";
import type { Theme } from "../../shell/theme";
import { useSize } from "../../shell/useSize";
import { colorIndex, PALETTES } from "../../timeline/palette";
import { Chart, Reading, Readout } from "../charts/Chart";
import { matcherOf } from "../table/arrange";
import { formatterOf, showPercent } from "../units";
import { cellOf, type Measure, type Scopes } from "./scopes";

const ROW_PX = 19;
const LEAST_PX = 2;
const LEAST_LABELLED_PX = 24;

interface ScopeFlameProps {
  scopes: Scopes;
  measure: Measure;
  /** The scope that fills the width. */
  zoom: number;
  /** Frames that fail it are dimmed. */
  filter: string;
  theme: Theme;
  onZoom: (place: number) => void;
}

/** The layout's own top cell would repeat the root. */
function layoutScopes(scopes: Scopes, zoom: number, widthPx: number): FlameCell[] {
  return widthPx > 0 ? layoutFlame(scopes, zoom, LEAST_PX / widthPx).slice(1) : [];
}

function frameStyle({ depth, left, width }: FlameCell) {
  return { top: `${(depth - 1) * ROW_PX}px`, left: `${left * 100}%`, width: `${width * 100}%` };
}

export function ScopeFlame({ scopes, measure, zoom, filter, theme, onZoom }: ScopeFlameProps) {
  const frame = useRef<HTMLDivElement>(null);
  const ring = useRef<HTMLDivElement>(null);
  const { width } = useSize(frame);
  const [place, setPlace] = useState(-1);
  const cells = useMemo(() => layoutScopes(scopes, zoom, width), [scopes, zoom, width]);
  const markOf = (place: number | undefined) => cells.findIndex((cell) => cell.place === place);
  const active = cells[markOf(place)];
  const show = useMemo(() => formatterOf(`total_${measure.suffix}`), [measure]);

  const frames = useMemo(() => {
    const palette = PALETTES[theme];
    const matches = matcherOf(scopes.table, filter);
    return cells.map((cell) => {
      const name = textOf(cellOf(scopes, cell.place, "name"));
      const isLit = cell.place >= zoom && cell.place > 0 && (matches?.(cell.place) ?? true);
      const colors = isLit && { backgroundColor: palette.slices[colorIndex(palette, name)], color: palette.sliceText };
      return (
        <div
          key={cell.place}
          class={isLit ? "frame frame-lit" : "frame"}
          style={{ ...frameStyle(cell), ...colors }}
          onPointerMove={() => setPlace(cell.place)}
          onPointerLeave={() => setPlace(-1)}
          onClick={() => onZoom(cell.place)}
        >
          {cell.width * width >= LEAST_LABELLED_PX && `${name} · ${show(scopes.sizes[cell.place])}`}
        </div>
      );
    });
  }, [scopes, cells, zoom, filter, theme, width, show, onZoom]);
  useLayoutEffect(() => {
    if (frame.current?.matches(":focus-visible")) ring.current?.scrollIntoView({ block: "nearest" });
  }, [place]);

  const moveTo = (next: number | undefined) => setPlace(cells[markOf(next)]?.place ?? (active ? place : zoom));
  const keys = {
    ArrowUp: () => moveTo(scopes.parents[place]),
    ArrowDown: () => moveTo(active && cells.find((cell) => scopes.parents[cell.place] === place)?.place),
    Enter: () => active && onZoom(place),
    Backspace: () => zoom > 0 && onZoom(scopes.parents[zoom] ?? 0),
  };
  return (
    <Chart
      frame={frame}
      label="Flame graph"
      count={cells.length}
      active={markOf(place)}
      start={markOf(zoom)}
      onActive={(mark) => setPlace(cells[mark]?.place ?? -1)}
      keys={keys}
    >
      <div class="frames" tabIndex={-1}>
        {frames}
        {active && <div ref={ring} class="frame frame-ring" style={frameStyle(active)} />}
      </div>
      {active && (
        <Readout x={(active.left + active.width / 2) * width} width={width}>
          <h3>{cellOf(scopes, place, "path")}</h3>
          <Reading label={measure.title} value={show(scopes.sizes[place])} />
          <Reading label="Its own" value={show(cellOf(scopes, place, `self_${measure.suffix}`))} />
          <Reading label="Share of all" value={showPercent(numberOf(cellOf(scopes, place, "share_pct")))} />
        </Readout>
      )}
    </Chart>
  );
}
