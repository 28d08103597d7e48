// Which rows a table shows, and in what order. Rows are named by their places, and never moved.
import { isNumeric, type Cell, type Row, type Table } from "../../api/tables";
import { isIdentifier } from "../units";

export interface Sort {
  readonly column: string;
  readonly isDescending: boolean;
}

/** `name` or `-name`, as in the URL. */
export function parseSort(text: string | undefined, table: Table): Sort | undefined {
  const isDescending = text?.startsWith("-") === true && !table.columns.includes(text);
  const column = text?.slice(isDescending ? 1 : 0);
  return column !== undefined && table.columns.includes(column) ? { column, isDescending } : undefined;
}

/** Numbers start with the largest, and text with A. */
export function nextSort(sort: Sort | undefined, column: string, isNumber: boolean): string {
  return (sort?.column === column ? !sort.isDescending : isNumber) ? `-${column}` : column;
}

type Key = number | bigint | string | null;

function keyOf(cell: Cell | undefined): Key {
  if (typeof cell !== "string") return cell ?? null;
  return isNumeric(cell) ? BigInt(cell) : cell === "" ? null : cell.toLowerCase();
}

/** Numbers come before text, and blanks last either way. Ties keep the server's order. */
export function sortRows(table: Table, sort: Sort | undefined): number[] {
  const order = table.rows.map((_, row) => row);
  if (!sort) return order;
  const index = table.columns.indexOf(sort.column);
  const keys = table.rows.map((row) => keyOf(row[index]));
  const sign = sort.isDescending ? -1 : 1;
  return order.sort((first, second) => {
    const a = keys[first] ?? null;
    const b = keys[second] ?? null;
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    if ((typeof a === "string") !== (typeof b === "string")) return typeof a === "string" ? sign : -sign;
    return a < b ? -sign : a > b ? sign : 0;
  });
}

const searchTexts = new WeakMap<Table, string[]>();

function searchTextsOf(table: Table): string[] {
  let texts = searchTexts.get(table);
  if (!texts) {
    const isId = table.columns.map(isIdentifier);
    const textOfRow = (row: Row) => row.filter((cell, index) => typeof cell === "string" || isId[index]).join("\n");
    searchTexts.set(table, (texts = table.rows.map((row) => textOfRow(row).toLowerCase())));
  }
  return texts;
}

/** Tests whether a row's text and ids hold every word of the filter, in any case. Undefined if there is no word. */
export function matcherOf(table: Table, filter: string): ((row: number) => boolean) | undefined {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return undefined;
  const texts = searchTextsOf(table);
  return (row) => words.every((word) => texts[row]?.includes(word));
}

/** The shape of a table whose rows are nested. A parent comes before its children. */
export interface Tree {
  /** -1 for a root. */
  readonly parents: readonly number[];
}

export function depthOf({ parents }: Tree, row: number): number {
  let depth = 0;
  for (let at = parents[row] ?? -1; at >= 0; at = parents[at] ?? -1) depth++;
  return depth;
}

/** Parents first, and siblings as in `order`. A match keeps the rows above it and below it. */
export function arrangeTree(
  { parents }: Tree,
  order: readonly number[],
  isOpen: (row: number) => boolean,
  matches?: (row: number) => boolean,
): number[] {
  const isKept: boolean[] = [];
  parents.forEach((parent, row) => isKept.push(!matches || isKept[parent] === true || matches(row)));
  for (let row = parents.length - 1; row >= 0; row--) {
    const parent = parents[row] ?? -1;
    if (isKept[row] && parent >= 0) isKept[parent] = true;
  }
  const children = new Map<number, number[]>();
  for (const row of order.filter((row) => isKept[row])) {
    const parent = parents[row] ?? -1;
    if (!children.get(parent)?.push(row)) children.set(parent, [row]);
  }
  const below = (parent: number): number[] =>
    (children.get(parent) ?? []).flatMap((row) => (children.has(row) && isOpen(row) ? [row, ...below(row)] : row));
  return below(-1);
}

/** What the URL calls a row: its cells in `keyColumns`, which outlive a change of hosts, or else its place. */
export function rowNamer(table: Table, keyColumns?: readonly string[]): (row: number) => string {
  const indexes = keyColumns?.map((name) => table.columns.indexOf(name));
  return (row) => indexes?.map((index) => table.rows[row]?.[index] ?? "").join("|") ?? String(row);
}
