// The step times of both runs, from the first step of each. A point opens its step.
import { useMemo, useRef, useState } from "preact/hooks";
import { numberOf, type Table, type Values } from "../../api/tables";
import { useSize } from "../../shell/useSize";
import { Chart, GridLines, Reading, Readout } from "../charts/Chart";
import { linearTicks, roundUp } from "../charts/scales";
import { Card } from "../parts/cards";
import { showNumber, showTime } from "../units";
import { heightOf, readSteps, SIDES, thin, type Side, type TimedStep } from "./series";

const [LEFT, RIGHT, TOP, BOTTOM] = [58, 8, 10, 22];
const LEAST_SLOT_PX = 5;
const LABEL_PX = 60;

export const LOOKS = {
  base: { title: "Base", series: "series-input" },
  new: { title: "New", series: "series-compute" },
} as const;

const REASONS: Readonly<Record<string, string>> = {
  untimed: "no step before it",
  warm_up: "warm-up",
  cut_off: "cut off",
  partial_cycle: "partial cycle",
  outlier: "outlier",
};

interface StepsChartProps {
  table: Table;
  facts: Values;
  linkOf: (side: Side, host: string, startPs: number, durPs: number) => string;
}

export function StepsChart({ table, facts, linkOf }: StepsChartProps) {
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const [active, setActive] = useState(-1);
  const runs = useMemo(() => SIDES.map((side) => readSteps(table, side)), [table]);
  const count = Math.max(...runs.map((steps) => steps.length));
  const plotPx = Math.max(LEAST_SLOT_PX, width - LEFT - RIGHT);
  const size = Math.ceil((count * LEAST_SLOT_PX) / plotPx);
  const lines = useMemo(() => runs.map((steps) => thin(steps, size)), [runs, size]);
  const points = useMemo(() => lines.flat().sort((a, b) => a.place - b.place), [lines]);
  const ticks = linearTicks(heightOf(points), 5);
  const topPs = ticks.at(-1) ?? 1;
  const xOf = (place: number) => LEFT + (plotPx * (place + 0.5)) / count;
  const yOf = (ps: number) => height - BOTTOM - (height - BOTTOM - TOP) * Math.min(ps / topPs, 1);
  const stride = roundUp((count * LABEL_PX) / plotPx);
  const labels = Array.from({ length: Math.floor(count / stride) }, (_, index) => (index + 1) * stride);
  const point = points[active];

  function open(step: TimedStep | undefined) {
    if (step) location.assign(linkOf(step.side, step.host, step.startPs, step.timePs));
  }
  function nearest(event: MouseEvent) {
    const { left, top } = (event.currentTarget as Element).getBoundingClientRect();
    const distances = points.map(({ place, timePs }) =>
      Math.hypot(xOf(place) - (event.clientX - left), yOf(timePs) - (event.clientY - top)),
    );
    return distances.indexOf(Math.min(...distances));
  }

  const notes = [
    size > 1 && `A point is the slowest of ${showNumber(size)} steps.`,
    "Dashes are means.",
    points.some((step) => step.droppedAs) && "Hollow steps are dropped.",
  ];
  const aside = (
    <ul class="legend muted">
      {SIDES.map((side) => (
        <li key={side} class={LOOKS[side].series}>
          <span class="swatch" />
          {LOOKS[side].title}
        </li>
      ))}
      <li>{notes.filter(Boolean).join(" ")}</li>
    </ul>
  );
  return (
    <Card title="Time of each step, in order" aside={aside}>
      <Chart
        {...{ frame, active }}
        label="Steps"
        count={points.length}
        onActive={setActive}
        keys={{ Enter: () => open(point) }}
      >
        {width > 0 && (
          <svg
            class="pointing"
            width={width}
            height={height}
            onPointerMove={(event) => setActive(nearest(event))}
            onClick={(event) => open(points[nearest(event)])}
          >
            <GridLines ticks={ticks} left={LEFT} right={LEFT + plotPx} yOf={yOf} show={showTime} />
            {labels.map((ordinal) => (
              <text key={ordinal} x={Math.min(xOf(ordinal - 1), width - 16)} y={height - 6} text-anchor="middle">
                {showNumber(ordinal)}
              </text>
            ))}
            {SIDES.map((side, index) => {
              const steps = lines[index] ?? [];
              const used = steps.filter((step) => !step.droppedAs);
              const meanY = yOf(numberOf(facts[`${side}_step_ps`]));
              return (
                <g key={side} class={`diff-line ${LOOKS[side].series}`}>
                  {used.length > 0 && <line x1={LEFT} x2={LEFT + plotPx} y1={meanY} y2={meanY} />}
                  <polyline points={used.map((step) => `${xOf(step.place)},${yOf(step.timePs)}`).join(" ")} />
                  {steps.map(({ place, timePs, droppedAs }) => (
                    <circle
                      key={place}
                      class={droppedAs ? "dropped" : undefined}
                      cx={xOf(place)}
                      cy={yOf(timePs)}
                      r={count > 100 ? 1.5 : 3}
                    />
                  ))}
                </g>
              );
            })}
            {point && <circle class="chart-ring" cx={xOf(point.place)} cy={yOf(point.timePs)} r={6} />}
          </svg>
        )}
        {point && (
          <Readout x={xOf(point.place)} width={width}>
            <h3>
              {facts[`${point.side}_steps_inferred`] === 1 ? "Inferred step" : "Step"} {point.number}
            </h3>
            <Reading label={LOOKS[point.side].title} series={LOOKS[point.side].series} value={showTime(point.timePs)} />
            {point.droppedAs && <Reading label="Dropped" value={REASONS[point.droppedAs] ?? point.droppedAs} />}
          </Readout>
        )}
      </Chart>
    </Card>
  );
}
