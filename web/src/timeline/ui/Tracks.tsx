// The ruler, the track names and the canvas. The canvas is one screen tall and stays put, while an empty
// element of the full height gives the browser's scroll bar something to scroll.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { SliceDetails } from "../../api/selection";
import { formatDuration } from "../../format";
import { useLatest } from "../../shell/hooks";
import { IconButton } from "../../shell/Icon";
import { clamp } from "../../time";
import { tracksBetween } from "../lanes";
import { hitTest, layoutScene, type Data, type Point } from "../layout";
import { layoutArrows, sidesOf } from "../marks";
import { areaOf, type Area, type Slice } from "../model";
import { paint } from "../paint";
import type { Palette } from "../palette";
import { layoutRuler } from "../ruler";
import { between, frame, pan, timeAt, zoom } from "../viewport";
import { LaneLabel } from "./LaneLabel";
import { useGestures, type Drag } from "./pointer";
import type { Tool } from "./Toolbar";
import { Tooltip } from "./Tooltip";
import type { Lanes } from "./useLanes";
import type { Viewer } from "./useScreen";
import type { ViewControl } from "./useView";

const SLICE_MARGIN = 0.15;
const MERGED_MARGIN = 10;

interface Props {
  lanes: Lanes;
  viewer: Viewer;
  control: ViewControl;
  data: Data;
  palette: Palette;
  tool: Tool;
  slice: Slice | undefined;
  details: SliceDetails | undefined;
  area: Area | undefined;
  searchText: string;
  namesHosts: boolean;
  onSelect: (selection: Slice | Area | undefined) => void;
  onPointer: (x: number | undefined) => void;
  /** What goes between the ruler and the tracks. */
  children: ComponentChildren;
}

function linksOf(details: SliceDetails | undefined): [Slice, Slice][] {
  if (!details) return [];
  return [
    ...details.causes.slices.map((cause): [Slice, Slice] => [cause, details]),
    ...details.effects.slices.map((effect): [Slice, Slice] => [details, effect]),
  ];
}

export function Tracks(props: Props) {
  const { lanes, viewer, control, data, palette, tool, slice, details, searchText, namesHosts } = props;
  const { screen, width } = viewer;
  const { view, move, jump } = control;
  const latest = useLatest(props);
  const canvas = useRef<HTMLCanvasElement>(null);
  const rulerStrip = useRef<HTMLDivElement>(null);
  const [point, setPoint] = useState<Point>();
  const [dragging, setDragging] = useState<{ tool: Tool; area?: Area }>();

  const scene = useMemo(() => layoutScene(screen, data, view, width), [screen, data, view, width]);
  const ruler = useMemo(() => layoutRuler(view, width), [view, width]);
  const hit = point && hitTest(scene, point);
  const area = dragging?.tool === "select" ? dragging.area : props.area;

  const moves = {
    zoom: (factor: number, x: number) => move((now) => zoom(now, factor, x / width)),
    pan: (dx: number) => move((now) => pan(now, dx / width)),
    scroll: viewer.scrollBy,
  };
  const dragView = (): Drag => {
    setDragging({ tool: "pan" });
    return {
      move(point, last) {
        moves.pan(last.x - point.x);
        moves.scroll(last.y - point.y);
      },
      end: () => setDragging(undefined),
    };
  };
  /** The view may move meanwhile, so the first corner is kept as a time and a height in the stack. */
  const dragArea = (start: Point, allTracks: boolean): Drag => {
    const [startPs, startY] = [timeAt(view, start.x / width), screen.stackY(start.y)];
    let drawn: Area | undefined;
    return {
      move({ x, y }) {
        const { control, viewer } = latest.current;
        const { stack } = viewer.screen;
        const tracks = allTracks
          ? tracksBetween(stack, 0, Infinity)
          : tracksBetween(stack, startY, viewer.screen.stackY(clamp(y, 0, viewer.screen.height)));
        drawn = areaOf(between(startPs, timeAt(control.view, clamp(x / width, 0, 1))), tracks);
        setDragging({ tool: "select", area: drawn });
      },
      end(completed) {
        setDragging(undefined);
        if (completed) latest.current.onSelect(drawn);
      },
    };
  };

  useGestures(rulerStrip, { ...moves, drag: (start) => dragArea(start, true) });
  useGestures(viewer.surface, {
    ...moves,
    hover(point) {
      setPoint(point);
      props.onPointer(point?.x);
    },
    drag: (start, withShift) => ((tool === "select") !== withShift ? dragArea(start, false) : dragView()),
    click(point) {
      const target = hitTest(scene, point);
      if (target?.kind === "header") lanes.toggle(target.lane.key);
      else props.onSelect(target?.kind === "slice" ? target.slice : undefined);
    },
    doubleClick(point) {
      const target = hitTest(scene, point);
      if (target?.kind === "slice") jump(frame(target.span, target.count > 1 ? MERGED_MARGIN : SLICE_MARGIN));
    },
  });

  useLayoutEffect(() => {
    paint(canvas.current!, scene, {
      palette,
      ticks: ruler.ticks,
      hovered: hit?.kind === "slice" ? hit.slice : undefined,
      selected: slice,
      area,
      arrows: layoutArrows(linksOf(details), (key) => lanes.places.get(key)?.process, screen, view, width),
      search: searchText,
      fixedHeight: screen.fixedHeight,
    });
  });

  const labels = useMemo(
    () =>
      screen
        .inReadingOrder()
        .map((lane) => (
          <LaneLabel
            layer={screen.lanes.indexOf(lane)}
            key={lane.key}
            lane={lane}
            fixedHeight={screen.fixedHeight}
            namesHosts={namesHosts}
            onToggle={(key) => latest.current.lanes.toggle(key)}
            onPin={(key) => latest.current.lanes.togglePin(key)}
          />
        )),
    [screen, namesHosts, latest],
  );
  const sides = area && sidesOf(area, view, width);
  const [areaLeft, areaRight] = [clamp(sides?.left ?? 0, 0, width), clamp(sides?.right ?? 0, 0, width)];

  return (
    <div class="tracks">
      <div class="timeline-row ruler">
        <div class="corner">
          <IconButton
            icon={lanes.allFolded ? "expand" : "collapse"}
            label={lanes.allFolded ? "Expand all" : "Collapse all"}
            onClick={lanes.toggleAll}
          />
          <span class="ruler-base">{ruler.base}</span>
        </div>
        <div
          class="strip ruler-ticks"
          ref={rulerStrip}
          style={{ width: `${width}px` }}
          title="Drag to select a time on all tracks"
        >
          {ruler.ticks.map(({ x, label }, index) => (
            <span key={index} style={{ left: `${x}px` }}>
              {label}
            </span>
          ))}
          {area && areaLeft < areaRight && (
            <div class="ruler-area" style={{ left: `${areaLeft}px`, width: `${areaRight - areaLeft}px` }}>
              <strong>{formatDuration(area.endPs - area.startPs)}</strong>
            </div>
          )}
        </div>
      </div>
      {props.children}
      <div
        class="scroller"
        ref={viewer.scroller}
        onScroll={viewer.onScroll}
        tabIndex={0}
        role="group"
        aria-label="Tracks. Enter selects a slice, and the arrows move the selection."
      >
        <div class="screen" data-hosts={namesHosts}>
          <div class="labels">{labels}</div>
          <div
            class="surface"
            ref={viewer.surface}
            data-pointer={dragging?.tool ?? (tool === "select" ? tool : hit && hit.kind !== "sample" && "link")}
          >
            <canvas ref={canvas} role="img" aria-label="Timeline" />
            {lanes.filter && !screen.stack.lanes.some((lane) => lane.kind === "process") && (
              <p class="no-tracks muted">No track of the open hosts matches the filter.</p>
            )}
            {hit && point && <Tooltip hit={hit} point={point} size={scene} />}
          </div>
        </div>
        <div style={{ height: `calc(${screen.stack.height}px - 100%)` }} />
      </div>
    </div>
  );
}
