import { useCallback, useMemo, useState } from "preact/hooks";
import { fetchArea, type AreaSummary, type NameTotals } from "../../api/selection";
import { MAX_TRACKS } from "../../api/timeline";
import { formatCount, formatDuration, formatNumber } from "../../format";
import { useLatest, useRequest } from "../../shell/hooks";
import { ErrorBanner } from "../../shell/notices";
import { mergeAreas } from "../area";
import type { HostStore } from "../hosts";
import type { Area } from "../model";
import type { Palette } from "../palette";
import { splitKey } from "../url";
import { Flame } from "./Flame";
import { PanelHeader, type PanelActions } from "./Panel";

async function summarize(run: string, store: HostStore, area: Area, signal: AbortSignal): Promise<AreaSummary> {
  const names = new Set([...area.trackKeys].map((key) => splitKey(key)[0]));
  const parts: Promise<AreaSummary>[] = [];
  for (const host of await Promise.all([...names].map((name) => store.open(name)))) {
    const ids = host.processes.flatMap(({ tracks }) =>
      tracks.filter(({ key }) => area.trackKeys.has(key)).map(({ id }) => id),
    );
    for (let first = 0; first < ids.length; first += MAX_TRACKS)
      parts.push(fetchArea(run, host, ids.slice(first, first + MAX_TRACKS), area, signal));
  }
  return mergeAreas(await Promise.all(parts));
}

const meanPs = (row: NameTotals) => row.totalPs / BigInt(Math.max(1, row.occurrences));

const FIGURES: readonly { title: string; value: (row: NameTotals) => bigint | number }[] = [
  { title: "Self", value: (row) => row.selfPs },
  { title: "Total", value: (row) => row.totalPs },
  { title: "Mean", value: meanPs },
  { title: "Count", value: (row) => row.occurrences },
];

function NameTable({ summary, onSearch }: { summary: AreaSummary; onSearch: (text: string) => void }) {
  const [order, setOrder] = useState({ title: "Self", descending: true });
  const figure = FIGURES.find(({ title }) => title === order.title);
  const compare = (a: NameTotals, b: NameTotals) =>
    figure ? Number(figure.value(a)) - Number(figure.value(b)) : a.name.localeCompare(b.name);
  const rows = [...summary.names].sort((a, b) => (order.descending ? compare(b, a) : compare(a, b)));
  return (
    <div>
      <table class="area-names" aria-label="Time by name">
        <thead>
          <tr>
            {["Name", ...FIGURES.map(({ title }) => title)].map((title) => (
              <th
                key={title}
                scope="col"
                aria-sort={title === order.title ? (order.descending ? "descending" : "ascending") : undefined}
              >
                <button
                  onClick={() =>
                    setOrder({ title, descending: title === order.title ? !order.descending : title !== "Name" })
                  }
                >
                  {title}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={row.name}>
              <td>
                <button class="slice-link" title={`Search for ${row.name}`} onClick={() => onSearch(row.name)}>
                  {row.name}
                </button>
              </td>
              {FIGURES.map(({ value }) => value(row)).map((value, index) => (
                <td key={index}>{typeof value === "bigint" ? formatDuration(value) : formatNumber(value)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {summary.isCut && <p class="panel-note">Names with less self time are left out.</p>}
    </div>
  );
}

interface Props extends PanelActions {
  run: string;
  store: HostStore;
  area: Area;
  palette: Palette;
  onSearch: (text: string) => void;
}

export function AreaPanel({ run, store, area, palette, onSearch, ...actions }: Props) {
  const { value, error, reload } = useRequest(
    useCallback((signal: AbortSignal) => summarize(run, store, area, signal), [run, store, area]),
  );
  const search = useLatest(onSearch);
  // The same element is not rendered again while the view moves.
  const body = useMemo(() => {
    if (!value) return <p class="panel-note notice-loading">Loading…</p>;
    if (value.eventCount === 0) return <p class="panel-note">There are no slices in this area.</p>;
    return (
      <div class="panel-body area-columns">
        <NameTable summary={value} onSearch={(text) => search.current(text)} />
        <Flame nodes={value.flame} palette={palette} />
      </div>
    );
  }, [value, palette, search]);
  const title = `${formatDuration(area.endPs - area.startPs)} of ${formatCount(area.trackKeys.size, "track")}`;
  return (
    <>
      <PanelHeader
        title={title}
        note={value && `${formatCount(value.eventCount, "slice")}, cut to the area`}
        {...actions}
      />
      {error === undefined ? body : <ErrorBanner message={error} onRetry={reload} />}
    </>
  );
}
