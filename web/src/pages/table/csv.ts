// CSV with exact values, and with text made safe as analyzer/report/escape.c makes it.
import { isNumeric, type Cell, type Row } from "../../api/tables";

// eslint-disable-next-line no-control-regex
const UNSAFE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

function spell(character: string): string {
  const code = character.charCodeAt(0);
  return code < 0x80 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16).padStart(4, "0")}`;
}

function field(cell: Cell): string {
  if (typeof cell !== "string" || isNumeric(cell)) return String(cell ?? "");
  const quote = cell === "" || /[,"\n;\t]/.test(cell) ? '"' : "";
  const guard = /^[ \t\n]*[=+\-@]/.test(cell) ? "'" : "";
  return quote + guard + cell.replaceAll('"', '""').replace(UNSAFE, spell) + quote;
}

export function csvLines(columns: readonly string[], rows: readonly Row[]): string[] {
  return [columns, ...rows].map((row) => row.map(field).join(",") + "\n");
}
