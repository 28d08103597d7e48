// PyTorch's own table: its operators, annotations and runtime calls, by name or by input shape.
import { fetchQuery, fetchReport, numberOf, textOf, type Table, type Values } from "../api/tables";
import type { PageProps, Scope } from "../shell/page";
import { findOperator, type Related } from "./links";
import { RECIPES } from "./parts/capture";
import { Empty } from "./parts/Empty";
import { Loaded } from "./parts/Loaded";
import { DataTable, type TableSpec } from "./table/DataTable";

const LAUNCHERS = "SELECT DISTINCT op_name FROM kernels";

function hasAny({ columns, rows }: Table, column: string): boolean {
  const index = columns.indexOf(column);
  return rows.some((row) => Boolean(row[index]));
}

function specOf(table: Table, launchers: ReadonlySet<string>): TableSpec {
  const device = hasAny(table, "device_total_ps") ? ["device_self_ps", "device_total_ps"] : [];
  const inputs = table.columns.filter((name) => name.startsWith("input_"));
  const related = (row: Values): Related[] =>
    launchers.has(textOf(row.name)) && numberOf(row.device_self_ps) > 0
      ? [{ title: "Kernels of this operator", page: "kernels", fields: { op_name: textOf(row.name) } }]
      : [];
  return {
    label: "Operators",
    shown: ["name", ...inputs.slice(0, 1), ...device, "host_self_ps", "host_total_ps", "occurrences", "kind"],
    keyColumns: ["name", ...inputs],
    sort: `-${device[0] ?? "host_self_ps"}`,
    facet: "kind",
    locate: findOperator,
    related,
  };
}

async function load(scope: Scope, signal: AbortSignal) {
  const [report, shaped, kernels] = await Promise.all([
    fetchReport(scope, "operators", signal),
    fetchReport(scope, "operators", signal, { by_shape: 1 }),
    fetchQuery(scope, LAUNCHERS, signal),
  ]);
  const launchers = new Set(kernels.rows.map(([name]) => textOf(name)));
  return {
    report,
    byName: { table: report, spec: specOf(report, launchers) },
    byShape: hasAny(shaped, "input_shapes") ? { table: shaped, spec: specOf(shaped, launchers) } : undefined,
  };
}

function ShapeSwitch({ page, isOn }: { page: PageProps; isOn: boolean }) {
  const flip = () => page.setFields({ by_shape: isOn ? undefined : "1", row: undefined }, true);
  return (
    <label class="switch">
      <input type="checkbox" checked={isOn} onChange={flip} />
      By input shape
    </label>
  );
}

export function OperatorsPage(page: PageProps) {
  return (
    <Loaded scope={page.scope} load={load}>
      {({ report, byName, byShape }) => {
        if (report.rows.length === 0)
          return <Empty page={page} title="No operators" reason={report.whyEmpty} recipe={RECIPES.operators} />;
        const grouping = (page.fields.by_shape === "1" ? byShape : undefined) ?? byName;
        return (
          <DataTable
            page={page}
            {...grouping}
            tools={byShape && <ShapeSwitch page={page} isOn={grouping === byShape} />}
          >
            {byShape
              ? "A total includes the calls inside."
              : "To group by input shape, capture with record_shapes=True."}
          </DataTable>
        );
      }}
    </Loaded>
  );
}
