// A host's steps, as one row.
import type { Span } from "../time";
import { layoutBoxes, type Box } from "./layout";
import { firstAbove, type Intervals, type Step } from "./model";
import { Scale } from "./viewport";

export class StepRow {
  private readonly originPs: bigint;
  /** A step that runs into the next one is cut there. */
  private readonly intervals: Intervals;

  /** `steps` are in order of time. */
  constructor(readonly steps: readonly Step[]) {
    const originPs = (this.originPs = steps[0]?.startPs ?? 0n);
    const starts = Float64Array.from(steps, (step) => Number(step.startPs - originPs));
    const ends = starts.map((_, i) => Math.min(Number(steps[i]!.endPs - originPs), starts[i + 1] ?? Infinity));
    this.intervals = { starts, ends };
  }

  layout(view: Span, width: number): Box[] {
    return layoutBoxes(this.intervals, new Scale(view, this.originPs, width));
  }

  at(timePs: bigint): Step | undefined {
    const step = this.steps[this.lastStartedBy(timePs)];
    return step && timePs < step.endPs ? step : undefined;
  }

  /** The step after or before the one that is fitted; if none is, after or before the view's start. */
  beside(view: Span, offset: 1 | -1, isFitted: (step: Step) => boolean): Step | undefined {
    const fitted = this.steps.findIndex(isFitted);
    if (fitted >= 0) return this.steps[fitted + offset];
    return this.steps[this.lastStartedBy(view.startPs - 1n) + (offset > 0 ? 1 : 0)];
  }

  private lastStartedBy(timePs: bigint): number {
    return firstAbove(this.intervals.starts, Number(timePs - this.originPs)) - 1;
  }
}
