// Decides what to fetch as the view moves. Only what is on screen is asked for, a screen beyond each edge, in
// slots of a power of two. One round of requests is under way at a time, and is aborted only if the view has left
// it behind, so a view that never rests still gets answers. Until then, the old ones stay on show.
import { messageOf } from "../api/http";
import { floorTo, contains, lengthPs, overlaps, within, type Span } from "../time";
import { trackKey, type Coverage } from "./model";
import { frame } from "./viewport";

/** The least time between two rounds. */
export const REQUEST_GAP_MS = 60;
/** Three screens of this width, at up to two slots to the pixel, are within what the server allows. */
const MAX_WIDTH = 2700;
const WINDOWS_KEPT = 3;
export const ITEMS_KEPT = 200;

/** Something on a host that has windows, such as a track. */
export interface Item {
  readonly host: string;
  readonly id: number;
}

export interface Demand {
  readonly items: readonly Item[];
  readonly view: Span;
  readonly width: number;
  /** Of all the data. */
  readonly extent: Span;
}

export type Source<T> = (
  host: string,
  ids: number[],
  coverage: Coverage,
  signal: AbortSignal,
) => Promise<Map<number, T>>;

function pixelPs({ view, width }: Demand): number {
  return Math.max(1, lengthPs(view) / Math.min(width, MAX_WIDTH));
}

export function planWindow(demand: Demand): Coverage {
  const slotPs = 2 ** Math.floor(Math.log2(pixelPs(demand)));
  const grid = BigInt(slotPs) * 64n;
  const { startPs, endPs } = within(frame(demand.view, 1), demand.extent);
  return { span: { startPs: floorTo(startPs, grid), endPs: floorTo(endPs, grid) + grid }, slotPs };
}

/** Tells whether a window is fine enough for the view, and reaches far enough that a pan will not outrun it at once. */
export function sufficesFor(demand: Demand): (coverage: Coverage) => boolean {
  const [slotPs, span] = [pixelPs(demand), within(frame(demand.view, 0.25), demand.extent)];
  return (coverage) => coverage.slotPs <= slotPs && contains(coverage.span, span);
}

export class WindowLoader<T extends Coverage> {
  loading = false;
  /** Stays through further attempts until one succeeds, so that its banner does not flicker. */
  error: string | undefined;
  /** Both the items and their windows are in order of use, the latest last. */
  private readonly kept = new Map<string, T[]>();
  private demand: Demand | undefined;
  private round: { span: Span; abort: AbortController } | undefined;
  private pause: ReturnType<typeof setTimeout> | undefined;
  private failed: Demand | undefined;

  constructor(
    private readonly source: Source<T>,
    private readonly onChange: () => void,
  ) {}

  get({ host, id }: Item): T | undefined {
    return this.kept.get(trackKey(host, id))?.at(-1);
  }

  /** Brings forward the kept windows that suit `demand`, and fetches the rest. */
  show(demand: Demand): void {
    this.demand = demand;
    this.follow();
  }

  retry(): void {
    this.failed = this.error = undefined;
    this.follow();
    this.onChange();
  }

  close(): void {
    clearTimeout(this.pause);
    this.round?.abort.abort();
  }

  private follow(): void {
    const { demand } = this;
    if (!demand || demand === this.failed) return;
    const suffices = sufficesFor(demand);
    const missing = demand.items.filter((item) => !this.promote(item, suffices));
    this.loading = missing.length > 0;
    if (this.round && !(this.loading && overlaps(this.round.span, within(frame(demand.view, 1), demand.extent)))) {
      this.round.abort.abort();
      this.round = undefined;
    }
    if (!this.loading) this.error = undefined;
    else if (!this.round && this.pause === undefined) void this.fetch(missing, demand);
  }

  private promote({ host, id }: Item, suffices: (coverage: Coverage) => boolean): boolean {
    const key = trackKey(host, id);
    const found = this.kept.get(key)?.filter(suffices).at(-1);
    if (found) this.keep(key, found);
    return found !== undefined;
  }

  private keep(key: string, window: T): void {
    const others = (this.kept.get(key) ?? []).filter((other) => other !== window);
    this.kept.delete(key);
    this.kept.set(key, [...others, window].slice(-WINDOWS_KEPT));
  }

  private async fetch(items: readonly Item[], demand: Demand): Promise<void> {
    const coverage = planWindow(demand);
    const abort = new AbortController();
    this.round = { span: coverage.span, abort };
    this.pause = setTimeout(() => {
      this.pause = undefined;
      this.follow();
    }, REQUEST_GAP_MS);

    const load = async (host: string) => {
      const ids = [...new Set(items.filter((item) => item.host === host).map(({ id }) => id))];
      const windows = await this.source(host, ids, coverage, abort.signal);
      if (abort.signal.aborted) return;
      if (!ids.every((id) => windows.has(id))) throw new Error("The server's answer lacks a track. Reload the page.");
      for (const [id, window] of windows) this.keep(trackKey(host, id), window);
    };
    const results = await Promise.allSettled([...new Set(items.map(({ host }) => host))].map(load));
    if (abort.signal.aborted) return;
    this.round = undefined;
    const failure = results.find((result) => result.status === "rejected");
    this.error = failure && messageOf(failure.reason);
    if (failure) [this.failed, this.loading] = [this.demand, false];
    this.follow();
    this.trim();
    this.onChange();
  }

  private trim(): void {
    const most = ITEMS_KEPT + (this.demand?.items.length ?? 0);
    for (const key of this.kept.keys()) if (this.kept.size > most) this.kept.delete(key);
  }
}
