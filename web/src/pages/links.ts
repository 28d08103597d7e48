// The fields of links into the timeline.
import { textOf, type Cell, type Values } from "../api/tables";
import type { Fields } from "../shell/route";
import { MS, toDecimal } from "../time";

function optional(cell: Cell | undefined): string | undefined {
  return textOf(cell) || undefined;
}

export function findOp(row: Values, side = optional(row.side)): Fields {
  return { find: "op", name: textOf(row.name), side, program_id: optional(row.program_id) };
}

export function findKernel(row: Values): Fields {
  return { find: "kernel", name: textOf(row.name), op_name: optional(row.op_name) };
}

/** A window with a tenth to spare on each side. */
export function windowAround(startPs: number, durPs: number): Fields {
  const margin = Math.max(durPs / 10, 1000);
  const toMs = (ps: number) => toDecimal(BigInt(Math.round(ps)), MS);
  return { start_ms: toMs(startPs - margin), end_ms: toMs(startPs + durPs + margin) };
}
