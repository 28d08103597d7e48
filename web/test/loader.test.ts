import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { HostStore } from "../src/timeline/hosts";
import { ITEMS_KEPT, planWindow, REQUEST_GAP_MS, sufficesFor, WindowLoader } from "../src/timeline/loader";
import { randomInts, spanUs } from "./support";

const afterTheGap = () => sleep(REQUEST_GAP_MS + 1);
const item = (id) => ({ host: "h", id });

/** Tests settle its requests. */
function newLoader() {
  const requests = [];
  const source = (host, ids, coverage, signal) =>
    new Promise((resolve, reject) => {
      const answer = () => resolve(new Map(ids.map((id) => [id, coverage])));
      requests.push({ ids, coverage, signal, answer, reject });
    });
  const loader = new WindowLoader(source, () => {});
  const show = (start, end, ids = [0]) =>
    loader.show({ items: ids.map(item), view: spanUs(start, end), width: 1000, extent: spanUs(0, 1000) });
  const load = (...demand) => (show(...demand), requests.at(-1).answer(), afterTheGap());
  return { loader, requests, show, load };
}

test("a planned window suffices for its view, in no more slots of a power of two than the server allows", () => {
  const random = randomInts(7);
  for (let i = 0; i < 1000; i++) {
    const startPs = BigInt(random(1e9) - 5e7);
    const view = { startPs, endPs: startPs + 1000n + BigInt(random(10 ** (1 + random(9)))) };
    const demand = { view, width: 300 + random(2400), extent: spanUs(-50, 1000) };
    const plan = planWindow(demand);
    assert.ok(sufficesFor(demand)(plan) && Number.isInteger(Math.log2(plan.slotPs)), `seed 7, view ${i}`);
    const wide = planWindow({ ...demand, width: 8000 });
    assert.ok(Number(wide.span.endPs - wide.span.startPs) / wide.slotPs <= 16_384, `seed 7, view ${i}`);
  }
});

test("a small pan and the way back need no request, and a scroll asks only for the new tracks", async () => {
  const { loader, requests, show, load } = newLoader();
  await load(0, 1000);
  await load(500, 510);
  show(502, 512);
  assert.equal(loader.get(item(0)), requests[1].coverage);
  show(0, 1000);
  assert.deepEqual([loader.get(item(0)), loader.loading, requests.length], [requests[0].coverage, false, 2]);
  await load(0, 1000, [0, 1, 1, 2]);
  assert.deepEqual(requests[2].ids, [1, 2]);
});

test("old data stays on show, and a request that was left behind is aborted and ignored", async () => {
  const { loader, requests, show, load } = newLoader();
  await load(0, 1000);
  for (const start of [100, 300, 500, 700]) show(start, start + 10);
  await afterTheGap();
  assert.deepEqual(
    requests.map(({ signal }) => signal.aborted),
    [false, true, false],
  );
  requests[1].answer();
  await sleep(0);
  assert.deepEqual([loader.get(item(0)), loader.loading], [requests[0].coverage, true]);
  requests[2].answer();
  await sleep(0);
  assert.deepEqual([loader.get(item(0)), loader.loading], [requests[2].coverage, false]);
});

test("a zoom that never rests still gets its answers", async () => {
  const { loader, requests, show } = newLoader();
  show(400, 600);
  await afterTheGap();
  show(490, 510);
  requests[0].answer();
  await sleep(0);
  assert.deepEqual([loader.get(item(0)), requests.length], [requests[0].coverage, 2]);
  loader.close();
  assert.ok(requests[1].signal.aborted);
});

test("a failure keeps the old data, is repeated only when asked, and stays until a success", async () => {
  const { loader, requests, show, load } = newLoader();
  await load(0, 1000);
  show(500, 510);
  requests[1].reject(new Error("the file changed"));
  await afterTheGap();
  assert.deepEqual([loader.get(item(0)), loader.error, requests.length], [requests[0].coverage, "the file changed", 2]);
  loader.retry();
  requests[2].reject(new Error("no answer"));
  await afterTheGap();
  show(700, 710);
  assert.equal(loader.error, "no answer");
  requests[3].answer();
  await sleep(0);
  assert.equal(loader.error, undefined);
});

test("tracks that were scrolled past long ago are forgotten", async () => {
  const { loader, load } = newLoader();
  await load(0, 1000, [...Array(ITEMS_KEPT + 1).keys()]);
  await load(0, 1000, [5000]);
  assert.deepEqual(
    [0, 1, 5000].map((id) => loader.get(item(id)) !== undefined),
    [false, true, true],
  );
});

test("the axis is the clock of the earliest of the first hosts, and the others load only when opened", async () => {
  const origins = { a: 50n, b: 20n, c: undefined, d: 30n, e: 5n };
  const asked = [];
  const source = async (name) => (asked.push(name), { clockOriginNs: origins[name], place: (offsetPs) => offsetPs });
  const store = new HostStore(Object.keys(origins), source, () => {});
  assert.equal(await store.open("a"), 30_000n);
  assert.deepEqual(asked, ["a", "b", "c", "d"]);
  assert.deepEqual(await store.openAll(), [30_000n, 0n, 0n, 10_000n, -15_000n]);
  assert.equal(asked.length, 5);
});
