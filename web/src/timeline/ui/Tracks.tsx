// The ruler, the track names and the canvas. The canvas is one screen tall and stays put, while an empty
// element of the full height gives the browser's scroll bar something to scroll.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useLatest } from "../../shell/hooks";
import { IconButton } from "../../shell/Icon";
import type { Theme } from "../../shell/theme";
import { clamp, lengthPs, type Span } from "../../time";
import { laneShift, ROW_HEIGHT, stackLanes, totalHeight, visibleLanes, type Lane } from "../lanes";
import { hitTest, layoutScene, locate, type Point, type Size } from "../layout";
import type { Loaded } from "../loader";
import type { Slice } from "../model";
import type { Outline } from "../outline";
import { paint } from "../paint";
import { PALETTES } from "../palette";
import { layoutRuler } from "../ruler";
import { pan, zoom } from "../viewport";
import { listenToKeys, listenToPointer, type Controls } from "./input";
import { LaneLabel } from "./LaneLabel";
import { Tooltip } from "./Tooltip";

interface Props {
  outline: Outline;
  shown: Loaded;
  view: Span;
  theme: Theme;
  selected: Slice | undefined;
  onShow: (view: Span, width: number) => void;
  onMove: (change: (view: Span) => Span) => void;
  onFit: () => void;
  onSelect: (slice: Slice | undefined) => void;
}

type ElementRef<T = HTMLElement> = { readonly current: T | null };

function useSize(element: ElementRef): Size {
  const [size, setSize] = useState({ width: 1, height: 0 });
  useLayoutEffect(() => {
    const target = element.current!;
    const measure = () => setSize({ width: Math.max(1, target.clientWidth), height: target.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(target);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return size;
}

/** The scroll position. When lanes change height, the one at `anchorY` on the screen stays there. */
function useScroll(scroller: ElementRef, lanes: readonly Lane[], anchorY: number) {
  const [scrollTop, setScrollTop] = useState(0);
  const before = useRef(lanes);
  const onScroll = () => setScrollTop(Math.round(scroller.current!.scrollTop));
  const scrollTo = (top: number) => {
    scroller.current!.scrollTop = top;
    onScroll();
  };
  useLayoutEffect(() => {
    if (before.current === lanes) return;
    scrollTo(scrollTop + laneShift(before.current, lanes, scrollTop + anchorY));
    before.current = lanes;
  });
  return { scrollTop, onScroll, scrollBy: (dy: number) => scrollTo(scroller.current!.scrollTop + dy) };
}

/** Hatches the parts of the view that the data on show does not reach. */
function Unloaded({ view, loaded, extent }: { view: Span; loaded: Span; extent: Span }) {
  const share = (ps: bigint) => `${clamp(Number(ps) / lengthPs(view), 0, 1) * 100}%`;
  return (
    <>
      {loaded.startPs > extent.startPs && (
        <div class="unloaded" style={{ left: 0, width: share(loaded.startPs - view.startPs) }} />
      )}
      {loaded.endPs < extent.endPs && (
        <div class="unloaded" style={{ right: 0, width: share(view.endPs - loaded.endPs) }} />
      )}
    </>
  );
}

export function Tracks({ outline, shown, view, theme, selected, onShow, onMove, onFit, onSelect }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const surface = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const size = useSize(surface);
  const [collapsed, setCollapsed] = useState<ReadonlySet<string>>(new Set());
  const [hover, setHover] = useState<{ point?: Point; dragging: boolean }>({ dragging: false });
  const pointer = useRef<Point>();

  const lanes = useMemo(() => stackLanes(outline, collapsed), [outline, collapsed]);
  const { scrollTop, onScroll, scrollBy } = useScroll(scroller, lanes, hover.point?.y ?? 0);
  const visible = useMemo(() => visibleLanes(lanes, scrollTop, size.height), [lanes, scrollTop, size]);
  const scene = useMemo(() => layoutScene(visible, shown.data, view, size), [visible, shown, view, size]);
  const ruler = useMemo(() => layoutRuler(view, size.width), [view, size]);
  const hit = hover.point && !hover.dragging ? hitTest(scene, hover.point) : undefined;
  const selectedMark = selected && locate(scene, selected);

  const toggle = (key: string) =>
    setCollapsed(new Set(collapsed.has(key) ? [...collapsed].filter((other) => other !== key) : [...collapsed, key]));
  const allCollapsed = collapsed.size === outline.groups.length;
  const toggleAll = () => setCollapsed(new Set(allCollapsed ? [] : outline.groups.map(({ key }) => key)));

  const controls = useLatest<Controls>({
    zoom: (factor) => onMove((now) => zoom(now, factor, pointer.current ? pointer.current.x / size.width : 0.5)),
    pan: (dx) => onMove((now) => pan(now, dx / size.width)),
    scroll: scrollBy,
    hover(point, dragging) {
      pointer.current = point;
      setHover({ point, dragging });
    },
    click(point) {
      const target = hitTest(scene, point);
      if (target?.kind === "header") toggle(target.groupKey);
      else onSelect(target?.kind === "slice" ? target.slice : undefined);
    },
    fit: onFit,
    deselect: () => onSelect(undefined),
  });

  useLayoutEffect(() => {
    const listeners = new AbortController();
    listenToKeys(controls, listeners.signal);
    listenToPointer(surface.current!, controls, listeners.signal);
    return () => listeners.abort();
  }, [controls]);

  useLayoutEffect(() => {
    if (size.height > 0) onShow(view, size.width);
  }, [onShow, view, size]);

  // The details panel takes the bottom of the screen: keep the slice that was clicked in sight.
  const selectedTop = useLatest(selectedMark?.top);
  useLayoutEffect(() => {
    const hidden = (selectedTop.current ?? -Infinity) + 2 * ROW_HEIGHT - scroller.current!.clientHeight;
    if (hidden > 0) controls.current.scroll(hidden);
  }, [selected, selectedTop, controls]);

  useLayoutEffect(() => {
    const hovered = hit?.kind === "slice" ? locate(scene, hit.slice) : undefined;
    paint(canvas.current!, scene, { palette: PALETTES[theme], ticks: ruler.ticks, hovered, selected: selectedMark });
  });

  return (
    <div class="tracks">
      <div class="ruler">
        <div class="ruler-corner">
          <IconButton
            icon={allCollapsed ? "expand" : "collapse"}
            label={allCollapsed ? "Expand all" : "Collapse all"}
            onClick={toggleAll}
          />
          <span class="ruler-base">{ruler.base}</span>
        </div>
        <div class="ruler-ticks">
          {ruler.ticks.map(({ x, label }, index) => (
            <span key={index} style={{ left: `${x}px` }}>
              {label}
            </span>
          ))}
        </div>
      </div>
      <div class="scroller" ref={scroller} onScroll={onScroll}>
        <div class="screen">
          <div class="labels">
            {visible.map((lane) => (
              <LaneLabel key={lane.key} lane={lane} collapsed={collapsed.has(lane.key)} onToggle={toggle} />
            ))}
          </div>
          <div class="surface" ref={surface} data-pointer={hover.dragging ? "drag" : hit?.kind}>
            <canvas ref={canvas} role="img" aria-label="Timeline" />
            <Unloaded view={view} loaded={shown.span} extent={outline.extent} />
            {hit && hover.point && <Tooltip hit={hit} point={hover.point} size={size} />}
          </div>
        </div>
        <div style={{ height: `calc(${totalHeight(lanes)}px - 100%)` }} />
      </div>
    </div>
  );
}
