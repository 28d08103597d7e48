import { asArray, asNumber, asObject, asString, asStrings, getJson } from "./http";

export interface Run {
  readonly name: string;
  readonly hosts: readonly string[];
  readonly sizeBytes: number;
  /** Why the run has no hosts. */
  readonly note: string;
}

/** Newest first. */
export async function fetchRuns(signal: AbortSignal): Promise<Run[]> {
  const reply = asObject(await getJson("api/runs", signal), "the reply");
  return asArray(reply.runs, "runs").map((item) => {
    const run = asObject(item, "a run");
    return {
      name: asString(run.name, "name"),
      hosts: asStrings(run.hosts, "hosts"),
      sizeBytes: asNumber(run.size_bytes, "size_bytes"),
      note: asString(run.note ?? "", "note"),
    };
  });
}
