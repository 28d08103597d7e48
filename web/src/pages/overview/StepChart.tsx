// A stacked bar for each step, which links to it. Where steps outnumber the bars, a drag zooms in.
import { useMemo, useRef, useState } from "preact/hooks";
import type { PageProps } from "../../shell/page";
import { useSize } from "../../shell/useSize";
import { clamp } from "../../time";
import { Chart, GridLines, KEY_ZOOM, Reading, Readout } from "../charts/Chart";
import { linearTicks, roundUp } from "../charts/scales";
import { Card } from "../parts/cards";
import { showNumber, showTime } from "../units";
import { describePart, findStep, parseRange, PARTS, toBars, type Bar, type Step } from "./steps";

const [LEFT, RIGHT, TOP, BOTTOM] = [58, 8, 10, 22];
const LEAST_SLOT_PX = 4;
const MOST_BAR_PX = 56;
const DIGIT_PX = 7;
const DRAG_PX = 6;

interface StepChartProps {
  page: PageProps;
  steps: readonly Step[];
  isCut: boolean;
  device: string;
  meanPs: number;
}

function BarReadings({ bar, device, showsHost }: { bar: Bar; device: string; showsHost: boolean }) {
  const { step } = bar;
  const readings = PARTS.map((part, index) => ({ ...describePart(part, device), ps: step.partsPs[index] ?? 0 }));
  return (
    <>
      <h3>
        {step.isInferred ? "Inferred step" : "Step"} {step.number}: {showTime(step.durPs)}
      </h3>
      {bar.end - bar.first > 1 && <p class="muted">The slowest of {showNumber(bar.end - bar.first)} steps</p>}
      {showsHost && <Reading label="Host" value={step.host} />}
      {readings
        .filter(({ ps }) => ps > 0)
        .reverse()
        .map(({ label, series, ps }) => (
          <Reading key={label} label={label} series={series} value={showTime(ps)} />
        ))}
    </>
  );
}

export function StepChart({ page, steps, isCut, device, meanPs }: StepChartProps) {
  const { linkTo, setFields } = page;
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const [active, setActive] = useState(-1);
  const [drag, setDrag] = useState<{ from: number; to: number }>();
  const plotPx = Math.max(1, width - LEFT - RIGHT);
  const { first, end } = parseRange(page.fields.steps, steps.length);
  const bars = useMemo(
    () => toBars(steps, { first, end }, Math.floor(plotPx / LEAST_SLOT_PX)),
    [steps, first, end, plotPx],
  );
  const slotPx = plotPx / bars.length;
  const barAt = (x: number) => clamp(Math.floor((x - LEFT) / slotPx), 0, bars.length - 1);
  const xOf = (event: PointerEvent) => event.clientX - (frame.current?.getBoundingClientRect().left ?? 0);
  const isDragging = drag !== undefined && Math.abs(drag.to - drag.from) > DRAG_PX;

  const drawing = useMemo(() => {
    const ticks = linearTicks(Math.max(...bars.map(({ step }) => step.durPs)), 5);
    const topPs = ticks.at(-1) ?? 1;
    const yOf = (ps: number) => height - BOTTOM - ((height - BOTTOM - TOP) * ps) / topPs;
    const barPx = Math.min(slotPx - Math.max(1, slotPx / 5), MOST_BAR_PX);
    const labelPx = DIGIT_PX * Math.max(...bars.map(({ step }) => step.number.length)) + 24;
    const stride = roundUp(labelPx / slotPx);
    return (
      <>
        <GridLines ticks={ticks} left={LEFT} right={LEFT + plotPx} yOf={yOf} show={showTime} />
        {bars.map(({ step, first }, index) => {
          const middle = LEFT + (index + 0.5) * slotPx;
          let belowPs = 0;
          return (
            <g key={first}>
              <a href={linkTo("timeline", findStep(step))} tabindex={-1} aria-label={`Step ${step.number}`}>
                <rect x={middle - slotPx / 2} width={slotPx} y={TOP} height={yOf(0) - TOP} fill="transparent" />
                {PARTS.map((part, place) => {
                  const ps = step.partsPs[place] ?? 0;
                  const y = yOf((belowPs += ps));
                  const series = `mark ${describePart(part, device).series}`;
                  return (
                    ps > 0 && (
                      <rect class={series} x={middle - barPx / 2} width={barPx} y={y} height={yOf(0) - yOf(ps)} />
                    )
                  );
                })}
              </a>
              {index % stride === 0 && middle + labelPx / 2 - 12 < LEFT + plotPx + RIGHT && (
                <text x={middle} y={height - 6} text-anchor="middle">
                  {steps[first]?.number}
                </text>
              )}
            </g>
          );
        })}
        {steps.length > 1 && meanPs <= topPs && (
          <line class="chart-rule" x1={LEFT} x2={LEFT + plotPx} y1={yOf(meanPs)} y2={yOf(meanPs)} />
        )}
      </>
    );
  }, [steps, bars, height, plotPx, slotPx, device, meanPs, linkTo]);

  function zoom(from: number, to: number) {
    const [low, high] = [Math.max(0, Math.floor(from)), Math.min(steps.length, Math.ceil(to))];
    setActive(-1);
    setFields({ steps: high - low < steps.length ? `${low}-${high}` : undefined }, true);
  }
  const bar = bars[active];
  const zoomBy = (factor: number) => {
    const middle = bar ? (bar.first + bar.end) / 2 : (first + end) / 2;
    zoom(middle - (end - first) / factor / 2, middle + (end - first) / factor / 2);
  };
  const keys = {
    Enter: () => bar && location.assign(linkTo("timeline", findStep(bar.step))),
    "+": () => zoomBy(KEY_ZOOM),
    "-": () => zoomBy(1 / KEY_ZOOM),
  };

  function onPointerMove(event: PointerEvent) {
    setActive(barAt(xOf(event)));
    if (!drag) return;
    // Once captured, the release is no click on a bar.
    if (isDragging) (event.currentTarget as Element).setPointerCapture(event.pointerId);
    setDrag(event.buttons === 1 ? { ...drag, to: clamp(xOf(event), LEFT, LEFT + plotPx) } : undefined);
  }
  function onPointerUp() {
    setDrag(undefined);
    if (!isDragging) return;
    const [from, to] = [Math.min(drag.from, drag.to), Math.max(drag.from, drag.to)].map((x) => bars[barAt(x)]);
    if (from && to) zoom(from.first, to.end);
  }

  const size = (bars[0]?.end ?? 0) - first;
  const showsHost = page.hosts.length > 1;
  const notes = [
    isCut && `The first ${showNumber(steps.length)} steps.`,
    size > 1 && `A bar is the slowest of ${showNumber(size)} steps; drag to zoom.`,
    showsHost && "Each step on its slowest host.",
    size <= 1 && `${steps.length > 1 ? "The line is the mean. " : ""}A bar opens its step.`,
  ];
  const aside = (
    <p class="muted">
      {notes.filter(Boolean).join(" ")}{" "}
      {end - first < steps.length && (
        <button class="link" onClick={() => zoom(0, steps.length)}>
          Show all steps
        </button>
      )}
    </p>
  );
  return (
    <Card title={`Time of each ${steps[0]?.isInferred ? "inferred step" : "step"}`} aside={aside}>
      <Chart {...{ frame, active, keys }} label="Steps" count={bars.length} onActive={setActive}>
        {width > 0 && (
          <svg
            width={width}
            height={height}
            onPointerDown={(event) => setDrag({ from: xOf(event), to: xOf(event) })}
            onPointerMove={onPointerMove}
            onPointerUp={onPointerUp}
            onMouseDown={(event) => event.preventDefault()}
          >
            {bar && (
              <rect
                class="chart-active"
                x={LEFT + active * slotPx}
                width={slotPx}
                y={TOP}
                height={height - TOP - BOTTOM}
              />
            )}
            <g>{drawing}</g>
            {isDragging && (
              <rect
                class="chart-drag"
                x={Math.min(drag.from, drag.to)}
                width={Math.abs(drag.to - drag.from)}
                y={TOP}
                height={height - TOP - BOTTOM}
              />
            )}
          </svg>
        )}
        {bar && !isDragging && (
          <Readout x={LEFT + (active + 0.5) * slotPx} clearPx={Math.min(slotPx, MOST_BAR_PX) / 2} width={width}>
            <BarReadings bar={bar} device={device} showsHost={showsHost} />
          </Readout>
        )}
      </Chart>
    </Card>
  );
}
