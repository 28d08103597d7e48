import assert from "node:assert/strict";
import { test } from "node:test";
import { formatRoute, parseRoute } from "../src/shell/route";

test("a view survives the URL, whatever its names hold", () => {
  const route = { run: "a/b #1&x=+%", hosts: ["h,1", "é"], page: "sql", fields: { sql: "SELECT '&#'\n", sort: "" } };
  assert.deepEqual(parseRoute(formatRoute(route)), route);
});

test("a field without a value is left out", () => {
  assert.equal(formatRoute({ run: "r", hosts: [], fields: { sort: undefined } }), "#run=r");
});
