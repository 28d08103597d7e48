import { parseWindow } from "../src/api/timeline";
import { US } from "../src/time";
import { stackLanes } from "../src/timeline/lanes";

export function spanUs(start, end) {
  return { startPs: BigInt(start) * US, endPs: BigInt(end) * US };
}

/** Whole numbers below a limit, the same for the same seed. */
export function randomInts(seed) {
  return (limit) => (seed = (seed * 48271) % 2147483647) % limit;
}

/** A loaded host. `processes` maps each name to the row counts of its tracks, which are named t0, t1, ... */
export function host(name, processes) {
  let nextId = 0;
  const track = (rowCount) => ({ key: `${name}:${nextId}`, host: name, name: `t${nextId}`, id: nextId++, rowCount });
  const list = Object.entries(processes).map(([process, rowCounts], id) => ({
    key: `${name}/${id}`,
    host: name,
    id,
    name: process,
    tracks: rowCounts.map(track),
  }));
  return { name, host: { name, processes: list } };
}

export function stackOf(hosts, { folded = [], pins = [], filter = "", spared = undefined } = {}) {
  return stackLanes(hosts, { folded: new Set(folded), pins: new Set(pins), filter, spared });
}

/** The first millisecond of a track. A slice is [name, start, duration, row, count], in microseconds. */
export function sliceWindow(slices, slotPs = 1e6) {
  const track = {
    id: 0,
    ids: slices.map((_, index) => index),
    names: slices.map((_, index) => index),
    starts: slices.map((slice) => slice[1] * 1e6),
    durs: slices.map((slice) => slice[2] * 1e6),
    rows: slices.map((slice) => slice[3] ?? 0),
    counts: slices.map((slice) => slice[4] ?? 1),
  };
  const reply = { names: slices.map(([name]) => name), tracks: [track] };
  return parseWindow(reply, { span: spanUs(0, 1000), slotPs }).get(0);
}

/** `windows` are by the id of the track. */
export function dataOf(...windows) {
  return { extent: spanUs(0, 1000), windowOf: ({ id }) => windows[id], activityOf: () => undefined };
}
