import assert from "node:assert/strict";
import { test } from "node:test";
import { formatRoute, parseRoute } from "../src/shell/route";

test("a view survives the URL, whatever its names hold", () => {
  const route = { run: "a/b #1&x=+%", hosts: ["h,1", "é"], window: { startPs: -5n, endPs: 9_007_199_254_740_993n } };
  assert.deepEqual(parseRoute(formatRoute(route)), route);
});

test("a window that makes no sense is dropped", () => {
  for (const fields of ["start_ms=2&end_ms=1", "start_ms=1&end_ms=1", "start_ms=x&end_ms=1", "end_ms=1"]) {
    assert.deepEqual(parseRoute(`#run=r&${fields}`), { run: "r", hosts: [], window: undefined });
  }
});
