// The view `scope`, as a tree in one measure.
import { numberOf, textOf, type Cell, type Table } from "../../api/tables";
import type { FlameTree } from "../../flame";

export interface Measure {
  /** In the URL. */
  readonly id: string;
  readonly title: string;
  /** What follows `self_` and `total_` in the view's columns. */
  readonly suffix: string;
  readonly side?: "host" | "device";
}

/** The first that a trace has is its default. */
const MEASURES: readonly Measure[] = [
  { id: "device", title: "Device time", suffix: "device_ps", side: "device" },
  { id: "host", title: "Host time", suffix: "host_ps", side: "host" },
  { id: "time", title: "All time", suffix: "ps" },
  { id: "bytes", title: "Requested bytes", suffix: "requested_bytes" },
  { id: "peak_bytes", title: "Peak bytes", suffix: "peak_bytes" },
  { id: "residual_bytes", title: "Residual bytes", suffix: "residual_bytes" },
  { id: "output_bytes", title: "Output bytes", suffix: "output_bytes" },
  { id: "params", title: "Parameters", suffix: "params" },
  { id: "flops", title: "FLOPs", suffix: "flops" },
  { id: "count", title: "Count", suffix: "occurrences" },
];

/** Those in which the root is above 0. All time is offered only where it differs from one side's. */
export function measuresOf({ columns, rows }: Table): Measure[] {
  const has = (suffix: string) => numberOf(rows[0]?.[columns.indexOf(`total_${suffix}`)]) > 0;
  return MEASURES.filter(({ id, suffix }) => (id === "time" ? has("host_ps") && has("device_ps") : has(suffix)));
}

export interface Scopes extends FlameTree {
  /** Depth first. The view's `label` is `name` here, and its `name` is `path`. */
  readonly table: Table;
}

const RENAMED: Readonly<Record<string, string>> = { label: "name", name: "path" };
const DROPPED = ["depth", "parent", "mean_of_steps"];

/** The scopes that have any of the measure, with their shares of it. */
export function readScopes(view: Table, { suffix }: Measure): Scopes {
  const [depthAt, totalAt] = [view.columns.indexOf("depth"), view.columns.indexOf(`total_${suffix}`)];
  const root = view.rows[0] ?? [];
  const isKept = (name: string, at: number) =>
    !DROPPED.includes(name) && (!/^(self|total)_/.test(name) || root[at] !== null);
  const kept = view.columns.flatMap((name, at) => (isKept(name, at) ? at : []));
  const columns = kept.map((at) => RENAMED[view.columns[at]!] ?? view.columns[at]!);
  const shareAt = columns.indexOf("share_pct");
  const [rows, parents, sizes, above]: [Cell[][], number[], number[], number[]] = [[], [], [], []];
  for (const row of view.rows) {
    const [depth, size] = [numberOf(row[depthAt]), numberOf(row[totalAt])];
    if (size === 0) continue;
    const cells = kept.map((at) => row[at] ?? null);
    cells[shareAt] = (100 * size) / numberOf(root[totalAt]);
    parents.push(above[depth - 1] ?? -1);
    sizes.push(size);
    above[depth] = rows.push(cells) - 1;
  }
  return { table: { columns, rows }, parents, sizes };
}

export function cellOf({ table }: Scopes, place: number, column: string): Cell | undefined {
  return table.rows[place]?.[table.columns.indexOf(column)];
}

/** The root, if there is no such scope. */
export function findScope({ table }: Scopes, path: string | undefined): number {
  const at = table.columns.indexOf("path");
  return path === undefined
    ? 0
    : Math.max(
        0,
        table.rows.findIndex((row, place) => place > 0 && textOf(row[at]) === path),
      );
}

/** A scope and all that is in it. */
export function subtreeOf(scopes: Scopes, top: number): Scopes {
  if (top === 0) return scopes;
  const { table, parents, sizes } = scopes;
  let end = top + 1;
  while ((parents[end] ?? -1) >= top) end++;
  return {
    table: { columns: table.columns, rows: table.rows.slice(top, end) },
    parents: parents.slice(top, end).map((parent) => Math.max(-1, parent - top)),
    sizes: sizes.slice(top, end),
  };
}
