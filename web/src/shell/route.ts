// The view, as the URL's fragment spells it: #run=NAME&host=A&host=B&start_ms=1.5&end_ms=2
import { fromDecimal, MS, toDecimal, type Span } from "../time";

/** What is left out takes its default: the newest run, its first hosts, the whole trace. */
export interface Route {
  readonly run?: string;
  readonly hosts: readonly string[];
  readonly window?: Span;
}

export function parseRoute(fragment: string): Route {
  const fields = new URLSearchParams(fragment.replace(/^#/, ""));
  const startPs = fromDecimal(fields.get("start_ms") ?? "", MS);
  const endPs = fromDecimal(fields.get("end_ms") ?? "", MS);
  return {
    run: fields.get("run") ?? undefined,
    hosts: [...new Set(fields.getAll("host"))],
    window: startPs !== undefined && endPs !== undefined && startPs < endPs ? { startPs, endPs } : undefined,
  };
}

export function formatRoute({ run, hosts, window }: Route): string {
  const fields = new URLSearchParams(run === undefined ? {} : { run });
  for (const host of hosts) fields.append("host", host);
  if (window) {
    fields.set("start_ms", toDecimal(window.startPs, MS));
    fields.set("end_ms", toDecimal(window.endPs, MS));
  }
  return `#${fields}`;
}
