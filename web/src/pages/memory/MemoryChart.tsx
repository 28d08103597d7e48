// The curve is uPlot's. Its peak and the mark under the pointer are elements over it.
import { useEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import { useLatest } from "../../shell/hooks";
import type { Theme } from "../../shell/theme";
import { useSize, type Size } from "../../shell/useSize";
import { Chart, KEY_ZOOM, Reading, Readout } from "../charts/Chart";
import { linearTicks } from "../charts/scales";
import { showBytes, showTime } from "../units";
import type { Curve, Zoom } from "./curve";

const LEAST_ZOOM_PS = 1000;

/** With a margin, so that the first and the last event are clear of the edges. */
function wholeOf({ timesPs }: Curve): Zoom {
  const [firstPs = 0, lastPs = 0] = [timesPs[0], timesPs.at(-1)];
  const marginPs = (lastPs - firstPs) / 100 || Math.max(LEAST_ZOOM_PS, Math.abs(lastPs) / 100);
  return { fromPs: firstPs - marginPs, toPs: lastPs + marginPs };
}

function optionsFor(curve: Curve, { fromPs, toPs }: Zoom, size: Size, style: CSSStyleDeclaration): uPlot.Options {
  const color = (name: string) => style.getPropertyValue(name).trim();
  const axis = {
    stroke: color("--muted"),
    font: `11px ${style.fontFamily}`,
    grid: { stroke: color("--border"), width: 1 },
    ticks: { show: false },
  };
  const mostBytes = Math.max(curve.bytes[curve.peak] ?? 0, ...curve.poolBytes.map((bytes) => bytes ?? 0));
  const ticks = linearTicks(mostBytes * 1.05, 5);
  // The default steps end at 2^53, which is only two and a half hours.
  const timeSteps = Array.from({ length: 19 }, (_, power) => [1, 2, 5].map((factor) => factor * 10 ** power)).flat();
  return {
    ...size,
    padding: [18, 24, 0, 0],
    legend: { show: false },
    cursor: { x: false, y: false, points: { show: false }, drag: { x: true, y: false, setScale: false, dist: 6 } },
    scales: {
      x: { time: false, range: [fromPs, toPs] },
      y: { range: [0, ticks.at(-1) ?? 1] },
    },
    axes: [
      { ...axis, size: 24, space: 100, incrs: timeSteps, values: (_, splits) => splits.map((ps) => showTime(ps, 12)) },
      { ...axis, size: 62, splits: ticks, values: (_, splits) => splits.map(showBytes) },
    ],
    series: [
      {},
      {
        stroke: color("--series-compute"),
        fill: color("--series-fill"),
        width: 1.5,
        paths: uPlot.paths.stepped?.({ align: 1 }),
        points: { show: false },
      },
      {
        stroke: color("--muted"),
        dash: [5, 4],
        width: 1.5,
        paths: uPlot.paths.stepped?.({ align: 1 }),
        points: { show: false },
      },
    ],
  };
}

interface MemoryChartProps {
  curve: Curve;
  zoom: Zoom | undefined;
  theme: Theme;
  onZoom: (zoom?: Zoom) => void;
}

export function MemoryChart({ curve, zoom, theme, onZoom }: MemoryChartProps) {
  const frame = useRef<HTMLDivElement>(null);
  const holder = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const [active, setActive] = useState(-1);
  const [plot, setPlot] = useState<uPlot>();
  const whole = wholeOf(curve);
  const { fromPs, toPs } = zoom ?? whole;
  function zoomTo(from: number, to: number) {
    const next = { fromPs: Math.max(whole.fromPs, from), toPs: Math.min(whole.toPs, to) };
    if (next.toPs - next.fromPs >= LEAST_ZOOM_PS) onZoom(from <= whole.fromPs && to >= whole.toPs ? undefined : next);
  }
  const latestZoomTo = useLatest(zoomTo);

  useEffect(() => {
    const element = holder.current;
    if (!element || width === 0) return undefined;
    const hooks: uPlot.Hooks.Arrays = {
      ready: [setPlot],
      setCursor: [(plot) => setActive(plot.cursor.idx ?? -1)],
      setSelect: [
        (plot) => {
          const { left, width } = plot.select;
          if (width > 0) latestZoomTo.current(plot.posToVal(left, "x"), plot.posToVal(left + width, "x"));
        },
      ],
    };
    // The theme is in the styles, which the shell has changed by now.
    const options = optionsFor(curve, { fromPs, toPs }, { width, height }, getComputedStyle(element));
    const made = new uPlot({ ...options, hooks }, [curve.timesPs, curve.bytes, curve.poolBytes], element);
    return () => made.destroy();
  }, [curve, fromPs, toPs, width, height, theme, latestZoomTo]);

  const first = curve.timesPs.filter((ps) => ps < fromPs).length;
  const count = curve.timesPs.filter((ps) => ps <= toPs).length - first;
  const placeOf = (index: number) => {
    const [ps, bytes] = [curve.timesPs[index], curve.bytes[index]];
    if (!plot || ps === undefined || bytes === undefined || ps < fromPs || ps > toPs) return undefined;
    const [x, y] = [plot.valToPos(ps, "x", true) / uPlot.pxRatio, plot.valToPos(bytes, "y", true) / uPlot.pxRatio];
    return { ps, bytes, x, style: { left: `${x}px`, top: `${y}px` } };
  };
  const [peak, point] = [placeOf(curve.peak), placeOf(active)];
  const poolBytes = curve.poolBytes[active] ?? null;
  const zoomBy = (factor: number) => {
    const [middle, half] = [point?.ps ?? (fromPs + toPs) / 2, (toPs - fromPs) / factor / 2];
    zoomTo(middle - half, middle + half);
  };
  return (
    <Chart
      frame={frame}
      label="Memory in use"
      count={count}
      active={point ? active - first : -1}
      start={peak ? curve.peak - first : 0}
      onActive={(mark) => setActive(mark < 0 ? -1 : first + mark)}
      keys={{ "+": () => zoomBy(KEY_ZOOM), "-": () => zoomBy(1 / KEY_ZOOM) }}
    >
      <div class="chart-canvas" ref={holder} />
      {peak && (
        <div class="chart-dot chart-peak" style={peak.style}>
          <span class={peak.x > width - 120 ? "leftward" : undefined}>Peak {showBytes(peak.bytes)}</span>
        </div>
      )}
      {point && <div class="chart-dot" style={point.style} />}
      {point && (
        <Readout x={point.x} width={width}>
          <h3>{showBytes(point.bytes)} in use</h3>
          {poolBytes !== null && <Reading label="Reserved" value={showBytes(poolBytes)} />}
          <Reading label="At" value={showTime(point.ps, 7)} />
        </Readout>
      )}
    </Chart>
  );
}
