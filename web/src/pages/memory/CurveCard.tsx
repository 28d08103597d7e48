// Fetches an allocator's curve: its outline at once, and on a zoom the events that the outline left out.
import { useCallback, useMemo, useState } from "preact/hooks";
import { fetchQuery, numberOf, textOf, type Values } from "../../api/tables";
import { formatCount } from "../../format";
import { useRequest } from "../../shell/hooks";
import { ErrorBanner } from "../../shell/notices";
import type { PageProps } from "../../shell/page";
import { Card } from "../parts/cards";
import { detailStatement, outlineStatement, parseZoom, readCurve, withDetail, type Zoom } from "./curve";
import { MemoryChart } from "./MemoryChart";

/** Detail takes some 5 µs for each event of the host. Beyond this many, it is read only when asked for. */
const MOST_EVENTS_UNASKED = 200_000;

export function CurveCard({ page, allocator }: { page: PageProps; allocator: Values }) {
  const { from_ps, to_ps } = page.fields;
  const { run } = page.scope;
  const zoom = useMemo(() => parseZoom(from_ps, to_ps), [from_ps, to_ps]);
  const ask = useCallback(
    (sql: string, signal: AbortSignal) => {
      // Other hosts' events need not be read. A list of hosts cannot spell a name with a comma.
      const host = textOf(allocator.host);
      return fetchQuery({ run, hosts: host.includes(",") ? [] : [host] }, sql, signal);
    },
    [run, allocator],
  );
  const outline = useRequest(
    useCallback((signal: AbortSignal) => ask(outlineStatement(allocator), signal), [ask, allocator]),
  );
  const count = numberOf(allocator.event_count);
  const isThinned = outline.value !== undefined && outline.value.rows.length < count;
  const [asked, setAsked] = useState<Zoom>();
  const lacksDetail = zoom !== undefined && isThinned;
  const readsDetail = lacksDetail && (asked === zoom || numberOf(allocator.host_event_count) <= MOST_EVENTS_UNASKED);
  const detail = useRequest(
    useCallback(
      async (signal: AbortSignal) => (readsDetail ? await ask(detailStatement(allocator, zoom), signal) : undefined),
      [ask, allocator, zoom, readsDetail],
    ),
  );
  const curve = useMemo(() => {
    if (!outline.value) return undefined;
    return readCurve(zoom && detail.value ? withDetail(outline.value, detail.value, zoom) : outline.value, allocator);
  }, [outline.value, detail.value, zoom, allocator]);

  const setZoom = (next?: Zoom) =>
    page.setFields({ from_ps: next?.fromPs.toFixed(), to_ps: next?.toPs.toFixed() }, true);
  const failed = [outline, detail].find(({ error }) => error !== undefined);
  const aside = (
    <p class="muted">
      {formatCount(count, "event")}
      {isThinned && ", thinned to the highest of each stretch"}.{" "}
      {readsDetail && !detail.value && !failed && "Reading this part in detail… "}
      {lacksDetail && !readsDetail && (
        <>
          <button class="link" onClick={() => setAsked(zoom)}>
            Read in detail (slow)
          </button>
          {" · "}
        </>
      )}
      {zoom ? (
        <button class="link" onClick={() => setZoom()}>
          Show the whole curve
        </button>
      ) : (
        "Drag to zoom."
      )}
    </p>
  );
  return (
    <Card title="Memory in use" aside={aside}>
      {failed && <ErrorBanner message={failed.error ?? ""} onRetry={failed.reload} />}
      {curve && <MemoryChart curve={curve} zoom={zoom} theme={page.theme} onZoom={setZoom} />}
    </Card>
  );
}
