import assert from "node:assert/strict";
import { test } from "node:test";
import { lengthPs, SECOND } from "../src/time";
import { layoutRuler } from "../src/timeline/ruler";
import { confine, frame, MIN_LENGTH_PS, pan, Scale, zoom } from "../src/timeline/viewport";
import { spanUs } from "./support";

test("a zoom keeps the time under the anchor", () => {
  assert.deepEqual(zoom(spanUs(100, 500), 0.5, 0.25), spanUs(150, 350));
});

test("a zoom stops at the least length, without drifting", () => {
  const closest = zoom(spanUs(100, 500), 1e-12, 0.3);
  assert.equal(lengthPs(closest), MIN_LENGTH_PS);
  assert.deepEqual(zoom(closest, 0.5, 0.3), closest);
});

test("a pan stops at the bounds and keeps its length", () => {
  const bounds = spanUs(0, 100);
  assert.deepEqual(confine(pan(spanUs(10, 30), 0.5), bounds), spanUs(20, 40));
  assert.deepEqual(confine(pan(spanUs(10, 30), -2), bounds), spanUs(0, 20));
  assert.deepEqual(confine(pan(spanUs(10, 30), 9), bounds), spanUs(80, 100));
  assert.deepEqual(confine(spanUs(50, 500), bounds), bounds);
});

test("an instant is framed in the middle", () => {
  assert.deepEqual(frame({ startPs: 5000n, endPs: 5000n }, 0.1), { startPs: 4500n, endPs: 5500n });
});

test("a picosecond is still a pixel a day into a trace", () => {
  const day = 86_400n * SECOND;
  const view = pan({ startPs: day, endPs: day + 1000n }, 0.001);
  assert.equal(new Scale(view, day, 1000).x(8), 7);
});

test("the ruler marks round times", () => {
  assert.deepEqual(layoutRuler(spanUs(0, 4200), 420), {
    base: "",
    ticks: ["0", "1 ms", "2 ms", "3 ms", ""].map((label, index) => ({ x: index * 100, label })),
  });
});

test("deep in a trace the ruler counts from a base", () => {
  const { base, ticks } = layoutRuler(spanUs(5_353_245, 5_353_275), 300);
  assert.equal(base, "5.353 s");
  assert.deepEqual(ticks[0], { x: 50, label: "+250 µs" });
});
