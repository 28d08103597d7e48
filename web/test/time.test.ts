import assert from "node:assert/strict";
import { test } from "node:test";
import { fromDecimal, MS, toDecimal, toPs, US } from "../src/time";

test("microseconds from the wire become exact picoseconds", () => {
  assert.equal(toPs(5353251.59325, US), 5_353_251_593_250n);
  assert.equal(toPs(0.000001, US), 1n);
  assert.equal(toPs(-1.5, US), -1_500_000n);
});

test("decimals survive a round trip, beyond what a double holds", () => {
  for (const ps of [0n, 1n, -1n, 1_500_000_000n, 9_007_199_254_740_993_001n]) {
    assert.equal(fromDecimal(toDecimal(ps, MS), MS), ps);
  }
  assert.equal(toDecimal(1_500_000_000n, MS), "1.5");
  assert.equal(toDecimal(20n * MS, MS), "20");
});

test("text that is no decimal is refused", () => {
  for (const text of ["", "abc", "1e3", "1.", "1.2.3"]) assert.equal(fromDecimal(text, MS), undefined);
});
