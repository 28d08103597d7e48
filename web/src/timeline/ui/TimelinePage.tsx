// The timeline of one run and one set of hosts: loading, the view, the selection.
import { useCallback, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { fetchWindow } from "../../api/trace_viewer";
import { useLatest } from "../../shell/hooks";
import { ErrorBanner, Loading, Problem, Warnings } from "../../shell/notices";
import type { PageProps } from "../../shell/page";
import { fromDecimal, MS, toDecimal, type Span } from "../../time";
import { WindowLoader, type LoaderState } from "../loader";
import type { Slice } from "../model";
import { confine, frame, sameSpan } from "../viewport";
import { Details } from "./Details";
import { StatusBar } from "./StatusBar";
import { Tracks } from "./Tracks";

const TRACE_MARGIN = 0.005;
const SELECTION_MARGIN = 0.15;

function useLoader(run: string, hosts: readonly string[]): [WindowLoader, LoaderState] {
  const [state, setState] = useState<LoaderState>({ loading: true });
  const [loader] = useState(
    () => new WindowLoader((...request) => fetchWindow(run, hosts, ...request), innerWidth, setState),
  );
  useLayoutEffect(() => {
    loader.load();
    return () => loader.close();
  }, [loader]);
  return [loader, state];
}

export function TimelinePage({ scope: { run }, hosts, theme, fields, setFields }: PageProps) {
  const window = useMemo(() => {
    const [startPs, endPs] = [fields.start_ms, fields.end_ms].map((text) => fromDecimal(text ?? "", MS));
    return startPs !== undefined && endPs !== undefined && startPs < endPs ? { startPs, endPs } : undefined;
  }, [fields.start_ms, fields.end_ms]);
  const onWindow = (next: Span | undefined) =>
    setFields({ start_ms: next && toDecimal(next.startPs, MS), end_ms: next && toDecimal(next.endPs, MS) });
  const [loader, { outline, shown, loading, error }] = useLoader(run, hosts);
  const [selected, setSelected] = useState<Slice>();
  const bounds = useMemo(() => outline && frame(outline.extent, TRACE_MARGIN), [outline]);
  const view = useMemo(() => (bounds && window ? confine(window, bounds) : bounds), [bounds, window]);
  // Two moves in one frame, as when two keys are held, must add up.
  const pending: { current: Span | undefined } = useLatest(view);
  const show = useCallback((view: Span, width: number) => loader.show(view, width), [loader]);
  const retry = () => loader.load();

  if (!outline || !shown || !bounds || !view) {
    if (error !== undefined) return <Problem title="This trace could not be opened" message={error} onAction={retry} />;
    return <Loading title={`Opening ${run}`} detail="A trace is indexed the first time that it is opened." />;
  }
  if (outline.groups.every((group) => group.tracks.length === 0)) {
    const message = outline.warnings.join("\n") || "The profiler recorded no events.";
    return <Problem title="This trace is empty" message={message} action="Reload" onAction={() => location.reload()} />;
  }

  const move = (change: (view: Span) => Span) => {
    const next = confine(change(pending.current ?? view), bounds);
    pending.current = next;
    onWindow(sameSpan(next, bounds) ? undefined : next);
  };
  const fit = () => {
    const target = selected ? confine(frame(selected, SELECTION_MARGIN), bounds) : bounds;
    move((now) => (sameSpan(now, target) ? bounds : target));
  };

  return (
    <div class="timeline" aria-busy={loading}>
      <Warnings warnings={outline.warnings} />
      {error !== undefined && <ErrorBanner message={error} onRetry={retry} />}
      <Tracks
        outline={outline}
        shown={shown}
        view={view}
        theme={theme}
        selected={selected}
        onShow={show}
        onMove={move}
        onFit={fit}
        onSelect={setSelected}
      />
      {selected && <Details run={run} slice={selected} onFit={fit} onClose={() => setSelected(undefined)} />}
      <StatusBar
        view={view}
        extent={outline.extent}
        loading={loading}
        onMove={move}
        onFitAll={() => move(() => bounds)}
      />
    </div>
  );
}
