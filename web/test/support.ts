import { parseWindow } from "../src/api/trace_events";
import { US } from "../src/time";

export function spanUs(start, end) {
  return { startPs: BigInt(start) * US, endPs: BigInt(end) * US };
}

export function process(pid, name) {
  return { ph: "M", pid, name: "process_name", args: { name } };
}

/** Times in microseconds, as on the wire. */
export function slice(name, ts, dur, more = {}) {
  return { ph: "X", pid: 1701, tid: 1, name, ts, dur, args: { uid: 0 }, ...more };
}

/** An answer for the host "h", whose trace lasts a millisecond. */
export function answer(events, more = {}) {
  return parseWindow({ fullTimespan: [0, 1], traceEvents: [process(1701, "h /host:CPU"), ...events], ...more }, ["h"]);
}

/** Whole numbers below a limit, the same for the same seed. */
export function randomInts(seed) {
  return (limit) => (seed = (seed * 48271) % 2147483647) % limit;
}
