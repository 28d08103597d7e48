import assert from "node:assert/strict";
import { test } from "node:test";
import { formatBytes, formatDuration, formatTime } from "../src/format";

test("a time keeps every digit and a duration four", () => {
  assert.equal(formatTime(1_234_567_891n), "1.234567891 ms");
  assert.equal(formatDuration(1_234_567_891n), "1.235 ms");
  assert.equal(formatDuration(7n), "7 ps");
});

test("rounding up moves to the next unit", () => {
  assert.equal(formatDuration(999_999_999n), "1 ms");
  assert.equal(formatBytes(999_999), "1 MB");
  assert.equal(formatBytes(168_400_000), "168 MB");
});
