// Turns the wheel, the mouse and fingers into gestures. Distances are in CSS pixels.
import { useLayoutEffect } from "preact/hooks";
import { useLatest } from "../../shell/hooks";
import type { Point } from "../layout";
import type { ElementRef } from "./useScreen";

const DRAG_THRESHOLD_PX = 4;
const WHEEL_LINE_PX = 32;
const WHEEL_ZOOM_PER_PX = 0.003;
/** A touchpad's pinch arrives as a wheel with Ctrl held, in much smaller steps. */
const PINCH_ZOOM_PER_PX = 0.01;
const MAX_WHEEL_ZOOM = 0.7;

export interface Drag {
  move(point: Point, last: Point): void;
  end?(completed: boolean): void;
}

export interface Gestures {
  readonly hover?: (point: Point | undefined) => void;
  readonly click?: (point: Point) => void;
  readonly doubleClick?: (point: Point) => void;
  readonly drag?: (start: Point, withShift: boolean) => Drag;
  readonly zoom?: (factor: number, x: number) => void;
  readonly pan?: (dx: number) => void;
  readonly scroll?: (dy: number) => void;
}

function listen(element: HTMLElement, gestures: { readonly current: Gestures }, signal: AbortSignal): void {
  const pressed = new Map<number, Point>();
  /** Of a single pointer. A second one ends it, and begins a pinch. */
  let press: { withShift: boolean; drag?: Drag } | undefined;

  function pointOf(event: MouseEvent): Point {
    const { left, top } = element.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  function wheel(event: WheelEvent) {
    event.preventDefault();
    const { zoom, pan, scroll } = gestures.current;
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PX;
    const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
    if (event.shiftKey) return scroll?.(dx + dy);
    if (Math.abs(dx) > Math.abs(dy)) return pan?.(dx);
    const amount = Math.min(Math.abs(dy) * (event.ctrlKey ? PINCH_ZOOM_PER_PX : WHEEL_ZOOM_PER_PX), MAX_WHEEL_ZOOM);
    zoom?.(Math.exp(Math.sign(dy) * amount), pointOf(event).x);
  }

  function down(event: PointerEvent) {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, pointOf(event));
    press?.drag?.end?.(false);
    press = pressed.size === 1 ? { withShift: event.shiftKey } : undefined;
  }

  function pinch(point: Point, last: Point, other: Point) {
    const spread = ({ x, y }: Point) => Math.max(1, Math.hypot(x - other.x, y - other.y));
    gestures.current.zoom?.(spread(last) / spread(point), (last.x + other.x) / 2);
    gestures.current.pan?.((last.x - point.x) / 2);
  }

  function move(event: PointerEvent) {
    const [point, last] = [pointOf(event), pressed.get(event.pointerId)];
    if (!last) return gestures.current.hover?.(point);
    if (press && !press.drag) {
      if (Math.hypot(point.x - last.x, point.y - last.y) < DRAG_THRESHOLD_PX) return;
      gestures.current.hover?.(undefined);
      press.drag = gestures.current.drag?.(last, press.withShift);
    }
    pressed.set(event.pointerId, point);
    const other = [...pressed].find(([id]) => id !== event.pointerId);
    if (other) pinch(point, last, other[1]);
    else press?.drag?.move(point, last);
  }

  function release(event: PointerEvent) {
    if (!pressed.delete(event.pointerId)) return;
    const completed = event.type === "pointerup";
    if (press?.drag) press.drag.end?.(completed);
    else if (press && completed) gestures.current.click?.(pointOf(event));
    press = undefined;
  }

  element.addEventListener("wheel", wheel, { signal, passive: false });
  element.addEventListener("pointerdown", down, { signal });
  element.addEventListener("pointermove", move, { signal });
  element.addEventListener("pointerup", release, { signal });
  element.addEventListener("pointercancel", release, { signal });
  element.addEventListener("pointerleave", () => gestures.current.hover?.(undefined), { signal });
  element.addEventListener("dblclick", (event) => gestures.current.doubleClick?.(pointOf(event)), { signal });
}

export function useGestures(element: ElementRef, gestures: Gestures): void {
  const latest = useLatest(gestures);
  useLayoutEffect(() => {
    const listeners = new AbortController();
    listen(element.current!, latest, listeners.signal);
    return () => listeners.abort();
  }, [element, latest]);
}
