// The name scopes in one measure: a flame graph, and under it the same tree as a table.
import { useCallback, useMemo } from "preact/hooks";
import { fetchReport, numberOf, textOf, valuesOf, type Table, type Values } from "../../api/tables";
import { formatCount } from "../../format";
import type { PageProps, Scope } from "../../shell/page";
import type { Related } from "../links";
import { RECIPES } from "../parts/capture";
import { Card } from "../parts/cards";
import { Empty } from "../parts/Empty";
import { Loaded } from "../parts/Loaded";
import { DataTable, type TableSpec } from "../table/DataTable";
import { ScopeFlame } from "./ScopeFlame";
import { cellOf, findScope, measuresOf, readScopes, subtreeOf, type Measure } from "./scopes";

async function load(scope: Scope, signal: AbortSignal) {
  const report = await fetchReport(scope, "scope", signal);
  return { report, measures: measuresOf(report) };
}

function specOf({ suffix, side }: Measure, format: string, root: Values): TableSpec {
  const hasRun = (row: Values) => row.path !== root.path && numberOf(row.total_ps) > 0;
  // PyTorch's ops are named without the ranges around them, so only an op's own row can be looked up there.
  const related = (row: Values): Related[] => {
    if (!hasRun(row) || (format === "kineto" && numberOf(row.self_occurrences) === 0)) return [];
    const [title, filter] = format === "kineto" ? ["This op in all scopes", row.name] : ["Its ops", row.path];
    return [{ title, page: "ops", fields: { filter: textOf(filter), side } }];
  };
  // Outside a graph, a count adds up the ops of the host and their work on devices, so it suits neither alone.
  const isMixed = side && root.total_nodes === undefined && root.total_host_ps !== 0 && root.total_device_ps !== 0;
  const count = suffix === "occurrences" || isMixed ? [] : ["total_occurrences"];
  return {
    label: "Scopes",
    shown: ["name", `total_${suffix}`, "share_pct", `self_${suffix}`, ...count, "type", "shape"],
    keyColumns: ["path"],
    sort: `-total_${suffix}`,
    locate: (row) => (hasRun(row) ? { find: "scope", name: textOf(row.path), side } : undefined),
    related,
  };
}

function describeBasis(report: Table, { suffix }: Measure): string {
  const steps = valuesOf(report, report.rows[0] ?? []).mean_of_steps;
  if (steps === null) return "Self times of ops, added up over the whole trace.";
  if (suffix === "params") return "The elements of variables and of placeholders with a shape.";
  const basis = `Each node's mean over the steps in which it ran, of ${formatCount(numberOf(steps), "step")}.`;
  return suffix === "peak_bytes" ? `${basis} A scope adds its nodes' peaks up, so it is no true peak.` : basis;
}

interface ScopesProps {
  page: PageProps;
  report: Table;
  measures: readonly Measure[];
  measure: Measure;
}

function ScopeViews({ page, report, measures, measure }: ScopesProps) {
  const { fields, setFields, format } = page;
  const scopes = useMemo(() => readScopes(report, measure), [report, measure]);
  const zoom = useMemo(() => findScope(scopes, fields.zoom), [scopes, fields.zoom]);
  const shown = useMemo(() => subtreeOf(scopes, zoom), [scopes, zoom]);
  const spec = useMemo(
    () => specOf(measure, format, valuesOf(scopes.table, scopes.table.rows[0] ?? [])),
    [measure, format, scopes],
  );
  const zoomTo = useCallback(
    (place: number) => {
      const path = place > 0 ? textOf(cellOf(scopes, place, "path")) : undefined;
      setFields({ zoom: path, row: path, open: undefined }, true);
    },
    [scopes, setFields],
  );
  const choices = (
    <div class="segments" role="group" aria-label="Measure">
      {measures.map(({ id, title }) => (
        <button
          key={id}
          aria-pressed={id === measure.id}
          onClick={() => setFields({ measure: id, sort: undefined }, true)}
        >
          {title}
        </button>
      ))}
    </div>
  );
  return (
    <>
      <div class="cards scope-card">
        <Card title="Name scopes" aside={choices}>
          <ScopeFlame {...{ scopes, measure, zoom }} filter={fields.filter ?? ""} theme={page.theme} onZoom={zoomTo} />
        </Card>
      </div>
      <DataTable page={page} spec={spec} table={shown.table} tree={shown}>
        {zoom > 0 && (
          <>
            <button class="link" onClick={() => zoomTo(0)}>
              Show all scopes
            </button>
            {" · "}
          </>
        )}
        {describeBasis(report, measure)}
      </DataTable>
    </>
  );
}

export function ScopePage(page: PageProps) {
  return (
    <Loaded scope={page.scope} load={load}>
      {({ report, measures }) => {
        const measure = measures.find(({ id }) => id === page.fields.measure) ?? measures[0];
        if (!measure)
          return <Empty page={page} title="No name scopes" reason={report.whyEmpty} recipe={RECIPES.scopes} />;
        return <ScopeViews {...{ page, report, measures, measure }} />;
      }}
    </Loaded>
  );
}
