import assert from "node:assert/strict";
import { test } from "node:test";
import { parseDetails, parseWindow } from "../src/api/trace_events";
import { answer, process, slice } from "./support";

test("the devices of all hosts come before the CPUs", () => {
  const traceEvents = [
    process(1701, "a /host:CPU"),
    process(2001, "a b /device:GPU:0"),
    process(1002, "a /device:GPU:1"),
  ];
  const { groups } = parseWindow({ fullTimespan: [0, 1], traceEvents }, ["a", "a b"]);
  assert.deepEqual(
    groups.map(({ host, name }) => `${host}|${name}`),
    ["a|/device:GPU:1", "a b|/device:GPU:0", "a|/host:CPU"],
  );
});

test("times are exact to the picosecond", () => {
  const data = answer([slice("a", 19500542.954578, 0.00625)], { fullTimespan: [482.852, 98102.5] });
  const [{ start, end }] = data.groups[0].tracks[0].rows[0].slices;
  assert.deepEqual([data.originPs + BigInt(start), end - start], [19_500_542_954_578n, 6250]);
});

test("async halves are paired by id, on a track for their name", () => {
  const half = (ph, id, ts) => ({ ph, id, ts, pid: 1701, name: "dma" });
  const [track] = answer([half("b", 1, 0), half("b", 2, 1), half("e", 1, 2), half("e", 2, 5), half("e", 3, 9)])
    .groups[0].tracks;
  assert.equal(track.name, "dma");
  assert.deepEqual(
    track.rows.map((row) => [...row.ends]),
    [[2e6, 9e6 + 1], [5e6]],
  );
});

test("a counter reads numbers sent as text, and skips what cannot be drawn", () => {
  const entries = [
    [1, "18014398509481984"],
    [2, "nan"],
    [3, 0.5],
  ];
  const [track] = answer([{ ph: "C", pid: 1701, name: "c", entries }]).groups[0].tracks;
  assert.deepEqual([...track.values], [2 ** 54, 0.5]);
});

test("an answer of the wrong shape is refused by name", () => {
  assert.throws(() => answer([slice("a", "soon", 1)]), /a time is not a number/);
  assert.throws(() => parseWindow({}, ["h"]), /fullTimespan is not a list/);
});

test("details bring back the long name that travels as a stack frame", () => {
  const traceEvents = [process(1701, "h /host:CPU"), slice("a", 0, 1, { sf: 1, args: { bytes: 8 } })];
  assert.deepEqual(parseDetails({ traceEvents, stackFrames: { 1: { name: "long" } }, stepName: "train 7" }), {
    stepName: "train 7",
    args: [
      { key: "long_name", value: "long" },
      { key: "bytes", value: "8" },
    ],
  });
});
