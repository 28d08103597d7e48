import assert from "node:assert/strict";
import { test } from "node:test";
import { findScope, measuresOf, readScopes, subtreeOf } from "../src/pages/scope/scopes";

const VIEW = {
  columns: "depth name label share_pct total_ps total_host_ps total_device_ps total_params total_flops".split(" "),
  rows: [
    [0, "(all)", "(all)", 100, 10, 10, 0, 8, null],
    [1, "a", "a", 70, 7, 7, 0, 2, null],
    [2, "a/x", "x", 40, 4, 4, 0, 0, null],
    [3, "a/x/deep", "deep", 40, 4, 4, 0, 0, null],
    [2, "a/w", "w", 0, 0, 0, 0, 2, null],
    [1, "(all)", "(all)", 30, 3, 3, 0, 6, null],
  ],
};
const [TIME, PARAMS] = measuresOf(VIEW);

test("only measures that the trace has are offered, and all time only beside two sides", () => {
  assert.deepEqual(
    measuresOf(VIEW).map(({ id }) => id),
    ["host", "params"],
  );
  assert.deepEqual(measuresOf({ ...VIEW, rows: [] }), []);
});

test("a measure keeps the scopes that have any of it, with their shares", () => {
  const { table, parents, sizes } = readScopes(VIEW, PARAMS!);
  assert.deepEqual(
    table.rows.map((row) => row.slice(0, 3)),
    [
      ["(all)", "(all)", 100],
      ["a", "a", 25],
      ["a/w", "w", 25],
      ["(all)", "(all)", 75],
    ],
  );
  assert.deepEqual({ parents, sizes }, { parents: [-1, 0, 1, 0], sizes: [8, 2, 2, 6] });
  assert.ok(!table.columns.includes("total_flops"));
});

test("a zoom takes a scope and all below it, and an unknown one is the root", () => {
  const scopes = readScopes(VIEW, TIME!);
  const { parents, sizes } = subtreeOf(scopes, findScope(scopes, "a"));
  assert.deepEqual({ parents, sizes }, { parents: [-1, 0, 1], sizes: [7, 4, 4] });
  assert.deepEqual(
    ["a/w", undefined, "(all)"].map((path) => findScope(scopes, path)),
    [0, 0, 4],
  );
});
