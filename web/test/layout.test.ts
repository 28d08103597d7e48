import assert from "node:assert/strict";
import { test } from "node:test";
import { parseWindow } from "../src/api/timeline";
import { US } from "../src/time";
import { HEADER_HEIGHT, LANE_PADDING, ROW_HEIGHT, Screen } from "../src/timeline/lanes";
import { hitTest, layoutBoxes, layoutScene } from "../src/timeline/layout";
import { layoutArrows } from "../src/timeline/marks";
import { StepRow } from "../src/timeline/steps";
import { Scale } from "../src/timeline/viewport";
import { firstInView, walk } from "../src/timeline/walk";
import { dataOf, host, randomInts, sliceWindow, spanUs, stackOf } from "./support";

const rowY = (depth) => HEADER_HEIGHT + LANE_PADDING + depth * ROW_HEIGHT + 1;
const nest = (depth) => Array.from({ length: depth }, (_, i) => [`d${i}`, i, 1000 - 2 * i, i]);

/** By default a microsecond to the pixel. */
function sceneOf(window, { scrollTop = 0, view = spanUs(0, 1000), extent = spanUs(0, 1000) } = {}) {
  const stack = stackOf([host("h", { cpu: [window.rows.length] })]);
  return layoutScene(new Screen(stack, scrollTop, 200), { ...dataOf(window), extent }, view, 1000);
}

const slicesOf = (scene) => scene.lanes.find((lane) => lane.kind === "slices");

test("boxes never overlap, count every interval in view once, and come within a pixel of its ends", () => {
  for (let seed = 1; seed <= 50; seed++) {
    const random = randomInts(seed);
    const [starts, ends] = [new Float64Array(500), new Float64Array(500)];
    for (let i = 0, time = 0; i < 500; i++) {
      starts[i] = time += random(10) ? random(20) : random(2000);
      ends[i] = time += random(10) ? random(20) : random(2000);
    }
    const scale = new Scale({ startPs: 20_000n, endPs: 60_000n }, 0n, 400);
    const boxes = layoutBoxes({ starts, ends }, scale);
    assert.ok(
      boxes.every((box, i) => box.left >= (boxes[i - 1]?.right ?? 0) && box.left < box.right && box.right <= 400),
      `seed ${seed}`,
    );
    assert.equal(
      boxes.reduce((sum, box) => sum + box.count, 0),
      starts.filter((start, i) => start < 60_000 && ends[i] >= 20_000).length,
    );
    for (const x of [...starts, ...ends].map((time) => scale.x(time)).filter((x) => x > 0 && x < 400)) {
      assert.ok(
        boxes.some((box) => box.left - 1 <= x && x <= box.right + 1),
        `seed ${seed}, x ${x}`,
      );
    }
  }
});

test("merged and thin slices that touch make a crowd, which a wide slice or a gap ends", () => {
  const window = sliceWindow([
    ["a", 10, 0.1, 0, 7],
    ["b", 11, 0.5],
    ["c", 11.5, 0.25, 0, 2],
    ["wide", 13, 50],
    ["alone", 100, 0.5],
    ["d", 200, 0.5, 0, 3],
  ]);
  assert.deepEqual(slicesOf(sceneOf(window)).rows[0].crowds, [
    { left: 10, right: 12, count: 10 },
    { left: 200, right: 201, count: 3 },
  ]);
  assert.equal(hitTest(sceneOf(window), { x: 11, y: rowY(0) }).count, 3);
});

test("old data is rescaled: a merged slice fills its slot, and what was not fetched is known", () => {
  const window = sliceWindow([["a", 990, 0.1, 0, 7]]);
  const { rows, loaded } = slicesOf(sceneOf(window, { view: spanUs(950, 1050), extent: spanUs(0, 2000) }));
  assert.deepEqual(rows[0].boxes, [{ left: 400, right: 410, index: 0, count: 7 }]);
  assert.deepEqual(loaded, [0, 500]);
});

test("only the rows on screen are laid out", () => {
  const { rows } = slicesOf(sceneOf(sliceWindow(nest(300)), { scrollTop: rowY(100) }));
  assert.deepEqual([rows[0].depth, rows.length], [100, Math.ceil(201 / ROW_HEIGHT)]);
});

test("a hit names the slice, also a thin one that it just misses", () => {
  const scene = sceneOf(
    sliceWindow([
      ["outer", 100, 500],
      ["inner", 200, 100, 1],
      ["thin", 400, 0, 1],
    ]),
  );
  const at = (x, depth) => hitTest(scene, { x, y: rowY(depth) })?.slice;
  assert.deepEqual(
    [at(250, 0), at(250, 1), at(350, 1), at(402, 1)].map((slice) => slice?.label),
    ["outer", "inner", undefined, "thin"],
  );
  assert.deepEqual(at(250, 1), { ...spanUs(200, 300), host: "h", id: 1, trackKey: "h:0", row: 1, label: "inner" });
});

test("a process's header stays on top of its tracks", () => {
  assert.equal(hitTest(sceneOf(sliceWindow(nest(30)), { scrollTop: 100 }), { x: 500, y: 5 }).lane.key, "h/0");
});

test("a counter holds its value, a spike within a pixel shows, and a sample that is no number does not", () => {
  const track = { id: 0, names: [0, 0, 0, 0], starts: [100e6, 200e6, 300.1e6, 300.2e6], values: [5, "NaN", 10, 0] };
  const window = parseWindow({ names: ["t0"], tracks: [track] }, { span: spanUs(0, 1000), slotPs: 1 }).get(0);
  const state = host("h", { cpu: [1] });
  state.host.processes[0].tracks[0].unit = "%";
  const scene = layoutScene(new Screen(stackOf([state]), 0, 200), dataOf(window), spanUs(0, 1000), 1000);
  const { levels, zeroY } = scene.lanes.find((lane) => lane.kind === "counter");
  assert.deepEqual(
    levels.map(({ left, right, top, bottom }) => [left, right, zeroY - bottom, zeroY - top]),
    [
      [100, 300, 18, 18],
      [300, 301, 0, 37],
      [301, 1000, 0, 0],
    ],
  );
  assert.equal(hitTest(scene, { x: 250, y: rowY(0) }).value, 5);
  assert.equal(hitTest(scene, { x: 50, y: rowY(0) }), undefined);
});

test("an arrow joins two rows, and ends at the header of a folded process", () => {
  const state = host("h", { gpu: [1], cpu: [3] });
  const link = [
    { trackKey: "h:1", row: 2, startPs: 100n * US },
    { trackKey: "h:0", row: 0, startPs: 300n * US },
  ];
  const arrows = (folded) =>
    layoutArrows(
      [link],
      () => state.host.processes[0],
      new Screen(stackOf([state], { folded }), 0, 200),
      spanUs(0, 1000),
      1000,
    );
  assert.deepEqual(arrows([]), [{ from: { x: 100, y: 120 }, to: { x: 300, y: 36 } }]);
  assert.deepEqual(arrows(["h/0"]), [{ from: { x: 100, y: 96 }, to: { x: 300, y: 12 } }]);
});

test("the selection walks along a row, to children and parents, and on to the next track", () => {
  const stack = stackOf([host("h", { cpu: [2, 1] })]);
  const data = dataOf(
    sliceWindow([
      ["p", 0, 300],
      ["p1", 200, 95, 1],
      ["q", 300, 400],
      ["q1", 600, 50, 1],
      ["r", 800, 100],
    ]),
    sliceWindow([
      ["s", 0, 10],
      ["t", 700, 10],
    ]),
  );
  let slice = firstInView(stack.lanes, data, spanUs(0, 1000));
  const labels = ["down", "left", "up", "right", "right", "down"].map(
    (heading) => (slice = walk(stack, data, spanUs(0, 1000), slice, heading)).label,
  );
  assert.deepEqual(labels, ["q1", "p1", "p", "q", "r", "t"]);
  assert.equal(walk(stack, data, spanUs(0, 1000), slice, "right"), undefined);
});

test("steps that overlap are cut on the ruler, and follow each other from the fitted one", () => {
  const steps = [spanUs(0, 120), spanUs(100, 200), spanUs(300, 400)];
  const row = new StepRow(steps);
  assert.deepEqual(
    row.layout(spanUs(0, 400), 400).map(({ right }) => right),
    [100, 200, 400],
  );
  assert.deepEqual([row.at(110n * US), row.at(250n * US)], [steps[1], undefined]);
  assert.equal(
    row.beside(spanUs(90, 210), 1, () => false),
    steps[1],
  );
  assert.equal(
    row.beside(spanUs(90, 210), 1, (step) => step === steps[1]),
    steps[2],
  );
  assert.equal(
    row.beside(spanUs(90, 210), -1, () => false),
    steps[0],
  );
});
