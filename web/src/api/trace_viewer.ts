// The timeline's requests to the profile plugin's trace_viewer@ route.
import { MS, toDecimal, type Span } from "../time";
import type { Slice, TraceWindow } from "../timeline/model";
import { getJson } from "./http";
import { parseDetails, parseWindow, type SliceDetails } from "./trace_events";

function dataPath(run: string, hosts: readonly string[], parameters: Record<string, string>): string {
  // `host` is never split, so a host with a comma in its name can be opened alone.
  const query = new URLSearchParams({
    run,
    tag: "trace_viewer@",
    [hosts.length === 1 ? "host" : "hosts"]: hosts.join(","),
    ...parameters,
  });
  return `data/plugin/profile/data?${query}`;
}

/** Without a span, the whole trace. */
export async function fetchWindow(
  run: string,
  hosts: readonly string[],
  span: Span | undefined,
  slots: number,
  signal: AbortSignal,
): Promise<TraceWindow> {
  const path = dataPath(run, hosts, {
    resolution: String(slots),
    // Without this, a small host is sent whole and counters are cut at the window, as XProf does.
    thin: "true",
    // Without this, the Async XLA Ops of a TPU are left out.
    full_dma: "true",
    ...(span && { start_time_ms: toDecimal(span.startPs, MS), end_time_ms: toDecimal(span.endPs, MS) }),
  });
  return parseWindow(await getJson(path, signal), hosts, span?.startPs);
}

export async function fetchDetails(run: string, slice: Slice, signal: AbortSignal): Promise<SliceDetails> {
  const path = dataPath(run, [slice.host], {
    event_name: slice.name,
    start_time_ms: toDecimal(slice.startPs, MS),
    duration_ms: toDecimal(slice.endPs - slice.startPs, MS),
    unique_id: String(slice.uid),
  });
  return parseDetails(await getJson(path, signal));
}
