// Turns keys into moves and commands. Distances are in CSS pixels.
import type { Heading } from "../walk";

const ZOOM_PER_MS = 0.003;
const PAN_PX_PER_MS = 1.1;
const SCROLL_PX_PER_MS = 0.8;
/** A tap moves as far as a key held this long. */
const TAP_MS = 50;

export interface Moves {
  /** About the pointer, if it is over the tracks. */
  zoom(factor: number): void;
  pan(dx: number): void;
  scroll(dy: number): void;
}

export interface KeyControls extends Moves {
  /** While there is one, the arrows move the selection and not the view. */
  readonly walk: ((heading: Heading) => void) | undefined;
  /** By the character or the name of the key. */
  readonly commands: Readonly<Record<string, () => void>>;
}

type Move = (moves: Moves, ms: number) => void;

const panLeft: Move = (moves, ms) => moves.pan(-ms * PAN_PX_PER_MS);
const panRight: Move = (moves, ms) => moves.pan(ms * PAN_PX_PER_MS);

/** By position, so that the four letters stay together on any keyboard layout. */
const HELD_KEYS: Readonly<Record<string, Move>> = {
  KeyW: (moves, ms) => moves.zoom(Math.exp(-ms * ZOOM_PER_MS)),
  KeyS: (moves, ms) => moves.zoom(Math.exp(ms * ZOOM_PER_MS)),
  KeyA: panLeft,
  KeyD: panRight,
  ArrowLeft: panLeft,
  ArrowRight: panRight,
  ArrowUp: (moves, ms) => moves.scroll(-ms * SCROLL_PX_PER_MS),
  ArrowDown: (moves, ms) => moves.scroll(ms * SCROLL_PX_PER_MS),
};

const HEADINGS: Readonly<Record<string, Heading>> = {
  ArrowLeft: "left",
  ArrowRight: "right",
  ArrowUp: "up",
  ArrowDown: "down",
};

function isForTimeline(event: KeyboardEvent): boolean {
  // Some layouts need AltGr, which Windows reports as Ctrl and Alt, for the brackets.
  if ((event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph")) return false;
  const owners = ["dialog", "input:not([type=checkbox])"];
  if (event.code in HEADINGS) owners.push("input", "select", ".panel");
  if (event.key === "Enter") owners.push("a", "button", "input", "select");
  return !(event.target instanceof Element && event.target.closest(owners.join()));
}

export function listenToKeys(controls: { readonly current: KeyControls }, signal: AbortSignal): void {
  const held = new Map<string, Move>();
  let animation = 0;

  function animate(since: number) {
    animation = requestAnimationFrame(() => {
      if (held.size === 0 || signal.aborted) return;
      const now = performance.now();
      for (const move of held.values()) move(controls.current, Math.min(now - since, TAP_MS));
      animate(now);
    });
  }

  function hold(code: string, move: Move) {
    if (held.has(code)) return;
    held.set(code, move);
    move(controls.current, TAP_MS);
    cancelAnimationFrame(animation);
    animate(performance.now());
  }

  function press(event: KeyboardEvent) {
    if (!isForTimeline(event)) return;
    const { walk, commands } = controls.current;
    const [heading, move] = [HEADINGS[event.code], HELD_KEYS[event.code]];
    const command = commands[event.key] ?? commands[event.key.toLowerCase()];
    if (heading && walk) walk(heading);
    else if (move) hold(event.code, move);
    else if (!command) return;
    else if (!event.repeat) command();
    event.preventDefault();
  }

  addEventListener("keydown", press, { signal });
  // macOS sends no keyup for a key that is released while Command is down.
  addEventListener("keyup", (event) => (event.key === "Meta" ? held.clear() : held.delete(event.code)), { signal });
  addEventListener("blur", () => held.clear(), { signal });
}
