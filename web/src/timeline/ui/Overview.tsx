// The whole trace in a strip: how busy the devices and the hosts are, and where the view is.
import { useCallback, useLayoutEffect, useRef, useState } from "preact/hooks";
import { fetchActivity } from "../../api/timeline";
import { formatDuration } from "../../format";
import { useRequest } from "../../shell/hooks";
import { contains, type Span } from "../../time";
import { Brush } from "../brush";
import { layoutBars } from "../layout";
import { sidesOf } from "../marks";
import type { Host, Step } from "../model";
import { paintBars } from "../paint";
import type { Palette } from "../palette";
import type { StepRow } from "../steps";
import { between, pan, timeAt, zoom } from "../viewport";
import { useGestures } from "./pointer";
import { describeStep } from "./StepRuler";
import type { ViewControl } from "./useView";

const HEIGHT = 30;
const BUCKETS = 400;
const GRIP_SLACK_PX = 4;
const MIN_STEP_PX = 8;

interface Props {
  run: string;
  loaded: readonly Host[];
  extent: Span;
  control: ViewControl;
  steps: StepRow | undefined;
  width: number;
  palette: Palette;
  onStep: (step: Step) => void;
}

/** The mean busy share of the devices, and of the other processes, where there are any. */
async function fetchBands(run: string, hosts: readonly Host[], extent: Span, signal: AbortSignal) {
  const answers = await Promise.all(hosts.map((host) => fetchActivity(run, host, extent, BUCKETS, signal)));
  return [true, false].flatMap((isDevice) => {
    const rows = hosts
      .flatMap((host, index) =>
        host.processes
          .filter((process) => process.isDevice === isDevice)
          .map(({ id }) => answers[index]!.get(id) ?? []),
      )
      .filter((row) => row.some((share) => share > 0));
    const shares = rows[0]?.map((_, bucket) => rows.reduce((sum, row) => sum + row[bucket]!, 0) / rows.length);
    return shares ? [{ isDevice, shares }] : [];
  });
}

export function Overview({ run, loaded, extent, control, steps, width, palette, onStep }: Props) {
  const { view, bounds, move, jump } = control;
  const strip = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const {
    value: bands,
    error,
    reload,
  } = useRequest(useCallback((signal: AbortSignal) => fetchBands(run, loaded, extent, signal), [run, loaded, extent]));
  const [hoverX, setHoverX] = useState<number>();
  const [draft, setDraft] = useState<Span>();
  const timeOf = (x: number) => timeAt(bounds, x / width);
  const isWhole = contains(view, extent);
  const { left, right } = sidesOf(draft ?? view, bounds, width);
  const isOnView = (x: number) => !isWhole && left - GRIP_SLACK_PX <= x && x <= right + GRIP_SLACK_PX;

  useGestures(strip, {
    hover: (point) => setHoverX(point?.x),
    zoom: (factor) => move((now) => zoom(now, factor, 0.5)),
    click({ x }) {
      const step = steps?.at(timeOf(x));
      if (step) return onStep(step);
      const shiftPs = timeOf(x) - timeAt(view, 0.5);
      jump({ startPs: view.startPs + shiftPs, endPs: view.endPs + shiftPs });
    },
    drag(start) {
      if (isOnView(start.x)) {
        const share = (x: number) => Number(timeOf(x) - timeOf(start.x)) / Number(view.endPs - view.startPs);
        return { move: ({ x }) => move(() => pan(view, share(x))) };
      }
      let span = view;
      return {
        move: ({ x }) => setDraft((span = between(timeOf(start.x), timeOf(x)))),
        end(completed) {
          setDraft(undefined);
          if (completed) jump(span);
        },
      };
    },
  });

  useLayoutEffect(() => {
    const brush = new Brush(canvas.current!, { width, height: HEIGHT });
    brush.use(palette.background).rect(0, 0, width, HEIGHT);
    bands?.forEach(({ isDevice, shares }, index) => {
      const [top, bottom] = [(index * HEIGHT) / bands.length + 3, ((index + 1) * HEIGHT) / bands.length];
      paintBars(
        brush.use(isDevice ? palette.accent : palette.busy),
        layoutBars(shares, extent, bounds, width),
        top,
        bottom,
      );
    });
    brush.use(palette.text);
    for (const box of steps?.layout(bounds, width) ?? [])
      if (box.right - box.left >= MIN_STEP_PX) brush.rect(box.left, 0, box.left + 1, 5);
  }, [bands, steps, extent, bounds, width, palette]);

  const length = (span: Span) => formatDuration(span.endPs - span.startPs);
  const hovered = hoverX === undefined ? undefined : steps?.at(timeOf(hoverX));
  return (
    <div class="timeline-row overview-strip">
      <div class="corner">
        <span class="view-length">{isWhole ? `All ${length(extent)}` : `${length(view)} of ${length(extent)}`}</span>
        <span class="overview-legend">
          {bands?.map(({ isDevice }) => (
            <span key={isDevice}>{isDevice ? "Devices busy" : "Host busy"}</span>
          ))}
          {error !== undefined && (
            <button class="link" title={error} onClick={reload}>
              No overview. Try again
            </button>
          )}
        </span>
      </div>
      <div
        class="strip"
        ref={strip}
        style={{ width: `${width}px` }}
        title={hovered && describeStep(hovered)}
        data-pointer={hoverX !== undefined && isOnView(hoverX) ? "grab" : "link"}
      >
        <canvas ref={canvas} role="img" aria-label="Overview" />
        {(draft ?? !isWhole) && <div class="overview-view" style={{ left: `${left}px`, width: `${right - left}px` }} />}
      </div>
    </div>
  );
}
