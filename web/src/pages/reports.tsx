// The pages that are one report's table and nothing else.
import { fetchReport } from "../api/tables";
import type { PageProps, Scope } from "../shell/page";
import { findKernel, findOp, relatedOperator } from "./links";
import { RECIPES, type Recipe } from "./parts/capture";
import { Empty } from "./parts/Empty";
import { Loaded } from "./parts/Loaded";
import { DataTable, type TableSpec } from "./table/DataTable";

function reportPage(view: string, spec: TableSpec, remark: string, emptyTitle: string, recipe: Recipe) {
  const load = async (scope: Scope, signal: AbortSignal) => ({ report: await fetchReport(scope, view, signal) });
  return function ReportPage(page: PageProps) {
    return (
      <Loaded scope={page.scope} load={load}>
        {({ report }) =>
          report.rows.length === 0 ? (
            <Empty page={page} title={emptyTitle} reason={report.whyEmpty} recipe={recipe} />
          ) : (
            <DataTable page={page} spec={spec} table={report}>
              {remark}
            </DataTable>
          )
        }
      </Loaded>
    );
  };
}

const OPS = { keyColumns: ["side", "program_id", "name"], sort: "-self_ps", facet: "side", locate: findOp };

export const OpsPage = reportPage(
  "ops",
  {
    ...OPS,
    label: "Ops",
    related: (row, format) => relatedOperator(row.name, format),
    shown: ["name", "self_ps", "share_pct", "total_ps", "occurrences", "avg_ps", "side", "type", "framework_op"],
  },
  "A share is of the self time on the op's side: device or host.",
  "No ops",
  RECIPES.ops,
);

export const HloPage = reportPage(
  "hlo",
  {
    ...OPS,
    label: "HLO ops",
    shown: [
      ...["name", "self_ps", "share_pct", "occurrences", "avg_ps", "gflop_per_s", "hbm_gb_per_s"],
      ...["type", "framework_op", "program_id"],
    ],
  },
  "Select a row for all its columns. The rates of an op that only starts or awaits a transfer mean little.",
  "No HLO ops",
  RECIPES.hlo,
);

export const KernelsPage = reportPage(
  "kernels",
  {
    label: "Kernels",
    shown: ["name", "total_ps", "share_pct", "occurrences", "avg_ps", "op_name", "uses_tensor_core", "occupancy_pct"],
    keyColumns: ["name", "op_name", "grid", "block", "registers", "static_shared_bytes", "dynamic_shared_bytes"],
    sort: "-total_ps",
    pin: "op_name",
    locate: findKernel,
    related: (row, format) => relatedOperator(row.op_name, format),
  },
  "One for each kernel, op and launch shape. Select a row for its grid, block and registers.",
  "No kernels",
  RECIPES.kernels,
);
