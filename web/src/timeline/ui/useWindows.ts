// The data of the lanes on screen: slices and counters for tracks, and activity for folded processes.
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { fetchActivity, fetchWindow } from "../../api/timeline";
import { lengthPs, type Span } from "../../time";
import type { HostStore } from "../hosts";
import type { Screen } from "../lanes";
import type { Data } from "../layout";
import { WindowLoader } from "../loader";
import type { Activity, TrackWindow } from "../model";

const SLOTS_PER_BUCKET = 4;

export function useWindows(run: string, store: HostStore, screen: Screen, view: Span, width: number, extent: Span) {
  const [arrival, setArrival] = useState({});
  const [{ tracks, activity }] = useState(() => ({
    tracks: new WindowLoader<TrackWindow>(
      async (host, ...request) => fetchWindow(run, await store.open(host), ...request),
      () => setArrival({}),
    ),
    activity: new WindowLoader<Activity>(
      async (host, _ids, coverage, signal) => {
        const buckets = Math.ceil(lengthPs(coverage.span) / coverage.slotPs / SLOTS_PER_BUCKET);
        const busy = await fetchActivity(run, await store.open(host), coverage.span, buckets, signal);
        return new Map([[0, { ...coverage, busy }]]);
      },
      () => setArrival({}),
    ),
  }));
  useLayoutEffect(() => () => [tracks, activity].forEach((loader) => loader.close()), [tracks, activity]);

  // Not an effect: the frame that is being made should have the kept windows that suit it.
  useMemo(() => {
    const lanes = screen.height > 0 ? screen.lanes : [];
    const folded = lanes.flatMap((lane) =>
      lane.kind === "process" && lane.folded ? [{ host: lane.process.host, id: 0 }] : [],
    );
    tracks.show({ items: lanes.flatMap((lane) => (lane.kind === "track" ? [lane.track] : [])), view, width, extent });
    activity.show({ items: folded, view, width, extent });
  }, [tracks, activity, screen, view, width, extent]);

  const data = useMemo(
    (): Data & { arrival: object } => ({
      arrival,
      extent,
      windowOf: (track) => tracks.get(track),
      activityOf: (host) => activity.get({ host, id: 0 }),
    }),
    [tracks, activity, extent, arrival],
  );
  return {
    data,
    loading: screen.height === 0 || tracks.loading || activity.loading,
    error: tracks.error ?? activity.error,
    retry: () => [tracks, activity].forEach((loader) => loader.retry()),
  };
}
