/** Each works on any trace, though not all have rows on each. */
export const EXAMPLES: readonly { readonly title: string; readonly sql: string }[] = [
  {
    title: "Time by event name",
    sql: `SELECT side, kind, name, sum(occurrences) AS occurrences, sum(self_ps) AS self_ps
FROM event_names WHERE kind != 'summary'
GROUP BY side, kind, name ORDER BY self_ps DESC`,
  },
  {
    title: "Time by type of op",
    sql: `SELECT side, type, count(*) AS ops, sum(self_ps) AS self_ps
FROM ops GROUP BY side, type ORDER BY self_ps DESC`,
  },
  {
    title: "Slowest steps",
    sql: `SELECT host, step_num, start_ps, dur_ps, input_ps, compute_ps, host_ps
FROM steps ORDER BY dur_ps DESC LIMIT 20`,
  },
  {
    title: "Step time by host",
    sql: `SELECT host, count(*) AS steps, avg(dur_ps) AS mean_ps, max(dur_ps) AS max_ps,
  100.0 * sum(input_ps) / sum(dur_ps) AS input_pct
FROM steps GROUP BY host ORDER BY mean_ps DESC`,
  },
  {
    title: "Longest events",
    sql: `SELECT name, thread, start_ps, dur_ps, self_ps
FROM events WHERE kind != 'summary' ORDER BY self_ps DESC LIMIT 100`,
  },
  {
    title: "Kernels and their launches",
    sql: `SELECT k.name, k.start_ps, k.dur_ps, k.start_ps - launch.start_ps AS delay_ps
FROM links JOIN events k ON k.id = to_id JOIN events launch ON launch.id = from_id
WHERE k.kind = 'kernel' ORDER BY k.dur_ps DESC LIMIT 100`,
  },
  {
    title: "Largest allocations",
    sql: `SELECT allocator, op_name, shape, size_bytes, time_ps
FROM memory_events WHERE action = 'allocate' ORDER BY size_bytes DESC LIMIT 100`,
  },
];
