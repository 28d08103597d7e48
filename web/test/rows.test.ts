import assert from "node:assert/strict";
import { test } from "node:test";
import { busyIntervals, stackRows } from "../src/timeline/rows";
import { randomInts } from "./support";

const slices = (spans) => Object.entries(spans).map(([name, [start, end]], uid) => ({ name, start, end, uid }));
const names = (spans) => stackRows(slices(spans)).map((row) => row.slices.map((slice) => slice.name).join(""));

test("a slice goes under the one that contains it, in any input order", () => {
  assert.deepEqual(names({ c: [0, 2], e: [10, 12], b: [0, 5], d: [5, 10], a: [0, 10] }), ["ae", "bd", "c"]);
});

test("a slice that only overlaps takes the next free row, and its children go under it", () => {
  assert.deepEqual(names({ a: [0, 10], b: [5, 20], c: [12, 14], d: [18, 30] }), ["ad", "b", "c"]);
});

test("no slice is lost, and none overlaps another in its row", () => {
  for (let seed = 1; seed <= 50; seed++) {
    const random = randomInts(seed);
    const input = Array.from({ length: 200 }, (_, uid) => {
      const start = random(1000);
      return { name: "", start, end: start + 1 + random(100), uid };
    });
    const rows = stackRows(input);
    assert.equal(new Set(rows.flatMap((row) => row.slices)).size, input.length, `seed ${seed}`);
    for (const { starts, ends } of rows) {
      assert.ok(
        starts.every((start, i) => i === 0 || start >= ends[i - 1]),
        `seed ${seed}`,
      );
    }
  }
});

test("busy time is the union of the slices", () => {
  const { starts, ends } = busyIntervals(slices({ a: [20, 30], b: [0, 10], c: [2, 4], d: [10, 12] }));
  assert.deepEqual([...starts, ...ends], [0, 20, 12, 30]);
});
