import assert from "node:assert/strict";
import { test } from "node:test";
import { US } from "../src/time";
import { HEADER_HEIGHT, LANE_PADDING, laneShift, ROW_HEIGHT, stackLanes, visibleLanes } from "../src/timeline/lanes";
import { hitTest, layoutBoxes, layoutScene, locate } from "../src/timeline/layout";
import { growOutline } from "../src/timeline/outline";
import { Scale } from "../src/timeline/viewport";
import { answer, process, randomInts, slice, spanUs } from "./support";

const lanesOf = (data, collapsed = []) => stackLanes(growOutline(undefined, data), new Set(collapsed));
const rowY = (depth) => HEADER_HEIGHT + LANE_PADDING + depth * ROW_HEIGHT + 1;
const nest = (depth, more) => Array.from({ length: depth }, (_, i) => slice(`d${i}`, i, 1000 - 2 * i, more));

/** A microsecond to the pixel. */
function sceneOf(data, scrollTop = 0) {
  return layoutScene(visibleLanes(lanesOf(data), scrollTop, 200), data, spanUs(0, 1000), { width: 1000, height: 200 });
}

test("boxes never overlap, and every interval in view has one within a pixel of each end", () => {
  for (let seed = 1; seed <= 50; seed++) {
    const random = randomInts(seed);
    const [starts, ends] = [new Float64Array(500), new Float64Array(500)];
    for (let i = 0, time = 0; i < 500; i++) {
      starts[i] = time += random(10) ? random(20) : random(2000);
      ends[i] = time += 1 + (random(10) ? random(20) : random(2000));
    }
    const scale = new Scale({ startPs: 20_000n, endPs: 60_000n }, 0n, 400);
    const boxes = layoutBoxes({ starts, ends }, scale);
    assert.ok(
      boxes.every((box, i) => box.left >= (boxes[i - 1]?.right ?? 0) && box.left < box.right && box.right <= 400),
      `seed ${seed}`,
    );
    for (const x of [...starts, ...ends].map((time) => scale.x(time)).filter((x) => x > 0 && x < 400)) {
      assert.ok(
        boxes.some((box) => box.left - 1 <= x && x <= box.right + 1),
        `seed ${seed}, x ${x}`,
      );
    }
  }
});

test("a million slices make no more boxes than there are pixels", () => {
  const starts = new Float64Array(1e6).map((_, i) => 10 * i);
  const scale = new Scale(spanUs(0, 10), 0n, 500);
  assert.equal(layoutBoxes({ starts, ends: starts.map((start) => start + 5) }, scale).length, 500);
});

test("only the rows on screen are laid out", () => {
  const { rows } = sceneOf(answer(nest(300)), rowY(100)).lanes.find((lane) => lane.kind === "slices");
  assert.deepEqual([rows[0].row.slices[0].name, rows.length], ["d100", Math.ceil(201 / ROW_HEIGHT)]);
});

test("a hit names the slice, which can then be located", () => {
  const scene = sceneOf(answer([slice("outer", 100, 500), slice("inner", 200, 100), slice("thin", 400, 0.001)]));
  const nameAt = (x, depth) => hitTest(scene, { x, y: rowY(depth) })?.slice.name;
  assert.deepEqual(
    [nameAt(250, 0), nameAt(250, 1), nameAt(350, 1), nameAt(402, 1)],
    ["outer", "inner", undefined, "thin"],
  );
  const inner = hitTest(scene, { x: 250, y: rowY(1) }).slice;
  assert.deepEqual([inner.startPs, inner.endPs, inner.host], [200n * US, 300n * US, "h"]);
  assert.deepEqual(locate(scene, inner), { left: 200, right: 300, top: rowY(1) - 1 });
});

test("a group's header stays on top of its tracks", () => {
  assert.deepEqual(hitTest(sceneOf(answer(nest(30)), 100), { x: 500, y: 5 }), { kind: "header", groupKey: "1701" });
});

test("a counter holds its value, and a spike within a pixel shows", () => {
  const entries = [
    [100, 5],
    [300.1, 10],
    [300.2, 0],
  ];
  const scene = sceneOf(answer([{ ph: "C", pid: 1701, name: "c", entries }]));
  const { levels, zeroY } = scene.lanes.find((lane) => lane.kind === "counter");
  assert.deepEqual(
    levels.map(({ left, right, top, bottom }) => [left, right, zeroY - bottom, zeroY - top]),
    [
      [100, 300, 16, 16],
      [300, 301, 0, 33],
      [301, 1000, 0, 0],
    ],
  );
  assert.equal(hitTest(scene, { x: 200, y: rowY(0) }).value, 5);
  assert.equal(hitTest(scene, { x: 50, y: rowY(0) }), undefined);
});

test("a track keeps its place and height in a window that lacks it", () => {
  const outline = growOutline(undefined, answer([...nest(3), slice("other", 0, 1, { tid: 2 })]));
  assert.deepEqual(growOutline(outline, answer([slice("other", 0, 1, { tid: 2 })])), outline);
});

test("the scroll position follows the lane in sight when one above it grows or folds", () => {
  const withDevice = (depth) => answer([process(1001, "h /device:GPU:0"), ...nest(depth, { pid: 1001 }), ...nest(1)]);
  const before = lanesOf(withDevice(2));
  const y = before.at(-1).top + 1;
  assert.equal(laneShift(before, lanesOf(withDevice(5)), y), 3 * ROW_HEIGHT);
  assert.equal(laneShift(before, lanesOf(withDevice(2), ["1001"]), y), -before[1].height);
  assert.equal(laneShift(before, lanesOf(withDevice(2), ["1001"]), rowY(1)), -rowY(1));
});
