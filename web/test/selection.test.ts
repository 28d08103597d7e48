import assert from "node:assert/strict";
import { test } from "node:test";
import { layoutFlame } from "../src/flame";
import { mergeAreas } from "../src/timeline/area";
import { search } from "../src/timeline/search";
import { formatTracks, parseArea, parseEvent, parseTracks, selectionFields, parseSpan } from "../src/timeline/url";
import { bringInto, reveal } from "../src/timeline/viewport";
import { randomInts, spanUs } from "./support";

test("a search visits the matches of all hosts in order, both ways and round the end", async () => {
  const random = randomInts(3);
  const hosts = ["a", "b", "c", "none"];
  const all = Array.from({ length: 40 }, (_, id) => ({ host: hosts[random(3)], id, startPs: BigInt(random(6)) }));
  all.sort((x, y) => Number(x.startPs - y.startPs) || x.host.localeCompare(y.host) || x.id - y.id);
  const ask = async (host, direction, from) => {
    const own = all.filter((slice) => slice.host === host);
    const sign = direction === "next" ? 1 : -1;
    const beyond = own.filter(
      (slice) => !from || sign * (Number(slice.startPs - from.startPs) || slice.id - from.id) > 0,
    );
    const slice = beyond.at(sign > 0 ? 0 : -1);
    return { count: own.length, match: slice && { slice, index: own.indexOf(slice) } };
  };
  for (const [at, from] of all.entries()) {
    for (const [direction, index] of [
      ["next", (at + 1) % 40],
      ["previous", (at + 39) % 40],
    ])
      assert.deepEqual(await search(hosts, ask, direction, from), { count: 40, match: { slice: all[index], index } });
  }
  assert.deepEqual(await search(["none"], ask, "next"), { count: 0 });
});

const node = (parent, name, total) => ({ parent, name, occurrences: 1, totalPs: BigInt(total) });

test("areas add up by name and by stack", () => {
  const part = (flame) => ({ eventCount: flame.length, flame, names: flame.map((row) => ({ ...row, selfPs: 1n })) });
  const merged = mergeAreas([
    part([node(-1, "a", 9), node(0, "b", 4)]),
    part([node(-1, "b", 2), node(-1, "a", 5), node(1, "b", 3)]),
  ]);
  assert.equal(merged.eventCount, 5);
  assert.deepEqual(merged.names[1], { name: "b", occurrences: 3, totalPs: 9n, selfPs: 3n });
  assert.deepEqual(
    merged.flame.map(({ parent, name, totalPs }) => [parent, name, totalPs]),
    [
      [-1, "a", 14n],
      [0, "b", 7n],
      [-1, "b", 2n],
    ],
  );
});

test("a flame graph puts the longest first, leaves out slivers, and widens its focus", () => {
  const tree = { parents: [-1, -1, 0, 1], sizes: [250, 750, 125, 1] };
  const cells = (focus) =>
    layoutFlame(tree, focus, 0.01).map(({ place, depth, left, width }) => [place, depth, left, width]);
  assert.deepEqual(cells(-1), [
    [-1, 0, 0, 1],
    [1, 1, 0, 0.75],
    [0, 1, 0.75, 0.25],
    [2, 2, 0.75, 0.125],
  ]);
  assert.deepEqual(cells(0), [
    [-1, 0, 0, 1],
    [0, 1, 0, 1],
    [2, 2, 0, 0.5],
  ]);
});

test("tracks and areas survive the URL, whatever a host is called", () => {
  const trackKeys = new Set(["w:6006:1", "w:6006:2", "w:6006:3", "w:6006:4.1", "w:6006:4.10", "a,b:9"]);
  assert.equal(formatTracks(trackKeys), "w:6006:1-3,4.1,4.10/a,b:9");
  const area = { ...spanUs(-5, 1234), trackKeys };
  const { area_ms, area_tracks } = selectionFields(area);
  assert.deepEqual(parseArea(area_ms, area_tracks, ["a,b", "w:6006"]), area);
  assert.deepEqual(parseEvent("w:6006:17", ["w:6006"]), { host: "w:6006", id: 17 });
});

test("fields that make no sense count as absent", () => {
  for (const text of ["17", "h:x", "other:17"]) assert.equal(parseEvent(text, ["h"]), undefined, text);
  for (const [times, tracks] of [
    ["2,1", "h:1"],
    ["1,2", "h:"],
    ["1,2", "other:1"],
  ])
    assert.equal(parseArea(times, tracks, ["h"]), undefined, tracks);
  assert.equal(parseTracks("h:5-2,x,-1").size, 0);
});

test("the view moves to a slice only if it must, and zooms only to one that is too thin", () => {
  const view = spanUs(0, 1000);
  assert.equal(reveal(view, spanUs(900, 950)), view);
  assert.equal(reveal(view, spanUs(500, 5000)), view);
  assert.deepEqual(reveal(view, spanUs(1950, 2050)), spanUs(1500, 2500));
  assert.deepEqual(reveal(view, spanUs(500, 501)), spanUs(490, 511));
  assert.deepEqual(bringInto(view, spanUs(2000, 9000)), spanUs(1900, 2900));
});

test("a span beyond the times that the routes take counts as absent", () => {
  const huge = "9".repeat(400);
  assert.equal(parseSpan("1", huge), undefined);
  assert.equal(parseSpan(`-${huge}`, "1"), undefined);
  assert.deepEqual(parseSpan("-1", "4000000000"), { startPs: -(10n ** 9n), endPs: 4n * 10n ** 18n });
});
