import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { planWindow, REQUEST_GAP_MS, suffices, WindowLoader } from "../src/timeline/loader";
import { answer, randomInts, spanUs } from "./support";

const WIDTH = 1000;
const afterTheGap = () => sleep(REQUEST_GAP_MS + 1);

/** A loader that has the whole trace. Tests settle its further requests. */
async function opened() {
  const requests = [];
  const source = (span, slots, signal) =>
    new Promise((resolve, reject) => requests.push({ span, signal, resolve, reject }));
  const seen = { requests, whole: answer([]) };
  seen.loader = new WindowLoader(source, WIDTH, (state) => (seen.state = state));
  seen.loader.load();
  requests.pop().resolve(seen.whole);
  await sleep(0);
  return seen;
}

test("a planned window suffices for its view, in slots of a power of two", () => {
  const random = randomInts(7);
  const extent = spanUs(-50, 1000);
  for (let i = 0; i < 1000; i++) {
    const startPs = BigInt(random(1e9) - 5e7);
    const view = { startPs, endPs: startPs + 1000n + BigInt(random(10 ** (1 + random(9)))) };
    const plan = planWindow(view, WIDTH, extent);
    assert.ok(suffices(plan, view, WIDTH, extent) && Number.isInteger(Math.log2(plan.slotPs)), `seed 7, view ${i}`);
  }
});

test("a small pan, and the way back to the whole trace, need no request", async () => {
  const seen = await opened();
  seen.loader.show(spanUs(500, 510), WIDTH);
  seen.requests[0].resolve(answer([]));
  await afterTheGap();
  seen.loader.show(spanUs(502, 512), WIDTH);
  assert.notEqual(seen.state.shown.data, seen.whole);
  seen.loader.show(spanUs(0, 1000), WIDTH);
  assert.equal(seen.state.shown.data, seen.whole);
  assert.deepEqual([seen.requests.length, seen.state.loading], [1, false]);
});

test("old data stays on show, and a stale request is aborted and ignored", async () => {
  const seen = await opened();
  for (const start of [100, 300, 500, 700]) seen.loader.show(spanUs(start, start + 10), WIDTH);
  await afterTheGap();
  assert.deepEqual(
    seen.requests.map(({ signal }) => signal.aborted),
    [true, false],
  );
  seen.requests[0].resolve(answer([]));
  await sleep(0);
  assert.equal(seen.state.shown.data, seen.whole);
  assert.equal(seen.state.loading, true);

  const fresh = answer([]);
  seen.requests[1].resolve(fresh);
  await sleep(0);
  assert.equal(seen.state.shown.data, fresh);
  assert.equal(seen.state.loading, false);
});

test("a failure keeps the old data, and is repeated only when asked", async () => {
  const seen = await opened();
  seen.loader.show(spanUs(500, 510), WIDTH);
  seen.requests[0].reject(new Error("the file changed"));
  await afterTheGap();
  assert.equal(seen.state.shown.data, seen.whole);
  assert.deepEqual([seen.state.error, seen.requests.length], ["the file changed", 1]);
  seen.loader.load();
  assert.deepEqual([seen.state.error, seen.requests.length], [undefined, 2]);
  seen.loader.close();
  assert.ok(seen.requests[1].signal.aborted);
});

test("an error stays while the view moves on, until a request succeeds", async () => {
  const seen = await opened();
  seen.loader.show(spanUs(500, 510), WIDTH);
  seen.requests[0].reject(new Error("no answer"));
  await afterTheGap();
  seen.loader.show(spanUs(700, 710), WIDTH);
  assert.equal(seen.state.error, "no answer");
  seen.requests[1].resolve(answer([]));
  await sleep(0);
  assert.equal(seen.state.error, undefined);
});
