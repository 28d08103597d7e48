// How near each instruction comes to the peaks of its device.
import { useMemo } from "preact/hooks";
import { allValues, fetchQuery, fetchReport, type Answer, type Values } from "../../api/tables";
import { formatCount } from "../../format";
import type { PageProps, Scope } from "../../shell/page";
import { findOp } from "../links";
import { RECIPES } from "../parts/capture";
import { Card } from "../parts/cards";
import { Empty } from "../parts/Empty";
import { Loaded } from "../parts/Loaded";
import { matcherOf, rowNamer } from "../table/arrange";
import { DataTable, type TableSpec } from "../table/DataTable";
import { showNumber } from "../units";
import { boundOf, BOUNDS, PEAKS, plottable } from "./plot";
import { RooflineChart } from "./RooflineChart";

const SPEC: TableSpec = {
  label: "Roofline",
  shown: [
    ...["name", "self_ps", "share_pct", "bound_by", "compute_pct", "memory_pct", "gflop_per_s", "flops_per_byte"],
    ...["type", "framework_op"],
  ],
  keyColumns: ["program_id", "name"],
  sort: "-self_ps",
  locate: (row) => findOp(row, "device"),
};

const NO_COSTS =
  "A roofline needs each instruction's FLOPs and bytes. Only a TPU trace records them, and this trace has none. " +
  "The HLO ops page has the instructions' times.";

async function load(scope: Scope, signal: AbortSignal) {
  const [report, peaks] = await Promise.all([fetchReport(scope, "roofline", signal), fetchQuery(scope, PEAKS, signal)]);
  const costs = ["flops", "bytes"].map((name) => report.columns.indexOf(name));
  const hasCosts = report.rows.some((row) => costs.some((index) => row[index] !== null));
  return { report, hasCosts, peaks: allValues(peaks)[0] ?? {} };
}

function Roofline({ page, report, peaks }: { page: PageProps; report: Answer; peaks: Values }) {
  const { filter = "", row } = page.fields;
  const { ops, count } = useMemo(() => plottable(report, matcherOf(report, filter)), [report, filter]);
  const nameOf = rowNamer(report, SPEC.keyColumns);
  const legend = (
    <ul class="legend">
      <li class="muted">
        {count > ops.length && `The longest ${showNumber(ops.length)} of `}
        {formatCount(count, "instruction")} with FLOPs and bytes, sized by time{count > 0 && " and bound by"}
      </li>
      {BOUNDS.filter((bound) => ops.some((op) => boundOf(op) === bound)).map(({ label, series, path }) => (
        <li key={label}>
          <svg viewBox="-1.3 -1.3 2.6 2.6" aria-hidden="true">
            <path class={`mark ${series}`} d={path} />
          </svg>
          {label}
        </li>
      ))}
    </ul>
  );
  return (
    <>
      <div class="cards cards-tall">
        <Card title="FLOP rate by intensity" aside={legend}>
          <RooflineChart
            ops={ops}
            peaks={peaks}
            isSelected={(op) => nameOf(op.row) === row}
            onSelect={(op) => page.setFields({ row: nameOf(op.row) })}
          />
        </Card>
      </div>
      <DataTable page={page} spec={SPEC} table={report}>
        An op that only starts or awaits a transfer can exceed 100% of a bandwidth.
      </DataTable>
    </>
  );
}

export function RooflinePage(page: PageProps) {
  return (
    <Loaded scope={page.scope} load={load}>
      {({ report, hasCosts, peaks }) =>
        hasCosts ? (
          <Roofline page={page} report={report} peaks={peaks} />
        ) : (
          <Empty page={page} title="No roofline" reason={report.whyEmpty || NO_COSTS} recipe={RECIPES.costs} />
        )
      }
    </Loaded>
  );
}
