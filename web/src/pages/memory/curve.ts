// An allocator's use of memory over time.
import { numberOf, textOf, type Table, type Values } from "../../api/tables";

export const ALLOCATORS = `SELECT a.*, clock_offset_ps, step_num FROM memory_allocators a JOIN hosts USING (host)
  LEFT JOIN steps s ON s.host = a.host AND step_id = peak_step_id ORDER BY peak_bytes DESC, a.host, allocator`;

export function quoted(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

export function curveStatement({ host, allocator }: Values): string {
  return `SELECT time_ps, used_bytes FROM memory_curve
    WHERE host = ${quoted(textOf(host))} AND allocator = ${quoted(textOf(allocator))} ORDER BY time_ps, rowid`;
}

export interface Curve {
  readonly timesPs: number[];
  readonly bytes: number[];
  /** The peak's place in both. */
  readonly peak: number;
}

/** The outline has the first of equal heights in a stretch, and the peak is the last, so it is put in if missing. */
export function readCurve({ rows }: Table, allocator: Values): Curve {
  const timesPs = rows.map((row) => numberOf(row[0]));
  const bytes = rows.map((row) => numberOf(row[1]));
  const [peakPs, peakBytes] = [numberOf(allocator.peak_time_ps), numberOf(allocator.peak_bytes)];
  let peak = timesPs.findIndex((ps, index) => ps === peakPs && bytes[index] === peakBytes);
  if (peak < 0) {
    peak = timesPs.filter((ps) => ps <= peakPs).length;
    timesPs.splice(peak, 0, peakPs);
    bytes.splice(peak, 0, peakBytes);
  }
  return { timesPs, bytes, peak };
}
