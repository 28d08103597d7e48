// The curve is uPlot's. Its peak and the mark under the pointer are elements over it.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import "uplot/dist/uPlot.min.css";
import type { Theme } from "../../shell/theme";
import { Chart, Reading, Readout } from "../charts/Chart";
import { linearTicks } from "../charts/scales";
import { useSize, type Size } from "../parts/useSize";
import { showBytes, showTime } from "../units";
import type { Curve } from "./curve";

function optionsFor(
  curve: Curve,
  size: Size,
  style: CSSStyleDeclaration,
  onPoint: (index: number) => void,
): uPlot.Options {
  const color = (name: string) => style.getPropertyValue(name).trim();
  const axis = {
    stroke: color("--muted"),
    font: `11px ${style.fontFamily}`,
    grid: { stroke: color("--border"), width: 1 },
    ticks: { show: false },
  };
  const ticks = linearTicks((curve.bytes[curve.peak] ?? 0) * 1.05, 5);
  const [firstPs = 0, lastPs = 0] = [curve.timesPs[0], curve.timesPs.at(-1)];
  const marginPs = (lastPs - firstPs) / 100 || Math.max(1000, Math.abs(lastPs) / 100);
  // The default steps end at 2^53, which is only two and a half hours.
  const timeSteps = Array.from({ length: 19 }, (_, power) => [1, 2, 5].map((factor) => factor * 10 ** power)).flat();
  return {
    ...size,
    padding: [18, 24, 0, 0],
    legend: { show: false },
    cursor: { x: false, y: false, points: { show: false }, drag: { x: false, y: false } },
    scales: {
      x: { time: false, range: [firstPs - marginPs, lastPs + marginPs] },
      y: { range: [0, ticks.at(-1) ?? 1] },
    },
    axes: [
      { ...axis, size: 24, space: 100, incrs: timeSteps, values: (_, splits) => splits.map((ps) => showTime(ps, 9)) },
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
    ],
    hooks: { setCursor: [(plot) => onPoint(plot.cursor.idx ?? -1)] },
  };
}

export function MemoryChart({ curve, theme }: { curve: Curve; theme: Theme }) {
  const frame = useRef<HTMLDivElement>(null);
  const holder = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const [active, setActive] = useState(-1);
  const [plot, setPlot] = useState<uPlot>();

  useLayoutEffect(() => {
    const element = holder.current;
    if (!element || width === 0) return undefined;
    let made: uPlot | undefined;
    // The shell applies a new theme after this effect, and the colours are read from it.
    const request = requestAnimationFrame(() => {
      const options = optionsFor(curve, { width, height }, getComputedStyle(element), setActive);
      made = new uPlot(
        { ...options, hooks: { ...options.hooks, ready: [setPlot] } },
        [curve.timesPs, curve.bytes],
        element,
      );
    });
    return () => {
      cancelAnimationFrame(request);
      made?.destroy();
    };
  }, [curve, width, height, theme]);

  const placeOf = (index: number) => {
    const [ps, bytes] = [curve.timesPs[index], curve.bytes[index]];
    if (!plot || ps === undefined || bytes === undefined) return undefined;
    const [x, y] = [plot.valToPos(ps, "x", true) / uPlot.pxRatio, plot.valToPos(bytes, "y", true) / uPlot.pxRatio];
    return { ps, bytes, x, style: { left: `${x}px`, top: `${y}px` } };
  };
  const [peak, point] = [placeOf(curve.peak), placeOf(active)];
  return (
    <Chart
      {...{ frame, active }}
      label="Memory in use"
      count={curve.bytes.length}
      start={curve.peak}
      onActive={setActive}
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
          <Reading label="At" value={showTime(point.ps, 7)} />
        </Readout>
      )}
    </Chart>
  );
}
