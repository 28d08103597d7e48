// Turns the trace-event JSON of trace_viewer@ into the timeline's model.
import { MS, toPs, US } from "../time";
import type { CounterTrack, Group, SliceTrack, TraceWindow, WindowSlice } from "../timeline/model";
import { busyIntervals, stackRows } from "../timeline/rows";
import { asArray, asNumber, asObject, asString, asStrings, type JsonObject } from "./http";

interface Thread {
  name: string;
  readonly slices: WindowSlice[];
}

interface Process {
  name: string;
  readonly threads: Map<number, Thread>;
  /** Async slices belong to no thread; each name gets a track. */
  readonly asyncSlices: Map<string, WindowSlice[]>;
  readonly unfinished: Map<string, WindowSlice>;
  readonly counters: CounterTrack[];
}

/** Reads microseconds as picoseconds from the window's origin. */
type Clock = (us: unknown) => number;

function clockFrom(originUs: number): Clock {
  return (value) => {
    const us = asNumber(value, "a time");
    const whole = Math.floor(us);
    return (whole - originUs) * 1e6 + Math.round((us - whole) * 1e6);
  };
}

const readDuration = clockFrom(0);

function entry<K, V>(map: Map<K, V>, key: K, create: () => V): V {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}

function newProcess(): Process {
  return { name: "", threads: new Map(), asyncSlices: new Map(), unfinished: new Map(), counters: [] };
}

function threadOf(process: Process, event: JsonObject): Thread {
  const tid = asNumber(event.tid, "tid");
  return entry(process.threads, tid, () => ({ name: `Thread ${tid}`, slices: [] }));
}

function readMetadata(process: Process, event: JsonObject): void {
  const name = () => asString(asObject(event.args, "args").name, "name");
  if (event.name === "process_name") process.name = name();
  if (event.name === "thread_name") {
    const thread = threadOf(process, event);
    thread.name = name() || thread.name;
  }
}

function readSlice(event: JsonObject, clock: Clock): WindowSlice {
  const args = asObject(event.args ?? {}, "args");
  const start = clock(event.ts);
  return {
    name: asString(event.name, "name"),
    start,
    end: start + Math.max(1, readDuration(event.dur ?? 0)),
    uid: asNumber(args.uid ?? 0, "uid"),
  };
}

/** A begin or an end whose other half is not in the answer stays an instant. */
function readAsync(process: Process, event: JsonObject, clock: Clock): void {
  const slice = readSlice(event, clock);
  const key = JSON.stringify([event.id, slice.name]);
  const begin = process.unfinished.get(key);
  if (event.ph === "e" && begin) {
    Object.assign(begin, { end: Math.max(begin.end, slice.start) });
    process.unfinished.delete(key);
    return;
  }
  entry(process.asyncSlices, slice.name, () => []).push(slice);
  if (event.ph === "b") process.unfinished.set(key, slice);
}

function readCounter(pid: number, event: JsonObject, clock: Clock): CounterTrack {
  const name = asString(event.name, "name");
  // Huge and non-finite values arrive as strings.
  const samples = asArray(event.entries, "entries")
    .map((item) => asArray(item, "a sample"))
    .map(([us, value]) => ({ time: clock(us), value: Number(value) }))
    .filter((sample) => Number.isFinite(sample.value))
    .sort((a, b) => a.time - b.time);
  return {
    kind: "counter",
    key: `${pid}/counter/${name}`,
    name,
    unit: asString(event.event_stats ?? "", "event_stats"),
    times: new Float64Array(samples.map((sample) => sample.time)),
    values: new Float64Array(samples.map((sample) => sample.value)),
  };
}

function readProcesses(events: readonly unknown[], clock: Clock): Map<number, Process> {
  const processes = new Map<number, Process>();
  for (const item of events) {
    const event = asObject(item, "an event");
    const pid = asNumber(event.pid, "pid");
    const process = entry(processes, pid, newProcess);
    if (event.ph === "X") threadOf(process, event).slices.push(readSlice(event, clock));
    else if (event.ph === "M") readMetadata(process, event);
    else if (event.ph === "C") process.counters.push(readCounter(pid, event, clock));
    else if (event.ph === "b" || event.ph === "e") readAsync(process, event, clock);
  }
  return processes;
}

function sliceTrack(key: string, name: string, slices: readonly WindowSlice[]): SliceTrack {
  return { kind: "slices", key, name, rows: stackRows(slices) };
}

function toGroup(pid: number, process: Process, hosts: readonly string[]): Group {
  // Each host of the request has a thousand pids, from 1000 on, and its name opens the names of its processes.
  const host = hosts[Math.floor(pid / 1000) - 1] ?? "";
  const threads = [...process.threads].sort(([a], [b]) => a - b);
  return {
    key: String(pid),
    name: process.name.startsWith(`${host} `) ? process.name.slice(host.length + 1) : process.name,
    host,
    tracks: [
      ...threads.map(([tid, thread]) => sliceTrack(`${pid}/thread/${tid}`, thread.name, thread.slices)),
      ...[...process.asyncSlices].map(([name, slices]) => sliceTrack(`${pid}/async/${name}`, name, slices)),
      ...process.counters.sort((a, b) => a.name.localeCompare(b.name)),
    ],
    busy: busyIntervals(threads.flatMap(([, thread]) => thread.slices)),
  };
}

function isDevice(group: Group): boolean {
  return group.name.startsWith("/device:");
}

/** `hosts` and `startPs` are those of the request. */
export function parseWindow(json: unknown, hosts: readonly string[], startPs?: bigint): TraceWindow {
  const reply = asObject(json, "the reply");
  const [firstMs, lastMs] = asArray(reply.fullTimespan, "fullTimespan");
  const extent = { startPs: toPs(asNumber(firstMs, "a time"), MS), endPs: toPs(asNumber(lastMs, "a time"), MS) };
  const originUs = (startPs ?? extent.startPs) / US;
  const groups = [...readProcesses(asArray(reply.traceEvents, "traceEvents"), clockFrom(Number(originUs)))]
    .sort(([a], [b]) => a - b)
    .map(([pid, process]) => toGroup(pid, process, hosts));
  return {
    originPs: originUs * US,
    extent,
    groups: [...groups.filter(isDevice), ...groups.filter((group) => !isDevice(group))],
    warnings: asStrings(reply.warnings ?? [], "warnings"),
  };
}

export interface Argument {
  readonly key: string;
  readonly value: string;
}

export interface SliceDetails {
  /** As the user's code named it. */
  readonly stepName: string | undefined;
  readonly args: readonly Argument[];
}

function readArguments(reply: JsonObject): Argument[] {
  const events = asArray(reply.traceEvents, "traceEvents").map((item) => asObject(item, "an event"));
  const event = asObject(
    events.find((candidate) => candidate.ph !== "M"),
    "the slice",
  );
  const args = Object.entries(asObject(event.args ?? {}, "args")).map(([key, value]) => ({
    key,
    value: typeof value === "string" ? value : JSON.stringify(value),
  }));
  if (event.sf === undefined) return args;
  // A long name or HLO text travels as a stack frame, without its key.
  const frame = asObject(asObject(reply.stackFrames, "stackFrames")[asNumber(event.sf, "sf")], "a stack frame");
  const key = args.some((arg) => arg.key === "long_name") ? "hlo_text" : "long_name";
  return [{ key, value: asString(frame.name, "name") }, ...args];
}

export function parseDetails(json: unknown): SliceDetails {
  const reply = asObject(json, "the reply");
  return { stepName: asString(reply.stepName ?? "", "stepName") || undefined, args: readArguments(reply) };
}
