// Turns keys, the wheel and the pointer into moves. Distances are in CSS pixels.
import type { Point } from "../layout";

const DRAG_THRESHOLD_PX = 4;
const WHEEL_LINE_PX = 32;
const WHEEL_ZOOM_PER_PX = 0.003;
/** A touchpad's pinch arrives as a wheel with Ctrl held, in much smaller steps. */
const PINCH_ZOOM_PER_PX = 0.01;
const MAX_WHEEL_ZOOM = 0.7;
const KEY_ZOOM_PER_MS = 0.003;
const KEY_PAN_PX_PER_MS = 1.1;
const KEY_SCROLL_PX_PER_MS = 0.8;
/** A tap moves as far as a key held this long. */
const KEY_TAP_MS = 50;

export interface Controls {
  /** About the pointer, if it is over the tracks. */
  zoom(factor: number): void;
  pan(dx: number): void;
  scroll(dy: number): void;
  hover(point: Point | undefined, dragging: boolean): void;
  click(point: Point): void;
  fit(): void;
  deselect(): void;
}

type LiveControls = { readonly current: Controls };
type Move = (controls: Controls, ms: number) => void;

const panLeft: Move = (controls, ms) => controls.pan(-ms * KEY_PAN_PX_PER_MS);
const panRight: Move = (controls, ms) => controls.pan(ms * KEY_PAN_PX_PER_MS);

/** By position, so that the four letters stay together on any keyboard layout. */
const HELD_KEYS: Readonly<Record<string, Move>> = {
  KeyW: (controls, ms) => controls.zoom(Math.exp(-ms * KEY_ZOOM_PER_MS)),
  KeyS: (controls, ms) => controls.zoom(Math.exp(ms * KEY_ZOOM_PER_MS)),
  KeyA: panLeft,
  KeyD: panRight,
  ArrowLeft: panLeft,
  ArrowRight: panRight,
  ArrowUp: (controls, ms) => controls.scroll(-ms * KEY_SCROLL_PX_PER_MS),
  ArrowDown: (controls, ms) => controls.scroll(ms * KEY_SCROLL_PX_PER_MS),
};

function isForTimeline(event: KeyboardEvent): boolean {
  if (event.ctrlKey || event.metaKey || event.altKey) return false;
  const owners = event.code.startsWith("Arrow") ? "input, select, .details" : "input[type=search]";
  return !(event.target instanceof Element && event.target.closest(owners));
}

export function listenToKeys(controls: LiveControls, signal: AbortSignal): void {
  const held = new Map<string, Move>();
  let animation = 0;

  function animate(since: number) {
    animation = requestAnimationFrame(() => {
      if (held.size === 0 || signal.aborted) return;
      const now = performance.now();
      for (const move of held.values()) move(controls.current, Math.min(now - since, KEY_TAP_MS));
      animate(now);
    });
  }

  function press(event: KeyboardEvent) {
    if (!isForTimeline(event)) return;
    const move = HELD_KEYS[event.code];
    if (move) {
      event.preventDefault();
      if (held.has(event.code)) return;
      held.set(event.code, move);
      move(controls.current, KEY_TAP_MS);
      cancelAnimationFrame(animation);
      animate(performance.now());
    } else if (event.key.toLowerCase() === "f") {
      event.preventDefault();
      if (!event.repeat) controls.current.fit();
    } else if (event.key === "Escape") {
      controls.current.deselect();
    }
  }

  addEventListener("keydown", press, { signal });
  // macOS sends no keyup for a key that is released while Command is down.
  addEventListener("keyup", (event) => (event.key === "Meta" ? held.clear() : held.delete(event.code)), { signal });
  addEventListener("blur", () => held.clear(), { signal });
}

export function listenToPointer(surface: HTMLElement, controls: LiveControls, signal: AbortSignal): void {
  let press: { last: Point; dragging: boolean } | undefined;

  function pointOf(event: MouseEvent): Point {
    const { left, top } = surface.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  function wheel(event: WheelEvent) {
    event.preventDefault();
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PX;
    const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];
    controls.current.hover(pointOf(event), false);
    if (event.shiftKey) return controls.current.scroll(dx + dy);
    if (Math.abs(dx) > Math.abs(dy)) return controls.current.pan(dx);
    const amount = Math.min(Math.abs(dy) * (event.ctrlKey ? PINCH_ZOOM_PER_PX : WHEEL_ZOOM_PER_PX), MAX_WHEEL_ZOOM);
    controls.current.zoom(Math.exp(Math.sign(dy) * amount));
  }

  function down(event: PointerEvent) {
    if (event.button !== 0 || !event.isPrimary) return;
    surface.setPointerCapture(event.pointerId);
    press = { last: pointOf(event), dragging: false };
  }

  function move(event: PointerEvent) {
    if (!event.isPrimary) return;
    const point = pointOf(event);
    if (press) {
      const [dx, dy] = [press.last.x - point.x, press.last.y - point.y];
      if (press.dragging || Math.hypot(dx, dy) >= DRAG_THRESHOLD_PX) {
        press = { last: point, dragging: true };
        controls.current.pan(dx);
        controls.current.scroll(dy);
      }
    }
    controls.current.hover(point, press?.dragging ?? false);
  }

  function up(event: PointerEvent) {
    if (!event.isPrimary) return;
    if (press && !press.dragging) controls.current.click(pointOf(event));
    press = undefined;
    controls.current.hover(pointOf(event), false);
  }

  function leave() {
    press = undefined;
    controls.current.hover(undefined, false);
  }

  surface.addEventListener("wheel", wheel, { signal, passive: false });
  surface.addEventListener("pointerdown", down, { signal });
  surface.addEventListener("pointermove", move, { signal });
  surface.addEventListener("pointerup", up, { signal });
  surface.addEventListener("pointerleave", leave, { signal });
}
