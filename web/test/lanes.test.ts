import assert from "node:assert/strict";
import { test } from "node:test";
import { HEADER_HEIGHT, laneShift, ROW_HEIGHT, Screen, tracksBetween } from "../src/timeline/lanes";
import { host, stackOf } from "./support";

const a = host("a", { gpu: [1, 3], cpu: [2, 1] });
const keys = (list) => list.map(({ key }) => key).join(" ");

test("hosts get headers only if there are several, and one that is not loaded has nothing else", () => {
  assert.equal(keys(stackOf([a]).lanes), "a/0 a:0 a:1 a/1 a:2 a:3");
  assert.equal(keys(stackOf([a, { name: "b" }], { folded: ["a/0"] }).lanes), "a/ a/0 a/1 a:2 a:3 b/");
  assert.equal(keys(stackOf([a, { name: "b" }], { folded: ["a/"] }).lanes), "a/ b/");
});

test("a folded track keeps one row", () => {
  assert.equal(stackOf([a]).height - stackOf([a], { folded: ["a:1"] }).height, 2 * ROW_HEIGHT);
});

test("the filter needs every word, and spares pins and the selection", () => {
  assert.equal(keys(stackOf([a], { filter: "T3 cpu" }).lanes), "a/1 a:3");
  assert.equal(keys(stackOf([a], { filter: "t3", pins: ["a:2"], spared: "a:0" }).lanes), "a:2 a/0 a:0 a/1 a:3");
});

test("of thousands of lanes only those in sight are on the screen, under the pins and their header", () => {
  const stack = stackOf([host("a", { cpu: Array(5000).fill(1) })], { pins: ["a:4000"] });
  const { lanes } = new Screen(stack, 24 * 1000, 119);
  assert.deepEqual(
    lanes.map(({ key, top }) => `${key}@${top}`),
    ["a:999@38", "a:1000@62", "a:1001@86", "a:1002@110", "a/0@38", "a:4000@0"],
  );
});

test("pins that would fill the screen scroll like the rest", () => {
  const stack = stackOf([a], { pins: ["a:1"] });
  assert.deepEqual([new Screen(stack, 0, 200).fixedHeight, new Screen(stack, 0, 90).fixedHeight], [60, 0]);
});

test("the scroll to a row is the least that shows it", () => {
  const stack = stackOf([host("a", { cpu: [100] })]);
  const screen = new Screen(stack, 500, 200);
  const yAfterScroll = (row) => HEADER_HEIGHT + 3 + row * ROW_HEIGHT - screen.scrollToShow(stack.lanes[1], row);
  assert.equal(screen.scrollToShow(stack.lanes[1], 30), 500);
  assert.deepEqual([yAfterScroll(2), yAfterScroll(90)], [HEADER_HEIGHT + 3, 200 - 2 * ROW_HEIGHT]);
});

test("an area takes the tracks that it touches, and all those of a folded process", () => {
  const stack = stackOf([a], { folded: ["a/1"] });
  assert.equal(keys(tracksBetween(stack, 30, 2)), "a:0");
  assert.equal(keys(tracksBetween(stack, 50, Infinity)), "a:1 a:2 a:3");
  assert.equal(keys(tracksBetween(stack, 500, 600)), "");
});

test("the scroll position follows the lane in sight when one above it folds", () => {
  const [before, after] = [stackOf([a]), stackOf([a], { folded: ["a/0"] })];
  assert.equal(laneShift(before, after, before.height - 1), after.height - before.height);
  assert.equal(laneShift(before, after, 60), -60);
});
