// The memory in use at each position of the program, over a band for each kind that is held throughout.
import { useMemo, useRef, useState } from "preact/hooks";
import { allValues, numberOf, textOf, type Answer, type Values } from "../../api/tables";
import { useSize } from "../../shell/useSize";
import { Chart, GridLines, Reading, Readout } from "../charts/Chart";
import { linearTicks, roundUp } from "../charts/scales";
import { showBytes, showNumber } from "../units";

const [LEFT, RIGHT, TOP, BOTTOM] = [62, 12, 20, 22];
const LABEL_PX = 80;
const ACTIONS: Readonly<Record<string, string>> = { allocate: "Allocates", free: "Frees", share: "Reuses for" };
const BANDS = { parameter_bytes: "series-collective", output_bytes: "series-input", constant_bytes: "series-host" };

interface Point {
  readonly position: number;
  readonly bytes: number;
  readonly action: string;
  readonly name: string;
}

/** A program without positions has one point, which spans it. */
function pointsOf({ sections, facts }: Answer): Point[] {
  const rows = sections.curve?.rows.length ? allValues(sections.curve) : [{ used_bytes: facts.peak_bytes } as Values];
  return rows.map((row) => ({
    position: numberOf(row.position),
    bytes: numberOf(row.used_bytes),
    action: textOf(row.action),
    name: textOf(row.name),
  }));
}

export function UsageChart({ report, selected }: { report: Answer; selected: Values | undefined }) {
  const { facts } = report;
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const [active, setActive] = useState(-1);
  const points = useMemo(() => pointsOf(report), [report]);
  const count = Math.max(1, numberOf(facts.position_count));
  const peakBytes = numberOf(facts.peak_bytes);
  const plotPx = Math.max(1, width - LEFT - RIGHT);

  const { xOf, yOf, drawing } = useMemo(() => {
    const ticks = linearTicks(peakBytes, 5);
    const xOf = (position: number) => LEFT + (plotPx * position) / count;
    const yOf = (bytes: number) => height - BOTTOM - (Math.max(0, height - BOTTOM - TOP) * bytes) / (ticks.at(-1) ?? 1);
    const stride = roundUp((count * LABEL_PX) / plotPx);
    const labels = count > 1 ? Array.from({ length: Math.ceil(count / stride) }, (_, index) => index * stride) : [];
    let heldBytes = 0;
    const bands = Object.entries(BANDS).map(([fact, series]) => {
      const [bottom, top] = [yOf(heldBytes), yOf((heldBytes += numberOf(facts[fact])))];
      return <rect key={fact} class={`buffers-area ${series}`} x={LEFT} width={plotPx} y={top} height={bottom - top} />;
    });
    const steps = points.map(({ bytes }, index) => `V${yOf(bytes)}H${xOf(points[index + 1]?.position ?? count)}`);
    const curve = `M${LEFT},${yOf(points[0]?.bytes ?? 0)}${steps.join("")}`;
    const drawing = (
      <>
        <GridLines ticks={ticks} left={LEFT} right={LEFT + plotPx} yOf={yOf} show={showBytes} />
        {labels.map((position) => (
          <text key={position} x={xOf(position + 0.5)} y={height - 6} text-anchor="middle">
            {showNumber(position)}
          </text>
        ))}
        {bands}
        <path class="buffers-area series-compute" d={`${curve}V${yOf(heldBytes)}H${LEFT}Z`} />
        <path class="buffers-curve" d={curve} />
      </>
    );
    return { xOf, yOf, drawing };
  }, [facts, points, count, peakBytes, plotPx, height]);

  function onPointerMove(event: PointerEvent) {
    const position = ((event.clientX - (frame.current?.getBoundingClientRect().left ?? 0) - LEFT) * count) / plotPx;
    setActive(Math.max(0, points.filter((point) => point.position <= position).length - 1));
  }
  const placeOf = ({ position, bytes }: Point) => ({ left: `${xOf(position + 0.5)}px`, top: `${yOf(bytes)}px` });
  const peakIndex = points.findIndex(({ bytes }) => bytes === peakBytes);
  const [peak, point] = [points[peakIndex], points[active]];
  const [start, end] = [numberOf(selected?.start_position), numberOf(selected?.end_position ?? count)];
  const lifetime = { x: xOf(start), width: Math.max(2, xOf(end) - xOf(start)) };
  return (
    <Chart
      frame={frame}
      label="Memory in use"
      count={points.length}
      {...{ active }}
      start={peakIndex}
      onActive={setActive}
    >
      {width > 0 && (
        <svg width={width} height={height} onPointerMove={onPointerMove}>
          {drawing}
          {selected && (
            <g role="img" aria-label={`${textOf(selected.name)} is alive from position ${start} to ${end}`}>
              <rect class="chart-active" {...lifetime} y={TOP} height={yOf(0) - TOP} />
              <rect
                class="buffers-selected"
                {...lifetime}
                y={Math.min(yOf(numberOf(selected.size_bytes)), yOf(0) - 3)}
                height={Math.max(3, yOf(0) - yOf(numberOf(selected.size_bytes)))}
              />
            </g>
          )}
        </svg>
      )}
      {peak && width > 0 && peakBytes > 0 && (
        <div class="chart-dot chart-peak" style={placeOf(peak)}>
          <span class={xOf(peak.position) > width - 120 ? "leftward" : undefined}>Peak {showBytes(peak.bytes)}</span>
        </div>
      )}
      {point && <div class="chart-dot" style={placeOf(point)} />}
      {point && (
        <Readout x={xOf(point.position + 0.5)} width={width}>
          <h3>{showBytes(point.bytes)} in use</h3>
          {point.action && <Reading label="Position" value={showNumber(point.position)} />}
          {point.action && <Reading label={ACTIONS[point.action] ?? point.action} value={point.name} />}
        </Readout>
      )}
    </Chart>
  );
}
