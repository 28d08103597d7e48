// Round times to mark on the ruler.
import { formatTime, unitOf } from "../format";
import { floorTo, lengthPs, SECOND, type Span } from "../time";

const MIN_TICK_GAP_PX = 90;
const LABEL_WIDTH_PX = 50;

export interface Tick {
  readonly x: number;
  /** Empty where the edge would cut it. */
  readonly label: string;
}

export interface Ruler {
  /** What the labels count from, so that they stay short in a deep zoom. Empty if that is zero. */
  readonly base: string;
  readonly ticks: readonly Tick[];
}

/** The least of 1, 2, 5, 10, 20, ... that reaches `least`. */
function roundStep(least: number): bigint {
  for (let power = 1n; ; power *= 10n) {
    const step = [power, 2n * power, 5n * power].find((candidate) => candidate >= least);
    if (step !== undefined) return step;
  }
}

export function layoutRuler(view: Span, width: number): Ruler {
  const psPerPixel = lengthPs(view) / Math.max(width, 1);
  const step = roundStep(psPerPixel * MIN_TICK_GAP_PX);
  const unit = unitOf(step * 10n);
  const showsZero = view.startPs <= 0n && view.endPs >= 0n;
  const basePs = unit.ps === SECOND || showsZero ? 0n : floorTo(view.startPs, 1000n * unit.ps);
  const ticks: Tick[] = [];
  for (let time = floorTo(view.startPs + step - 1n, step); time < view.endPs; time += step) {
    const x = Math.round(Number(time - view.startPs) / psPerPixel);
    const label = (basePs ? "+" : "") + formatTime(time - basePs, unit);
    ticks.push({ x, label: x + LABEL_WIDTH_PX > width ? "" : label });
  }
  return { base: basePs ? formatTime(basePs) : "", ticks };
}
