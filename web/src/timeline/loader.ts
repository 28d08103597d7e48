// Decides what to fetch as the view moves. The first request is for the whole trace, and its answer is
// kept. Later ones reach a screen beyond each edge, in slots of a power of two. The last answer stays
// on show until the next arrives, and a request that the view has left behind is aborted.
import { messageOf } from "../api/http";
import { clamp, contains, lengthPs, type Span } from "../time";
import type { TraceWindow } from "./model";
import { growOutline, type Outline } from "./outline";
import { frame } from "./viewport";

/** A thinned answer may leave gaps of a few slots in a busy stretch; they must stay too small to see. */
const SLOTS_PER_PIXEL = 2;
/** The least time between two requests while the view is moving. */
export const REQUEST_GAP_MS = 120;

export interface Coverage {
  readonly span: Span;
  readonly slotPs: number;
}

export interface Loaded extends Coverage {
  readonly data: TraceWindow;
}

export interface LoaderState {
  readonly outline?: Outline;
  readonly shown?: Loaded;
  readonly loading: boolean;
  /** Stays through further attempts until one succeeds, so that its banner does not flicker. */
  readonly error?: string;
}

/** Without a span, the whole trace. */
export type WindowSource = (span: Span | undefined, slots: number, signal: AbortSignal) => Promise<TraceWindow>;

function within(span: Span, { startPs, endPs }: Span): Span {
  return { startPs: clamp(span.startPs, startPs, endPs), endPs: clamp(span.endPs, startPs, endPs) };
}

function slotFor(view: Span, width: number): number {
  return Math.max(1, lengthPs(view) / (width * SLOTS_PER_PIXEL));
}

export function planWindow(view: Span, width: number, extent: Span): Coverage {
  const slotPs = 2 ** Math.floor(Math.log2(slotFor(view, width)));
  const grid = BigInt(slotPs) * 256n;
  const { startPs, endPs } = within(frame(view, 1), extent);
  const gridFloor = (time: bigint) => time - (((time % grid) + grid) % grid);
  return { span: { startPs: gridFloor(startPs), endPs: gridFloor(endPs) + grid }, slotPs };
}

/** Whether `coverage` is fine enough for the view, and reaches far enough that a pan will not outrun it at once. */
export function suffices(coverage: Coverage, view: Span, width: number, extent: Span): boolean {
  return coverage.slotPs <= slotFor(view, width) && contains(coverage.span, within(frame(view, 0.25), extent));
}

export class WindowLoader {
  private state: LoaderState = { loading: true };
  private whole: Loaded | undefined;
  private wanted: { view: Span; width: number } | undefined;
  private request: { coverage: Coverage | undefined; abort: AbortController } | undefined;
  private pause: ReturnType<typeof setTimeout> | undefined;

  /** `width` is the most pixels that the whole trace is likely to be shown in. */
  constructor(
    private readonly source: WindowSource,
    private readonly width: number,
    private readonly onChange: (state: LoaderState) => void,
  ) {}

  /** Makes the first request, or repeats one that failed. */
  load(): void {
    this.update({ error: undefined });
    if (this.whole) this.follow();
    else void this.fetch(undefined);
  }

  show(view: Span, width: number): void {
    this.wanted = { view, width };
    this.follow();
  }

  close(): void {
    clearTimeout(this.pause);
    this.cancel();
  }

  private follow(): void {
    const { whole, wanted } = this;
    if (!whole || !wanted) return;
    const serves = (coverage?: Coverage) => coverage && suffices(coverage, wanted.view, wanted.width, whole.span);
    const ready = [whole, this.state.shown].find(serves);
    if (ready) {
      this.cancel();
      this.update({ shown: ready, loading: false, error: undefined });
    } else if (!serves(this.request?.coverage)) {
      if (this.pause !== undefined) return this.update({ loading: true });
      this.pause = setTimeout(() => {
        this.pause = undefined;
        if (this.wanted !== wanted || this.state.loading) this.follow();
      }, REQUEST_GAP_MS);
      void this.fetch(planWindow(wanted.view, wanted.width, whole.span));
    }
  }

  private async fetch(coverage: Coverage | undefined): Promise<void> {
    this.cancel();
    const abort = new AbortController();
    this.request = { coverage, abort };
    this.update({ loading: true });
    const slots = Math.round(coverage ? lengthPs(coverage.span) / coverage.slotPs : this.width * SLOTS_PER_PIXEL);
    let change: Partial<LoaderState>;
    try {
      const data = await this.source(coverage?.span, slots, abort.signal);
      const shown = { data, ...(coverage ?? { span: data.extent, slotPs: lengthPs(data.extent) / slots }) };
      change = { shown, outline: growOutline(this.state.outline, data), error: undefined };
    } catch (error) {
      change = { error: messageOf(error) };
    }
    if (abort.signal.aborted) return;
    this.request = undefined;
    this.whole ??= change.shown;
    this.update({ ...change, loading: false });
    if (change.shown && this.pause !== undefined) this.follow();
  }

  private cancel(): void {
    this.request?.abort.abort();
    this.request = undefined;
  }

  private update(change: Partial<LoaderState>): void {
    if (Object.entries(change).every(([key, value]) => this.state[key as keyof LoaderState] === value)) return;
    this.state = { ...this.state, ...change };
    this.onChange(this.state);
  }
}
