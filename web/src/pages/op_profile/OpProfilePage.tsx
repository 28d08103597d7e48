import { allValues, fetchQuery, fetchReport } from "../../api/tables";
import type { PageProps, Scope } from "../../shell/page";
import { findOp } from "../links";
import { RECIPES } from "../parts/capture";
import { Empty } from "../parts/Empty";
import { Loaded } from "../parts/Loaded";
import { PEAKS } from "../roofline/plot";
import { DataTable, type TableSpec } from "../table/DataTable";
import { buildProfile, PROGRAM_RUNS } from "./tree";

const SPEC: TableSpec = {
  label: "Op profile",
  shown: ["name", "self_ps", "share_pct", "compute_pct", "hbm_pct", "instructions", "occurrences", "framework_op"],
  keyColumns: ["level", "side", "program_id", "name"],
  sort: "-self_ps",
  locate: (row) => (row.level === "instruction" ? findOp(row) : undefined),
};

async function load(scope: Scope, signal: AbortSignal) {
  const [report, hlo, peaks, runs] = await Promise.all([
    fetchReport(scope, "op_profile", signal),
    fetchReport(scope, "hlo", signal),
    fetchQuery(scope, PEAKS, signal),
    fetchQuery(scope, PROGRAM_RUNS, signal),
  ]);
  const hasCosts = allValues(report).some(({ flops }) => flops !== null);
  return { report, hasCosts, ...buildProfile(report, hlo, allValues(peaks)[0] ?? {}, runs) };
}

export function OpProfilePage(page: PageProps) {
  return (
    <Loaded scope={page.scope} load={load}>
      {({ report, hasCosts, table, tree }) =>
        report.rows.length === 0 ? (
          <Empty page={page} title="No op profile" reason={report.whyEmpty} recipe={RECIPES.hlo} />
        ) : (
          <DataTable page={page} spec={SPEC} table={table} tree={tree}>
            {hasCosts
              ? "Compute and HBM are shares of the device's peaks. An op that only starts or awaits a transfer can exceed 100%."
              : "By program, category and instruction. Only a TPU trace also records FLOPs and bytes."}
          </DataTable>
        )
      }
    </Loaded>
  );
}
